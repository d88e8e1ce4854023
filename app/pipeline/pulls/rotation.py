"""One run of the `pull` task. Re-reads and open pulls each take a step in rotation, so none waits for a backfill."""

import time
from collections.abc import Callable, Generator
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial

from app.ledger.accounts import ConnectorAddress
from app.pipeline.jobs import MAX_ATTEMPTS, Postponed, run_steps
from app.pipeline.leases import Lease
from app.pipeline.pulls.context import BorrowWriter, PullContext
from app.pipeline.pulls.job import record_given_up, run_pull
from app.pipeline.pulls.rereads import reread_due_orders
from app.store.store import Store
from app.store.tables.jobs import Job, PullTask

_RUN_SECONDS = 60


def run_pulls(
    store: Store, address: ConnectorAddress, lease: Lease, borrow_writer: BorrowWriter, wait: Callable[[float], None]
) -> None:
    ends = time.monotonic() + _RUN_SECONDS
    running: dict[str, Generator[Job, None, None]] = {}
    with PullContext(store, address, lease, borrow_writer, wait) as context:
        if context.state.wait_until and datetime.now(UTC) < context.state.wait_until:
            raise Postponed
        # Stop if the connector has changed, so that the next run uses its new settings and credentials.
        while time.monotonic() < ends and store.accounts.get_connector(address) == context.connector:
            wait(0)
            had_rereads = reread_due_orders(context)
            jobs = [job for job in store.jobs.list_open(address) if isinstance(job.task, PullTask)]
            if not (jobs or had_rereads):
                return
            for job in jobs:
                if job.id not in running:
                    if job.attempts >= MAX_ATTEMPTS:
                        record_given_up(context, job)
                    running[job.id] = run_steps(store, lease, job, partial(run_pull, context))
                next(running[job.id], None)
        for steps in running.values():
            with suppress(Postponed):
                steps.throw(Postponed())
