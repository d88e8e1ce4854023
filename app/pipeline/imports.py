"""The steps of an import. It can be started again at any point, since a repeat changes nothing."""

import dataclasses
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import accumulate, chain
from tempfile import TemporaryFile
from typing import TypeVar

from msgspec.structs import replace

from app.connectors.contract import Outcome, Source
from app.connectors.generic.files import Contents, split
from app.connectors.generic.orders import Order
from app.ledger import derived_ids
from app.ledger.row import Feed, Row
from app.pipeline.absent import absent_lines, removals, undecided
from app.pipeline.exports import export_steps, first_if_all_fail, unreadable
from app.pipeline.failures import Batch
from app.pipeline.jobs import advanced
from app.pipeline.layouts import kind_of, sheet_of, table_of
from app.pipeline.rehearsal import Rehearsal, perform, rehearse
from app.pipeline.writer import Tally, Writer, source_of
from app.store.jobs import Absent, Import, Job

T = TypeVar("T")
R = TypeVar("R")

CHUNK_LINES = 60_000
_PIECE_LINES = 300
_COMPACT_FROM = 1_000_000


def import_steps(writer: Writer, job: Job, task: Import, limit: int) -> Generator[Job, None, None]:
    source = _source(writer, job, task)
    kind = kind_of(source.connector.vendor, task)
    with ExitStack() as stack:
        with TemporaryFile() as file:
            writer.store.files.copy(job.id, file)
            with table_of(file, task.mapping, limit) as table:
                sheet = stack.enter_context(sheet_of(table, kind, task, limit))
        # A JSON document's table holds all of it.
        del table
        task = replace(task, formats=sheet.formats, lines=sheet.count, skipped=sheet.skipped)
        if kind:
            yield from export_steps(writer, replace(job, task=task), task, source, kind, sheet)
            return
        found = Contents(source, sheet, legacy=task.legacy)
    task = replace(task, lines=found.lines, skipped=found.skipped)
    yield from _generic_steps(writer, replace(job, task=task), task, source, found)


def _generic_steps(
    writer: Writer, job: Job, task: Import, source: Source, found: Contents
) -> Generator[Job, None, None]:
    total = found.lines
    job = replace(job, total=total)
    yield job

    if first := first_if_all_fail(found.outcomes()):
        yield replace(job, rows_rejected=total)
        raise unreadable(first)

    chunks = list(split(found.orders, CHUNK_LINES))
    # Nothing overlaps the last write, so it had better be short.
    chunks[-2:] = split(chain(*chunks[-2:]), CHUNK_LINES // 3 + 1)
    stale: dict[str, list[Row]] = {}
    if task.absent is not Absent.KEEP and writer.sales.has_records_named(derived_ids.PREFIX):
        stale = yield from absent_lines(writer, job, map(found.read, chunks))
        if stale and task.absent is None:
            raise undecided([row for rows in stale.values() for row in rows])

    def land(outcomes: list[Outcome]) -> Tally:
        return writer.apply([Batch(source, task.digest, removals(outcomes, stale) + outcomes, total)])

    if found.broken and not job.done:
        job = advanced(job, len(found.broken), land(list(found.broken)))
        yield job
    ends = accumulate((sum(order.count for order in chunk) for chunk in chunks), initial=len(found.broken))
    left = [(end, chunk) for end, chunk in zip(list(ends)[1:], chunks, strict=True) if end > job.done]
    is_first = not writer.sales.has_rows()

    def prepare(chunk: list[Order]) -> Rehearsal | None:
        return rehearse(writer, map(found.read, split(chunk, _PIECE_LINES))) if is_first else None

    for (end, chunk), rehearsal in zip(left, _one_ahead(prepare, [chunk for _, chunk in left]), strict=True):
        written = rehearsal and perform(writer, rehearsal)
        job = advanced(job, end, land(found.read(chunk)) if written is None else Tally(written, 0))
        yield job
    if job.rows_written >= _COMPACT_FROM:
        writer.sales.compact()


def _source(writer: Writer, job: Job, task: Import) -> Source:
    source = source_of(writer.store, writer.address, Feed.IMPORT, job.id, job.created_at)
    return dataclasses.replace(source, connector=replace(source.connector, timezone=task.timezone))


def _one_ahead(work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Works on the next item while the caller waits for ClickHouse, which does not hold the GIL."""
    with ThreadPoolExecutor(1) as pool:
        started = []
        for item in items:
            started.append(pool.submit(work, item))
            if len(started) == 2:
                yield started.pop(0).result()
        yield from (future.result() for future in started)
