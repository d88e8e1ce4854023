"""A connector's turn at its vendor. Re-reads and each pull take a step in rotation, so none waits for a backfill."""

import time
from collections.abc import Callable, Generator
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial

from app.ledger.accounts import ConnectorAddress
from app.pipeline.jobs import MAX_ATTEMPTS, Postponed, run
from app.pipeline.leases import Lease
from app.pipeline.pulls.context import Session, Writing
from app.pipeline.pulls.job import note_given_up, pull_steps
from app.pipeline.pulls.refetch import reread
from app.store.store import Store
from app.store.tables.jobs import Job, PullTask

_TURN_SECONDS = 60


def pull_turn(
    store: Store, address: ConnectorAddress, lease: Lease, writing: Writing, wait: Callable[[float], None]
) -> None:
    ends = time.monotonic() + _TURN_SECONDS
    running: dict[str, Generator[Job, None, None]] = {}
    with Session(store, address, lease, writing, wait) as session:
        if session.state.wait_until and datetime.now(UTC) < session.state.wait_until:
            raise Postponed
        # New credentials take effect at the next step, in a turn of their own.
        while time.monotonic() < ends and store.accounts.get_connector(address) == session.connector:
            wait(0)
            had_rereads = reread(session)
            jobs = [job for job in store.jobs.list_open(address) if isinstance(job.task, PullTask)]
            if not (jobs or had_rereads):
                return
            for job in jobs:
                if job.id not in running:
                    if job.attempts >= MAX_ATTEMPTS:
                        note_given_up(session, job)
                    running[job.id] = run(store, lease, job, partial(pull_steps, session))
                next(running[job.id], None)
        for steps in running.values():
            with suppress(Postponed):
                steps.throw(Postponed())
