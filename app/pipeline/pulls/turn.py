"""A connector's turn at its vendor. Re-reads and each pull take a step in rotation, so none waits for a backfill."""

import time
import uuid
from collections.abc import Callable, Generator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial

from msgspec.structs import replace

from app.connectors.contract import Reread
from app.connectors.http import VendorError
from app.ledger.accounts import Address
from app.logs import log_fault
from app.pipeline.jobs import INTERRUPTIONS, Postponed, run
from app.pipeline.leases import Lease
from app.pipeline.pulls.plans import is_resting
from app.pipeline.pulls.session import Session, Writing
from app.pipeline.pulls.steps import pull_steps
from app.store.jobs import Job, Pull
from app.store.rereads import Request
from app.store.store import Store

_TURN_SECONDS = 60
_REREAD_BATCH = 100
_LONGEST_PAUSE = timedelta(minutes=15)


def pull_turn(store: Store, address: Address, lease: Lease, writing: Writing, wait: Callable[[float], None]) -> None:
    ends = time.monotonic() + _TURN_SECONDS
    running: dict[str, Generator[Job, None, None]] = {}
    with Session(store, address, lease, writing, wait) as session:
        if session.state.wait_until and datetime.now(UTC) < session.state.wait_until:
            raise Postponed
        # New credentials take effect at the next step, in a turn of their own.
        while time.monotonic() < ends and store.accounts.connector(address) == session.connector:
            wait(0)
            had_rereads = _reread(session)
            jobs = [job for job in store.jobs.open(address) if isinstance(job.task, Pull)]
            if not (jobs or had_rereads):
                return
            for job in jobs:
                if job.id not in running:
                    running[job.id] = run(store, lease, job, partial(pull_steps, session))
                next(running[job.id], None)
        for steps in running.values():
            with suppress(Postponed):
                steps.throw(Postponed())


def _reread(session: Session) -> bool:
    rereads = session.store.rereads(session.address)
    if not (requests := rereads.due(_REREAD_BATCH)):
        return False
    unread = {request.order_id for request in requests}
    try:
        if not is_resting(session.store, session.connector, session.state, datetime.now(UTC)):
            source = session.source(uuid.uuid4().hex)
            outcomes = list(session.api.reread(source, sorted(unread)))
            session.land(source, (outcome for outcome in outcomes if not isinstance(outcome, Reread)))
            unread = {outcome.order_id for outcome in outcomes if isinstance(outcome, Reread)}
            if session.state.trouble and session.state.trouble.is_of_a_reread:
                session.note(trouble=None, refused=None)
    except VendorError as error:
        session.note_error(error, is_of_a_reread=True)
    except INTERRUPTIONS:
        raise
    except Exception as fault:
        log_fault(fault, client=session.address.client, connector=session.address.connector)
    now = session.store.db.now()
    rereads.save([_tried(request, now, is_open=request.order_id in unread) for request in requests])
    return True


def _tried(request: Request, now: datetime, *, is_open: bool) -> Request:
    pause = min(timedelta(seconds=2 ** min(request.tries + 1, 20)), _LONGEST_PAUSE)
    return replace(request, tries=request.tries + 1, due_at=now + pause, is_open=is_open)
