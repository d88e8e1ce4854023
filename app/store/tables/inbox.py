"""Deliveries as they arrived, encrypted, and which of them are done."""

import threading
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, replace

from app.ledger.accounts import ConnectorAddress
from app.store.clickhouse.client import IDS, OF_CONNECTOR, TIME, Database, encode_ids, split_for_binding
from app.store.clickhouse.mutations import delete_rows
from app.store.clock import ReceiptClock
from app.store.encryption import Keyring
from app.store.tables.activity import WEBHOOK_TIMES

ENTRY_KEY = "client, connector, received_at, delivery_id"
_BOTH = "inbox inbox_done"
_EPOCH = datetime.fromtimestamp(0, UTC)
_LATE_COMMIT = timedelta(minutes=10)
BURST = 16
_BURST_SECONDS = 0.25
_READ_WHOLE = timedelta(hours=1)
_decode_delivery = msgspec.msgpack.Decoder(tuple[dict[str, str], bytes]).decode


class InboxRow(Struct, frozen=True, array_like=True):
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


class _LastReceived(NamedTuple):
    """When each connector last had a webhook, as far as the inbox has been read."""

    times: dict[ConnectorAddress, datetime]
    read_whole_at: datetime = _EPOCH
    read_on_from: datetime = _EPOCH


class Inbox:
    def __init__(self, db: Database, keyring: Keyring) -> None:
        self._db = db
        self._keyring = keyring
        # Everything older was done when last seen. Without it, finding work would grow with the inbox.
        self._since = _EPOCH
        self._moving = threading.Lock()
        self._busy_until = 0.0
        self.rescan()
        self._last = _LastReceived({})

    def build_row(self, address: ConnectorAddress, headers: Mapping[str, str], body: bytes) -> InboxRow:
        plain = msgspec.msgpack.encode((headers, body))
        now = datetime.now(UTC)
        return InboxRow(
            address.client, address.connector, now, self._keyring.digest(plain), self._keyring.encrypt(plain)
        )

    def add(self, entries: Sequence[InboxRow]) -> None:
        self._db.insert("inbox", InboxRow.__struct_fields__, entries)
        if len(entries) >= BURST:
            self._busy_until = time.monotonic() + _BURST_SECONDS

    def receive(self, entries: Sequence[InboxRow], clock: ReceiptClock) -> None:
        """Store webhooks that have just arrived, each as later than all that its connector received before."""
        arrivals = [(ConnectorAddress(entry.client, entry.connector), entry.received_at) for entry in entries]
        stamps = clock.stamp_webhooks(arrivals)
        self.add([replace(entry, received_at=stamp) for entry, stamp in zip(entries, stamps, strict=True)])
        # After the clock steps far back, new work is older than where the search for work begins.
        with self._moving:
            self._since = min(self._since, *stamps)

    @property
    def is_busy(self) -> bool:
        """Tell whether this process is taking in a burst of deliveries."""
        return time.monotonic() < self._busy_until

    def read_backlog(self) -> dict[ConnectorAddress, Backlog]:
        """Count the pending deliveries of each connector that has any."""
        horizon = _compute_horizon()
        sql = f"SELECT client, connector, count(), min(received_at) {_select_pending('1')} GROUP BY client, connector"
        since = self._since
        found = self._db.cached_select(_BOTH, tuple[str, str, int, datetime], sql, since=since)
        with self._moving:
            # A rescan may have found something older meanwhile.
            if self._since == since:
                self._since = min([horizon, *(oldest for *_, oldest in found)])
        return {ConnectorAddress(client, connector): Backlog(n, oldest) for client, connector, n, oldest in found}

    def rescan(self) -> None:
        """Search the whole inbox for pending deliveries from before this process, or stamped by a slow clock."""
        horizon = _compute_horizon()
        # An hour whose marks cancel its entries is done. Matching them one by one would hold them all in memory.
        hour = "toDateTime64(toStartOfHour(received_at), 6, 'UTC')"
        entry = f"toInt128(cityHash64({ENTRY_KEY}))"
        sql = f"""
            SELECT hour FROM (
                SELECT {hour} AS hour, {entry} AS entry FROM inbox UNION ALL SELECT {hour}, -{entry} FROM inbox_done
            )
            GROUP BY hour HAVING sum(entry) != 0 ORDER BY hour LIMIT 1
        """
        since = min([horizon, *self._db.select_column(datetime, sql)])
        with self._moving:
            self._since = since

    def list_pending(self, address: ConnectorAddress, limit: int) -> list[tuple[datetime, str]]:
        """List the oldest pending deliveries, each as its time of arrival and its id."""
        sql = f"SELECT received_at, delivery_id {_select_pending(OF_CONNECTOR)} ORDER BY received_at LIMIT {limit:d}"
        return list(self._db.cached_select(_BOTH, tuple[datetime, str], sql, since=self._since, **asdict(address)))

    def read_deliveries(self, address: ConnectorAddress, ids: Sequence[str], max_bytes: int) -> list[Delivery]:
        """Read as many of these deliveries as fit in `max_bytes`, and at least one, in order of arrival."""
        bound = asdict(address) | {"ids": encode_ids(next(split_for_binding(set(ids)), []))}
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
        bound |= {"ids": encode_ids(list(chosen)), "first": min(chosen.values()), "last": max(chosen.values())}
        sealed = dict(self._db.select(tuple[str, bytes], sql, **bound))
        return [self._unseal(delivery_id, first, sealed[delivery_id]) for delivery_id, first in chosen.items()]

    def stream_done(self, address: ConnectorAddress) -> Iterator[list[Delivery]]:
        """Read every delivery that has been processed, some at a time."""
        sql = f"""
            SELECT delivery_id, received_at, sealed FROM inbox
            WHERE {OF_CONNECTOR} AND delivery_id IN (SELECT delivery_id FROM inbox_done WHERE {OF_CONNECTOR})
        """
        for entries in self._db.select_in_blocks(tuple[str, datetime, bytes], sql, **asdict(address)):
            yield [self._unseal(*entry) for entry in entries]

    def delete(self, address: ConnectorAddress, ids: Iterable[str]) -> None:
        for batch in split_for_binding(ids):
            # Without its mark, a body would look like new work.
            for table in ("inbox", "inbox_done"):
                condition = f"{OF_CONNECTOR} AND delivery_id IN {{ids:Array(String)}}"
                delete_rows(self._db, table, condition, ids=batch, **asdict(address))

    def forget_last_received(self) -> None:
        self._last = _LastReceived({})

    def _unseal(self, delivery_id: str, received_at: datetime, sealed: bytes) -> Delivery:
        return Delivery(delivery_id, received_at, *_decode_delivery(self._keyring.decrypt(sealed)))

    def mark_done(self, address: ConnectorAddress, entries: Sequence[tuple[datetime, str]]) -> None:
        self._db.insert("inbox_done", ["received_at", "delivery_id"], entries, **asdict(address))

    def read_last_received(self) -> dict[ConnectorAddress, datetime]:
        """Find when each connector last had a webhook.

        Every report asks, so only the latest entries are read each time, and the whole inbox once an hour.
        """
        now = datetime.now(UTC)
        last = self._last
        if not last.read_whole_at <= now <= last.read_whole_at + _READ_WHOLE:
            last = _LastReceived({}, read_whole_at=now)
        sql = f"""
            SELECT client, connector, max(received_at) FROM {WEBHOOK_TIMES}
            WHERE received_at >= {{since:{TIME}}} GROUP BY ALL
        """
        latest = self._db.cached_select("inbox", tuple[str, str, datetime], sql, since=last.read_on_from)
        times = last.times | {ConnectorAddress(client, name): at for client, name, at in latest}
        self._last = _LastReceived(times, last.read_whole_at, _compute_horizon())
        return times


def _compute_horizon() -> datetime:
    """Compute the time before which no delivery can still be on its way to the inbox.

    It moves by whole minutes, so that queries repeat and can be cached.
    """
    return datetime.now(UTC).replace(second=0, microsecond=0) - _LATE_COMMIT


def _select_pending(condition: str) -> str:
    recent = f"{condition} AND received_at >= {{since:{TIME}}}"
    return f"FROM inbox WHERE {recent} AND ({ENTRY_KEY}) NOT IN (SELECT {ENTRY_KEY} FROM inbox_done WHERE {recent})"
