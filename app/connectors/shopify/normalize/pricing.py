"""Giving an order's lines their amounts, times, tax and shipping."""

from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal
from typing import NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from app.connectors.base import rows
from app.connectors.shopify.schemas import LineItem
from app.ledger.models import LedgerRow, Status, TransactionClass
from app.ledger.money import ZERO, allocate, get_smallest_unit, round_amount


class Totals(Struct, frozen=True):
    """The amounts of a whole order."""

    price: Decimal
    tax: Decimal
    shipping: Decimal
    """After discounts, and without its tax."""
    taxes_included: bool
    balance: Decimal
    """What is unpaid on lines that cannot be identified."""
    is_owed: bool
    """The buyer is still expected to pay that."""


class Line(NamedTuple):
    row: LedgerRow
    """Its row as bought at checkout, without an amount."""
    item: LineItem
    dropped: Decimal
    """What an edit took off before it was paid."""


class Addition(NamedTuple):
    """Units of a line that an edit added after checkout."""

    line_id: int
    quantity: int
    amount: Decimal
    at: datetime
    time_field: str
    id: int
    """The id of the sale in its agreement, or else of the edit."""
    agreement_id: int | None = None
    payment_id: int | None = None
    is_offer: bool = False
    """One of the connector's `ocu_app_titles` made the edit."""


def price_lines(
    common: LedgerRow, totals: Totals, lines: Sequence[Line], additions: Sequence[Addition]
) -> list[LedgerRow]:
    """Build an order's rows. Added lines and gift cards have their own amounts, and the others share the rest."""
    unpaid: list[LedgerRow] = []
    fixed: list[LedgerRow] = []
    weights: dict[LedgerRow, Decimal] = {}
    added: list[tuple[LedgerRow, Addition]] = []
    for line in lines:
        if line.dropped:
            unpaid.append(
                replace(line.row, txn_id=f"{line.row.txn_id}:unpaid", status=Status.VOIDED, net_value=line.dropped)
            )
        own = [addition for addition in additions if addition.line_id == line.item.id]
        at_checkout, later = _split_line(line, own, totals)
        added += later
        if at_checkout and at_checkout.status is Status.GIFT_CARD:
            fixed.append(at_checkout)
        elif at_checkout:
            weights[at_checkout] = at_checkout.net_value

    owing = Status.PENDING if totals.is_owed else Status.VOIDED
    balance = totals.balance
    for row, addition in sorted(added, key=lambda pair: pair[1].at, reverse=True):
        if addition.payment_id is None and 0 < row.net_value <= balance:
            balance -= row.net_value
            unpaid.append(replace(row, status=owing))
        else:
            fixed.append(row)
    owed = replace(
        common,
        txn_id="balance",
        line_position=len(lines),
        status=owing,
        net_value=round_amount(balance, "total_outstanding"),
    )

    paid = round_amount(totals.price - totals.balance - sum(line.dropped for line in lines), "total_price")
    shared, fixed = _share_payment(common, paid, fixed, weights)
    return _add_parts([*shared, *([owed] if balance > 0 else [])], [*fixed, *unpaid], totals, lines)


def _split_line(
    line: Line, additions: Sequence[Addition], totals: Totals
) -> tuple[LedgerRow | None, list[tuple[LedgerRow, Addition]]]:
    """Split a line's paid units into those of the checkout, at their price before tax, and those of each edit."""
    row, item, dropped = line
    worth = item.add_tax(totals.taxes_included)
    if dropped and dropped >= worth:
        return None, []

    units = max(item.quantity - sum(addition.quantity for addition in additions), 0)
    added = []
    for addition in reversed(additions):
        taken = min(dropped, addition.amount)
        dropped -= taken
        if not taken or taken < addition.amount:
            # Refunds name the line, so its first part keeps the line's id.
            txn_id = f"{item.id}:{addition.id}" if units or addition is not additions[0] else row.txn_id
            added.append((_mark_as_added(replace(row, txn_id=txn_id), addition, addition.amount - taken), addition))

    at_checkout = Decimal(units) / item.quantity if additions else Decimal(1)
    paid_part = at_checkout - (dropped / worth if dropped else 0)
    if paid_part <= 0:
        return None, added
    price = round_amount(item.discounted * paid_part, "A line's price")
    return replace(row, quantity=Decimal(units), net_value=price), added


def _mark_as_added(row: LedgerRow, addition: Addition, amount: Decimal) -> LedgerRow:
    payload = msgspec.json.decode(row.source_payload)
    payload["ocu_edit" if addition.is_offer else "edit"] = addition._asdict()
    marked_as = TransactionClass.UPSELL if addition.is_offer else row.explicit_class
    return replace(
        row,
        **rows.build_time_fields(addition.at, addition.time_field),
        awaiting_enrichment=False,
        explicit_class=marked_as if amount else None,
        quantity=Decimal(addition.quantity),
        net_value=round_amount(amount, "An added line's amount"),
        source_payload=rows.encode_payload(**payload),
    )


def _share_payment(
    common: LedgerRow, paid: Decimal, fixed: list[LedgerRow], weights: dict[LedgerRow, Decimal]
) -> tuple[list[LedgerRow], list[LedgerRow]]:
    """Share what the fixed rows leave of a payment among the others. Return those, and the rows that stay fixed."""
    rest = paid - sum(row.net_value for row in fixed)
    if rest < 0:
        weights = dict.fromkeys(weights, ZERO) | {row: row.net_value for row in fixed}
        rest = paid
        fixed = []
    if not weights and fixed and not rest:
        return [], fixed
    # With no line left, what was paid belongs to the order itself.
    weights = weights or {common: rest}
    shares = allocate(rest, list(weights.values()), common.currency)
    return [replace(row, net_value=share) for row, share in zip(weights, shares, strict=True)], fixed


def _add_parts(
    shared: list[LedgerRow], fixed: list[LedgerRow], totals: Totals, lines: Sequence[Line]
) -> list[LedgerRow]:
    """Add tax and shipping. A row with an amount of its own has its own tax, and the others share the rest of both."""
    if not shared:
        return rows.spread_parts(fixed, totals.tax, totals.shipping)
    tax = totals.tax
    taxed = []
    for row in fixed:
        item = lines[row.line_position].item
        worth = item.add_tax(totals.taxes_included)
        own = min((item.tax * row.net_value / worth).quantize(get_smallest_unit(row.currency)), tax) if worth else ZERO
        tax -= own
        taxed.append(replace(row, tax=own, shipping=ZERO))
    return [*rows.spread_parts(shared, tax, totals.shipping), *taxed]
