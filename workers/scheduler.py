"""The schedule: the sweep for unfinished work, pulls and replays that are due, notifications, and expiry.

Each entry asks what is due, and not what hour it is, because a laptop is asleep at any hour that one could pick.
"""

import asyncio
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from msgspec.structs import replace

from app.errors import StorageUnavailable
from app.ledger.accounts import Connector, ConnectorAddress
from app.ledger.classification.classifier import VERSION
from app.logs import log, log_fault
from app.notifications.sending import send_due
from app.pipeline.leases import Leases
from app.pipeline.pulls.plans import queue_due_pulls
from app.settings import Settings
from app.store.retention import delete_expired
from app.store.store import Store
from app.store.tables.jobs import Job, JobStatus, ReplayTask
from app.store.tables.reread_queue import count_rereads

_MAINTENANCE_SECONDS = 3_600
_RETRY_SECONDS = 60
_SWEEPS_PER_NOTIFICATION_CHECK = 12
_ROUTINE_REPLAY_EVERY = timedelta(days=1)
_ROUTINE_REPLAY = ReplayTask()
_FULL_REPLAY = ReplayTask(full=True)
_NEW_RULES_REPLAY = ReplayTask(full=True, new_rules=VERSION)


async def run_scheduler(store: Store, sweep_seconds: float) -> None:
    """Store the pulls and replays that come due. The sweep then starts them."""
    await asyncio.gather(
        _repeat(_MAINTENANCE_SECONDS, lambda: run_maintenance(store, datetime.now(UTC))),
        _repeat(sweep_seconds, lambda: queue_due_pulls(store, datetime.now(UTC))),
    )


async def run_sweep(store: Store, start_work: Callable[[ConnectorAddress], None], seconds: float) -> None:
    """Start the work of every connector that has any, again and again. This makes up for what the queue loses."""

    def sweep() -> None:
        for address in find_unfinished(store):
            start_work(address)

    await _repeat(seconds, sweep)


async def run_notifier(store: Store, leases: Leases, settings: Settings) -> None:
    """Send notifications. It waits first, so that a service which was down catches up before its feeds are judged."""
    seconds = _SWEEPS_PER_NOTIFICATION_CHECK * settings.sweep_seconds
    await asyncio.sleep(seconds)
    await _repeat(seconds, lambda: send_due(store, leases, settings.public_url, datetime.now(UTC)))


async def rescan_inbox(store: Store) -> None:
    """Keep the count of pending deliveries true in a process that runs no maintenance."""
    await _repeat(_MAINTENANCE_SECONDS, store.inbox.rescan)


def find_unfinished(store: Store) -> set[ConnectorAddress]:
    """Find the connectors that have pending deliveries, re-reads that are due, or open jobs."""
    rereads = (address for address, counts in count_rereads(store.db).items() if counts.due)
    return {*store.inbox.read_backlog(), *rereads, *(job.address for job in store.jobs.list_open())}


def run_maintenance(store: Store, now: datetime, *, routine: bool = True) -> None:
    """Store the replays that are due, try failed erasures and deletions again, and delete what has expired.

    Without `routine`, the only replays are those that new classification rules need.
    """
    store.inbox.rescan()
    for connector in store.accounts.list_connectors():
        replay = _find_due_replay(store, connector, now, routine=routine)
        if replay is not None:
            store.jobs.save(Job(address=connector.address, task=replay, created_at=now))
    for job in store.jobs.list_unfinished_removals():
        if job.status is JobStatus.FAILED:
            store.jobs.save(replace(job, status=JobStatus.QUEUED, attempts=0, error=None))
    delete_expired(store.db, now)


def _find_due_replay(store: Store, connector: Connector, now: datetime, *, routine: bool) -> ReplayTask | None:
    jobs = store.jobs.list_of_kind(connector.address, "replay")
    replays = [job for job in jobs if job.task in (_ROUTINE_REPLAY, _FULL_REPLAY, _NEW_RULES_REPLAY)]
    # A row that new rules leave as it is keeps its old version, so only the job shows that they were applied.
    has_new_rules = any(job.task == _NEW_RULES_REPLAY and job.status is not JobStatus.FAILED for job in replays)
    if not has_new_rules and store.sales(connector.address).has_rows_classified_before_version(VERSION):
        return _NEW_RULES_REPLAY
    last_replay_at = max([connector.created_at, *(job.created_at for job in replays)])
    if routine and now - last_replay_at >= _ROUTINE_REPLAY_EVERY:
        return _ROUTINE_REPLAY
    return None


async def _repeat(seconds: float, work: Callable[[], object]) -> None:
    """Run `work` on a thread for ever, with a pause after each run. An error is logged, and does not end it."""
    while True:
        pause = seconds
        try:
            await asyncio.to_thread(work)
        except StorageUnavailable as error:
            log.warning("storage unavailable", cause=str(error))
            pause = min(seconds, _RETRY_SECONDS)
        except Exception as fault:
            log_fault(fault)
        await asyncio.sleep(pause)
