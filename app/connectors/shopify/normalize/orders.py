"""Turning an order into ledger rows, which add up to its `total_price`, or to what was paid if that is more."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any
from urllib.parse import parse_qsl

from msgspec.structs import replace

from app.connectors.base import rows
from app.connectors.base.contract import IngestSource
from app.connectors.shopify.normalize import zipify
from app.connectors.shopify.normalize.payments import (
    Unpaid,
    compute_unpaid_from_balances,
    compute_unpaid_from_payments,
    needs_payments,
    sum_payments,
)
from app.connectors.shopify.normalize.zipify import Upsell
from app.connectors.shopify.options import ShopifyOptions, matches_any
from app.connectors.shopify.schemas import Agreement, LineItem, Order, Payment
from app.errors import Invalid
from app.ledger.identity import identify
from app.ledger.models import UTM_FIELDS, Completeness, Feed, LedgerRow, Status, TimestampTrust, TransactionClass
from app.ledger.money import ZERO, allocate, parse_currency, round_amount
from app.ledger.record_versions import RecordVersion
from app.ledger.times import to_utc

_STATUSES = {
    "paid": Status.PAID,
    "partially_paid": Status.PAID,
    "partially_refunded": Status.PAID,
    "refunded": Status.PAID,
    "pending": Status.PENDING,
    "authorized": Status.PENDING,
    "voided": Status.VOIDED,
    "expired": Status.VOIDED,
}


def build_order_version(
    source: IngestSource,
    record: LedgerRow,
    order: Order,
    payments: Sequence[Payment] = (),
    agreements: Sequence[Agreement] | None = None,
) -> RecordVersion:
    """Build an order's rows. `agreements` is None until they have been read."""
    options = ShopifyOptions.model_validate(source.connector.options)
    if round_amount(order.total_price, "total_price") < 0:
        raise Invalid("total_price is negative, which no Shopify order can be. Check what sent it.")
    line_ids = {line.id for line in order.line_items}
    if len(line_ids) < len(order.line_items):
        raise Invalid("Two lines have one id, which no Shopify order can have. Check what sent it.")

    received = sum_payments(order, payments)
    common = _build_common_row(source, record, order, options, received)
    short = by_balances = Unpaid(ZERO, [ZERO] * len(line_ids))
    if common.status is Status.PAID:
        by_balances = compute_unpaid_from_balances(order, common.currency)
        short = by_balances if received is None else compute_unpaid_from_payments(order, received, common.currency)

    awaiting = agreements is None and zipify.is_tagged(order)
    if awaiting or (source.feed is Feed.WEBHOOK and common.status is Status.PAID and needs_payments(order)):
        common = replace(common, detail=Completeness.THIN)
    elif (
        agreements is not None or short != by_balances or common.status is not _get_status(record, order, options, None)
    ):
        common = replace(common, detail=Completeness.RICH)

    # The agreements are read after the order, so they may name a line that it does not have yet.
    upsells = [
        upsell
        for upsell in zipify.find_upsells(agreements or (), payments, options.ocu_app_titles)
        if upsell.line_id in line_ids
    ]
    state = _price_lines(source, common, order, _build_line_rows(common, order, awaiting=awaiting), short, upsells)
    if agreements is not None and not upsells:
        first = next((i for i, row in enumerate(state) if row.status is common.status), 0)
        state[first] = replace(state[first], gap="unmatched_edit")
    return tuple(state)


def _price_lines(
    source: IngestSource, common: LedgerRow, order: Order, lines: list[LedgerRow], short: Unpaid, upsells: list[Upsell]
) -> list[LedgerRow]:
    """Give each line its amount. Upsells have their own, and the other lines share the rest of what was paid."""
    unpaid: list[LedgerRow] = []
    weights: dict[LedgerRow, Decimal] = {}
    added: list[tuple[LedgerRow, Upsell]] = []
    for row, line, dropped in zip(lines, order.line_items, short.dropped, strict=True):
        worth = line.add_tax(order.taxes_included)
        if dropped:
            unpaid.append(replace(row, txn_id=f"{row.txn_id}:unpaid", status=Status.VOIDED, net_value=dropped))
            if dropped >= worth:
                continue
        own = [upsell for upsell in upsells if upsell.line_id == line.id]
        units = max(line.quantity - sum(upsell.quantity for upsell in own), 0)
        for upsell in reversed(own):
            taken = min(dropped, upsell.amount)
            dropped -= taken
            if not taken or taken < upsell.amount:
                # Refunds name the line, so its first part keeps the line's id.
                txn_id = f"{line.id}:{upsell.sale_id}" if units or upsell is not own[0] else row.txn_id
                part = replace(row, txn_id=txn_id, source_payload=_build_payload(order, line, upsell))
                added.append((_mark_as_upsell(source, part, upsell, upsell.amount - taken), upsell))
        at_checkout = Decimal(units) / line.quantity if own else Decimal(1)
        paid_part = at_checkout - (dropped / worth if dropped else 0)
        if paid_part > 0:
            weights[replace(row, quantity=Decimal(units))] = round_amount(line.discounted, "A line's price") * paid_part

    owing = Status.PENDING if (order.total_outstanding or ZERO) > 0 else Status.VOIDED
    balance = short.balance
    fixed = []
    for row, upsell in sorted(added, key=lambda pair: pair[1].at, reverse=True):
        if upsell.payment_id is None and 0 < row.net_value <= balance:
            balance -= row.net_value
            unpaid.append(replace(row, status=owing))
        else:
            fixed.append(row)
    if balance > 0:
        owed = round_amount(balance, "total_outstanding")
        unpaid.append(replace(common, txn_id="balance", line_position=len(lines), status=owing, net_value=owed))
    paid = round_amount(order.total_price - short.balance - sum(short.dropped), "total_price")
    return _share_payment(common, paid, fixed, weights) + unpaid


def _share_payment(
    common: LedgerRow, paid: Decimal, fixed: list[LedgerRow], weights: dict[LedgerRow, Decimal]
) -> list[LedgerRow]:
    rest = paid - sum(row.net_value for row in fixed)
    if rest < 0:
        weights = dict.fromkeys(weights, ZERO) | {row: row.net_value for row in fixed}
        rest = paid
        fixed = []
    if not weights and fixed and not rest:
        return fixed
    # With no line left, what was paid belongs to the order itself.
    weights = weights or {common: rest}
    shares = allocate(rest, list(weights.values()), common.currency)
    return [replace(row, net_value=share) for row, share in zip(weights, shares, strict=True)] + fixed


def _mark_as_upsell(source: IngestSource, row: LedgerRow, upsell: Upsell, amount: Decimal) -> LedgerRow:
    return replace(
        row,
        **rows.build_time_fields(to_utc(upsell.at, source.zone, "happenedAt"), "happenedAt"),
        explicit_class=TransactionClass.UPSELL if amount else None,
        quantity=Decimal(upsell.quantity),
        net_value=round_amount(amount, "An upsell's amount"),
    )


def _get_status(record: LedgerRow, order: Order, options: ShopifyOptions, received: Decimal | None) -> Status:
    if order.test or record.status is Status.TEST:
        return Status.TEST
    if _matches_source_or_tag(order, options.mirrored_sources, options.mirrored_tags):
        return Status.MIRRORED
    status = _STATUSES.get(order.financial_status or "", Status.UNRECOGNIZED)
    if received and (status is not Status.UNRECOGNIZED or order.financial_status is None):
        return Status.PAID
    if status is Status.PAID and received == 0 and order.total_price:
        status = Status.PENDING
    return Status.VOIDED if status is Status.PENDING and order.cancelled_at else status


def _matches_source_or_tag(order: Order, sources: Sequence[str], tags: Sequence[str]) -> bool:
    return matches_any([order.source_name or ""], sources) or matches_any(order.tag_list, tags)


def _build_common_row(
    source: IngestSource, record: LedgerRow, order: Order, options: ShopifyOptions, received: Decimal | None
) -> LedgerRow:
    created_at = order.created_at and to_utc(order.created_at, source.zone, "created_at")
    email = order.email or order.contact_email or (order.customer.email if order.customer else None)
    return replace(
        record,
        order_name=rows.clean_text(order.name),
        listed_at=created_at,
        **rows.build_time_fields(created_at, "created_at"),
        **rows.build_identity_fields(identify(source.identity_key, email=email)),
        transaction_type=rows.clean_text(order.financial_status),
        status=_get_status(record, order, options, received),
        is_rebill=_matches_source_or_tag(order, options.renewal_sources, options.renewal_tags),
        currency=parse_currency(order.currency),
        order_total=round_amount(order.total_price, "total_price"),
        **_build_utm_fields(order.landing_site or ""),
        source_payload=_build_payload(order),
    )


def _build_line_rows(common: LedgerRow, order: Order, *, awaiting: bool) -> list[LedgerRow]:
    """Build a row for each line, without its amount.

    An OCU tag says that some line was added after checkout, but not which. Only the first paid line is sure to have
    been bought at the order's time.
    """
    first_paid = next((line for line in order.line_items if line.discounted > 0), None)
    found = []
    for position, line in enumerate(order.line_items):
        offer = zipify.is_offer(line)
        row = replace(
            common,
            txn_id=str(line.id),
            line_position=position,
            explicit_class=TransactionClass.UPSELL if offer else None,
            # The API gives a product's own id only with a further scope, and both feeds must agree.
            product_id=rows.clean_text(line.sku),
            product_name=rows.clean_text(line.title),
            quantity=Decimal(line.quantity),
            source_payload=_build_payload(order, line),
        )
        if awaiting and not offer and line is not first_paid and row.transaction_at:
            row = replace(row, awaiting_enrichment=True, transaction_timestamp_trust=TimestampTrust.UNTRUSTED)
        found.append(row)
    return found


def _build_utm_fields(landing_site: str) -> dict[str, Any]:
    query = landing_site.partition("#")[0].partition("?")[2]
    given = {name.lower(): value for name, value in parse_qsl(query)}
    return {field: rows.clean_utm(given.get(field)) for field in UTM_FIELDS}


def _build_payload(order: Order, line: LineItem | None = None, upsell: Upsell | None = None) -> str:
    return rows.encode_payload(
        financial_status=order.financial_status,
        source_name=rows.clean_text(order.source_name),
        cancelled_at=order.cancelled_at,
        taxes_included=order.taxes_included,
        total_price=order.total_price,
        current_total_price=order.current_total_price,
        total_outstanding=order.total_outstanding,
        line_item=line
        and {
            "sku": rows.clean_text(line.sku),
            "price": line.price,
            "quantity": line.quantity,
            "current_quantity": line.current_quantity,
            "discount_allocations": line.discount_allocations,
            "tax_lines": line.tax_lines,
            "ocu_properties": zipify.list_ocu_properties(line),
        },
        ocu_edit=upsell and upsell._asdict(),
    )
