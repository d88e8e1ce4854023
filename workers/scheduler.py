"""What happens by the clock: the sweep for unfinished work, replays that are due, and expiry."""

import asyncio
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from app.errors import StorageUnavailable
from app.ledger.accounts import ConnectorAddress
from app.ledger.classifier import VERSION
from app.logs import log, log_fault
from app.pipeline.jobs import Wake
from app.pipeline.pulls.plans import queue_due_pulls
from app.store.retention import delete_expired
from app.store.store import Store
from app.store.tables.jobs import Job, ReplayTask
from app.store.tables.refetch_queue import count_rereads

_UPKEEP_SECONDS = 3_600
_RETRY_SECONDS = 60
_DAY = timedelta(days=1)
_FULL = ReplayTask(full=True)


def unfinished(store: Store) -> set[ConnectorAddress]:
    rereads = (address for address, waiting in count_rereads(store.db).items() if waiting.due)
    return {*store.inbox.read_backlog(), *rereads, *(job.address for job in store.jobs.list_open())}


def upkeep(store: Store, now: datetime, *, routine: bool = True) -> None:
    """Go by what is due, not by the hour, since a laptop is asleep at any hour one could pick."""
    store.inbox.rescan()
    for connector in store.accounts.list_connectors():
        address = connector.address
        replays = [job for job in store.jobs.list_of_kind(address, "replay") if job.task in (ReplayTask(), _FULL)]
        if store.sales(address).has_rows_older_than(VERSION):
            if not any(job.is_open and job.task == _FULL for job in replays):
                store.jobs.save(Job(address=address, task=_FULL, created_at=now))
        elif routine and now - max([connector.created_at, *(job.created_at for job in replays)]) >= _DAY:
            store.jobs.save(Job(address=address, task=ReplayTask(), created_at=now))
    delete_expired(store.db, now)


async def keep_sweeping(store: Store, wake: Wake, seconds: float) -> None:
    await _every(seconds, lambda: [wake(address) for address in unfinished(store)])


async def keep_looking_back(store: Store) -> None:
    """For a process that does no upkeep, and still says what is pending."""
    await _every(_UPKEEP_SECONDS, store.inbox.rescan)


async def keep_up(store: Store, seconds: float) -> None:
    await asyncio.gather(
        _every(_UPKEEP_SECONDS, lambda: upkeep(store, datetime.now(UTC))),
        _every(seconds, lambda: queue_due_pulls(store, datetime.now(UTC))),
    )


async def _every(seconds: float, chore: Callable[[], object]) -> None:
    while True:
        pause = seconds
        try:
            await asyncio.to_thread(chore)
        except StorageUnavailable as error:
            log.warning("storage unavailable", cause=str(error))
            pause = min(seconds, _RETRY_SECONDS)
        except Exception as fault:
            log_fault(fault)
        await asyncio.sleep(pause)
