"""The two ways in: an export of a BigQuery table, and a push of the same rows or of inbound events."""

from collections.abc import Iterator, Sequence
from typing import Any

from app.connectors.base.contract import FileKind, Headers, Outcome, Rejected, Source
from app.connectors.converge.normalize.events import event_outcome, merge_outcome
from app.connectors.converge.normalize.fields import CONVERSION, EVENT, KEPT, MERGE, ORDER, members
from app.connectors.generic.webhook import MAX_RECORDS
from app.errors import Invalid
from app.files import Column, Holds, Sheet, load_json
from app.files.columns import folded
from app.files.values import date_parts


def read_events(source: Source, sheet: Sheet) -> Iterator[Outcome]:
    if "event_name" not in sheet.mapping and folded(sheet.mapping["event_id"]) != folded(CONVERSION):
        raise Invalid("No column holds event_name, so orders cannot be told from checkouts. Export it too.")
    for line in sheet.lines():
        yield event_outcome(source, line["event_name"] or ORDER, line, line.number, sheet.currency)


def read_merges(source: Source, sheet: Sheet) -> Iterator[Outcome]:
    return (merge_outcome(source, line, line.number) for line in sheet.lines())


def read_push(source: Source, headers: Headers, body: bytes) -> Iterator[Outcome]:
    document = load_json(body)
    items = document if isinstance(document, list) else [document]
    if len(items) > MAX_RECORDS:
        raise Invalid(f"The push holds more than {MAX_RECORDS:,} events. Send them in smaller arrays.")
    for number, item in enumerate(items, 1):
        try:
            yield from _pushed(source, item, number)
        except Invalid as error:
            yield Rejected(str(error), number)


def _pushed(source: Source, item: object, number: int) -> Iterator[Outcome]:
    if not isinstance(item, dict):
        raise Invalid("This is not a JSON object. Send one object for each event.")
    if any(column.field in item for column in MERGE):
        yield merge_outcome(source, _fields(item, MERGE), number)
        return
    event = _fields(item, EVENT)
    name = event["event_name"] or (ORDER if CONVERSION in item else "")
    if not name:
        raise Invalid("The event has no event_name, so it cannot be told from a checkout. Send it with one.")
    if name in KEPT:
        style = date_parts.count_style(event["timestamp"])
        if style == date_parts.UNIX:
            event["timestamp"] = date_parts.counted(event["timestamp"], style).isoformat()
        yield event_outcome(source, name, event, number, source.client.currency)


def _fields(item: dict[str, Any], columns: Sequence[Column]) -> dict[str, str]:
    """Each field by the first of its spellings that has a value."""
    given = {
        column.field: next((item[name] for name in column.headers if item.get(name) not in (None, "")), None)
        for column in columns
    }
    return members(given, list(given), [column.field for column in columns if column.holds is Holds.NESTED])


FILES = (
    FileKind("a Converge export of events", EVENT, read_events),
    FileKind("a Converge export of profile merges", MERGE, read_merges),
)
