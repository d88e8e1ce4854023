"""Converge's pushes: rows of its BigQuery tables, or inbound events."""

from collections.abc import Iterator, Sequence
from typing import Any

from app.connectors.base.contract import Headers, IngestSource, Outcome, Rejected
from app.connectors.converge.normalize.events import normalize_event, normalize_merge
from app.connectors.converge.normalize.fields import CONVERSION, EVENT, KEPT, MERGE, ORDER, get_members
from app.connectors.generic.webhook import MAX_RECORDS
from app.errors import Invalid
from app.files import CellType, Column, load_json
from app.files.values import date_parts


def read_push(source: IngestSource, headers: Headers, body: bytes) -> Iterator[Outcome]:
    document = load_json(body)
    items = document if isinstance(document, list) else [document]
    if len(items) > MAX_RECORDS:
        raise Invalid(f"The push holds more than {MAX_RECORDS:,} events. Send them in smaller arrays.")
    for number, item in enumerate(items, 1):
        try:
            yield from _normalize_item(source, item, number)
        except Invalid as error:
            yield Rejected(str(error), number)


def _normalize_item(source: IngestSource, item: object, number: int) -> Iterator[Outcome]:
    if not isinstance(item, dict):
        raise Invalid("This is not a JSON object. Send one object for each event.")
    if any(column.field in item for column in MERGE):
        yield normalize_merge(source, _select_fields(item, MERGE), number)
        return
    event = _select_fields(item, EVENT)
    name = event["event_name"] or (ORDER if CONVERSION in item else "")
    if not name:
        raise Invalid("The event has no event_name, so it cannot be told from a checkout. Send it with one.")
    if name in KEPT:
        style = date_parts.find_number_style(event["timestamp"])
        if style == date_parts.UNIX:
            event["timestamp"] = date_parts.parse_number_as_time(event["timestamp"], style).isoformat()
        yield normalize_event(source, name, event, number, source.client.currency)


def _select_fields(item: dict[str, Any], columns: Sequence[Column]) -> dict[str, str]:
    """Take each field from the first of its spellings that has a value."""
    given = {
        column.field: next((item[name] for name in column.headers if item.get(name) not in (None, "")), None)
        for column in columns
    }
    nested = [column.field for column in columns if column.cell_type is CellType.NESTED]
    return get_members(given, list(given), nested)
