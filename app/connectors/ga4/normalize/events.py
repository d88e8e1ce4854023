"""A purchase or refund event as a ledger row, as far as the event alone can tell. `siblings.py` adds the rest."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from app.connectors.base import rows
from app.connectors.base.contract import Accepted, Outcome, Rejected, Source
from app.connectors.ga4.normalize.campaigns import campaign_of, label
from app.connectors.ga4.options import USER_COLUMNS
from app.connectors.ga4.schemas import Ecommerce, Event, Item, Number, by_key, event_of
from app.errors import Invalid
from app.ledger.identity import identify, is_placeholder, redact_emails
from app.ledger.models import Completeness, LedgerRow
from app.ledger.money import ZERO, parse_currency, round_amount
from app.ledger.times import FIRST_YEAR, LAST_YEAR

PURCHASE, REFUND = EVENT_NAMES = ("purchase", "refund")

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_FIRST, _END = ((datetime(year, 1, 1, tzinfo=UTC) - _EPOCH) // _MICROSECOND for year in (FIRST_YEAR, LAST_YEAR + 1))
# Columns since July 2024, and parameters before.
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


def read_event(source: Source, fields: Mapping[str, Any], line: int) -> Outcome | None:
    """None for an event that moves no money."""
    if fields.get("event_name") not in EVENT_NAMES:
        return None
    order_id = None
    try:
        event = event_of(fields)
        parameters = by_key(event.event_params)
        if parameters.get("synthetic_bundle") == "1":
            return None
        order_id = _transaction_id(source.identity_key, event.ecommerce or Ecommerce())
        return Accepted((_row(source, event, parameters, order_id),), line)
    except Invalid as error:
        return Rejected(str(error), line, order_id or "")


def _row(source: Source, event: Event, parameters: Mapping[str, str], order_id: str | None) -> LedgerRow:
    is_refund = event.event_name == REFUND
    shop = event.ecommerce or Ecommerce()
    at = _time(event)
    basket = [_line(item, is_refund) for item in event.items or ()]
    amount = _amount(shop, basket, is_refund)
    code = label(parameters.get("currency"))
    currency = parse_currency(code) if code else None
    # Only a purchase's id tells it from the others of its request. Without one, what it holds has to.
    contents = None if order_id and not is_refund else _contents(amount, basket, parameters)
    fingerprint = _fingerprint(source.identity_key, event, parameters, order_id, contents)
    quantity = _number(shop.total_item_quantity, "total_item_quantity")
    # The event is one row, so it can be counted under a product only if it holds no other.
    product = basket[0] if len({line.product_id or line.product_name for line in basket}) == 1 else _Line()
    return replace(
        rows.blank(source, order_id or fingerprint, fingerprint),
        txn_id=f"{REFUND}:{fingerprint}" if is_refund else fingerprint,
        listed_at=at,
        detail=Completeness.RICH if event.is_daily else Completeness.THIN,
        transaction_type=event.event_name,
        is_refund=is_refund,
        gap=f"{event.event_name}_without_amount" if amount is None else None,
        parent_order_id=(order_id or fingerprint) if is_refund else None,
        line_position=_position(event),
        net_value=amount or ZERO,
        currency=currency or source.client.currency,
        product_id=product.product_id,
        product_name=product.product_name,
        quantity=_total([line.quantity for line in basket], "quantity") if quantity is None else abs(quantity),
        source_payload=rows.payload(
            currency=currency,
            tax=_number(shop.tax_value, "tax_value"),
            shipping=_number(shop.shipping_value, "shipping_value"),
            coupon=label(parameters.get("coupon")),
            stream_id=label(event.stream_id),
            platform=label(event.platform),
            basket=basket,
            ids=_ids(source.identity_key, event, parameters),
        ),
        **rows.timed(at, "event_timestamp"),
        **campaign_of(event, parameters),
    )


def _time(event: Event) -> datetime:
    if not _FIRST <= event.event_timestamp < _END:
        raise Invalid(f"event_timestamp is out of range. It must be microseconds, from {FIRST_YEAR} to {LAST_YEAR}.")
    return _EPOCH + event.event_timestamp * _MICROSECOND


def _position(event: Event) -> int:
    position = event.batch_event_index or 0
    if not 0 <= position < 1 << 32:
        raise Invalid("batch_event_index is out of range. Export the table unchanged.")
    return position


def _number(value: Number, field: str) -> Number:
    return None if value is None or value.is_nan() else round_amount(value, field)


def _total(values: list[Number], field: str) -> Number:
    known = [value for value in values if value is not None]
    return round_amount(sum(known, ZERO), field) if known else None


def _line(item: Item, is_refund: bool) -> _Line:
    price = _number(item.price, "items.price")
    quantity = _number(item.quantity, "items.quantity")
    amount = _number(item.item_refund if is_refund else item.item_revenue, "An item's amount")
    if amount is None and price is not None and quantity is not None:
        amount = round_amount(price * quantity, "An item's amount")
    if is_refund:
        # Shops send refunds with either sign.
        quantity = quantity and abs(quantity)
        amount = amount and -abs(amount)
    details = item.coupon, item.item_brand, item.item_variant, item.item_category
    return _Line(label(item.item_id), label(item.item_name), quantity, amount, *map(label, details))


def _amount(shop: Ecommerce, basket: list[_Line], is_refund: bool) -> Decimal | None:
    if is_refund:
        value = _number(shop.refund_value, "refund_value")
        return _total([line.amount for line in basket], "item_refund") if value is None else -abs(value)
    value = _number(shop.purchase_revenue, "purchase_revenue")
    if value and value < 0:
        raise Invalid("purchase_revenue is negative. Send money that goes back as a refund event.")
    return value


def _transaction_id(key: bytes, shop: Ecommerce) -> str | None:
    # A tag that sends "" or "undefined" sends it for every order, and they are not one order.
    if shop.transaction_id is None or is_placeholder(given := str(shop.transaction_id)):
        return None
    if len(given) > rows.MAX_ID:
        raise Invalid(f"transaction_id is longer than {rows.MAX_ID} characters. Send the order's own id.")
    return given if redact_emails(given) == given else _digest(key, given)


def _contents(amount: Number, basket: list[_Line], parameters: Mapping[str, str]) -> object:
    items = [(line.product_id, line.product_name, line.variant, line.quantity, line.amount) for line in basket]
    return amount, items, parameters.get("currency"), parameters.get("transaction_id")


def _fingerprint(key: bytes, event: Event, parameters: Mapping[str, str], *order: object) -> str:
    """The export has no event id. This is made of what intraday and daily tables share, in either file format."""
    counters = [parameters.get(name) if (value := getattr(event, name)) is None else str(value) for name in _COUNTERS]
    visit = str(event.user_pseudo_id or ""), parameters.get("ga_session_id"), parameters.get("engagement_time_msec")
    return _digest(key, event.event_name, event.event_timestamp, visit, counters, order)


def _digest(key: bytes, *facts: object) -> str:
    """Keyed, so that it cannot be used to test a guess at a user's id."""
    return str(identify(key, msgspec.json.encode(facts).decode()).sha)[:_FINGERPRINT_LENGTH]


def _ids(key: bytes, event: Event, parameters: Mapping[str, str]) -> dict[str, str]:
    """A keyed hash of each value that `uid` could name, so that it can be changed without the files."""
    values = (
        {name: str(getattr(event, name) or "") for name in USER_COLUMNS}
        | {f"event_params.{name}": value for name, value in parameters.items()}
        | {f"user_properties.{name}": value for name, value in by_key(event.user_properties).items()}
    )
    return {
        redact_emails(field): sha
        for field, value in sorted(values.items())
        if label(value) and (sha := (identify(key, email=value) if "@" in value else identify(key, value)).sha)
    }
