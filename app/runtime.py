"""Assembling the embedded or the scaled service. This is the only module that knows which of the two is running."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from contextlib import ExitStack, asynccontextmanager, closing, contextmanager, suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from app.errors import Conflict, Invalid
from app.ledger.accounts import ConnectorAddress
from app.logs import log
from app.pipeline.leases import Leases, LocalLeases
from app.pipeline.queue import Enqueue, TaskCall
from app.settings import Settings, load_admin_key, load_settings
from app.store.clickhouse.client import Database
from app.store.clickhouse.damage import log_damage
from app.store.data_dir import MIN_KEY_LENGTH, DataDir
from app.store.encryption import Keyring, read_fingerprint, require_key
from app.store.store import Store
from workers.dispatcher import Dispatcher
from workers.scheduler import rescan_inbox, run_notifier, run_scheduler, run_sweep

# The Redis client takes a tenth of a second to load, so a command that needs none does not load it.
if TYPE_CHECKING:
    from workers.queue import ArqQueue

# The service tries the data folder more often than a command does, so that waiting commands cannot keep it out.
_POLL_SECONDS = 0.02


class DataDirBusy(Conflict):
    def __init__(self, data_dir: DataDir) -> None:
        super().__init__(f"Another salesledger is using {data_dir.path}. Stop it, or set SALESLEDGER_DATA_DIR.")


@dataclass(frozen=True)
class Runtime:
    settings: Settings
    store: Store
    dispatcher: Dispatcher
    admin_key: str = field(repr=False)


class BackgroundWork(NamedTuple):
    """How a process asks for tasks, and the loops that it keeps running."""

    enqueue: Enqueue
    loops: list[Coroutine[Any, Any, None]]


ProcessRole = Callable[[Runtime], BackgroundWork]


def load_worker_settings() -> Settings:
    settings = load_settings()
    if not settings.is_scaled:
        raise Invalid(
            "A worker needs both SALESLEDGER_CLICKHOUSE_URL and SALESLEDGER_REDIS_URL. "
            "Without them, `salesledger serve` runs the jobs itself."
        )
    return settings


@contextmanager
def open_database(settings: Settings) -> Iterator[Database]:
    """Open the database as it is, without migrating it or checking its key."""
    data_dir = DataDir(settings.data_dir)
    with ExitStack() as stack:
        if not settings.is_scaled:
            if not data_dir.claim():
                raise DataDirBusy(data_dir)
            stack.callback(data_dir.release)
        if settings.clickhouse_url:
            db = Database.open_remote(settings.clickhouse_url.get_secret_value())
        else:
            db = Database.open_embedded(data_dir.prepare_clickhouse_dir())
        yield stack.enter_context(closing(db))


@contextmanager
def open_runtime(settings: Settings) -> Iterator[Runtime]:
    with ExitStack() as stack:
        db = stack.enter_context(open_database(settings))
        store = Store(db, _load_secret_key(settings, db))
        log_damage(db)
        dispatcher = Dispatcher(store, _make_leases(settings, store), settings.max_file_bytes)
        stack.callback(dispatcher.stop)
        yield Runtime(settings, store, dispatcher, load_admin_key(settings))


@contextmanager
def open_service_runtime(data_dir: DataDir, settings: Settings, on_wait: Callable[[str], object]) -> Iterator[Runtime]:
    """Open the data for a service. It waits while a command, or a service that is stopping, has the data folder."""
    if not settings.is_scaled and not data_dir.reserve_for_service():
        raise DataDirBusy(data_dir)
    with ExitStack() as stack:
        runtime = _try_open_runtime(settings, stack)
        if runtime is None:
            on_wait(f"Waiting for another salesledger to finish with {settings.data_dir}")
        while runtime is None:
            time.sleep(_POLL_SECONDS)
            runtime = _try_open_runtime(settings, stack)
        yield runtime


def act_as_service(runtime: Runtime) -> BackgroundWork:
    """Leave the tasks to workers if there is a ClickHouse server, and otherwise be the worker too."""
    if not runtime.settings.is_scaled:
        return act_as_worker(runtime)
    queue = _make_queue(runtime)
    return BackgroundWork(queue.enqueue, [queue.send_forever(), rescan_inbox(runtime.store)])


def act_as_worker(runtime: Runtime) -> BackgroundWork:
    """Keep the schedule, and run tasks: from arq if there is a Redis, and otherwise directly."""
    local = act_as_scheduler(runtime)
    if not runtime.settings.redis_url:
        return local
    queue = _make_queue(runtime)
    return BackgroundWork(queue.enqueue, [*local.loops, queue.send_forever(), queue.work_forever(runtime.dispatcher)])


def act_as_scheduler(runtime: Runtime) -> BackgroundWork:
    """Keep the schedule. The sweep makes up for what the queue loses, so it does not go through the queue."""
    seconds = runtime.settings.sweep_seconds
    sweep = run_sweep(runtime.store, runtime.dispatcher.submit_pending, seconds)
    notifier = run_notifier(runtime.store, runtime.dispatcher.context.leases, runtime.settings)
    return BackgroundWork(runtime.dispatcher.submit, [run_scheduler(runtime.store, seconds), sweep, notifier])


def act_as_command(runtime: Runtime) -> BackgroundWork:
    """Run a command's own tasks, so that it needs no worker. It sweeps only the connectors that it has used."""
    used: set[ConnectorAddress] = set()

    def enqueue(call: TaskCall) -> None:
        used.add(call.address)
        runtime.dispatcher.submit(call)

    def start_work(address: ConnectorAddress) -> None:
        if address in used:
            runtime.dispatcher.submit_pending(address)

    return BackgroundWork(enqueue, [run_sweep(runtime.store, start_work, runtime.settings.sweep_seconds)])


@asynccontextmanager
async def run_in_background(runtime: Runtime, role: ProcessRole) -> AsyncIterator[Enqueue]:
    enqueue, loops = role(runtime)
    tasks = [asyncio.create_task(loop) for loop in loops]
    try:
        yield enqueue
    finally:
        # The Redis client loses a cancellation that comes just as it has sent a command, so it is repeated.
        while not all(task.done() for task in tasks):
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks, timeout=0.5)


def is_redis_up(settings: Settings) -> bool:
    if settings.redis_url is None:
        return False
    from workers.connection import ping_redis

    return ping_redis(settings.redis_url.get_secret_value())


def build_redis_prefix(keyring: Keyring) -> str:
    """Build the prefix that keeps apart installations which share a Redis."""
    return f"salesledger:{keyring.fingerprint[:12]}"


def _try_open_runtime(settings: Settings, stack: ExitStack) -> Runtime | None:
    with suppress(DataDirBusy):
        return stack.enter_context(open_runtime(settings))
    return None


def _load_secret_key(settings: Settings, db: Database) -> str:
    """Find the secret key. One is made only for a store that has never had one."""
    if settings.secret_key:
        return settings.secret_key.get_secret_value()
    data_dir = DataDir(settings.data_dir)
    db.create()
    fingerprint = read_fingerprint(db)
    if fingerprint is None:
        return data_dir.read_or_create_key("secret_key")
    key = require_key(data_dir.read_key("secret_key"), fingerprint)
    if len(key) < MIN_KEY_LENGTH:
        # Every stored identity depends on it, so refusing it would lock the data away for good.
        log.warning("secret key is short enough to guess", remedy="Load the data afresh into a new data folder.")
    return key


def _make_leases(settings: Settings, store: Store) -> Leases:
    if not (settings.is_scaled and settings.redis_url):
        return LocalLeases()
    from workers.leases import RedisLeases

    prefix = build_redis_prefix(store.keyring)
    return RedisLeases(settings.redis_url.get_secret_value(), prefix, settings.lease_seconds)


def _make_queue(runtime: Runtime) -> "ArqQueue":
    from workers.queue import ArqQueue

    assert runtime.settings.redis_url
    return ArqQueue(runtime.settings.redis_url.get_secret_value(), build_redis_prefix(runtime.store.keyring))
