"""An event's fields under each of their spellings, and the values that they may hold."""

from collections.abc import Collection, Mapping, Sequence
from decimal import Decimal

from app.connectors.base.fields import parse_optional_amount
from app.errors import Invalid
from app.files import CellType, Column, Line, load_json
from app.files.formats.json import extract_cells

ORDER = "Placed Order"
OLD_RENEWAL = "Placed Recurring Subscription Order"
REFUND = "Received Refund"
# Checkout and subscription events describe an order's money again.
KEPT = frozenset({ORDER, OLD_RENEWAL, REFUND})
CONVERSION = "conversion_id"
"""Only orders have this field, so an event that has it needs no `event_name`."""

EVENT = (
    Column("event_id", ("event_id", CONVERSION, "id"), required=True),
    Column("event_name", ("event_name",), only=KEPT),
    Column("timestamp", ("timestamp", "conversion_timestamp"), CellType.TIME),
    Column("profile_id", ("profile_id",)),
    Column("properties", ("event_properties", "properties", "source_properties"), CellType.NESTED, required=True),
    Column("profile_properties", ("profile_properties",), CellType.NESTED),
    Column("session_properties", ("session_properties",), CellType.NESTED),
    Column("aliases", ("aliases",), CellType.NESTED),
    Column("source_id", ("source_id",)),
)
MERGE = tuple(Column(field, (field,), required=True) for field in ("old_profile_id", "new_profile_id"))

Fields = Line | Mapping[str, str]
"""Text by field, which is empty where there is no value. A list or an object is JSON."""


def get_members(item: object, names: Sequence[str], nested: Collection[str] = ()) -> dict[str, str]:
    """Get the named members of a JSON object, as text."""
    cells = extract_cells(item, names, nested)
    if isinstance(cells, Invalid):
        raise cells
    return dict(zip(names, map(str.strip, cells), strict=True))


def _parse_json(fields: Fields, field: str) -> object:
    try:
        text = fields[field]
        found = load_json(text) if text else None
        # BigQuery can write a JSON column as a string of JSON.
        return load_json(found) if isinstance(found, str) else found
    except Invalid:
        raise Invalid(f"{field} is not JSON. Export or send the event again.") from None


def parse_object(fields: Fields, field: str) -> object:
    found = _parse_json(fields, field) or {}
    if not isinstance(found, dict):
        raise Invalid(f"{field} is not a JSON object. Export or send the event again.")
    return found


def parse_list(fields: Fields, field: str) -> list[object]:
    found = _parse_json(fields, field) or []
    if not isinstance(found, list):
        raise Invalid(f"{field} is not a JSON array. Export or send the event again.")
    return found


def parse_number(fields: Fields, field: str) -> Decimal | None:
    return parse_optional_amount(fields[field], field)
