"""Puts the parts together, at either size. This is the only place that knows which size it is."""

import asyncio
import socket
import threading
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from contextlib import ExitStack, asynccontextmanager, closing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

import uvicorn

from app.errors import Conflict
from app.ledger.accounts import ConnectorAddress
from app.logs import log
from app.pipeline.jobs import Wake
from app.pipeline.leases import Leases, LocalLeases
from app.pipeline.webhooks.intake import Intake
from app.settings import Settings
from app.store.clickhouse.client import Database
from app.store.clickhouse.damage import log_damage
from app.store.data_dir import MIN_KEY_LENGTH, DataDir
from app.store.encryption import read_fingerprint, require_key
from app.store.store import Store
from workers.scheduler import keep_looking_back, keep_sweeping, keep_up
from workers.tasks import Crew

# The Redis client takes a tenth of a second to load, so a command that needs none does not.
if TYPE_CHECKING:
    from workers.queue import ArqQueue

Chores = list[Coroutine[Any, Any, None]]
Plan = Callable[["Runtime"], tuple[Wake, Chores]]
"""How a process wakes connectors, and what it keeps doing in the background."""


class FolderBusy(Conflict):
    pass


@dataclass(frozen=True)
class Runtime:
    settings: Settings
    store: Store
    crew: Crew
    admin_key: str = field(repr=False)


def admin_key(settings: Settings) -> str:
    return (
        settings.admin_key.get_secret_value()
        if settings.admin_key
        else DataDir(settings.data_dir).read_or_create_key("admin_key")
    )


@contextmanager
def open_database(settings: Settings) -> Iterator[Database]:
    """As it stands: not migrated, and not tied to a key."""
    folder = DataDir(settings.data_dir)
    with ExitStack() as stack:
        if not settings.is_scaled:
            if not folder.claim():
                raise FolderBusy(f"Another salesledger is using {folder.path}. Stop it, or set SALESLEDGER_DATA_DIR.")
            stack.callback(folder.release)
        url = settings.clickhouse_url
        db = (
            Database.open_remote(url.get_secret_value())
            if url
            else Database.open_embedded(folder.prepare_clickhouse_dir())
        )
        yield stack.enter_context(closing(db))


@contextmanager
def open_runtime(settings: Settings) -> Iterator[Runtime]:
    with ExitStack() as stack:
        db = stack.enter_context(open_database(settings))
        store = Store(db, _load_secret_key(settings, db))
        log_damage(db)
        crew = Crew(store, _leases(settings, store), settings.max_file_bytes)
        stack.callback(crew.stop)
        yield Runtime(settings, store, crew, admin_key(settings))


def _load_secret_key(settings: Settings, db: Database) -> str:
    """Find the secret key. One is made only for a store that has never had one."""
    if settings.secret_key:
        return settings.secret_key.get_secret_value()
    folder = DataDir(settings.data_dir)
    db.create()
    fingerprint = read_fingerprint(db)
    if fingerprint is None:
        return folder.read_or_create_key("secret_key")
    key = require_key(folder.read_key("secret_key"), fingerprint)
    if len(key) < MIN_KEY_LENGTH:
        # Every stored identity depends on it, so to refuse it would lock the data away for good.
        log.warning("secret key is short enough to guess", remedy="Load the data afresh into a new data folder.")
    return key


def as_service(runtime: Runtime) -> tuple[Wake, Chores]:
    """With a ClickHouse server and Redis, jobs are left to `salesledger worker`."""
    if runtime.settings.is_scaled:
        queue = _queue(runtime)
        return queue.wake, [queue.send(), keep_looking_back(runtime.store)]
    return as_worker(runtime)


def as_worker(runtime: Runtime) -> tuple[Wake, Chores]:
    wake: Wake = runtime.crew.wake
    chores: Chores = [keep_up(runtime.store, runtime.settings.sweep_seconds)]
    if runtime.settings.redis_url:
        queue = _queue(runtime)
        wake = queue.wake
        chores += [queue.send(), queue.work(runtime.crew)]
    # The sweep makes up for what the queue loses, so it does not go through the queue.
    return wake, [*chores, keep_sweeping(runtime.store, runtime.crew.wake, runtime.settings.sweep_seconds)]


def as_command(runtime: Runtime) -> tuple[Wake, Chores]:
    """A command does its own jobs, so that it needs no worker. It retries only what it began."""
    woken: set[ConnectorAddress] = set()

    def wake(address: ConnectorAddress) -> None:
        woken.add(address)
        runtime.crew.wake(address)

    def wake_again(address: ConnectorAddress) -> None:
        if address in woken:
            runtime.crew.wake(address)

    return wake, [keep_sweeping(runtime.store, wake_again, runtime.settings.sweep_seconds)]


@asynccontextmanager
async def running(runtime: Runtime, plan: Plan) -> AsyncIterator[Wake]:
    wake, chores = plan(runtime)
    tasks = [asyncio.create_task(chore) for chore in chores]
    try:
        yield wake
    finally:
        # The Redis client loses a cancellation that comes just as it has sent a command, so one is not enough.
        while tasks := [task for task in tasks if task.cancel()]:
            await asyncio.wait(tasks, timeout=0.5)


@contextmanager
def serving(
    runtime: Runtime, plan: Plan, host: str = "127.0.0.1", port: int = 0, *, pages: bool = True
) -> Iterator[str]:
    """Serve the API, and the dashboard's pages, from a thread, and yield its address."""
    # The routes take half a second to load, which a command spends while ClickHouse opens, or not at all.
    from fastapi import FastAPI

    from app.routers.api import create_app
    from app.routers.common.dependencies import Service

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        async with running(runtime, plan) as wake:
            intake = Intake(runtime.store, wake)
            ping = partial(_redis_answers, runtime.settings)
            app.state.service = Service(runtime.settings, runtime.store, intake, wake, runtime.admin_key, ping)
            yield

    app = create_app(lifespan)
    if pages:
        from app.dashboard.site import with_dashboard

        app = with_dashboard(app)
    # No access log: a vendor's postback carries its secret in the address.
    config = uvicorn.Config(
        app,
        lifespan="on",
        access_log=False,
        log_config=None,
        log_level="warning",
        timeout_graceful_shutdown=20,
    )
    server = uvicorn.Server(config)
    with _listen(host, port) as listener:
        reachable = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        url = f"http://{f'[{reachable}]' if ':' in reachable else reachable}:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=([listener],), name="api")
        thread.start()
        try:
            yield url
        finally:
            server.should_exit = True
            thread.join()


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise Conflict(f"Cannot listen on {host}:{port} ({error.strerror}). Choose another --port or --host.") from None
    # Connections inherit this. Without it, each reply waits 40 ms between its headers and its body.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _leases(settings: Settings, store: Store) -> Leases:
    if settings.is_scaled and settings.redis_url:
        from workers.leases import RedisLeases

        return RedisLeases(settings.redis_url.get_secret_value(), _prefix(store), settings.lease_seconds)
    return LocalLeases()


def _queue(runtime: Runtime) -> "ArqQueue":
    from workers.queue import ArqQueue

    assert runtime.settings.redis_url
    return ArqQueue(runtime.settings.redis_url.get_secret_value(), _prefix(runtime.store))


def _redis_answers(settings: Settings) -> bool:
    if settings.redis_url is None:
        return False
    from workers.connection import redis_answers

    return redis_answers(settings.redis_url.get_secret_value())


def _prefix(store: Store) -> str:
    """Keep apart installations that share a Redis."""
    return f"salesledger:{store.keyring.fingerprint[:12]}"
