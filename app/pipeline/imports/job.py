"""The steps of an import. It can be started again at any point, since a repeat changes nothing."""

import dataclasses
from collections.abc import Callable, Container, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from tempfile import TemporaryFile
from typing import TypeVar

from msgspec.structs import replace

from app.connectors.base.contract import Source
from app.errors import Invalid
from app.ledger.models import Feed
from app.pipeline.imports.conflicts import Disagreements, Reconciler
from app.pipeline.imports.contents import Chunk, Contents, read_contents, refuse_unreadable, warn_of_currencies
from app.pipeline.imports.detect_layout import open_upload
from app.pipeline.imports.first_import import Rehearsal, perform, rehearse
from app.pipeline.imports.mending import MendedFiles
from app.pipeline.jobs import advanced
from app.pipeline.writer.failures import Batch
from app.pipeline.writer.writer import Tally, Writer, source_of
from app.store.tables.jobs import ImportOptions, ImportTask, Job

T = TypeVar("T")
R = TypeVar("R")

_PIECE_LINES = 300
_COMPACT_FROM = 1_000_000


def import_steps(writer: Writer, job: Job, task: ImportTask, limit: int) -> Generator[Job, None, None]:
    source = _build_source(writer, job, task)
    if not task.headers_digest:
        # An earlier release began this job, and counted its progress through the file in another order.
        job = replace(job, done=0, rows_rejected=0)
    with ExitStack() as stack:
        with TemporaryFile() as file:
            writer.store.files.copy(job.id, file)
            with open_upload(file, _get_header_hints(task), {task.headers_digest}, limit) as table:
                contents = stack.enter_context(read_contents(table, source, task, limit))
        job = replace(job, task=contents.task, total=contents.total)
        yield job
        try:
            refuse_unreadable(contents)
        except Invalid:
            yield replace(job, rows_rejected=contents.total)
            raise

        reconciler = Reconciler(writer.store, writer.address, task, contents.span)
        to_adjust: set[int] = set()
        found = Disagreements()
        for index, chunk in enumerate(contents.read_chunks() if reconciler.is_needed else ()):
            reconciled = reconciler.reconcile(chunk.read())
            found.add(reconciled)
            if reconciled.is_adjusted:
                to_adjust.add(index)
            yield job
        for reconciled in reconciler.reconcile_rest(source):
            found.add(reconciled)
        if found.absent and task.absent is None:
            raise found.build_conflict()
        warnings = [*job.warnings, *warn_of_currencies(contents.task, source.client), *found.list_warnings()]
        job = replace(job, warnings=list(dict.fromkeys(warnings)))
        yield from _write_chunks(writer, job, source, contents, reconciler, to_adjust)


def _write_chunks(
    writer: Writer, job: Job, source: Source, contents: Contents, reconciler: Reconciler, to_adjust: Container[int]
) -> Generator[Job, None, None]:
    task = contents.task
    is_first = task.file_kind is None and not writer.sales.has_rows()
    mended = MendedFiles(writer, job, task)

    def prepare(chunk: Chunk) -> Rehearsal | None:
        return rehearse(writer, chunk.read_pieces(_PIECE_LINES)) if is_first else None

    left = _skip_done(contents.read_chunks(), job.done)
    for (index, end, chunk), rehearsal in _work_one_ahead(lambda item: prepare(item[2]), left):
        written = rehearsal and perform(writer, rehearsal)
        if written is None:
            outcomes = reconciler.reconcile(chunk.read()).outcomes if index in to_adjust else chunk.read()
            tally = writer.apply([Batch(source, task.digest, outcomes, task.lines)])
            mended.add(outcomes)
        else:
            tally = Tally(written, 0)
        job = advanced(job, end, tally)
        yield job
    for reconciled in reconciler.reconcile_rest(source):
        job = advanced(job, job.done, writer.apply([Batch(source, task.digest, reconciled.outcomes, task.lines)]))
        yield job
    mended.close_failures()
    if job.rows_written >= _COMPACT_FROM:
        writer.sales.compact()


def _skip_done(chunks: Iterable[Chunk], done: int) -> Iterator[tuple[int, int, Chunk]]:
    """Give each chunk that is not done, with its index and the count of records up to its end."""
    end = 0
    for index, chunk in enumerate(chunks):
        end += len(chunk)
        if end > done:
            yield index, end, chunk


def _get_header_hints(task: ImportTask) -> ImportOptions:
    if task.headers_digest:
        return task.options
    return ImportOptions(map=tuple(f"{field}={header}" for field, header in task.mapping.items()))


def _build_source(writer: Writer, job: Job, task: ImportTask) -> Source:
    source = source_of(writer.store, writer.address, Feed.IMPORT, job.id, job.created_at)
    return dataclasses.replace(source, connector=replace(source.connector, timezone=task.timezone))


def _work_one_ahead(work: Callable[[T], R], items: Iterable[T]) -> Iterator[tuple[T, R]]:
    """Work on the next item while the caller waits for ClickHouse, which does not hold the GIL."""
    with ThreadPoolExecutor(1) as pool:
        started = []
        for item in items:
            started.append((item, pool.submit(work, item)))
            if len(started) == 2:
                first, future = started.pop(0)
                yield first, future.result()
        yield from ((item, future.result()) for item, future in started)
