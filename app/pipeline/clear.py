"""The steps of clearing a connector's data. It can be started again at any point."""

import time
from collections.abc import Generator

from msgspec.structs import replace

from app.accounts.changes import put_connector
from app.connectors import can_pull
from app.pipeline.leases import Leases
from app.pipeline.writer.writer import Writer
from app.store.retention import clear_connector_data
from app.store.tables.audit_log import AuditLog
from app.store.tables.jobs import Job, JobStatus, PullTask

_CUT_SHORT = "The connector's data was cleared before this pull ended. Pull again."


def run_clear(writer: Writer, job: Job, leases: Leases) -> Generator[Job, None, None]:
    """Clear a connector, once a running pull has seen this job and given up its lease."""
    while True:
        with leases.hold(f"pull:{writer.address}") as lease:
            if lease:
                return _clear(writer)
        time.sleep(0.1)
        yield job


def _clear(writer: Writer) -> None:
    store = writer.store
    address = writer.address
    writer.lease.check()
    if writer.connector.pull_every and can_pull(writer.connector):
        # Otherwise the next scheduled pull would bring it all back.
        put_connector(store, address, {"paused": True})
    # A pull that went on would record as stored the days that it had read before.
    for job in store.jobs.list_open(address):
        if isinstance(job.task, PullTask):
            store.jobs.save(replace(job, status=JobStatus.FAILED, error=_CUT_SHORT))
    AuditLog(store.db, address).mark_cleared()
    clear_connector_data(store.db, address)
