"""Deliveries and records that could not be read."""

from collections.abc import Collection, Iterable, Sequence
from datetime import datetime

from msgspec import Struct
from msgspec.structs import asdict

from app.ledger.accounts import ConnectorAddress
from app.ledger.models import Feed
from app.store.clickhouse.client import IDS, OF_CONNECTOR, TIME, Database, encode_ids
from app.store.clock import read_next_time


class Failure(Struct, frozen=True, array_like=True, gc=False):
    order_id: str
    slot: str
    """Where the record was: its id, or its line in a file. A later record in the same slot ends the failure."""
    feed: Feed
    delivery_id: str
    received_at: datetime
    updated_at: datetime | None
    line: int
    cause: str


_MAX_ORDERLESS = 1_000
_COLUMNS = Failure.__struct_fields__
_OPEN = f"FROM failures FINAL WHERE {OF_CONNECTOR} AND is_open"
_KEPT = ", ".join(["client", "connector", *_COLUMNS])
_CLOSE = f"INSERT INTO failures ({_KEPT}, is_open, noted_at) SELECT {_KEPT}, false, {{stamp:{TIME}}} {_OPEN}"


class Failures:
    def __init__(self, db: Database, address: ConnectorAddress) -> None:
        self._db = db
        self._address = address
        self._bound = asdict(address)

    def save(self, failures: Sequence[Failure], *, is_open: bool = True) -> None:
        if failures:
            self._db.insert(
                "failures", _COLUMNS, failures, is_open=is_open, noted_at=self.read_next_stamp(), **self._bound
            )

    def read_next_stamp(self) -> datetime:
        """Read a `noted_at` that is above every stored one, even if the clock has been set back."""
        return read_next_time(self._db, "failures", "noted_at", self._address)

    def list_for_orders(self, order_ids: Iterable[str]) -> list[Failure]:
        if not self._has_open():
            return []
        sql = f"SELECT {', '.join(_COLUMNS)} {_OPEN} AND order_id IN {IDS}"
        return self._db.select_by_ids(Failure, sql, order_ids, **self._bound)

    def list_orderless(self) -> Sequence[Failure]:
        """List the latest failures of webhooks and files that name no order."""
        if not self._has_open():
            return []
        sql = f"""
            SELECT {", ".join(_COLUMNS)} {_OPEN} AND order_id = '' AND feed != 'pull'
            ORDER BY received_at DESC, line LIMIT {_MAX_ORDERLESS}
        """
        return self._db.cached_select("failures", Failure, sql, **self._bound)

    def list_page(self, offset: int, limit: int, delivery_id: str | None = None) -> list[Failure]:
        sql = f"""
            SELECT {", ".join(_COLUMNS)} {_OPEN} {"AND delivery_id = {id:String}" if delivery_id else ""}
            ORDER BY received_at DESC, line, order_id, slot LIMIT {limit:d} OFFSET {offset:d}
        """
        return self._db.select(Failure, sql, id=delivery_id, **self._bound)

    def list_deliveries(self) -> list[tuple[Feed, str]]:
        """List the deliveries that have an open failure, oldest first."""
        sql = f"SELECT feed, delivery_id {_OPEN} GROUP BY feed, delivery_id ORDER BY min(received_at)"
        return self._db.select(tuple[Feed, str], sql, **self._bound)

    def list_pulled_records(self) -> list[tuple[str, str]]:
        sql = f"SELECT DISTINCT order_id, slot {_OPEN} AND feed = 'pull' AND order_id != ''"
        return self._db.select(tuple[str, str], sql, **self._bound)

    def close(self, noted_before: datetime, delivery_ids: Sequence[str] | None = None) -> None:
        of_deliveries = "" if delivery_ids is None else f"AND delivery_id IN {IDS}"
        sql = f"{_CLOSE} AND noted_at < {{before:{TIME}}} {of_deliveries}"
        self._db.execute(
            sql, stamp=self.read_next_stamp(), before=noted_before, ids=encode_ids(delivery_ids or []), **self._bound
        )

    def dismiss(self, delivery_ids: Sequence[str] | None = None) -> None:
        """Close the present failures, or those of some deliveries."""
        self.close(self.read_next_stamp(), delivery_ids)

    def close_orderless(self, delivery_ids: Collection[str]) -> None:
        sql = f"{_CLOSE} AND order_id = '' AND delivery_id IN {IDS}"
        self._db.execute(sql, stamp=self.read_next_stamp(), ids=encode_ids(list(delivery_ids)), **self._bound)

    def _has_open(self) -> bool:
        return bool(self._db.cached_select("failures", tuple[int], f"SELECT 1 {_OPEN} LIMIT 1", **self._bound))


def count_failures(db: Database) -> dict[ConnectorAddress, int]:
    sql = "SELECT client, connector, count() FROM failures FINAL WHERE is_open GROUP BY client, connector"
    return {
        ConnectorAddress(client, name): count
        for client, name, count in db.cached_select("failures", tuple[str, str, int], sql)
    }
