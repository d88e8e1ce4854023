"""The steps of an import. It can be started again at any point, since a repeat changes nothing."""

import dataclasses
import pickle
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack
from tempfile import TemporaryFile
from typing import NamedTuple

from msgspec.structs import replace

from app.batching import prefetch, split_by_weight
from app.connectors.base.contract import IngestSource, Outcome
from app.errors import Invalid
from app.files.spool import Spool
from app.ledger.models import Feed
from app.pipeline.imports.conflicts import ChunkComparer, Disagreements
from app.pipeline.imports.contents import (
    CHUNK_ROWS,
    Chunk,
    count_rows,
    read_contents,
    refuse_unreadable,
    warn_of_currencies,
)
from app.pipeline.imports.corrections import CorrectedFiles
from app.pipeline.imports.detect_layout import open_upload
from app.pipeline.jobs import add_progress
from app.pipeline.writer.failures import Batch
from app.pipeline.writer.writer import Writer, build_source
from app.store.tables.jobs import ImportOptions, ImportTask, Job

_COMPACT_FROM = 1_000_000


class _ReadChunk(NamedTuple):
    end: int
    """The count of the file's records up to its end."""
    outcomes: list[Outcome]
    needs_comparing: bool = False


def run_import(writer: Writer, job: Job, task: ImportTask, limit: int) -> Generator[Job, None, None]:
    source = _build_import_source(writer, job, task)
    with ExitStack() as stack:
        with TemporaryFile() as file:
            writer.store.files.copy(job.id, file)
            with open_upload(file, _get_header_hints(task), {task.headers_digest}, limit) as table:
                contents = stack.enter_context(read_contents(table, source, task, limit))
        if contents.task.chunking != task.chunking:
            # Any progress so far was counted through the file in another order.
            job = replace(job, done=0, rows_rejected=0)
        job = replace(job, task=contents.task, total=contents.total)
        yield job
        try:
            refuse_unreadable(contents)
        except Invalid:
            yield replace(job, rows_rejected=contents.total)
            raise

        comparer = ChunkComparer(writer.store, source, task, contents.span)
        corrected = CorrectedFiles(writer, job, task)
        found = Disagreements()
        if comparer.is_needed:
            # Nothing is written until the whole file is known to agree with the ledger.
            spool = Spool(stack.enter_context(TemporaryFile()))
            for end, outcomes, _ in _read_ahead(contents.read_chunks(), 0):
                corrected.add(outcomes)
                left, _ = comparer.drop_repeats(outcomes)
                compared = comparer.compare(left)
                found.add(compared)
                if end > job.done:
                    spool.add(pickle.dumps(_ReadChunk(end, left, compared.is_adjusted)))
                yield job
            chunks = _join_small_chunks(map(pickle.loads, spool))
        else:
            chunks = _read_ahead(contents.read_chunks(), job.done)
        for compared in comparer.compare_rest():
            found.add(compared)
        if found.absent and task.absent is None:
            raise found.build_conflict()

        warnings = [*job.warnings, *warn_of_currencies(contents.task, source.client), *found.list_warnings()]
        job = replace(job, warnings=list(dict.fromkeys(warnings)))
        batch = Batch(source, task.digest, (), contents.task.lines)
        yield from _write_chunks(writer, job, batch, chunks, comparer, corrected)


def _write_chunks(
    writer: Writer,
    job: Job,
    batch: Batch,
    chunks: Iterable[_ReadChunk],
    comparer: ChunkComparer,
    corrected: CorrectedFiles,
) -> Generator[Job, None, None]:
    for end, outcomes, needs_comparing in chunks:
        landing = comparer.compare(outcomes).outcomes if needs_comparing else outcomes
        job = add_progress(job, end, writer.apply([batch._replace(outcomes=landing)]))
        corrected.add(landing)
        yield job
    for compared in comparer.compare_rest():
        job = add_progress(job, job.done, writer.apply([batch._replace(outcomes=compared.outcomes)]))
        yield job
    corrected.close_failures()
    if job.rows_written >= _COMPACT_FROM:
        writer.sales.compact()


def _read_ahead(chunks: Iterable[Chunk], done: int) -> Iterator[_ReadChunk]:
    """Read each chunk that is not done, while the caller works on the one before."""

    def list_left() -> Iterator[tuple[int, Chunk]]:
        end = 0
        for chunk in chunks:
            end += len(chunk)
            if end > done:
                yield end, chunk

    for (end, _), outcomes in prefetch(lambda left: left[1].read(), list_left()):
        yield _ReadChunk(end, outcomes)


def _join_small_chunks(chunks: Iterable[_ReadChunk]) -> Iterator[_ReadChunk]:
    """Join chunks of which little is left to write. Each write searches the ledger, however few its rows."""
    for group in split_by_weight(chunks, CHUNK_ROWS, lambda chunk: sum(map(count_rows, chunk.outcomes))):
        outcomes = [outcome for chunk in group for outcome in chunk.outcomes]
        yield _ReadChunk(group[-1].end, outcomes, any(chunk.needs_comparing for chunk in group))


def _get_header_hints(task: ImportTask) -> ImportOptions:
    if task.headers_digest:
        return task.options
    return ImportOptions(map=tuple(f"{field}={header}" for field, header in task.mapping.items()))


def _build_import_source(writer: Writer, job: Job, task: ImportTask) -> IngestSource:
    source = build_source(writer.store, writer.address, Feed.IMPORT, job.id, job.created_at)
    return dataclasses.replace(source, connector=replace(source.connector, timezone=task.timezone))
