"""The steps of an import. It can be started again at any point, since a repeat changes nothing."""

import dataclasses
from collections.abc import Container, Generator, Iterable, Iterator
from contextlib import ExitStack
from tempfile import TemporaryFile

from msgspec.structs import replace

from app.batching import prefetch
from app.connectors.base.contract import IngestSource
from app.errors import Invalid
from app.ledger.models import Feed
from app.pipeline.imports.conflicts import ChunkComparer, Disagreements
from app.pipeline.imports.contents import (
    PIECE_LINES,
    Chunk,
    FileContents,
    read_contents,
    refuse_unreadable,
    warn_of_currencies,
)
from app.pipeline.imports.corrections import CorrectedFiles
from app.pipeline.imports.detect_layout import open_upload
from app.pipeline.imports.first_import import PreparedChunk, commit_chunk, prepare_chunk
from app.pipeline.jobs import add_progress
from app.pipeline.writer.failures import Batch
from app.pipeline.writer.writer import WriteCounts, Writer, build_source
from app.store.tables.jobs import ImportOptions, ImportTask, Job

_COMPACT_FROM = 1_000_000


def run_import(writer: Writer, job: Job, task: ImportTask, limit: int) -> Generator[Job, None, None]:
    source = _build_import_source(writer, job, task)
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

        comparer = ChunkComparer(writer.store, writer.address, task, contents.span)
        to_adjust: set[int] = set()
        found = Disagreements()
        for index, chunk in enumerate(contents.read_chunks() if comparer.is_needed else ()):
            compared = comparer.compare(chunk.read())
            found.add(compared)
            if compared.is_adjusted:
                to_adjust.add(index)
            yield job
        for compared in comparer.compare_rest(source):
            found.add(compared)
        if found.absent and task.absent is None:
            raise found.build_conflict()
        warnings = [*job.warnings, *warn_of_currencies(contents.task, source.client), *found.list_warnings()]
        job = replace(job, warnings=list(dict.fromkeys(warnings)))
        yield from _write_chunks(writer, job, source, contents, comparer, to_adjust)


def _write_chunks(
    writer: Writer,
    job: Job,
    source: IngestSource,
    contents: FileContents,
    comparer: ChunkComparer,
    to_adjust: Container[int],
) -> Generator[Job, None, None]:
    task = contents.task
    is_first = task.file_kind is None and not writer.sales.has_rows()
    mended = CorrectedFiles(writer, job, task)

    def prepare(chunk: Chunk) -> PreparedChunk | None:
        return prepare_chunk(writer, chunk.read_pieces(PIECE_LINES)) if is_first else None

    left = _skip_done(contents.read_chunks(), job.done)
    # ClickHouse does not hold the GIL, so the next chunk is prepared while this one is written.
    for (index, end, chunk), prepared in prefetch(lambda item: prepare(item[2]), left):
        written = prepared and commit_chunk(writer, prepared)
        if written is None:
            outcomes = comparer.compare(chunk.read()).outcomes if index in to_adjust else chunk.read()
            tally = writer.apply([Batch(source, task.digest, outcomes, task.lines)])
            mended.add(outcomes)
        else:
            tally = WriteCounts(written, 0)
        job = add_progress(job, end, tally)
        yield job
    for compared in comparer.compare_rest(source):
        job = add_progress(job, job.done, writer.apply([Batch(source, task.digest, compared.outcomes, task.lines)]))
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


def _build_import_source(writer: Writer, job: Job, task: ImportTask) -> IngestSource:
    source = build_source(writer.store, writer.address, Feed.IMPORT, job.id, job.created_at)
    return dataclasses.replace(source, connector=replace(source.connector, timezone=task.timezone))
