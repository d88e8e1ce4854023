"""Turning a purchase or refund event into a ledger row. `postprocess.py` adds what depends on other events."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from app.connectors.base import rows
from app.connectors.base.contract import Accepted, IngestSource, Outcome, Rejected
from app.connectors.base.fields import MAX_ID
from app.connectors.ga4.normalize.campaigns import build_utm_fields, clean_value
from app.connectors.ga4.options import USER_COLUMNS
from app.connectors.ga4.schemas import Ecommerce, Event, Item, Number, index_parameters, parse_event
from app.errors import Invalid
from app.ledger.identity import identify, is_placeholder, redact_emails
from app.ledger.models import Completeness, LedgerRow
from app.ledger.money import ZERO, parse_currency, round_amount
from app.ledger.times import FIRST_YEAR, LAST_YEAR

REFUND = "refund"
EVENT_NAMES = ("purchase", REFUND)

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_FIRST, _END = ((datetime(year, 1, 1, tzinfo=UTC) - _EPOCH) // _MICROSECOND for year in (FIRST_YEAR, LAST_YEAR + 1))
# These are columns in tables since July 2024, and event parameters in older ones.
_COUNTERS = ("batch_page_id", "batch_ordering_id", "batch_event_index")
_FINGERPRINT_LENGTH = 32


class _Line(Struct, frozen=True, omit_defaults=True):
    """An item of the payload's `basket`, which the transaction model reads."""

    product_id: str | None = None
    product_name: str | None = None
    quantity: Number = None
    amount: Number = None
    coupon: str | None = None
    brand: str | None = None
    variant: str | None = None
    category: str | None = None


def normalize_event(source: IngestSource, fields: Mapping[str, Any], line: int) -> Outcome | None:
    """Normalize an event, or return None if it moves no money."""
    if fields.get("event_name") not in EVENT_NAMES:
        return None
    order_id = None
    try:
        event = parse_event(fields)
        parameters = index_parameters(event.event_params)
        if parameters.get("synthetic_bundle") == "1":
            return None
        order_id = _parse_transaction_id(source.identity_key, event.ecommerce or Ecommerce())
        return Accepted((_build_row(source, event, parameters, order_id),), line)
    except Invalid as error:
        return Rejected(str(error), line, order_id or "")


def _build_row(source: IngestSource, event: Event, parameters: Mapping[str, str], order_id: str | None) -> LedgerRow:
    is_refund = event.event_name == REFUND
    ecommerce = event.ecommerce or Ecommerce()
    at = _parse_time(event)
    basket = [_build_line(item, is_refund) for item in event.items or ()]
    amount = _choose_amount(ecommerce, basket, is_refund)
    code = clean_value(parameters.get("currency"))
    currency = parse_currency(code) if code else None
    # Events of one request can share every counter. A purchase is told apart by its id, and any other by its contents.
    contents = None if order_id and not is_refund else _describe_contents(amount, basket, parameters)
    fingerprint = _fingerprint_event(source.identity_key, event, parameters, order_id, contents)
    quantity = _round_number(ecommerce.total_item_quantity, "total_item_quantity")
    # The event is one row, so it can be counted under a product only if it holds no other.
    products = {line.product_id or line.product_name for line in basket}
    product = basket[0] if len(products) == 1 else _Line()
    coupon = clean_value(parameters.get("coupon"))
    return replace(
        rows.build_base_row(source, order_id or fingerprint, fingerprint),
        txn_id=f"{REFUND}:{fingerprint}" if is_refund else fingerprint,
        listed_at=at,
        detail=Completeness.RICH if event.is_daily else Completeness.THIN,
        transaction_type=event.event_name,
        is_refund=is_refund,
        gap=f"{event.event_name}_without_amount" if amount is None else None,
        parent_order_id=(order_id or fingerprint) if is_refund else None,
        line_position=_parse_position(event),
        net_value=amount or ZERO,
        currency=currency or source.client.currency,
        product_id=product.product_id,
        product_name=product.product_name,
        quantity=_sum_known([line.quantity for line in basket], "quantity") if quantity is None else abs(quantity),
        source_payload=rows.encode_payload(
            currency=currency,
            tax=_round_number(ecommerce.tax_value, "tax_value"),
            shipping=_round_number(ecommerce.shipping_value, "shipping_value"),
            coupon=coupon,
            stream_id=clean_value(event.stream_id),
            platform=clean_value(event.platform),
            basket=basket,
            ids=_hash_user_ids(source.identity_key, event, parameters),
        ),
        **rows.build_time_fields(at, "event_timestamp"),
        **build_utm_fields(event, parameters),
        **rows.build_dimension_fields(coupon=coupon),
    )


def _parse_time(event: Event) -> datetime:
    if not _FIRST <= event.event_timestamp < _END:
        raise Invalid(f"event_timestamp is out of range. It must be microseconds, from {FIRST_YEAR} to {LAST_YEAR}.")
    return _EPOCH + event.event_timestamp * _MICROSECOND


def _parse_position(event: Event) -> int:
    position = event.batch_event_index or 0
    if not 0 <= position < 1 << 32:
        raise Invalid("batch_event_index is out of range. Export the table unchanged.")
    return position


def _round_number(value: Number, field: str) -> Number:
    return None if value is None or value.is_nan() else round_amount(value, field)


def _sum_known(values: list[Number], field: str) -> Number:
    known = [value for value in values if value is not None]
    return round_amount(sum(known, ZERO), field) if known else None


def _build_line(item: Item, is_refund: bool) -> _Line:
    price = _round_number(item.price, "items.price")
    quantity = _round_number(item.quantity, "items.quantity")
    amount = _round_number(item.item_refund if is_refund else item.item_revenue, "An item's amount")
    if amount is None and price is not None and quantity is not None:
        amount = round_amount(price * quantity, "An item's amount")
    if is_refund:
        # Shops send refunds with either sign.
        quantity = quantity and abs(quantity)
        amount = amount and -abs(amount)
    details = item.coupon, item.item_brand, item.item_variant, item.item_category
    return _Line(clean_value(item.item_id), clean_value(item.item_name), quantity, amount, *map(clean_value, details))


def _choose_amount(ecommerce: Ecommerce, basket: list[_Line], is_refund: bool) -> Decimal | None:
    if is_refund:
        value = _round_number(ecommerce.refund_value, "refund_value")
        return _sum_known([line.amount for line in basket], "item_refund") if value is None else -abs(value)
    value = _round_number(ecommerce.purchase_revenue, "purchase_revenue")
    if value and value < 0:
        raise Invalid("purchase_revenue is negative. Send money that goes back as a refund event.")
    return value


def _parse_transaction_id(key: bytes, ecommerce: Ecommerce) -> str | None:
    # A tag that sends "" or "undefined" sends it for every order, and they are not one order.
    given = str(ecommerce.transaction_id)
    if ecommerce.transaction_id is None or is_placeholder(given):
        return None
    if len(given) > MAX_ID:
        raise Invalid(f"transaction_id is longer than {MAX_ID} characters. Send the order's own id.")
    return given if redact_emails(given) == given else _hash_facts(key, given)


def _describe_contents(amount: Number, basket: list[_Line], parameters: Mapping[str, str]) -> object:
    items = [(line.product_id, line.product_name, line.variant, line.quantity, line.amount) for line in basket]
    return amount, items, parameters.get("currency"), parameters.get("transaction_id")


def _fingerprint_event(key: bytes, event: Event, parameters: Mapping[str, str], *order: object) -> str:
    """Make an id for an event, which has none, from what intraday and daily tables share in either file format."""
    columns = {name: getattr(event, name) for name in _COUNTERS}
    counters = [parameters.get(name) if value is None else str(value) for name, value in columns.items()]
    visit = str(event.user_pseudo_id or ""), parameters.get("ga_session_id"), parameters.get("engagement_time_msec")
    return _hash_facts(key, event.event_name, event.event_timestamp, visit, counters, order)


def _hash_facts(key: bytes, *facts: object) -> str:
    """Hash facts under a key, so that the result cannot be used to test a guess at a user's id."""
    return str(identify(key, msgspec.json.encode(facts).decode()).sha)[:_FINGERPRINT_LENGTH]


def _hash_user_ids(key: bytes, event: Event, parameters: Mapping[str, str]) -> dict[str, str]:
    """Hash each value that the option `uid` could name, so that it can be changed without the files."""
    values = (
        {name: str(getattr(event, name) or "") for name in USER_COLUMNS}
        | {f"event_params.{name}": value for name, value in parameters.items()}
        | {f"user_properties.{name}": value for name, value in index_parameters(event.user_properties).items()}
    )
    hashes = {}
    for field, value in sorted(values.items()):
        if clean_value(value):
            identity = identify(key, email=value) if "@" in value else identify(key, value)
            if identity.sha:
                hashes[redact_emails(field)] = identity.sha
    return hashes
