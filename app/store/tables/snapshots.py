"""Writes of `marketing_snapshots`. Reports read it only through its two views."""

import hashlib
from collections.abc import Sequence
from datetime import date, datetime
from decimal import Decimal
from typing import NamedTuple

import msgspec
from msgspec.structs import asdict, astuple

from app.ledger.accounts import Address
from app.ledger.ad_metrics import Fact, Level, Snapshot
from app.store.clickhouse.client import OF_CONNECTOR, Database

_KEY = "account, level, day, model, mode"
_OF_DAYS = f"FROM marketing_snapshots FINAL WHERE {OF_CONNECTOR} AND day IN {{days:Array(Date)}}"
_Key = tuple[str, Level, date, str, str]


class Series(NamedTuple):
    """The snapshots that a connector holds under one model and mode."""

    model: str
    mode: str
    taken_at: datetime


class Snapshots:
    def __init__(self, db: Database, address: Address) -> None:
        self._db = db
        self._bound = asdict(address)

    def has_any(self) -> bool:
        return bool(
            self._db.column(int, f"SELECT 1 FROM marketing_snapshots WHERE {OF_CONNECTOR} LIMIT 1", **self._bound)
        )

    def read_facts(self, snapshots: Sequence[Snapshot]) -> dict[_Key, list[Fact]]:
        """Read what is stored for the days of these snapshots."""
        days = sorted({snapshot.day for snapshot in snapshots})
        sql = f"SELECT tuple({_KEY}), facts {_OF_DAYS}"
        return dict(self._db.select(tuple[_Key, list[Fact]], sql, days=days, **self._bound)) if days else {}

    def save(self, snapshots: Sequence[Snapshot], delivery_id: str, taken_at: datetime) -> int:
        """Return the count of facts in the snapshots that changed. An empty snapshot erases nothing."""
        newest = {one.key: one for one in snapshots if one.facts}
        if not newest:
            return 0
        days = sorted({one.day for one in newest.values()})
        sql = f"SELECT tuple({_KEY}), digest {_OF_DAYS}"
        before = dict(self._db.select(tuple[_Key, str], sql, days=days, **self._bound))
        digests = {key: _digest(one) for key, one in newest.items()}
        self._db.insert(
            "marketing_snapshots",
            [*Snapshot.__struct_fields__, "levels", "digest"],
            [(*astuple(one), one.levels, digests[key]) for key, one in newest.items()],
            delivery_id=delivery_id,
            taken_at=taken_at,
            **self._bound,
        )
        return sum(len(one.facts) for key, one in newest.items() if digests[key] != before.get(key))


def series_of(db: Database) -> dict[Address, list[Series]]:
    sql = "SELECT client, connector, model, mode, max(taken_at) FROM marketing_snapshots GROUP BY ALL ORDER BY ALL"
    found: dict[Address, list[Series]] = {}
    for client, name, model, mode, at in db.recall("marketing_snapshots", tuple[str, str, str, str, datetime], sql):
        found.setdefault(Address(client, name), []).append(Series(model, mode, at))
    return found


def _digest(snapshot: Snapshot) -> str:
    """The same for the same figures, in any order and however their numbers are spelt."""
    facts = sorted(
        msgspec.json.encode([value.normalize() if isinstance(value, Decimal) else value for value in astuple(fact)])
        for fact in snapshot.facts
    )
    return hashlib.blake2b(b"".join([msgspec.json.encode(snapshot.key), *facts]), digest_size=10).hexdigest()
