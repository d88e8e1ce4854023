"""Taking in a webhook: verify it, store it, wake its connector."""

import asyncio
import time

from app.connectors import VENDORS
from app.connectors.contract import Headers
from app.errors import StorageUnavailable, Unauthorized
from app.ledger.accounts import Address, Connector
from app.pipeline.patience import promptly
from app.pipeline.schedule import Wake
from app.store.inbox import Arrival
from app.store.store import Store

_REMEMBER_SECONDS = 1
_MAX_WAITING_BYTES = 256 << 20
_LULL_SECONDS = 0.002
_MAX_LULLS = 5


class Intake:
    def __init__(self, store: Store, wake: Wake) -> None:
        self._store = store
        self._wake = wake
        self._known: dict[Address, tuple[float, Connector]] = {}
        self._waiting: list[Arrival] = []
        self._waiting_bytes = 0
        self._next_insert: asyncio.Task[None] | None = None
        self._inserting = asyncio.Lock()

    async def connector(self, address: Address) -> Connector:
        expires, connector = self._known.get(address, (0.0, None))
        if connector is not None and time.monotonic() >= expires:
            # The requests behind this one go on with what is known, instead of all asking at once.
            self._known[address] = time.monotonic() + _REMEMBER_SECONDS, connector
            connector = None
        if connector is None:
            connector = await promptly(self._store.accounts.connector, address)
            self._known[address] = time.monotonic() + _REMEMBER_SECONDS, connector
        return connector

    def forget(self, address: Address) -> None:
        self._known.pop(address, None)

    async def accept(self, connector: Connector, headers: Headers, body: bytes) -> bool:
        """Returns once the delivery is on disk, or False at once if it carries nothing to keep."""
        vendor = VENDORS[connector.vendor]
        if not vendor.verify(connector.secrets, headers, body):
            raise Unauthorized("The signature or token does not match. Check the connector's webhook_secret.")
        kept = vendor.keep(headers)
        if kept is None:
            return False
        if self._waiting_bytes > _MAX_WAITING_BYTES:
            raise StorageUnavailable("deliveries are arriving faster than they can be stored")
        self._waiting.append(self._store.inbox.entry(connector.address, kept, vendor.unwrap(connector.secrets, body)))
        self._waiting_bytes += len(body)
        self._next_insert = self._next_insert or asyncio.create_task(self._insert())
        await asyncio.shield(self._next_insert)
        return True

    async def _insert(self) -> None:
        # An fsync costs the same for one delivery as for hundreds, so all that arrive during one
        # insert share the next.
        async with self._inserting:
            await self._gather()
            entries = self._waiting
            self._waiting, self._waiting_bytes, self._next_insert = [], 0, None
            await promptly(self._store.inbox.add, entries)
        for address in {Address(entry.client, entry.connector) for entry in entries}:
            self._wake(address)

    async def _gather(self) -> None:
        """Waits a moment while deliveries keep coming. Those who were just answered send their next at once."""
        for _ in range(_MAX_LULLS):
            before = len(self._waiting)
            await asyncio.sleep(_LULL_SECONDS)
            if len(self._waiting) == before:
                return
