"""Reads and writes of `marketing_sales`, for the one writer of a connector."""

from collections.abc import Collection, Iterable
from datetime import datetime
from typing import Any

import msgspec
from msgspec.structs import asdict

from app.ledger.accounts import Address
from app.ledger.models import Entry, Row, Verdict
from app.store.clickhouse.client import IDS, OF_CONNECTOR, TIME, Database, as_ids, in_batches
from app.store.clickhouse.errors import StorageMisconfigured
from app.store.clock import read_next_time
from app.store.screen import BOUNDED, IS_UNPROVED
from app.store.tables.missing_records import Listed

COLUMNS = (*Row.__struct_fields__, *Verdict.__struct_fields__)
ENTRY = f"tuple({', '.join(Row.__struct_fields__)}), tuple({', '.join(Verdict.__struct_fields__)})"
"""What to select for an `Entry`."""

LARGE_PART_ROWS = 300_000
SMALL_PART_ROWS = 15_000

_LISTED = f"FROM v_sales WHERE {OF_CONNECTOR} AND listed_at >= {{start:{TIME}}} AND listed_at < {{end:{TIME}}}"
_ANY_VERSION = f"SELECT DISTINCT order_id FROM marketing_sales WHERE {OF_CONNECTOR}"


class Sales:
    def __init__(self, db: Database, address: Address) -> None:
        self._db = db
        self._address = address
        self._bound = asdict(address)

    def stamp(self) -> datetime:
        """A `synced_at` above every stored one, even if the clock has been set back."""
        return read_next_time(self._db, "marketing_sales", "synced_at", self._address)

    def of_orders(self, order_ids: Iterable[str]) -> list[Entry]:
        """Every row of these orders, removed ones included."""
        # PREWHERE runs before FINAL, which is safe only on columns of the sort key.
        sql = f"""
            SELECT {ENTRY} FROM marketing_sales FINAL
            PREWHERE {OF_CONNECTOR} AND length(order_id) IN {{lengths:Array(UInt64)}}
                AND order_id IN {IDS}
        """
        return [
            row
            for ids in in_batches(order_ids)
            for row in self._db.select(tuple[Row, Verdict], sql, ids=as_ids(ids), lengths=_lengths(ids), **self._bound)
        ]

    def orders_of_customers(self, customers: Iterable[str]) -> set[str]:
        """Without FINAL this may also name an order that has since moved, which does no harm."""
        return self._orders(f"{_ANY_VERSION} AND customer_identity_sha IN {IDS}", customers)

    def orders_reversing(self, txn_ids: Collection[str]) -> set[str]:
        """Orders with a reversal that names one of these ids, and has no such sale in its own order."""
        strays = f"""
            {_ANY_VERSION} AND parent_txn_id IS NOT NULL AND parent_order_id IS NULL
                AND (is_refund OR is_chargeback) AND (sale_txn_id IS NULL OR sale_order_id != order_id)
        """
        # Most connectors have none at all, which is quicker to learn than to bind thousands of ids.
        if len(txn_ids) > 1_000 and not self._db.column(str, f"{strays} LIMIT 1", **self._bound):
            return set()
        return self._orders(f"{strays} AND parent_txn_id IN {IDS}", txn_ids)

    def orders_selling(self, txn_ids: Iterable[str], limit: int) -> set[str]:
        """For each id, up to `limit` of the orders that have a row with it."""
        sql = f"SELECT order_id FROM v_sales WHERE {OF_CONNECTOR} AND txn_id IN {IDS} LIMIT {limit:d} BY txn_id"
        return self._orders(sql, txn_ids)

    def count_orders(self, since: datetime | None) -> int:
        """How many have a row dated since then, or undated."""
        sql = f"SELECT count() FROM (SELECT 1 {_dated(since)} GROUP BY cityHash64(order_id)) SETTINGS {BOUNDED}"
        return self._db.column(int, sql, since=since, **self._bound)[0]

    def orders_by_customer(self, since: datetime | None, *, only_unproved: bool) -> list[tuple[str, int]]:
        """Each order with a row dated since then, or undated, and its count of rows."""
        sql = f"""
            SELECT order_id, count() {_dated(since)} {f"AND {IS_UNPROVED}" if only_unproved else ""}
            GROUP BY order_id ORDER BY max(cityHash64(customer_identity_sha)), length(order_id), order_id
            SETTINGS {BOUNDED}
        """
        return self._db.select(tuple[str, int], sql, since=since, **self._bound)

    def listed(self, start: datetime, end: datetime) -> list[Listed]:
        """The records that the vendor lists from `start` up to `end`."""
        sql = f"SELECT order_id, record_id, count(), max(is_legacy) {_LISTED} GROUP BY order_id, record_id"
        return self._db.select(Listed, sql, start=start, end=end, **self._bound)

    def count_listed(self, start: datetime, end: datetime) -> int:
        """Their rows, legacy ones aside."""
        sql = f"SELECT count() {_LISTED} AND NOT is_legacy"
        return self._db.column(int, sql, start=start, end=end, **self._bound)[0]

    def has_rows(self, condition: str = "1", **parameters: Any) -> bool:
        sql = f"SELECT 1 FROM v_sales WHERE {OF_CONNECTOR} AND {condition} LIMIT 1"
        return bool(self._db.column(int, sql, **parameters, **self._bound))

    def has_rows_older_than(self, version: int) -> bool:
        return self.has_rows("classification_version < {version:UInt16}", version=version)

    def write(self, blocks: Iterable[bytes]) -> None:
        """Write the results of `encode` as one insert."""
        self._db.write("marketing_sales", [*COLUMNS, "synced_at"], b"".join(blocks))

    def compact(self) -> None:
        """Merge the connector's parts. FINAL is about ten times slower over parts that overlap."""
        sql = "OPTIMIZE TABLE marketing_sales PARTITION ({client:String}, {connector:String})"
        self._db.execute(sql, **self._bound)

    def _orders(self, sql: str, ids: Iterable[str]) -> set[str]:
        return {
            order for batch in in_batches(ids) for order in self._db.column(str, sql, ids=as_ids(batch), **self._bound)
        }


def is_patched(db: Database, client: str) -> bool:
    """Whether a connector of the client has a large part, and one of a granule or two, as live writes leave."""
    sql = f"""
        SELECT 1 FROM system.parts
        WHERE database = currentDatabase() AND table = 'marketing_sales' AND active
            AND startsWith(partition, {{prefix:String}})
        GROUP BY partition HAVING max(rows) >= {LARGE_PART_ROWS} AND min(rows) < {SMALL_PART_ROWS}
    """
    try:
        return bool(db.recall("marketing_sales", tuple[int], sql, prefix=f"('{client}',"))
    except StorageMisconfigured:
        # system.parts takes a grant of its own, and the answer only chooses the faster of two queries.
        return False


def encode(entries: Iterable[Entry], stamp: datetime) -> bytes:
    """Each entry as one JSON array: its row's, its verdict's and the stamp, spliced."""
    encoder = msgspec.json.Encoder()
    block = bytearray()
    end = encoder.encode([stamp])[1:]
    last = None
    rest = b""
    for row, verdict in entries:
        # The components of an order stand together, and share their verdict.
        if verdict is not last:
            last = verdict
            rest = b",%b,%b\n" % (encoder.encode(verdict)[1:-1], end)
        encoder.encode_into(row, block, -1)
        block[-1:] = rest
    return bytes(block)


def _dated(since: datetime | None) -> str:
    recent = f"AND (transaction_at IS NULL OR transaction_at >= {{since:{TIME}}})" if since else ""
    return f"FROM v_sales WHERE {OF_CONNECTOR} {recent}"


def _lengths(ids: list[str]) -> list[int]:
    # The sort key holds the length before the id, and ClickHouse does not work it out from the id.
    return list({len(order_id.encode()) for order_id in ids})
