"""The steps of a retry: each delivery with a failure is read again, as of when it first came."""

from collections.abc import Generator

from msgspec.structs import replace

from app.connectors import get_reread_id
from app.ledger.models import AbsentAction, Feed
from app.pipeline.imports.job import run_import
from app.pipeline.jobs import add_progress
from app.pipeline.webhooks.normalize import MAX_BYTES, MAX_ENTRIES, apply_deliveries
from app.pipeline.writer.writer import WriteCounts, Writer
from app.store.tables.jobs import ImportTask, Job

_GONE = "Some of these webhooks or files went when a buyer was erased. Send or import them again, or dismiss them."


def run_retry(writer: Writer, job: Job, limit: int) -> Generator[Job, None, None]:
    store = writer.store
    started = writer.failures.read_next_stamp()
    failed = writer.failures.list_deliveries()
    job = replace(job, done=0, total=len(failed), rows_rejected=0)
    yield job

    def close_failures(delivery_ids: list[str], counts: WriteCounts) -> Job:
        # What failed again was noted afresh, so whatever is older is settled.
        writer.failures.close(started, delivery_ids)
        return add_progress(job, job.done + len(delivery_ids), counts)

    # A pull keeps no bodies, since its vendor can be asked again. The re-read ends the failure, once it succeeds.
    store.rereads(writer.address).request(
        {get_reread_id(writer.connector, *record) for record in writer.failures.list_pulled_records()}
    )
    store.rereads(writer.address).retry_now()
    # A record without an id cannot be asked for. The next pull of its days reports it again.
    nameless = [failure for failure in writer.failures.list_for_orders({""}) if failure.feed is Feed.PULL]
    writer.failures.save(nameless, is_open=False)
    job = add_progress(job, sum(feed is Feed.PULL for feed, _ in failed), WriteCounts(0, 0))
    yield job

    waiting = [delivery_id for feed, delivery_id in failed if feed is Feed.WEBHOOK]
    while deliveries := store.inbox.read_deliveries(writer.address, waiting[:MAX_ENTRIES], MAX_BYTES):
        ids = {delivery.id for delivery in deliveries}
        waiting = [delivery_id for delivery_id in waiting if delivery_id not in ids]
        job = close_failures(list(ids), apply_deliveries(writer, deliveries))
        yield job

    uploads = [delivery_id for feed, delivery_id in failed if feed is Feed.IMPORT]
    stored = list(filter(store.files.has, uploads))
    if waiting or stored != uploads:
        job = replace(job, warnings=[_GONE])
        yield job
    for upload in map(store.jobs.get, stored):
        assert isinstance(upload.task, ImportTask)
        again = replace(upload, done=0, rows_written=0, rows_rejected=0)
        task = replace(upload.task, absent=upload.task.absent or AbsentAction.KEEP)
        for progress in run_import(writer, again, task, limit):
            again = progress
            yield job
        job = close_failures([upload.id], WriteCounts(again.rows_written, again.rows_rejected))
        yield job
