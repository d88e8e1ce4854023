"""Turning a Sticky.io order into one sale, and the reversals that it is marked with."""

import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from msgspec.structs import replace

from app.connectors.base import rows
from app.connectors.base.contract import Source
from app.connectors.base.decoding import text_at
from app.connectors.sticky.client.replies import Order, is_number
from app.connectors.sticky.options import NO_GATEWAY
from app.errors import Invalid
from app.ledger.identity import identify
from app.ledger.models import UTM_FIELDS, WHOLE_ORDER, LedgerRow, Status
from app.ledger.money import ZERO, parse_amount
from app.ledger.record_versions import RecordVersion
from app.ledger.times import parse_time

_BLANKS = frozenset({"n/a", "not available", "0000-00-00", "0000-00-00 00:00:00"})
_FLAGS = dict.fromkeys(("1", "yes", "true"), True) | dict.fromkeys(("", "0", "no", "false"), False)


def value(fields: Mapping[str, Any], name: str) -> str:
    given = fields.get(name)
    if given and isinstance(given, list | dict):
        raise Invalid(f"{name} holds a list or an object, where Sticky.io sends text. Ask its support why.")
    text = text_at(str(given or ""))
    return "" if text.lower() in _BLANKS else text


def detail(fields: Mapping[str, Any], name: str) -> str | None:
    """A value that no money depends on, so that an odd one is left out and its order is kept."""
    return rows.text(value(fields, name)) if isinstance(fields.get(name), str) else None


def flag(fields: Mapping[str, Any], name: str) -> bool:
    meaning = _FLAGS.get(value(fields, name).lower())
    if meaning is None:
        raise Invalid(f"{name} is neither yes nor no. Ask Sticky.io's support what it means.")
    return meaning


def magnitude(fields: Mapping[str, Any], name: str) -> Decimal:
    """A reversal's amount without its sign, and zero if it is blank."""
    return abs(number(fields, name, "0"))


def number(fields: Mapping[str, Any], name: str, blank: str = "") -> Decimal:
    return parse_amount(value(fields, name) or blank, name)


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


def gateway_of(order: Order) -> str:
    gateway = value(order, "gateway_id").lstrip("0")
    if gateway and not is_number(gateway):
        raise Invalid("gateway_id is not a number. Ask Sticky.io's support why.")
    return gateway or NO_GATEWAY


def order_state(source: Source, order_id: str, order: Order, currency: str) -> RecordVersion:
    total = number(order, "order_total")
    if total < 0:
        raise Invalid("order_total is negative, which no Sticky.io order can be. Ask its support why.")
    identity = identify(source.identity_key, value(order, "customer_id"), value(order, "email_address"))
    # A first order names itself as its parent.
    parent = detail(order, "parent_id")
    sale = replace(
        rows.blank(source, order_id, WHOLE_ORDER),
        txn_id=order_id,
        **_times(source, order),
        **rows.belonging_to(identity),
        transaction_type=detail(order, "order_status"),
        status=_status(order),
        is_rebill=any(number(order, name, "0") > 0 for name in ("billing_cycle", "rebill_depth")),
        parent_order_id=parent if is_number(parent) and parent not in ("0", order_id) else None,
        net_value=total,
        currency=currency,
        order_total=total,
        **_main_product(order),
        **_utm(order),
        source_payload=_payload(order),
    )
    return _with_reversals(source, order, sale)


def _status(order: Order) -> Status:
    if flag(order, "is_test_cc"):
        return Status.TEST
    status = _STATUSES.get(value(order, "order_status"), Status.UNRECOGNIZED)
    return Status.VOIDED if status is Status.PENDING and flag(order, "is_void") else status


def _times(source: Source, order: Order) -> dict[str, Any]:
    # acquisition_date cannot stand in: on a rebill it is the first order's date.
    stamp = value(order, "time_stamp")
    if not stamp:
        return {}
    at, trust = parse_time(stamp, "time_stamp", source.zone, source.client.zone)
    listed_at, _ = parse_time(stamp, "time_stamp", source.zone, source.zone)
    return rows.timed(at, "time_stamp", trust) | {"listed_at": listed_at}


def _with_reversals(source: Source, order: Order, sale: LedgerRow) -> RecordVersion:
    # Sticky.io gives no amount for a chargeback.
    chargeback = sale.net_value if flag(order, "is_chargeback") else ZERO
    refund = ZERO if sale.status in (Status.DECLINED, Status.VOIDED) else _given_back(order, sale.net_value)
    reversals = rows.marked_reversals(
        sale,
        sale.net_value,
        (chargeback, _latest(source, order, "chargeback_date")),
        (refund, _latest(source, order, "refund_date", "void_date")),
    )
    if sale.net_value and flag(order, "is_refund") and not reversals:
        return (replace(sale, gap="refund_without_amount"),)
    return sale, *reversals


def _given_back(order: Order, total: Decimal) -> Decimal:
    refunded = magnitude(order, "amount_refunded_to_date")
    voided = (magnitude(order, "void_amount") or total) if flag(order, "is_void") else ZERO
    if flag(order, "is_refund"):
        amount = (refunded or magnitude(order, "refund_amount")) + voided
    else:
        # With no refund, a running total beside a void can only be that void.
        amount = max(refunded, voided)
    # A partial refund leaves the status alone, so this one says that everything went back.
    return amount or (total if value(order, "order_status") == _VOID_OR_REFUNDED else ZERO)


def _latest(source: Source, order: Order, *names: str) -> dict[str, Any]:
    """The latest of these dates. Their format is undocumented, so an odd one must not cost the order its money."""
    dates = []
    try:
        for name in names:
            given = value(order, name)
            if given not in ("", "0"):
                at, trust = parse_time(_MONTH_FIRST.sub(r"\3-\1-\2", given), name, source.zone, source.client.zone)
                dates.append((at, name, trust))
    except Invalid:
        return {"gap": "unreadable_reversal_date"}
    return rows.timed(*max(dates)) if dates else {}


def _products(order: Order) -> list[dict[str, Any]]:
    products = order.get("products")
    return [one for one in products if isinstance(one, dict)] if isinstance(products, list) else []


def _main_product(order: Order) -> dict[str, Any]:
    main = detail(order, "main_product_id")
    product = next((one for one in _products(order) if main in (None, detail(one, "product_id"))), {})
    quantity = detail(order, "main_product_quantity") or detail(product, "product_qty") or ""
    return {
        "product_id": main or detail(product, "product_id"),
        "product_name": detail(product, "name"),
        "quantity": Decimal(quantity) if is_number(quantity) and len(quantity) <= 9 else None,
    }


def _utm(order: Order) -> dict[str, Any]:
    given = order.get("utm_info")
    if not isinstance(given, dict):
        return {}
    values = {field: detail(given, field) or detail(given, field.removeprefix("utm_")) for field in UTM_FIELDS}
    return {field: rows.utm(value) for field, value in values.items()}


def _payload(order: Order) -> str:
    children = order.get("child_id")
    return rows.payload(
        **{name: detail(order, name) for name in _KEPT},
        child_id=",".join(filter(is_number, children)) if isinstance(children, list) else detail(order, "child_id"),
        products=[{name: kept for name in _KEPT_OF_PRODUCT if (kept := detail(one, name))} for one in _products(order)],
    )
