"""Orders that must be read from the vendor's API, until they have been."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import asdict

from app.ledger.accounts import Address
from app.store.clickhouse.client import OF_CONNECTOR, TIME, Database


class Request(Struct, frozen=True, array_like=True):
    order_id: str
    asked_at: datetime
    due_at: datetime
    tries: int = 0
    is_open: bool = True
    has_failed: bool = False


class Waiting(NamedTuple):
    untried: int
    failed: int
    due: int


_COLUMNS = Request.__struct_fields__


class Rereads:
    def __init__(self, db: Database, address: Address) -> None:
        self._db = db
        self._bound = asdict(address)

    def ask(self, order_ids: Collection[str]) -> None:
        if order_ids:
            now = self._db.now()
            self.save([Request(order_id, now, now) for order_id in order_ids])

    def save(self, requests: Sequence[Request]) -> None:
        self._db.insert("rereads", _COLUMNS, requests, **self._bound)

    def due(self, limit: int) -> list[Request]:
        if not self._any_open():
            return []
        sql = f"""
            SELECT {", ".join(_COLUMNS)} FROM rereads FINAL
            WHERE {OF_CONNECTOR} AND is_open AND due_at <= now64(6) ORDER BY tries, due_at LIMIT {limit:d}
        """
        return self._db.select(Request, sql, **self._bound)

    def hurry(self) -> None:
        """Make every open request due now."""
        if not self._any_open():
            return
        sql = f"""
            INSERT INTO rereads (client, connector, {", ".join(_COLUMNS)})
            SELECT client, connector, order_id, asked_at, {{now:{TIME}}}, tries + 1, is_open, has_failed
            FROM rereads FINAL WHERE {OF_CONNECTOR} AND is_open AND due_at > {{now:{TIME}}}
        """
        self._db.execute(sql, now=self._db.now(), **self._bound)

    def _any_open(self) -> bool:
        sql = f"SELECT 1 FROM rereads FINAL WHERE {OF_CONNECTOR} AND is_open LIMIT 1"
        return bool(self._db.recall("rereads", tuple[int], sql, **self._bound))


def count_rereads(db: Database) -> dict[Address, Waiting]:
    if not db.recall("rereads", tuple[int], "SELECT 1 FROM rereads FINAL WHERE is_open LIMIT 1"):
        return {}
    sql = """
        SELECT client, connector, countIf(tries = 0), countIf(has_failed), countIf(due_at <= now64(6))
        FROM rereads FINAL WHERE is_open GROUP BY client, connector
    """
    return {Address(c, name): Waiting(*counts) for c, name, *counts in db.select(tuple[str, str, int, int, int], sql)}
