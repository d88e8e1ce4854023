"""What a pull is to read, and when one is due."""

from datetime import date, datetime, timedelta

import msgspec
from msgspec.structs import replace

from app.connectors import can_pull
from app.errors import Conflict, Invalid
from app.ledger.accounts import Connector
from app.ledger.models import Feed
from app.ledger.times import FIRST_YEAR
from app.pipeline.pulls.http_client import get_pull_spec
from app.pipeline.writer.writer import build_source
from app.store.store import Store
from app.store.tables.jobs import Job, PullKind, PullTask
from app.store.tables.pull_states import PullState

DAILY_DAYS = 35
_DAY = timedelta(days=1)
_ROUTINE = {PullKind.CHANGES, PullKind.DAILY, PullKind.METRICS}
# A vendor may lock a user whose wrong password is tried again and again.
_AFTER_REFUSAL = timedelta(hours=1)


def plan_pull(store: Store, connector: Connector, now: datetime, first: date | None, last: date | None) -> PullTask:
    """Plan a backfill of the given days. Without days, plan the changes since the last pull, or any unread history."""
    has_orders = get_pull_spec(connector).api is not None
    today = _get_vendor_date(store, connector, now)
    if first:
        last = min(last or today, today)
        if not date(FIRST_YEAR, 1, 1) <= first <= last:
            raise Invalid(f"from must be in {FIRST_YEAR} or later, and not after to or today. Check the dates.")
        return PullTask(purpose=PullKind.BACKFILL if has_orders else PullKind.METRICS, days=(first, last))
    if last:
        raise Invalid("to needs a from. Give both for a backfill, or neither for the latest changes.")
    if not has_orders:
        return PullTask(purpose=PullKind.METRICS)
    state = store.pulls.get(connector.address)
    if state.has_history or PullKind.HISTORY in _list_pull_kinds(store.jobs.list_open(connector.address)):
        return PullTask(purpose=PullKind.CHANGES)
    return plan_unread_history(store, connector, state, now)


def plan_unread_history(store: Store, connector: Connector, state: PullState, now: datetime) -> PullTask:
    today = _get_vendor_date(store, connector, now)
    last = state.history_resumes or today
    first = today - get_pull_spec(connector).history_days * _DAY
    return PullTask(purpose=PullKind.HISTORY, days=(min(first, last), last))


def plan_confirmation(store: Store, connector: Connector, hold_id: str | None = None) -> PullTask:
    """Plan the pull that confirms the held removal, which must still be `hold_id` if that is given.

    The held days are read again, since the vendor may have mended them. Only the rows that are in the hold are
    confirmed.
    """
    hold = store.pulls.get(connector.address).hold
    if hold is None:
        raise Conflict("No removal is held for this connector, so there is nothing to confirm.")
    if hold_id not in (None, hold.id):
        raise Conflict("The held removal has changed since you saw it. Look at its rows again before confirming.")
    return PullTask(purpose=PullKind.BACKFILL, days=(hold.first, hold.last), confirmed_hold=hold.id)


def queue_due_pulls(store: Store, now: datetime) -> None:
    connectors = [
        connector
        for connector in store.accounts.list_connectors()
        if connector.pull_every and not connector.paused and can_pull(connector)
    ]
    if not connectors:
        return
    # Jobs are read before states: a pull that ends in between has then already noted its start.
    busy = {job.address for job in store.jobs.list_open() if _list_pull_kinds([job]) & _ROUTINE}
    states = store.pulls.read_all()
    for connector in connectors:
        state = states.get(connector.address, PullState())
        every = timedelta(minutes=connector.pull_every)
        tick = (now - connector.created_at) // every
        due_at = connector.created_at + tick * every
        started_at = state.started_at or connector.created_at
        # A start in the future was noted by a clock that ran ahead, and must not hold up pulls until then.
        is_due = tick > 0 and not due_at <= started_at <= now + every
        if is_due and connector.address not in busy and not is_backing_off(store, connector, state, now):
            task = replace(plan_pull(store, connector, now, None, None), is_scheduled=True)
            if state.has_history and abs(now - (state.daily_at or connector.created_at)) >= _DAY:
                today = _get_vendor_date(store, connector, now)
                task = replace(task, purpose=PullKind.DAILY, days=(today - DAILY_DAYS * _DAY, today))
            # Every worker runs this schedule. They all derive the same job id, so only one job is stored.
            job_id = store.keyring.digest(f"{connector.address} {due_at}".encode())
            if all(job.id != job_id for job in store.jobs.list_open(connector.address)):
                store.jobs.save(Job(id=job_id, address=connector.address, task=task))


def is_backing_off(store: Store, connector: Connector, state: PullState, now: datetime) -> bool:
    """Tell whether these same credentials were refused too recently to try them again on a schedule."""
    digest, at = state.refused or ("", now)
    return digest == hash_credentials(store, connector) and now < at + _AFTER_REFUSAL


def hash_credentials(store: Store, connector: Connector) -> str:
    return store.keyring.digest(msgspec.json.encode([connector.secrets, connector.base_url], order="sorted"))


def _list_pull_kinds(jobs: list[Job]) -> set[PullKind]:
    return {job.task.purpose for job in jobs if isinstance(job.task, PullTask)}


def _get_vendor_date(store: Store, connector: Connector, now: datetime) -> date:
    return now.astimezone(build_source(store, connector.address, Feed.PULL, "", now).zone).date()
