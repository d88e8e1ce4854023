"""The part of an exported event that is read. Old tables lack some columns, and a missing one reads as a null."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Any

import msgspec
from msgspec import Struct

from app.errors import Invalid

Text = str | int | None
"""A Parquet file may type an id, or a text column that is all nulls, as integers."""

Number = Decimal | None
"""A float becomes the decimal of its shortest spelling, and an integer may come as text."""


class Value(Struct):
    string_value: Text = None
    int_value: Text = None
    float_value: Number = None
    double_value: Number = None

    @property
    def text(self) -> str | None:
        """Get the value from whichever slot holds it. One key uses different slots on different events."""
        slots = self.string_value, self.int_value, self.float_value, self.double_value
        return next((_format_value(slot) for slot in slots if slot is not None), None)


class Parameter(Struct):
    key: Text = None
    value: Value | None = None


class Ecommerce(Struct):
    transaction_id: Text = None
    purchase_revenue: Number = None
    refund_value: Number = None
    tax_value: Number = None
    shipping_value: Number = None
    total_item_quantity: Number = None


class Item(Struct):
    item_id: Text = None
    item_name: Text = None
    item_brand: Text = None
    item_variant: Text = None
    item_category: Text = None
    coupon: Text = None
    price: Number = None
    quantity: Number = None
    item_revenue: Number = None
    item_refund: Number = None


class CollectedTrafficSource(Struct):
    manual_source: Text = None
    manual_medium: Text = None
    manual_campaign_name: Text = None
    manual_content: Text = None
    manual_term: Text = None


class Campaign(Struct):
    source: Text = None
    medium: Text = None
    campaign_name: Text = None
    content: Text = None
    term: Text = None


class LastClick(Struct):
    manual_campaign: Campaign | None = None
    cross_channel_campaign: Campaign | None = None


class Event(Struct):
    event_name: str
    event_timestamp: int
    user_id: Text = None
    user_pseudo_id: Text = None
    stream_id: Text = None
    platform: Text = None
    batch_page_id: Text = None
    batch_ordering_id: Text = None
    batch_event_index: int | None = None
    event_params: list[Parameter] | None = None
    user_properties: list[Parameter] | None = None
    ecommerce: Ecommerce | None = None
    items: list[Item] | None = None
    collected_traffic_source: CollectedTrafficSource | None = None
    session_traffic_source_last_click: LastClick | None = None
    traffic_source: dict[str, Any] | None = None
    user_ltv: dict[str, Any] | None = None
    is_active_user: bool | str | None = None

    @property
    def is_daily(self) -> bool:
        """Tell whether the event is from a daily table. Intraday tables leave three columns empty."""
        filled = *(self.traffic_source or {}).values(), *(self.user_ltv or {}).values(), self.is_active_user
        return any(value is not None for value in filled)


def parse_event(fields: Mapping[str, Any]) -> Event:
    try:
        event = msgspec.convert(fields, Event, strict=False)
        # JSON can spell half of a surrogate pair, which would fail the whole file once it came to be stored.
        msgspec.json.encode(event)
    except UnicodeEncodeError:
        raise Invalid("The event holds text that is not Unicode. Export the table unchanged.") from None
    except msgspec.ValidationError as error:
        # Its message names the column and the types, and never the value.
        raise Invalid(f"The event is not in the export's schema: {error}. Export the table unchanged.") from None
    return event


def index_parameters(parameters: list[Parameter] | None) -> dict[str, str]:
    pairs = ((str(parameter.key), parameter.value.text) for parameter in parameters or () if parameter.value)
    return {key: text for key, text in pairs if text is not None}


def _format_value(value: str | int | Decimal) -> str:
    """Format a value in one way. JSON writes a whole float as 5, and Parquet gives 5.0."""
    return str(value).removesuffix(".0") if isinstance(value, Decimal) else str(value)
