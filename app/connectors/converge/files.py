"""Exports of Converge's BigQuery tables."""

from collections.abc import Iterator

from app.connectors.base.contract import FileKind, IngestSource, Outcome
from app.connectors.converge.normalize.events import normalize_event, normalize_merge
from app.connectors.converge.normalize.fields import CONVERSION, EVENT, MERGE, ORDER
from app.errors import Invalid
from app.files import ParsedTable
from app.files.columns import fold_header


def read_events(source: IngestSource, sheet: ParsedTable) -> Iterator[Outcome]:
    if "event_name" not in sheet.mapping and fold_header(sheet.mapping["event_id"]) != fold_header(CONVERSION):
        raise Invalid("No column holds event_name, so orders cannot be told from checkouts. Export it too.")
    for line in sheet.read_lines():
        yield normalize_event(source, line["event_name"] or ORDER, line, line.number, sheet.currency)


def read_merges(source: IngestSource, sheet: ParsedTable) -> Iterator[Outcome]:
    return (normalize_merge(source, line, line.number) for line in sheet.read_lines())


FILES = (
    FileKind("a Converge export of events", EVENT, read_events),
    FileKind("a Converge export of profile merges", MERGE, read_merges),
)
