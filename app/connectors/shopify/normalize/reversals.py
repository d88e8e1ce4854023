"""Turning refunds and disputes into ledger rows."""

from decimal import Decimal
from typing import Any

from msgspec.structs import replace

from app.connectors.base import rows
from app.connectors.base.contract import IngestSource
from app.connectors.shopify.schemas import Dispute, MoneyBag, Order, Refund, Transaction
from app.errors import Invalid
from app.ledger.merging.record_versions import RecordVersion
from app.ledger.models import Completeness, LedgerRow, Status
from app.ledger.money import ZERO, allocate, parse_currency, round_amount
from app.ledger.times import parse_time, to_utc

_UNSETTLED = {"pending": Status.PENDING, "failure": Status.DECLINED, "error": Status.DECLINED}
_FUNDS_TAKEN = ("needs_response", "under_review", "accepted", "lost")
# A dispute that was met with a refund is in the ledger as that refund.
_FUNDS_NOT_TAKEN = ("won", "prevented", "charge_refunded")


def build_refund_version(source: IngestSource, record: LedgerRow, refund: Refund, order: Order | None) -> RecordVersion:
    """Build a refund's rows, which add up to its cash. Without cash it has none, whatever lines it names."""
    attempts = [attempt for attempt in refund.transactions if attempt.kind == "refund" and attempt.amount]
    if not attempts:
        return ()
    at = refund.created_at or refund.processed_at
    shop_currency = order.currency if order else _find_shop_currency(refund) or source.client.currency
    currency = _choose_currency(refund, attempts, shop_currency)
    common = replace(
        record,
        detail=record.detail if currency == shop_currency.upper() else Completeness.THIN,
        **rows.build_time_fields(at and to_utc(at, source.zone, "created_at"), "created_at"),
        transaction_type="refund",
        is_refund=True,
        parent_order_id=record.order_id,
        currency=currency,
        source_payload=rows.encode_payload(transactions=attempts),
    )
    by_status: dict[Status, Decimal] = {}
    for attempt in attempts:
        status = Status.PAID if attempt.status == "success" else _UNSETTLED.get(attempt.status, Status.UNRECOGNIZED)
        if attempt.test or record.status is Status.TEST:
            status = Status.TEST
        by_status[status] = by_status.get(status, ZERO) + abs(attempt.amount)
    by_status = {status: round_amount(amount, "The refund's amount") for status, amount in by_status.items()}

    cash = by_status.pop(Status.PAID, ZERO)
    unsettled = [
        replace(common, txn_id=f"{common.txn_id}:{status}", status=status, net_value=-amount)
        for status, amount in by_status.items()
    ]
    paid = _build_cash_rows(common, cash, refund, order) if cash else []
    return (*unsettled, *paid)


def _build_cash_rows(common: LedgerRow, cash: Decimal, refund: Refund, order: Order | None) -> list[LedgerRow]:
    if order:
        taxes_included = order.taxes_included
    else:
        # A refund on its own does not say whether its subtotals hold the tax, but its sums show it.
        taxes_included = cash == sum(line.subtotal for line in refund.refund_line_items) + refund.shipping

    amounts: dict[int, Decimal] = {}
    taxes: dict[int, Decimal] = {}
    units: dict[int, int] = {}
    for line in refund.refund_line_items:
        tax = round_amount(_get_amount_in(common.currency, line.total_tax_set, line.total_tax), "A refunded line's tax")
        subtotal = _get_amount_in(common.currency, line.subtotal_set, line.subtotal)
        amount = round_amount(subtotal + (0 if taxes_included else tax), "A refunded line")
        if amount > 0:
            taxes[line.line_item_id] = taxes.get(line.line_item_id, ZERO) + tax
            amounts[line.line_item_id] = amounts.get(line.line_item_id, ZERO) + amount
            units[line.line_item_id] = units.get(line.line_item_id, 0) + line.quantity
    shares = list(amounts.values())
    if sum(shares) > cash:
        shares = allocate(cash, shares, common.currency)

    found = [
        replace(
            common,
            txn_id=f"{common.txn_id}:{line_id}",
            parent_txn_id=str(line_id),
            line_position=position,
            net_value=-share,
            # Where less was paid back than the lines were worth, how much of it was tax is not known.
            tax=-taxes[line_id] if share == amounts[line_id] else None,
            shipping=ZERO,
            quantity=Decimal(units[line_id]),
        )
        for position, (line_id, share) in enumerate(zip(amounts, shares, strict=True))
    ]
    rest = cash - sum(shares)
    if rest:
        parts: dict[str, Any] = {"tax": ZERO, "shipping": -rest} if rest == refund.shipping else {}
        found.append(replace(common, line_position=len(found), net_value=-rest, **parts))
    return found


def _find_shop_currency(refund: Refund) -> str | None:
    bags = (line.subtotal_set for line in refund.refund_line_items)
    return next((bag.shop_money.currency_code for bag in bags if bag), None)


def _choose_currency(refund: Refund, attempts: list[Transaction], shop_currency: str) -> str:
    """Choose a refund's currency. It is paid in the buyer's, which need not be the shop's."""
    stated = {parse_currency(attempt.currency) for attempt in attempts if attempt.currency}
    if len(stated) > 1:
        raise Invalid("The refund was paid in two currencies, which Shopify never does. Check what sent it.")
    bags = (line.subtotal_set.presentment_money for line in refund.refund_line_items if line.subtotal_set)
    of_lines = next((money.currency_code for money in bags if money), None)
    return stated.pop() if stated else parse_currency(of_lines or shop_currency)


def _get_amount_in(currency: str, bag: MoneyBag | None, shop_amount: Decimal) -> Decimal:
    if bag and bag.presentment_money and bag.shop_money.currency_code not in (None, currency):
        return bag.presentment_money.amount
    return shop_amount


def takes_money(kind: str, status: str) -> bool:
    return kind != "inquiry" and status not in _FUNDS_NOT_TAKEN


def build_dispute_version(source: IngestSource, record: LedgerRow, dispute: Dispute) -> RecordVersion:
    """Build a dispute's row. An inquiry takes no money, so it has none until it becomes a chargeback."""
    if dispute.type == "inquiry":
        return ()
    if dispute.status in _FUNDS_NOT_TAKEN and dispute.status != "won":
        return rows.build_removal(record)
    zones = source.zone, source.client.zone
    row = replace(
        record,
        transaction_type=rows.clean_text(dispute.type),
        status=_get_dispute_status(record, dispute),
        is_chargeback=True,
        parent_order_id=record.order_id,
        net_value=-abs(round_amount(dispute.amount, "amount")),
        currency=parse_currency(dispute.currency),
        source_payload=rows.encode_payload(
            status=dispute.status, reason=dispute.reason, finalized_on=dispute.finalized_on
        ),
    )
    if dispute.initiated_at:
        at, trust = parse_time(dispute.initiated_at, "initiated_at", *zones)
        row = replace(row, **rows.build_time_fields(at, "initiated_at", trust))
    return (row,)


def _get_dispute_status(record: LedgerRow, dispute: Dispute) -> Status:
    if dispute.type != "chargeback" or dispute.status not in (*_FUNDS_TAKEN, "won"):
        return Status.UNRECOGNIZED
    return Status.WITHDRAWN if dispute.status == "won" and record.status is Status.PAID else record.status
