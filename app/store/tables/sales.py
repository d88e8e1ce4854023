"""Reads and writes of `marketing_sales`, for the one writer of a connector."""

from collections.abc import Collection, Iterable
from datetime import datetime
from typing import Any

import msgspec
from msgspec.structs import asdict

from app.ledger.accounts import ConnectorAddress
from app.ledger.models import Classification, ClassifiedRow, LedgerRow
from app.store.clickhouse.client import IDS, OF_CONNECTOR, TIME, Database, encode_ids, split_for_binding
from app.store.clickhouse.errors import StorageMisconfigured
from app.store.clock import read_next_time
from app.store.screen import BOUNDED, IS_UNPROVED
from app.store.tables.missing_records import StoredRecord

COLUMNS = (*LedgerRow.__struct_fields__, *Classification.__struct_fields__)
CLASSIFIED_ROW = (
    f"tuple({', '.join(LedgerRow.__struct_fields__)}), tuple({', '.join(Classification.__struct_fields__)})"
)
"""What to select for a `ClassifiedRow`."""

LARGE_PART_ROWS = 300_000
SMALL_PART_ROWS = 15_000

_LISTED = f"FROM v_sales WHERE {OF_CONNECTOR} AND listed_at >= {{start:{TIME}}} AND listed_at < {{end:{TIME}}}"
_ANY_VERSION = f"SELECT DISTINCT order_id FROM marketing_sales WHERE {OF_CONNECTOR}"


class Sales:
    def __init__(self, db: Database, address: ConnectorAddress) -> None:
        self._db = db
        self._address = address
        self._bound = asdict(address)

    def read_next_stamp(self) -> datetime:
        """Read a `synced_at` that is above every stored one, even if the clock has been set back."""
        return read_next_time(self._db, "marketing_sales", "synced_at", self._address)

    def read_orders(self, order_ids: Iterable[str]) -> list[ClassifiedRow]:
        """Read every row of these orders, removed ones included."""
        # PREWHERE runs before FINAL, which is safe only on columns of the sort key.
        sql = f"""
            SELECT {CLASSIFIED_ROW} FROM marketing_sales FINAL
            PREWHERE {OF_CONNECTOR} AND length(order_id) IN {{lengths:Array(UInt64)}}
                AND order_id IN {IDS}
        """
        return [
            row
            for ids in split_for_binding(order_ids)
            for row in self._db.select(
                tuple[LedgerRow, Classification], sql, ids=encode_ids(ids), lengths=_list_lengths(ids), **self._bound
            )
        ]

    def find_customer_orders(self, customers: Iterable[str]) -> set[str]:
        """Find these customers' orders. It skips FINAL, so it may include an order that has since changed customer."""
        return self._select_orders(f"{_ANY_VERSION} AND customer_identity_sha IN {IDS}", customers)

    def find_reversing_orders(self, txn_ids: Collection[str]) -> set[str]:
        """Find the orders with a reversal that names one of these ids, and has no such sale in its own order."""
        strays = f"""
            {_ANY_VERSION} AND parent_txn_id IS NOT NULL AND parent_order_id IS NULL
                AND (is_refund OR is_chargeback) AND (sale_txn_id IS NULL OR sale_order_id != order_id)
        """
        # Most connectors have none at all, which is quicker to learn than to bind thousands of ids.
        if len(txn_ids) > 1_000 and not self._db.select_column(str, f"{strays} LIMIT 1", **self._bound):
            return set()
        return self._select_orders(f"{strays} AND parent_txn_id IN {IDS}", txn_ids)

    def find_selling_orders(self, txn_ids: Iterable[str], limit: int) -> set[str]:
        """Find, for each id, up to `limit` of the orders that have a row with it."""
        sql = f"SELECT order_id FROM v_sales WHERE {OF_CONNECTOR} AND txn_id IN {IDS} LIMIT {limit:d} BY txn_id"
        return self._select_orders(sql, txn_ids)

    def count_orders(self, since: datetime | None) -> int:
        """Count the orders that have an undated row, or a row dated since then."""
        sql = f"SELECT count() FROM (SELECT 1 {_select_since(since)} GROUP BY cityHash64(order_id)) SETTINGS {BOUNDED}"
        return self._db.select_column(int, sql, since=since, **self._bound)[0]

    def list_orders_by_customer(self, since: datetime | None, *, only_unproved: bool) -> list[tuple[str, int]]:
        """List the orders with an undated row or a row dated from `since` on, and each one's number of rows.

        A customer's orders come together. `only_unproved` leaves out the customers whose stored classes pass the check
        in `screen.py`.
        """
        sql = f"""
            SELECT order_id, count() {_select_since(since)} {f"AND {IS_UNPROVED}" if only_unproved else ""}
            GROUP BY order_id ORDER BY max(cityHash64(customer_identity_sha)), length(order_id), order_id
            SETTINGS {BOUNDED}
        """
        return self._db.select(tuple[str, int], sql, since=since, **self._bound)

    def list_records(self, start: datetime, end: datetime) -> list[StoredRecord]:
        """List the stored records that the vendor should list from `start` up to `end`."""
        sql = f"SELECT order_id, record_id, count(), max(is_legacy) {_LISTED} GROUP BY order_id, record_id"
        return self._db.select(StoredRecord, sql, start=start, end=end, **self._bound)

    def count_listed(self, start: datetime, end: datetime) -> int:
        """Count the rows of those records, without legacy totals."""
        sql = f"SELECT count() {_LISTED} AND NOT is_legacy"
        return self._db.select_column(int, sql, start=start, end=end, **self._bound)[0]

    def has_rows(self, condition: str = "1", **parameters: Any) -> bool:
        sql = f"SELECT 1 FROM v_sales WHERE {OF_CONNECTOR} AND {condition} LIMIT 1"
        return bool(self._db.select_column(int, sql, **parameters, **self._bound))

    def has_rows_classified_before_version(self, version: int) -> bool:
        return self.has_rows("classification_version < {version:UInt16}", version=version)

    def write(self, blocks: Iterable[bytes]) -> None:
        """Write the results of `encode_rows` as one insert."""
        self._db.write("marketing_sales", [*COLUMNS, "synced_at"], b"".join(blocks))

    def compact(self) -> None:
        """Merge the connector's parts. FINAL is about ten times slower over parts that overlap."""
        sql = "OPTIMIZE TABLE marketing_sales PARTITION ({client:String}, {connector:String})"
        self._db.execute(sql, **self._bound)

    def _select_orders(self, sql: str, ids: Iterable[str]) -> set[str]:
        return {
            order
            for batch in split_for_binding(ids)
            for order in self._db.select_column(str, sql, ids=encode_ids(batch), **self._bound)
        }


def has_small_parts(db: Database, client: str) -> bool:
    """Tell whether one of the client's connectors has both a large part and small ones, which makes FINAL slow."""
    sql = f"""
        SELECT 1 FROM system.parts
        WHERE database = currentDatabase() AND table = 'marketing_sales' AND active
            AND startsWith(partition, {{prefix:String}})
        GROUP BY partition HAVING max(rows) >= {LARGE_PART_ROWS} AND min(rows) < {SMALL_PART_ROWS}
    """
    try:
        return bool(db.cached_select("marketing_sales", tuple[int], sql, prefix=f"('{client}',"))
    except StorageMisconfigured:
        # system.parts takes a grant of its own, and the answer only chooses the faster of two queries.
        return False


def encode_rows(entries: Iterable[ClassifiedRow], stamp: datetime) -> bytes:
    """Encode each row, its classification and the stamp as one JSON array."""
    encoder = msgspec.json.Encoder()
    block = bytearray()
    end = encoder.encode([stamp])[1:]
    last = None
    rest = b""
    for row, classification in entries:
        # The components of an order stand together, and share their classification.
        if classification is not last:
            last = classification
            rest = b",%b,%b\n" % (encoder.encode(classification)[1:-1], end)
        encoder.encode_into(row, block, -1)
        block[-1:] = rest
    return bytes(block)


def _select_since(since: datetime | None) -> str:
    recent = f"AND (transaction_at IS NULL OR transaction_at >= {{since:{TIME}}})" if since else ""
    return f"FROM v_sales WHERE {OF_CONNECTOR} {recent}"


def _list_lengths(ids: list[str]) -> list[int]:
    # The sort key holds the length before the id, and ClickHouse does not work it out from the id.
    return list({len(order_id.encode()) for order_id in ids})
