"""Deliveries as they arrived, encrypted, and which of them are done."""

import threading
import time
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, replace

from app.ledger.accounts import Address
from app.store.clickhouse.client import IDS, OF_CONNECTOR, TIME, Database, as_ids, in_batches
from app.store.clock import ReceiptClock
from app.store.encryption import Vault
from app.store.tables.activity import WEBHOOK_TIMES

ENTRY_KEY = "client, connector, received_at, delivery_id"
_BOTH = "inbox inbox_done"
_EPOCH = datetime.fromtimestamp(0, UTC)
_LATE_COMMIT = timedelta(minutes=10)
BURST = 16
_BURST_SECONDS = 0.25
_READ_WHOLE = timedelta(hours=1)


class Arrival(Struct, frozen=True, array_like=True):
    client: str
    connector: str
    received_at: datetime
    delivery_id: str
    sealed: bytes


class Delivery(NamedTuple):
    id: str
    received_at: datetime
    """When it first arrived: a redelivery is not newer for being late."""
    headers: Mapping[str, str]
    body: bytes


class Backlog(NamedTuple):
    entries: int
    oldest: datetime


class Inbox:
    def __init__(self, db: Database, vault: Vault) -> None:
        self._db = db
        self._vault = vault
        # Everything older was done when last seen. Without it, finding work would grow with the inbox.
        self._since = _EPOCH
        self._moving = threading.Lock()
        self._busy_until = 0.0
        self.look_back()
        # When `last_received` last read the whole inbox, where it is to go on from, and what it has found.
        self._last: tuple[datetime, datetime, dict[Address, datetime]] = _EPOCH, _EPOCH, {}

    def entry(self, address: Address, headers: Mapping[str, str], body: bytes) -> Arrival:
        plain = msgspec.msgpack.encode((headers, body))
        now = datetime.now(UTC)
        return Arrival(address.client, address.connector, now, self._vault.digest(plain), self._vault.seal(plain))

    def add(self, entries: Sequence[Arrival]) -> None:
        self._db.insert("inbox", Arrival.__struct_fields__, entries)
        if len(entries) >= BURST:
            self._busy_until = time.monotonic() + _BURST_SECONDS

    def receive(self, entries: Sequence[Arrival], clock: ReceiptClock) -> None:
        """Store webhooks that have just arrived, each as later than all that its connector received before."""
        arrivals = [(Address(entry.client, entry.connector), entry.received_at) for entry in entries]
        stamps = clock.stamp_webhooks(arrivals)
        self.add([replace(entry, received_at=stamp) for entry, stamp in zip(entries, stamps, strict=True)])
        # After the clock steps far back, new work is older than where the search for work begins.
        with self._moving:
            self._since = min(self._since, *stamps)

    @property
    def is_busy(self) -> bool:
        """Whether this very process is taking in a burst of deliveries."""
        return time.monotonic() < self._busy_until

    def backlog(self) -> dict[Address, Backlog]:
        """The connectors that have entries to do."""
        horizon = _horizon()
        sql = f"SELECT client, connector, count(), min(received_at) {_pending('1')} GROUP BY client, connector"
        found = self._db.recall(_BOTH, tuple[str, str, int, datetime], sql, since=(since := self._since))
        with self._moving:
            # A look back may have found something older meanwhile.
            if self._since == since:
                self._since = min([horizon, *(oldest for *_, oldest in found)])
        return {Address(client, connector): Backlog(n, oldest) for client, connector, n, oldest in found}

    def look_back(self) -> None:
        """Searches the whole inbox, for entries from before this process, or stamped by a clock that was behind."""
        horizon = _horizon()
        # An hour whose marks cancel its entries is done. Matching them one by one would hold them all in memory.
        hour = "toDateTime64(toStartOfHour(received_at), 6, 'UTC')"
        entry = f"toInt128(cityHash64({ENTRY_KEY}))"
        sql = f"""
            SELECT hour FROM (
                SELECT {hour} AS hour, {entry} AS entry FROM inbox UNION ALL SELECT {hour}, -{entry} FROM inbox_done
            )
            GROUP BY hour HAVING sum(entry) != 0 ORDER BY hour LIMIT 1
        """
        since = min([horizon, *self._db.column(datetime, sql)])
        with self._moving:
            self._since = since

    def pending(self, address: Address, limit: int) -> list[tuple[datetime, str]]:
        """When each of the oldest entries to do arrived, and its delivery's id."""
        sql = f"SELECT received_at, delivery_id {_pending(OF_CONNECTOR)} ORDER BY received_at LIMIT {limit:d}"
        return list(self._db.recall(_BOTH, tuple[datetime, str], sql, since=self._since, **asdict(address)))

    def deliveries(self, address: Address, ids: Sequence[str], max_bytes: int) -> list[Delivery]:
        """As many of these deliveries as fit, and at least one, in the order of their arrival."""
        bound = asdict(address) | {"ids": as_ids(next(in_batches(set(ids)), []))}
        where = f"{OF_CONNECTOR} AND delivery_id IN {IDS}"
        sql = f"""
            SELECT delivery_id, min(received_at) AS first, max(size) FROM inbox WHERE {where}
            GROUP BY delivery_id ORDER BY first
        """
        chosen: dict[str, datetime] = {}
        for delivery_id, first, size in self._db.select(tuple[str, datetime, int], sql, **bound):
            if chosen and size > max_bytes:
                break
            chosen[delivery_id] = first
            max_bytes -= size
        if not chosen:
            return []
        sql = f"""
            SELECT delivery_id, sealed FROM inbox
            PREWHERE {where} AND received_at BETWEEN {{first:{TIME}}} AND {{last:{TIME}}} LIMIT 1 BY delivery_id
        """
        bound |= {"ids": as_ids(list(chosen)), "first": min(chosen.values()), "last": max(chosen.values())}
        sealed = dict(self._db.select(tuple[str, bytes], sql, **bound))
        decode = msgspec.msgpack.Decoder(tuple[dict[str, str], bytes]).decode
        return [Delivery(id, first, *decode(self._vault.open(sealed[id]))) for id, first in chosen.items()]

    def mark_done(self, address: Address, entries: Sequence[tuple[datetime, str]]) -> None:
        self._db.insert("inbox_done", ["received_at", "delivery_id"], entries, **asdict(address))

    def last_received(self) -> dict[Address, datetime]:
        """Every report asks, so only the latest entries are read, and the rest once an hour."""
        now = datetime.now(UTC)
        (whole_at, since, known) = self._last
        if not whole_at <= now <= whole_at + _READ_WHOLE:
            whole_at = now
            since = _EPOCH
            known = {}
        sql = f"""
            SELECT client, connector, max(received_at) FROM {WEBHOOK_TIMES}
            WHERE received_at >= {{since:{TIME}}} GROUP BY ALL
        """
        latest = self._db.recall("inbox", tuple[str, str, datetime], sql, since=since)
        known = known | {Address(client, name): at for client, name, at in latest}
        self._last = whole_at, _horizon(), known
        return known


def _horizon() -> datetime:
    """Nothing older can still be on its way. It moves by the minute, so that the same question recurs."""
    return datetime.now(UTC).replace(second=0, microsecond=0) - _LATE_COMMIT


def _pending(condition: str) -> str:
    recent = f"{condition} AND received_at >= {{since:{TIME}}}"
    return f"FROM inbox WHERE {recent} AND ({ENTRY_KEY}) NOT IN (SELECT {ENTRY_KEY} FROM inbox_done WHERE {recent})"
