"""A Shopify order as ledger rows, which add up to its `total_price`."""

from decimal import Decimal
from typing import Any
from urllib.parse import parse_qsl

from msgspec.structs import replace

from app.connectors import rows
from app.connectors.contract import Source
from app.connectors.shopify import zipify
from app.connectors.shopify.bodies import Line, Order
from app.connectors.shopify.options import ShopifyOptions, any_match
from app.connectors.shopify.payments import Unpaid, unpaid
from app.errors import Invalid
from app.ledger.identity import identify
from app.ledger.money import ZERO, parse_currency, rounded, spread
from app.ledger.records import State
from app.ledger.row import UTM_FIELDS, Class, Row, Status, Trust
from app.ledger.times import in_utc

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


def order_state(source: Source, record: Row, order: Order) -> State:
    options = ShopifyOptions.model_validate(source.connector.options)
    tags = [tag.strip() for tag in (order.tags or "").split(",")]
    common = _common(source, record, order, tags, options)
    total = rounded(order.total_price, "total_price")
    if total < 0:
        raise Invalid("total_price is negative, which no Shopify order can be. Check what sent it.")
    if len({line.id for line in order.line_items}) < len(order.line_items):
        raise Invalid("Two lines have one id, which no Shopify order can have. Check what sent it.")

    lines = _lines(common, order, awaiting=any_match(tags, zipify.TAGS))
    short = unpaid(order, common.currency) if common.status is Status.PAID else Unpaid(ZERO, [ZERO] * len(lines))
    state: list[Row] = []
    weights: dict[Row, Decimal] = {}
    for row, line, dropped in zip(lines, order.line_items, short.dropped, strict=True):
        paid_part = 1 - dropped / line.with_tax(order.taxes_included) if dropped else Decimal(1)
        if dropped:
            state.append(replace(row, txn_id=f"{row.txn_id}:unpaid", status=Status.VOIDED, net_value=dropped))
        if paid_part > 0:
            weights[row] = rounded(line.discounted, "A line's price") * paid_part
    # With no line left, what was paid belongs to the order itself.
    weights = weights or {common: total}
    shares = spread(total - short.balance - sum(short.dropped), list(weights.values()), common.currency)
    state += [replace(row, net_value=share) for row, share in zip(weights, shares, strict=True)]
    if short.balance:
        balance = replace(common, txn_id="balance", line_position=len(lines), status=Status.PENDING)
        state.append(replace(balance, net_value=rounded(short.balance, "total_outstanding")))
    return tuple(state)


def _common(source: Source, record: Row, order: Order, tags: list[str], options: ShopifyOptions) -> Row:
    origin = [order.source_name or ""]
    status = _STATUSES.get(order.financial_status or "", Status.UNRECOGNIZED)
    if order.test or record.status is Status.TEST:
        status = Status.TEST
    elif any_match(origin, options.mirrored_sources) or any_match(tags, options.mirrored_tags):
        status = Status.MIRRORED
    elif status is Status.PENDING and order.cancelled_at:
        status = Status.VOIDED
    email = order.email or order.contact_email or (order.customer.email if order.customer else None)
    return replace(
        record,
        order_name=rows.text(order.name),
        **rows.timed(order.created_at and in_utc(order.created_at, source.zone, "created_at"), "created_at"),
        **rows.belonging_to(identify(source.identity_key, email=email)),
        transaction_type=rows.text(order.financial_status),
        status=status,
        is_rebill=any_match(origin, options.renewal_sources) or any_match(tags, options.renewal_tags),
        currency=parse_currency(order.currency),
        order_total=rounded(order.total_price, "total_price"),
        **_utm(order.landing_site or ""),
        source_payload=_payload(order),
    )


def _lines(common: Row, order: Order, *, awaiting: bool) -> list[Row]:
    """A row for each line, without its amount.

    An OCU tag says that some line was added after checkout, and not which. Only the first paid line is
    sure to have been bought at the order's time.
    """
    first_paid = next((line for line in order.line_items if line.discounted > 0), None)
    found = []
    for position, line in enumerate(order.line_items):
        offer = zipify.is_offer(line)
        row = replace(
            common,
            txn_id=str(line.id),
            line_position=position,
            explicit_class=Class.UPSELL if offer else None,
            product_id=rows.text(line.product_id or line.sku),
            product_name=rows.text(line.title),
            quantity=Decimal(line.quantity),
            source_payload=_payload(order, line),
        )
        if awaiting and not offer and line is not first_paid and row.transaction_at:
            row = replace(row, awaiting_enrichment=True, transaction_timestamp_trust=Trust.UNTRUSTED)
        found.append(row)
    return found


def _utm(landing_site: str) -> dict[str, Any]:
    query = landing_site.partition("#")[0].partition("?")[2]
    given = {name.lower(): value for name, value in parse_qsl(query)}
    return {field: rows.text(given.get(field)) for field in UTM_FIELDS}


def _payload(order: Order, line: Line | None = None) -> str:
    return rows.payload(
        financial_status=order.financial_status,
        source_name=rows.text(order.source_name),
        cancelled_at=order.cancelled_at,
        taxes_included=order.taxes_included,
        total_price=order.total_price,
        current_total_price=order.current_total_price,
        total_outstanding=order.total_outstanding,
        line_item=line
        and {
            "sku": rows.text(line.sku),
            "price": line.price,
            "quantity": line.quantity,
            "current_quantity": line.current_quantity,
            "discount_allocations": line.discount_allocations,
            "tax_lines": line.tax_lines,
            "ocu_properties": zipify.marks(line),
        },
    )
