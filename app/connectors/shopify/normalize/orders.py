"""Turning an order into ledger rows, which add up to its `total_price`, or to what was paid if that is more."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any
from urllib.parse import parse_qsl

from msgspec.structs import replace

from app.connectors.base import rows
from app.connectors.base.contract import IngestSource
from app.connectors.shopify.normalize import zipify
from app.connectors.shopify.normalize.edits import find_additions
from app.connectors.shopify.normalize.payments import (
    Unpaid,
    compute_unpaid_from_balances,
    compute_unpaid_from_payments,
    needs_payments,
    sum_payments,
)
from app.connectors.shopify.normalize.pricing import Line, Totals, price_lines
from app.connectors.shopify.options import ShopifyOptions, matches_any
from app.connectors.shopify.schemas import Agreement, Customer, LineItem, Order, Payment
from app.errors import Invalid
from app.ledger.identity import Identity, identify, identify_by_phone
from app.ledger.merging.record_versions import RecordVersion
from app.ledger.models import UTM_FIELDS, Completeness, Feed, LedgerRow, Status, TimestampTrust, TransactionClass
from app.ledger.money import ZERO, parse_currency, round_amount
from app.ledger.times import to_utc

_IMPORT_GAP = timedelta(hours=1)
"""An order that was processed this long before it was created has been imported from another system."""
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
    unpaid = by_balances = Unpaid(ZERO, [ZERO] * len(line_ids))
    if common.status is Status.PAID:
        by_balances = compute_unpaid_from_balances(order, common.currency)
        unpaid = by_balances if received is None else compute_unpaid_from_payments(order, received, common.currency)

    awaiting = agreements is None and zipify.is_tagged(order)
    lacks_agreements = awaiting or (agreements is None and order.edited)
    lacks_payments = source.feed is Feed.WEBHOOK and common.status is Status.PAID and needs_payments(order)
    # Without payments, the balances are all that there is to go by.
    payments_matter = received is not None and (
        unpaid != by_balances or common.status is not _get_status(record, order, options, None)
    )
    if lacks_agreements or lacks_payments:
        common = replace(common, detail=Completeness.THIN)
    elif agreements is not None or payments_matter:
        common = replace(common, detail=Completeness.RICH)

    # The agreements are read after the order, so they may name a line that it does not have yet.
    found = find_additions(agreements or (), payments, options.ocu_app_titles, source.zone)
    additions = [addition for addition in found if addition.line_id in line_ids]
    totals = _sum_up(order, unpaid)
    lines = _build_lines(common, order, totals, unpaid, awaiting=awaiting, has_agreements=agreements is not None)
    version = price_lines(common, totals, lines, additions)
    if agreements is not None and zipify.is_tagged(order) and not any(addition.is_offer for addition in additions):
        first = next((i for i, row in enumerate(version) if row.status is common.status), 0)
        version[first] = replace(version[first], gap="unmatched_edit")
    return tuple(version)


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
    processed_at = order.processed_at and to_utc(order.processed_at, source.zone, "processed_at")
    return replace(
        record,
        order_name=rows.clean_text(order.name),
        listed_at=created_at,
        **_choose_time_fields(created_at, processed_at),
        **rows.build_identity_fields(_identify_buyer(source.identity_key, order)),
        **rows.build_dimension_fields(
            coupon=", ".join(sorted(discount.code for discount in order.discount_codes)),
            country=order.billing_address and order.billing_address.country_code,
        ),
        transaction_type=rows.clean_text(order.financial_status),
        status=_get_status(record, order, options, received),
        is_rebill=_matches_source_or_tag(order, options.renewal_sources, options.renewal_tags),
        currency=parse_currency(order.currency),
        order_total=round_amount(order.total_price, "total_price"),
        **_build_utm_fields(order.landing_site or ""),
        source_payload=_build_payload(order),
    )


def _choose_time_fields(created_at: datetime | None, processed_at: datetime | None) -> dict[str, Any]:
    if created_at and processed_at and created_at - processed_at > _IMPORT_GAP:
        return rows.build_time_fields(processed_at, "processed_at")
    return rows.build_time_fields(created_at, "created_at")


def _identify_buyer(key: bytes, order: Order) -> Identity:
    """Identify a buyer by email, else by customer id, else by phone."""
    customer = order.customer or Customer()
    identity = identify(key, email=order.email or order.contact_email or customer.email)
    if not identity.sha and customer.id:
        return identify(key, str(customer.id))
    return identity if identity.sha else identify_by_phone(key, order.phone or "")


def _sum_up(order: Order, unpaid: Unpaid) -> Totals:
    deliveries = [line for line in order.shipping_lines if not line.is_removed]
    of_lines = sum((line.tax for line in (*order.line_items, *deliveries)), ZERO)
    shipping = sum((line.add_tax(order.taxes_included) - line.tax for line in deliveries), ZERO)
    return Totals(
        price=order.total_price,
        tax=max(round_amount(of_lines if order.total_tax is None else order.total_tax, "total_tax"), ZERO),
        shipping=max(round_amount(shipping, "A shipping line's price"), ZERO),
        taxes_included=order.taxes_included,
        balance=unpaid.balance,
        is_owed=(order.total_outstanding or ZERO) > 0,
    )


def _build_lines(
    common: LedgerRow, order: Order, totals: Totals, unpaid: Unpaid, *, awaiting: bool, has_agreements: bool
) -> list[Line]:
    """Build the lines as bought at checkout.

    An OCU tag says that some line was added after checkout, but not which. Only the first paid line is sure to have
    been bought at the order's time.
    """
    first_paid = next((item for item in order.line_items if item.discounted > 0), None)
    of_order = {
        "totals": totals,
        "status": common.status,
        "sold_at": common.transaction_at,
        "time_field": common.transaction_timestamp_source or "",
    }
    lines = []
    for position, (item, dropped) in enumerate(zip(order.line_items, unpaid.dropped, strict=True)):
        is_offer = zipify.is_offer(item)
        is_awaiting = awaiting and not is_offer and item is not first_paid and common.transaction_at is not None
        # Without agreements, an edit's own webhook may yet come, and the order is then priced again from these.
        pricing = of_order | {"is_offer": is_offer, "is_awaiting": is_awaiting, "dropped": dropped}
        row = replace(common, source_payload=_build_payload(order, item, None if has_agreements else pricing))
        lines.append(build_line(row, position, item, is_offer, is_awaiting)._replace(dropped=dropped))
    return lines


def build_line(common: LedgerRow, position: int, item: LineItem, is_offer: bool, is_awaiting: bool) -> Line:
    row = replace(
        common,
        txn_id=str(item.id),
        line_position=position,
        status=Status.GIFT_CARD if item.gift_card and common.status is Status.PAID else common.status,
        explicit_class=TransactionClass.UPSELL if is_offer else None,
        # The API gives a product's own id only with a further scope, and both feeds must agree.
        product_id=rows.clean_text(item.sku),
        product_name=rows.clean_text(item.title),
        quantity=Decimal(item.quantity),
    )
    if is_awaiting:
        row = replace(row, awaiting_enrichment=True, transaction_timestamp_trust=TimestampTrust.UNTRUSTED)
    return Line(row, item, ZERO)


def _build_utm_fields(landing_site: str) -> dict[str, Any]:
    query = landing_site.partition("#")[0].partition("?")[2]
    given = {name.lower(): value for name, value in parse_qsl(query)}
    return {field: rows.clean_utm(given.get(field)) for field in UTM_FIELDS}


def _build_payload(order: Order, line: LineItem | None = None, pricing: dict[str, Any] | None = None) -> str:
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
            "id": line.id,
            "sku": rows.clean_text(line.sku),
            "title": rows.clean_text(line.title),
            "gift_card": line.gift_card,
            "price": line.price,
            "quantity": line.quantity,
            "current_quantity": line.current_quantity,
            "discount_allocations": line.discount_allocations,
            "tax_lines": line.tax_lines,
            "ocu_properties": zipify.list_ocu_properties(line),
        },
        pricing=pricing,
    )
