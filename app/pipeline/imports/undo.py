"""Undoing an import. It can be started again at any point, since a repeat changes nothing."""

from collections.abc import Generator
from datetime import datetime
from functools import partial

from msgspec.structs import replace

from app.errors import Conflict, NotFound
from app.ledger.merging.undo import UndoneImport, revert_import
from app.ledger.models import LedgerRow
from app.pipeline.jobs import add_progress
from app.pipeline.writer.writer import WriteCounts, Writer
from app.store.store import Store
from app.store.tables.import_history import UNDO_PERIOD, PastImport
from app.store.tables.jobs import ImportTask, Job, JobStatus, UndoTask

CHUNK_ORDERS = 5_000


def explain_no_undo(past: PastImport, now: datetime) -> str | None:
    """Say why an import cannot be undone, or return None if it can."""
    job = past.job
    assert isinstance(job.task, ImportTask)
    if past.is_undone:
        return "This import has been undone already."
    if past.is_cleared:
        return "Its connector has been cleared since, so nothing of this import is left."
    if job.is_open:
        return "This import is still running. Wait for it to end, and then undo it."
    if job.status is JobStatus.FAILED and not job.done:
        return "This import wrote nothing, so there is nothing to undo."
    if not job.task.headers_digest:
        return "An earlier release made this import, and kept no record of what it replaced. Import a corrected file."
    if now - job.created_at > UNDO_PERIOD:
        return f"An import can be undone for {UNDO_PERIOD.days} days. Import a corrected file, or clear the connector."
    return None


def start_undo(store: Store, client: str, import_id: str, now: datetime) -> Job:
    past = store.imports.find(client, import_id)
    if past is None:
        raise NotFound(f"{client} has no such import. Use an id from its list of imports.")
    obstacle = explain_no_undo(past, now)
    if obstacle:
        raise Conflict(obstacle)
    return store.jobs.save(Job(address=past.job.address, task=UndoTask(import_id=import_id)))


def run_undo(writer: Writer, job: Job, task: UndoTask) -> Generator[Job, None, None]:
    store = writer.store
    address = writer.address
    target = store.jobs.get(task.import_id)
    # What this brings back may have come from an import that was undone while this one still covered it.
    earlier = [
        undone
        for undone in store.imports.list_undone(address)
        if target.created_at - UNDO_PERIOD < undone.created_at < target.created_at
    ]
    imports = [(undone, store.journal(address, undone.id)) for undone in (target, *earlier)]
    journal = store.journal(address, target.id)
    job = replace(job, done=0, total=journal.count_orders())
    yield job

    orders = journal.list_orders("", CHUNK_ORDERS)
    while orders:
        reverted = [UndoneImport(undone.id, undone.created_at, its.read_rows(orders)) for undone, its in imports]
        written = writer.rewrite(orders, partial(_revert_all, reverted))
        job = add_progress(job, job.done + len(orders), WriteCounts(written, 0))
        yield job
        orders = journal.list_orders(orders[-1], CHUNK_ORDERS)

    writer.lease.check()
    deleted = sum(its.revert_metrics(undone.created_at) for undone, its in imports)
    writer.failures.dismiss([target.id])
    yield add_progress(job, job.done, WriteCounts(deleted, 0))


def _revert_all(imports: list[UndoneImport], rows: list[LedgerRow]) -> list[LedgerRow]:
    for undone in imports:
        rows = revert_import(rows, undone)
    return rows
