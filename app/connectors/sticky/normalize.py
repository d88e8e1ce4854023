"""Turning a Sticky.io order into one sale, and the reversals that it is marked with."""

import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from msgspec.structs import replace

from app.connectors.base import rows
from app.connectors.base.contract import IngestSource
from app.connectors.base.fields import get_text, parse_detail_amount
from app.connectors.sticky.client.replies import Order, is_number
from app.connectors.sticky.options import NO_GATEWAY
from app.errors import Invalid
from app.ledger.identity import identify
from app.ledger.merging.record_versions import RecordVersion
from app.ledger.models import UTM_FIELDS, WHOLE_ORDER, LedgerRow, Status, TransactionClass
from app.ledger.money import ZERO, parse_amount
from app.ledger.times import parse_time

_BLANKS = frozenset({"n/a", "not available", "0000-00-00", "0000-00-00 00:00:00"})
_FLAGS = dict.fromkeys(("1", "yes", "true"), True) | dict.fromkeys(("", "0", "no", "false"), False)
_VOID_OR_REFUNDED = "6"
_STATUSES = {
    "2": Status.PAID,
    _VOID_OR_REFUNDED: Status.PAID,
    "8": Status.PAID,
    "7": Status.DECLINED,
    "10": Status.PENDING,
    "11": Status.PENDING,
}
_MONTH_FIRST = re.compile(r"^(\d\d)/(\d\d)/(\d{4})")
_KEPT = (
    *("order_status", "time_stamp", "acquisition_date", "billing_cycle", "rebill_depth", "is_recurring"),
    *("parent_id", "ancestor_id", "campaign_id", "gateway_id", "transaction_id", "upsell_product_id"),
    *("order_total", "order_sales_tax_amount", "shipping_amount", "coupon_discount_amount", "credit_applied"),
    *("is_refund", "refund_amount", "refund_date", "amount_refunded_to_date", "is_void", "void_amount", "void_date"),
    *("is_chargeback", "chargeback_date", "is_test_cc", "is_fraud", "is_rma", "retry_attempt", "afid", "affid"),
)
_KEPT_OF_PRODUCT = ("product_id", "sku", "name", "price", "product_qty", "step_number", "is_add_on")


def _get_value(fields: Mapping[str, Any], name: str) -> str:
    given = fields.get(name)
    if given and isinstance(given, list | dict):
        raise Invalid(f"{name} holds a list or an object, where Sticky.io sends text. Ask its support why.")
    text = get_text(str(given or ""))
    return "" if text.lower() in _BLANKS else text


def _get_detail(fields: Mapping[str, Any], name: str) -> str | None:
    """Get a value that no money depends on. An odd one is left out, and its order is kept."""
    return rows.clean_text(_get_value(fields, name)) if isinstance(fields.get(name), str) else None


def _parse_flag(fields: Mapping[str, Any], name: str) -> bool:
    meaning = _FLAGS.get(_get_value(fields, name).lower())
    if meaning is None:
        raise Invalid(f"{name} is neither yes nor no. Ask Sticky.io's support what it means.")
    return meaning


def _parse_magnitude(fields: Mapping[str, Any], name: str) -> Decimal:
    """Parse a reversal's amount without its sign. A blank is zero."""
    return abs(_parse_amount(fields, name, "0"))


def _parse_amount(fields: Mapping[str, Any], name: str, blank: str = "") -> Decimal:
    return parse_amount(_get_value(fields, name) or blank, name)


def get_gateway(order: Order) -> str:
    gateway = _get_value(order, "gateway_id").lstrip("0")
    if gateway and not is_number(gateway):
        raise Invalid("gateway_id is not a number. Ask Sticky.io's support why.")
    return gateway or NO_GATEWAY


def build_order_version(source: IngestSource, order_id: str, order: Order, currency: str) -> RecordVersion:
    total = _parse_amount(order, "order_total")
    if total < 0:
        raise Invalid("order_total is negative, which no Sticky.io order can be. Ask its support why.")
    identity = identify(source.identity_key, _get_value(order, "customer_id"), _get_value(order, "email_address"))
    # A first order names itself as its parent.
    parent = _get_detail(order, "parent_id")
    sale = replace(
        rows.build_base_row(source, order_id, WHOLE_ORDER),
        txn_id=order_id,
        **_build_time_fields(source, order),
        **rows.build_identity_fields(identity),
        transaction_type=_get_detail(order, "order_status"),
        status=_get_status(order),
        is_rebill=any(_parse_amount(order, name, "0") > 0 for name in ("billing_cycle", "rebill_depth")),
        parent_order_id=parent if is_number(parent) and parent not in ("0", order_id) else None,
        net_value=total,
        currency=currency,
        order_total=total,
        **_build_dimensions(order),
        **_build_utm_fields(order),
        source_payload=_build_payload(order),
    )
    return _add_reversals(source, order, sale, _split_by_product(order, sale))


def _get_status(order: Order) -> Status:
    if _parse_flag(order, "is_test_cc"):
        return Status.TEST
    status = _STATUSES.get(_get_value(order, "order_status"), Status.UNRECOGNIZED)
    return Status.VOIDED if status is Status.PENDING and _parse_flag(order, "is_void") else status


def _build_time_fields(source: IngestSource, order: Order) -> dict[str, Any]:
    # acquisition_date cannot stand in: on a rebill it is the first order's date.
    stamp = _get_value(order, "time_stamp")
    if not stamp:
        return {}
    at, trust = parse_time(stamp, "time_stamp", source.zone, source.client.zone)
    listed_at, _ = parse_time(stamp, "time_stamp", source.zone, source.zone)
    return rows.build_time_fields(at, "time_stamp", trust) | {"listed_at": listed_at}


def _add_reversals(source: IngestSource, order: Order, sale: LedgerRow, lines: list[LedgerRow]) -> RecordVersion:
    # Sticky.io gives no amount for a chargeback.
    chargeback = sale.net_value if _parse_flag(order, "is_chargeback") else ZERO
    refund = ZERO if sale.status in (Status.DECLINED, Status.VOIDED) else _sum_refunded(order, sale.net_value)
    reversals = rows.derive_line_reversals(
        lines,
        (chargeback, _parse_latest_date(source, order, "chargeback_date")),
        (refund, _parse_latest_date(source, order, "refund_date", "void_date")),
    )
    if sale.net_value and _parse_flag(order, "is_refund") and not reversals:
        return tuple(replace(line, gap="refund_without_amount") for line in lines)
    return *lines, *reversals


def _sum_refunded(order: Order, total: Decimal) -> Decimal:
    refunded = _parse_magnitude(order, "amount_refunded_to_date")
    voided = ZERO
    if _parse_flag(order, "is_void"):
        voided = _parse_magnitude(order, "void_amount") or total
    if _parse_flag(order, "is_refund"):
        amount = (refunded or _parse_magnitude(order, "refund_amount")) + voided
    else:
        # With no refund, a running total beside a void can only be that void.
        amount = max(refunded, voided)
    # A partial refund leaves the status alone, so the status of a void or refund means that everything went back.
    return amount or (total if _get_value(order, "order_status") == _VOID_OR_REFUNDED else ZERO)


def _parse_latest_date(source: IngestSource, order: Order, *names: str) -> dict[str, Any]:
    """Parse the latest of these dates.

    Their format is undocumented, so an odd one must not cost the order its money.
    """
    dates = []
    try:
        for name in names:
            given = _get_value(order, name)
            if given not in ("", "0"):
                at, trust = parse_time(_MONTH_FIRST.sub(r"\3-\1-\2", given), name, source.zone, source.client.zone)
                dates.append((at, name, trust))
    except Invalid:
        return {"gap": "unreadable_reversal_date"}
    return rows.build_time_fields(*max(dates)) if dates else {}


def _list_products(order: Order) -> list[dict[str, Any]]:
    products = order.get("products")
    return [listed for listed in products if isinstance(listed, dict)] if isinstance(products, list) else []


def _split_by_product(order: Order, sale: LedgerRow) -> list[LedgerRow]:
    """Split an order among its products, with the main one first. Their prices are only weights."""
    main = _get_detail(order, "main_product_id")
    products = sorted(_list_products(order), key=lambda product: _get_detail(product, "product_id") != main)
    fields = [_build_product_fields(product) for product in products or [{}]]
    if main and fields[0]["product_id"] in (None, main):
        quantity = _parse_count(order, "main_product_quantity")
        fields[0] |= {"product_id": main, "quantity": fields[0]["quantity"] if quantity is None else quantity}

    tax, shipping = (
        parse_detail_amount(_get_detail(order, name)) for name in ("order_sales_tax_amount", "shipping_amount")
    )
    prices = [max(parse_detail_amount(_get_detail(product, "price")) or ZERO, ZERO) for product in products]
    # Whether a price is for one unit or for the line is not published, so the total decides.
    by_units = [price * (own["quantity"] or 1) for price, own in zip(prices, fields, strict=False)]
    goods = sale.net_value - (tax or ZERO) - (shipping or ZERO)
    weights = min(by_units, prices, key=lambda reading: abs(sum(reading) - goods))
    return rows.spread_parts(rows.split_sale(sale, weights, fields), tax, shipping)


def _build_product_fields(product: Mapping[str, Any]) -> dict[str, Any]:
    return {
        "product_id": _get_detail(product, "product_id"),
        "product_name": _get_detail(product, "name"),
        "quantity": _parse_count(product, "product_qty"),
        "explicit_class": TransactionClass.UPSELL if (_parse_count(product, "step_number") or 0) > 1 else None,
    }


def _parse_count(fields: Mapping[str, Any], name: str) -> Decimal | None:
    text = _get_detail(fields, name) or ""
    return Decimal(text) if is_number(text) and len(text) <= 9 else None


def _build_dimensions(order: Order) -> dict[str, Any]:
    return rows.build_dimension_fields(
        funnel=_get_detail(order, "campaign_id"),
        affiliate=_get_detail(order, "affiliate") or _get_detail(order, "afid") or _get_detail(order, "affid"),
        coupon=_get_detail(order, "promo_code"),
        country=_get_detail(order, "billing_country"),
        card_brand=_get_detail(order, "cc_type"),
        billing_cycle=_get_detail(order, "billing_cycle"),
    )


def _build_utm_fields(order: Order) -> dict[str, Any]:
    given = order.get("utm_info")
    if not isinstance(given, dict):
        return {}
    values = {
        field: _get_detail(given, field) or _get_detail(given, field.removeprefix("utm_")) for field in UTM_FIELDS
    }
    return {field: rows.clean_utm(value) for field, value in values.items()}


def _build_payload(order: Order) -> str:
    children = order.get("child_id")
    child_id = ",".join(filter(is_number, children)) if isinstance(children, list) else _get_detail(order, "child_id")
    return rows.encode_payload(
        **{name: _get_detail(order, name) for name in _KEPT},
        child_id=child_id,
        products=list(map(_select_product_details, _list_products(order))),
    )


def _select_product_details(product: dict[str, Any]) -> dict[str, str]:
    details = {name: _get_detail(product, name) for name in _KEPT_OF_PRODUCT}
    return {name: text for name, text in details.items() if text}
