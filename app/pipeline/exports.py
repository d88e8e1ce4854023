"""Importing a vendor's own export. Its reader runs to the end before anything is written."""

import pickle
from collections.abc import Generator, Iterable, Iterator
from operator import attrgetter
from tempfile import TemporaryFile

from msgspec.structs import replace

from app.connectors.contract import Accepted, FileKind, Outcome, Rejected, Source
from app.errors import Invalid
from app.files import Sheet
from app.files.spool import Spool
from app.pipeline.failures import Batch
from app.pipeline.jobs import advanced
from app.pipeline.writer import Writer
from app.store.jobs import Import, Job

CHUNK_ROWS = 20_000


def export_steps(
    writer: Writer, job: Job, task: Import, source: Source, kind: FileKind, sheet: Sheet
) -> Generator[Job, None, None]:
    """The job's progress counts outcomes, which a reader gives in the same order each time."""
    with TemporaryFile() as file:
        spool, total = Spool(file), 0
        for chunk in _chunks(outcomes_of(source, kind, sheet)):
            spool.add(pickle.dumps(chunk))
            total += len(chunk)
        job = replace(job, total=total)
        yield job
        if first := first_if_all_fail(outcome for packed in spool for outcome in pickle.loads(packed)):
            yield replace(job, rows_rejected=total)
            raise unreadable(first)

        end = 0
        for chunk in map(pickle.loads, spool):
            start, end = end, end + len(chunk)
            if end > job.done:
                batch = Batch(source, task.digest, chunk[max(job.done - start, 0) :], sheet.count)
                job = advanced(job, end, writer.apply([batch]))
                yield job


def outcomes_of(source: Source, kind: FileKind, sheet: Sheet) -> Iterator[Outcome]:
    yield from (Rejected(cause, number) for number, cause in sheet.broken)
    yield from kind.read(source, sheet)


def first_if_all_fail(outcomes: Iterable[Outcome]) -> Rejected | None:
    first = None
    for outcome in outcomes:
        if not isinstance(outcome, Rejected):
            return None
        first = min(first or outcome, outcome, key=attrgetter("line"))
    return first


def unreadable(first: Rejected) -> Invalid:
    return Invalid(f"No line could be read, so nothing was written. Line {first.line}: {first.cause}")


def _chunks(outcomes: Iterable[Outcome]) -> Iterator[list[Outcome]]:
    chunk: list[Outcome] = []
    rows = 0
    for outcome in outcomes:
        chunk.append(outcome)
        if (rows := rows + (len(outcome.state) if isinstance(outcome, Accepted) else 1)) >= CHUNK_ROWS:
            yield chunk
            chunk, rows = [], 0
    if chunk:
        yield chunk
