"""Taking in a webhook: verify it, store it, and enqueue its connector's work."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from functools import partial
from typing import TypeVar

from msgspec.structs import replace

from app.connectors import VENDORS
from app.connectors.base.contract import Headers
from app.errors import StorageUnavailable, Unauthorized
from app.ledger.accounts import Connector, ConnectorAddress, Secrets
from app.logs import log
from app.pipeline.queue import Enqueue, TaskCall
from app.store.store import Store
from app.store.tables.inbox import InboxRow
from app.store.tables.webhook_incidents import IncidentKind, WebhookIncidents

A = TypeVar("A")
R = TypeVar("R")

STORAGE_TIMEOUT_SECONDS = 10

# Intake has its own threads, because the sweep, maintenance and metrics can fill the event loop's default pool with
# slow queries.
_INTAKE_THREADS = ThreadPoolExecutor(8, "intake")


async def call_with_timeout(call: Callable[[A], R], argument: A) -> R:
    """Call storage from a thread that is kept for intake. A call that is given up on goes on, and may still land."""
    calling = asyncio.get_running_loop().run_in_executor(_INTAKE_THREADS, call, argument)
    try:
        return await asyncio.wait_for(calling, STORAGE_TIMEOUT_SECONDS)
    except TimeoutError:
        raise StorageUnavailable(f"ClickHouse did not answer in {STORAGE_TIMEOUT_SECONDS} seconds") from None


_CONNECTOR_CACHE_SECONDS = 1
_MAX_WAITING_BYTES = 256 << 20
_GATHER_SECONDS = 0.002
SAVE_INCIDENTS_SECONDS = 5


class Intake:
    def __init__(self, store: Store, enqueue: Enqueue) -> None:
        self._store = store
        self._enqueue = enqueue
        self._known: dict[ConnectorAddress, tuple[float, Connector]] = {}
        self._waiting: list[InboxRow] = []
        self._waiting_bytes = 0
        self._next_insert: asyncio.Task[None] | None = None
        self._inserting = asyncio.Lock()
        self._next_save: asyncio.Task[None] | None = None

    async def load_connector(self, address: ConnectorAddress) -> Connector:
        expires, connector = self._known.get(address, (0.0, None))
        if connector is not None and time.monotonic() >= expires:
            # The requests behind this one go on with what is known, instead of all asking at once.
            self._known[address] = time.monotonic() + _CONNECTOR_CACHE_SECONDS, connector
            connector = None
        if connector is None:
            connector = await call_with_timeout(self._store.accounts.get_connector, address)
            self._known[address] = time.monotonic() + _CONNECTOR_CACHE_SECONDS, connector
        return connector

    def forget(self, address: ConnectorAddress) -> None:
        self._known.pop(address, None)

    async def accept(self, connector: Connector, headers: Headers, body: bytes) -> bool:
        """Verify and store a webhook. Return once it is on disk, or False at once if it carries nothing to keep."""
        vendor = VENDORS[connector.vendor]
        if vendor.is_ping(body):
            return False
        secrets = _find_matching_secrets(connector, headers, body)
        if secrets is None:
            self.count_incident(connector, IncidentKind.WRONG_SECRET)
            raise Unauthorized("The signature or token does not match. Check the connector's webhook_secret.")
        kept = vendor.select_headers(headers)
        if kept is None:
            return False
        if self._waiting_bytes > _MAX_WAITING_BYTES:
            raise StorageUnavailable("deliveries are arriving faster than they can be stored")
        self._waiting.append(self._store.inbox.build_row(connector.address, kept, vendor.decrypt(secrets, body)))
        self._waiting_bytes += len(body)
        self._next_insert = self._next_insert or asyncio.create_task(self._insert())
        await asyncio.shield(self._next_insert)
        if secrets is not connector.secrets:
            self.count_incident(connector, IncidentKind.OLD_SECRET)
        return True

    def count_incident(self, connector: Connector, kind: IncidentKind) -> None:
        """Count a delivery for Sync Health. However many come, they cost one insert every few seconds."""
        self._store.incidents.count(connector.address, kind)
        self._next_save = self._next_save or asyncio.create_task(self._save_incidents())

    async def _save_incidents(self) -> None:
        try:
            await asyncio.sleep(SAVE_INCIDENTS_SECONDS)
        finally:
            # A service that is stopping cancels the wait, and saves at once.
            self._next_save = None
            try:
                await call_with_timeout(WebhookIncidents.save, self._store.incidents)
            except StorageUnavailable as error:
                log.warning("storage unavailable", cause=str(error))

    async def _insert(self) -> None:
        # An fsync costs the same for one delivery as for hundreds, so all that arrive during one
        # insert share the next.
        async with self._inserting:
            # A sender that has just had its 200 often sends its next webhook at once.
            await asyncio.sleep(_GATHER_SECONDS)
            entries = self._waiting
            self._waiting = []
            self._waiting_bytes = 0
            self._next_insert = None
            await call_with_timeout(partial(self._store.inbox.receive, clock=self._store.clock), entries)
        for address in {ConnectorAddress(entry.client, entry.connector) for entry in entries}:
            self._enqueue(TaskCall("normalize", address))


def _find_matching_secrets(connector: Connector, headers: Headers, body: bytes) -> Secrets | None:
    """Find the secrets that prove a webhook to be the vendor's: the present ones, or else some lately replaced."""
    verify = VENDORS[connector.vendor].verify
    if verify(connector.secrets, headers, body):
        return connector.secrets
    for retired in connector.secrets.list_still_accepted(datetime.now(UTC)):
        earlier = replace(connector.secrets, webhook_secret=retired.secret)
        if verify(earlier, headers, body):
            return earlier
    return None
