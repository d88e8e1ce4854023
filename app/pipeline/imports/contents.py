"""A file's records, read to the end before any is written, and kept on disk in chunks."""

import pickle
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import date, datetime
from itertools import chain
from operator import attrgetter
from tempfile import TemporaryFile
from typing import NamedTuple, Protocol
from zoneinfo import ZoneInfo

from msgspec.structs import replace

from app.batching import split_by_weight
from app.connectors.base.contract import Accepted, AcceptedOrders, FileKind, IngestSource, Outcome, Rejected
from app.connectors.generic.files.mapping import pick_columns
from app.connectors.generic.files.reader import read_records
from app.errors import Invalid
from app.files import ParsedTable
from app.files.columns import locate_columns
from app.files.parsed_table import ReadingDefaults, parse_table
from app.files.partitions import describe_hashing
from app.files.profile import Profile, Term
from app.files.raw_table import RawTable
from app.files.spool import Spool
from app.ledger.accounts import Client
from app.ledger.ad_metrics import Snapshot
from app.ledger.merging.overlap import Span
from app.ledger.times import parse_time
from app.pipeline.imports.detect_layout import get_kind
from app.store.tables.jobs import ImportTask

CHUNK_LINES = 100_000
CHUNK_ROWS = 20_000
"""For a vendor's export, one of whose records may be many rows."""


class Chunk(Protocol):
    def __len__(self) -> int: ...

    def read(self) -> list[Outcome]: ...

    def read_lazily(self) -> Iterator[Outcome]: ...


class FileContents(NamedTuple):
    task: ImportTask
    """The task, with what reading the file has shown."""
    total: int
    """The sum of the chunks' lengths."""
    read_chunks: Callable[[], Iterator[Chunk]]
    """The chunks are the same each time that a file is read, so a job's progress can count their records."""
    read_sales: Callable[[], Iterator[Chunk]]
    """The same without refunds and chargebacks."""
    span: Span = None


class LoadedChunk:
    """Outcomes that have been read already."""

    def __init__(self, outcomes: list[Outcome]) -> None:
        self._outcomes = outcomes

    def __len__(self) -> int:
        return sum(outcome.count_records() if type(outcome) is AcceptedOrders else 1 for outcome in self._outcomes)

    def read(self) -> list[Outcome]:
        return self._outcomes

    def read_lazily(self) -> Iterator[Outcome]:
        return iter(self._outcomes)


@contextmanager
def read_contents(table: RawTable, source: IngestSource, task: ImportTask, limit: int) -> Iterator[FileContents]:
    """Read a table as the task says. Raises `Invalid` if it is damaged, or its total would be a guess."""
    kind = get_kind(source.connector.vendor, task)
    hints = ReadingDefaults(task.name, task.currency, ZoneInfo(task.timezone), task.date_order, task.decimal_mark)
    hints = hints._replace(usual_date_order=task.remembered.date_order, usual_decimal_mark=task.remembered.decimal_mark)
    if kind:
        fields = [column.field for column in kind.columns]
        picked = locate_columns(table.headers, kind.columns, dict.fromkeys(fields, "") | task.mapping)
    else:
        picked = pick_columns(table, get_task_profile(task))
        fields = [column.field for column in picked]
    with ExitStack() as stack:
        with parse_table(table, fields, picked, hints, limit) as sheet:
            task = replace(task, chunking=f"{CHUNK_LINES} {CHUNK_ROWS} {describe_hashing()}")
            task = replace(task, formats=sheet.formats, lines=sheet.count, skipped=sheet.skipped)
            reading = _read_export(source, kind, sheet, task) if kind else _read_generic(source, sheet, task)
            contents = stack.enter_context(reading)
        yield contents


def get_task_profile(task: ImportTask) -> Profile:
    """Get the profile of an import of generic records. One that was stored before profiles has only a mapping."""
    return task.profile or Profile(columns={field: (Term(header),) for field, header in task.mapping.items()})


def warn_of_currencies(task: ImportTask, client: Client) -> list[str]:
    """Say which of a file's currencies are not in its client's usual reports."""
    others = [code for code in task.currencies if code != client.currency]
    if not others:
        return []
    return [
        f"This file has sales in {' and '.join(others)}, and {client.name}'s reports are in {client.currency}. "
        "Nothing is converted, so choose the currency in a report to see them, or change the client's currency."
    ]


def refuse_unreadable(contents: FileContents) -> None:
    """Raise if no line can be read, or no sale can: a file's refunds alone would give a false total."""
    first = _find_first_if_all_fail(contents.read_chunks())
    if first:
        raise Invalid(f"No line could be read, so nothing was written. Line {first.line}: {first.cause}")
    first = _find_first_if_all_fail(contents.read_sales())
    if first:
        raise Invalid(f"No sale could be read, so nothing was written. Line {first.line}: {first.cause}")


def _find_first_if_all_fail(chunks: Iterable[Chunk]) -> Rejected | None:
    first = None
    for outcome in chain.from_iterable(chunk.read_lazily() for chunk in chunks):
        if not isinstance(outcome, Rejected):
            return None
        first = min(first or outcome, outcome, key=attrgetter("line"))
    return first


@contextmanager
def _read_generic(source: IngestSource, sheet: ParsedTable, task: ImportTask) -> Iterator[FileContents]:

    with read_records(source, sheet, get_task_profile(task), CHUNK_LINES, legacy=task.legacy) as records:

        def read_chunks() -> Iterator[Chunk]:
            if records.broken:
                yield LoadedChunk(list(records.broken))
            yield from records.read_chunks()

        def read_sales() -> Iterator[Chunk]:
            return (chunk.keep_sales() for chunk in records.read_chunks())

        formats = {name: words for name, words in task.formats.items() if name in ("file", *task.mapping, "amount")}
        task = replace(task, formats=formats, lines=records.lines, skipped=records.skipped)
        task = replace(task, currencies=tuple(sorted(records.currencies)))
        yield FileContents(task, records.lines, read_chunks, read_sales, _parse_span(source, records.times))


@contextmanager
def _read_export(source: IngestSource, kind: FileKind, sheet: ParsedTable, task: ImportTask) -> Iterator[FileContents]:
    broken = [Rejected(cause, number) for number, cause in sheet.broken]
    with TemporaryFile() as file:
        spool = Spool(file)
        total = 0
        currencies = set[str]()
        days = set[date]()
        for chunk in split_by_weight(chain(broken, kind.read(source, sheet)), CHUNK_ROWS, count_rows):
            spool.add(pickle.dumps(chunk))
            total += len(LoadedChunk(chunk))
            frames = (outcome.rows for outcome in chunk if type(outcome) is AcceptedOrders)
            currencies.update(*(rows["currency"].unique() for rows in frames))
            currencies |= {outcome.row.currency for outcome in chunk if type(outcome) is Accepted}
            days |= {outcome.day for outcome in chunk if type(outcome) is Snapshot}
        task = replace(task, currencies=tuple(sorted(currencies)), ad_days=(min(days), max(days)) if days else None)

        def read_chunks() -> Iterator[Chunk]:
            return (LoadedChunk(pickle.loads(packed)) for packed in spool)

        # In a vendor's export, a refund is rejected together with its order.
        yield FileContents(task, total, read_chunks, read_sales=lambda: iter(()))


def _parse_span(source: IngestSource, texts: Iterable[str]) -> Span:
    times: list[datetime] = []
    for text in texts:
        # Its line is rejected for the same reason.
        with suppress(Invalid):
            times.append(parse_time(text, "transaction_at", source.zone, source.client.zone)[0])
    return (min(times), max(times)) if times else None


def count_rows(outcome: Outcome) -> int:
    if isinstance(outcome, AcceptedOrders):
        return len(outcome.rows)
    return len(outcome.version) if isinstance(outcome, Accepted) else 1
