"""GA4's export as a kind of file."""

from collections.abc import Iterator

from app.connectors.base.contract import FileKind, IngestSource, Outcome, Rejected
from app.connectors.ga4.normalize.events import EVENT_NAMES, normalize_event
from app.connectors.ga4.schemas import Event
from app.errors import Invalid
from app.files import CellType, Column, ParsedTable

_REQUIRED = frozenset({"event_name", "event_timestamp", "event_params"})
_NESTED = frozenset(
    {"event_params", "user_properties", "ecommerce", "items", "user_ltv"}
    | {"traffic_source", "collected_traffic_source", "session_traffic_source_last_click"}
)
_REMEDY = "Export the events table with all of its columns, as Parquet or newline-delimited JSON."


def _build_column(name: str) -> Column:
    cell_type = CellType.NESTED if name in _NESTED else CellType.TEXT
    only = frozenset(EVENT_NAMES if name == "event_name" else ())
    return Column(name, (name,), cell_type, required=name in _REQUIRED, remedy=_REMEDY, only=only)


def _read_export(source: IngestSource, sheet: ParsedTable) -> Iterator[Outcome]:
    for line in sheet.read_lines():
        # It cannot be a required column: JSON leaves out nulls, so a day without sales may lack it.
        if "ecommerce" not in sheet.mapping:
            raise Invalid(f"The file has purchases or refunds, and no ecommerce column for their amounts. {_REMEDY}")
        try:
            fields = {name: line.get_nested(name) if name in _NESTED else line[name] or None for name in sheet.mapping}
        except Invalid as error:
            yield Rejected(str(error), line.number)
            continue
        outcome = normalize_event(source, fields, line.number)
        if outcome:
            yield outcome


EXPORT = FileKind("a GA4 BigQuery export", tuple(map(_build_column, Event.__struct_fields__)), _read_export)
