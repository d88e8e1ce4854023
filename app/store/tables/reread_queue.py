"""The queue of orders that must be read again from the vendor's API."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import asdict

from app.ledger.accounts import ConnectorAddress
from app.store.clickhouse.client import OF_CONNECTOR, TIME, Database


class RereadRequest(Struct, frozen=True, array_like=True):
    order_id: str
    asked_at: datetime
    due_at: datetime
    tries: int = 0
    is_open: bool = True
    has_failed: bool = False


class RereadCounts(NamedTuple):
    untried: int
    failed: int
    due: int


_COLUMNS = RereadRequest.__struct_fields__


class RereadQueue:
    def __init__(self, db: Database, address: ConnectorAddress) -> None:
        self._db = db
        self._bound = asdict(address)

    def request(self, order_ids: Collection[str]) -> None:
        if order_ids:
            now = self._db.read_clock()
            self.save([RereadRequest(order_id, now, now) for order_id in order_ids])

    def save(self, requests: Sequence[RereadRequest]) -> None:
        self._db.insert("rereads", _COLUMNS, requests, **self._bound)

    def list_due(self, limit: int) -> list[RereadRequest]:
        if not self._has_open():
            return []
        sql = f"""
            SELECT {", ".join(_COLUMNS)} FROM rereads FINAL
            WHERE {OF_CONNECTOR} AND is_open AND due_at <= now64(6) ORDER BY tries, due_at LIMIT {limit:d}
        """
        return self._db.select(RereadRequest, sql, **self._bound)

    def retry_now(self) -> None:
        """Make every open request due now."""
        if not self._has_open():
            return
        sql = f"""
            INSERT INTO rereads (client, connector, {", ".join(_COLUMNS)})
            SELECT client, connector, order_id, asked_at, {{now:{TIME}}}, tries + 1, is_open, has_failed
            FROM rereads FINAL WHERE {OF_CONNECTOR} AND is_open AND due_at > {{now:{TIME}}}
        """
        self._db.execute(sql, now=self._db.read_clock(), **self._bound)

    def _has_open(self) -> bool:
        sql = f"SELECT 1 FROM rereads FINAL WHERE {OF_CONNECTOR} AND is_open LIMIT 1"
        return bool(self._db.cached_select("rereads", tuple[int], sql, **self._bound))


def count_rereads(db: Database) -> dict[ConnectorAddress, RereadCounts]:
    if not db.cached_select("rereads", tuple[int], "SELECT 1 FROM rereads FINAL WHERE is_open LIMIT 1"):
        return {}
    sql = """
        SELECT client, connector, countIf(tries = 0), countIf(has_failed), countIf(due_at <= now64(6))
        FROM rereads FINAL WHERE is_open GROUP BY client, connector
    """
    return {
        ConnectorAddress(client, name): RereadCounts(*counts)
        for client, name, *counts in db.select(tuple[str, str, int, int, int], sql)
    }
