"""An order as the rows of its lines."""

from collections.abc import Mapping
from datetime import datetime
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo

import msgspec
from msgspec.structs import replace

from app.connectors.base import rows
from app.connectors.base.contract import Accepted, IngestSource, Rejected
from app.connectors.base.fields import get_text, parse_detail_amount, parse_id, parse_optional_amount
from app.connectors.base.replies import UNDECODABLE, describe_decode_error, load_object
from app.connectors.woocommerce.options import WooCommerceOptions
from app.connectors.woocommerce.schemas import Billing, Line, Order
from app.errors import Invalid
from app.ledger.identity import identify_by_email_first
from app.ledger.merging.record_versions import RecordVersion
from app.ledger.models import UTM_FIELDS, WHOLE_ORDER, Feed, LedgerRow, Status, TransactionClass
from app.ledger.money import ZERO, parse_amount, parse_currency
from app.ledger.times import parse_time

Meta = Mapping[str | None, str]

_GMT = ZoneInfo("UTC")
_DRAFTS = ("checkout-draft", "auto-draft", "draft")
_PAID = ("processing", "completed", "refunded")
_UNPAID = {"pending": Status.PENDING, "on-hold": Status.PENDING, "failed": Status.DECLINED, "cancelled": Status.VOIDED}
_REBILL_KEYS = ("_subscription_renewal", "_subscription_switch")
_UPSELL_LINE_KEYS = ("_cartflows_upsell", "_cartflows_downsell", "_upstroke_purchase")
_PARENT_KEYS = ("_cartflows_offer_parent_id", "_wfocu_primary_order")
# FunnelKit's checkout page comes before its upsell funnel, since every checkout has one, upsold or not.
_FUNNEL_KEYS = ("_wcf_flow_id", "_cartflows_parent_flow_id", "_wfacp_post_id", "_wfocu_funnel_id")


def normalize_order(source: IngestSource, options: WooCommerceOptions, raw: bytes) -> Accepted | Rejected | None:
    """Normalize an order, or return None for a draft."""
    try:
        order = msgspec.json.decode(raw, type=Order)
        return None if order.status in _DRAFTS else Accepted(_build_version(source, options, order))
    except UNDECODABLE as error:
        cause = f"This is not a WooCommerce order of API version 3 ({describe_decode_error(error)})."
    except Invalid as problem:
        cause = str(problem)
    order_id = get_text(load_object(raw), "id")
    order_id = parse_id(order_id) if order_id.isdecimal() else ""
    return Rejected(cause, order_id=order_id, record_id=order_id and WHOLE_ORDER)


def parse_gmt(text: str | None, field: str) -> datetime | None:
    """Parse one of the `_gmt` times, which have no offset."""
    return parse_time(text, field, _GMT, _GMT)[0] if text else None


def build_product_fields(line: Line) -> dict[str, Any]:
    return {
        "product_id": rows.clean_label(line.sku or line.variation_id or line.product_id or None),
        "product_name": rows.clean_label(line.name),
        "quantity": parse_optional_amount(line.quantity, "quantity"),
    }


def weigh_line(line: Line) -> Decimal:
    """Find a line's amount with its tax, after coupons."""
    return parse_amount(line.total, "A line's total") + (parse_optional_amount(line.total_tax, "A line's tax") or ZERO)


def _build_version(source: IngestSource, options: WooCommerceOptions, order: Order) -> RecordVersion:
    base = rows.build_base_row(source, str(order.id), WHOLE_ORDER)
    modified_at = parse_gmt(order.date_modified_gmt, "date_modified_gmt")
    if order.status == "trash":
        # A pull shows the order as it is now, whatever the store's clock says. A webhook may be late.
        return rows.build_removal(base if source.feed is Feed.PULL else replace(base, triggered_at=modified_at))
    total = parse_amount(order.total, "total")
    if total < 0:
        raise Invalid("total is below zero, which no sale is. Record money that goes back as a refund.")
    meta = order.read_meta()
    billing = order.billing or Billing()
    buyer = identify_by_email_first(source.identity_key, billing.email, str(order.customer_id))
    time_field = "date_paid_gmt" if order.date_paid_gmt else "date_created_gmt"
    is_rebill = any(map(meta.get, _REBILL_KEYS))
    # A subscription's later orders copy its first one's meta, marks of upsells included.
    has_own_marks = not (is_rebill or meta.get("_subscription_resubscribe"))
    is_offer = has_own_marks and (meta.get("_cartflows_offer") == "yes" or order.created_via == "upstroke")
    parent = parse_id(_get_first(meta, _PARENT_KEYS))
    refunds = {refund.id: abs(parse_amount(refund.total, "A refund's total")) for refund in order.refunds}
    whole = replace(
        base,
        order_name=rows.clean_text(order.number),
        source_updated_at=modified_at,
        listed_at=parse_gmt(order.date_created_gmt, "date_created_gmt"),
        **rows.build_time_fields(parse_gmt(getattr(order, time_field), time_field), time_field),
        **rows.build_identity_fields(buyer),
        **rows.build_dimension_fields(
            funnel=_get_first(meta, _FUNNEL_KEYS),
            coupon=order.coupon_lines[0].code if order.coupon_lines else None,
            country=billing.country,
        ),
        **_build_utm_fields(meta, options.attribution_prefix),
        transaction_type=rows.clean_label(order.status),
        status=_choose_status(order),
        gap="cancelled_after_payment" if order.status == "cancelled" and order.date_paid_gmt else None,
        is_rebill=is_rebill,
        explicit_class=TransactionClass.UPSELL if is_offer else None,
        parent_order_id=parent if is_offer and parent.isdecimal() else None,
        net_value=total,
        order_total=total,
        currency=parse_currency(order.currency),
        source_payload=rows.encode_payload(
            created_via=rows.clean_label(order.created_via),
            payment_method=rows.clean_label(order.payment_method),
            transaction_id=rows.clean_text(order.transaction_id),
            refunds=refunds or None,
        ),
    )
    lines = order.line_items
    weights = [max(weigh_line(line), ZERO) for line in lines]
    sales = rows.split_sale(whole, weights, list(map(build_product_fields, lines))) if lines else []
    marked = [_mark_line(row, line, has_own_marks) for row, line in zip(sales, lines, strict=True)] or [whole]
    tax = parse_detail_amount(order.total_tax)
    shipping = parse_detail_amount(order.shipping_total)
    return tuple(rows.spread_parts(marked, tax, shipping))


def _choose_status(order: Order) -> Status:
    # Once an order is paid, no later status gives the money back. Only a refund does.
    if order.date_paid_gmt or order.status in _PAID:
        return Status.PAID
    return _UNPAID.get(order.status, Status.UNRECOGNIZED)


def _mark_line(row: LedgerRow, line: Line, has_own_marks: bool) -> LedgerRow:
    """Give a row its line's id, which a refund names, and any mark of an upsell. An order bump is part of checkout."""
    meta = line.read_meta()
    is_upsell = has_own_marks and any(meta.get(key) == "yes" for key in _UPSELL_LINE_KEYS)
    explicit_class = TransactionClass.UPSELL if is_upsell else row.explicit_class
    return replace(row, txn_id=str(line.id), explicit_class=explicit_class)


def _build_utm_fields(meta: Meta, prefix: str) -> dict[str, str | None]:
    # For other kinds of visit, utm_source holds a referrer's name or "(direct)", which no link carried.
    if meta.get(f"{prefix}source_type", "utm") != "utm":
        return {}
    return {name: rows.clean_utm(meta.get(prefix + name)) for name in UTM_FIELDS}


def _get_first(meta: Meta, keys: tuple[str, ...]) -> str | None:
    return next(filter(None, map(meta.get, keys)), None)
