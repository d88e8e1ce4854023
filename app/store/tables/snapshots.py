"""Writes of `marketing_snapshots`. Reports read it only through its two views."""

import hashlib
from collections.abc import Sequence
from datetime import date, datetime
from decimal import Decimal
from typing import NamedTuple

import msgspec
from msgspec.structs import asdict, astuple

from app.grouping import group_by_key
from app.ledger.accounts import ConnectorAddress
from app.ledger.ad_metrics import AdLevel, AdMetrics, Snapshot
from app.store.clickhouse.client import OF_CONNECTOR, Database
from app.store.clickhouse.mutations import has_rows

_KEY = "account, level, day, model, mode"
_OF_DAYS = f"FROM marketing_snapshots FINAL WHERE {OF_CONNECTOR} AND day IN {{days:Array(Date)}}"
_Key = tuple[str, AdLevel, date, str, str]


class Series(NamedTuple):
    """The snapshots that a connector holds under one model and mode."""

    model: str
    mode: str
    taken_at: datetime


class Snapshots:
    def __init__(self, db: Database, address: ConnectorAddress) -> None:
        self._db = db
        self._bound = asdict(address)

    def has_any(self) -> bool:
        return has_rows(self._db, "marketing_snapshots", OF_CONNECTOR, **self._bound)

    def read_facts(self, snapshots: Sequence[Snapshot]) -> dict[_Key, list[AdMetrics]]:
        """Read what is stored for the days of these snapshots."""
        days = sorted({snapshot.day for snapshot in snapshots})
        sql = f"SELECT tuple({_KEY}), facts {_OF_DAYS}"
        return dict(self._db.select(tuple[_Key, list[AdMetrics]], sql, days=days, **self._bound)) if days else {}

    def save(self, snapshots: Sequence[Snapshot], delivery_id: str, taken_at: datetime) -> int:
        """Save snapshots, and count the facts in those that changed. An empty snapshot erases nothing."""
        newest = {snapshot.key: snapshot for snapshot in snapshots if snapshot.facts}
        if not newest:
            return 0
        days = sorted({snapshot.day for snapshot in newest.values()})
        sql = f"SELECT tuple({_KEY}), digest {_OF_DAYS}"
        before = dict(self._db.select(tuple[_Key, str], sql, days=days, **self._bound))
        digests = {key: _hash_snapshot(snapshot) for key, snapshot in newest.items()}
        self._db.insert(
            "marketing_snapshots",
            [*Snapshot.__struct_fields__, "levels", "digest"],
            [(*astuple(snapshot), snapshot.levels, digests[key]) for key, snapshot in newest.items()],
            delivery_id=delivery_id,
            taken_at=taken_at,
            **self._bound,
        )
        return sum(len(snapshot.facts) for key, snapshot in newest.items() if digests[key] != before.get(key))


def read_series(db: Database) -> dict[ConnectorAddress, list[Series]]:
    sql = "SELECT client, connector, model, mode, max(taken_at) FROM marketing_snapshots GROUP BY ALL ORDER BY ALL"
    found = db.cached_select("marketing_snapshots", tuple[str, str, str, str, datetime], sql)
    return group_by_key(
        (ConnectorAddress(client, name), Series(model, mode, at)) for client, name, model, mode, at in found
    )


def _hash_snapshot(snapshot: Snapshot) -> str:
    """Hash a snapshot, whatever the order of its facts and the spelling of its numbers."""
    facts = sorted(
        msgspec.json.encode([value.normalize() if isinstance(value, Decimal) else value for value in astuple(fact)])
        for fact in snapshot.facts
    )
    return hashlib.blake2b(b"".join([msgspec.json.encode(snapshot.key), *facts]), digest_size=10).hexdigest()
