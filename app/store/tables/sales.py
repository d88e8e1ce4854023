"""Reads and writes of `marketing_sales`, for the one writer of a connector."""

from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from typing import Any

import polars as pl
from msgspec.structs import asdict

from app.grouping import group_by_key
from app.ledger.accounts import ConnectorAddress
from app.ledger.frames import WHOLE_ROW
from app.ledger.merging.exported_refunds import REFUNDED_SO_FAR, STATED_CHARGEBACK, STATED_REFUND
from app.ledger.models import WHOLE_ORDER, Classification, ClassifiedRow, LedgerRow
from app.store.clickhouse import mutations
from app.store.clickhouse.arrow import insert_frame, select_frame
from app.store.clickhouse.client import IDS, OF_CONNECTOR, TIME, Database
from app.store.clickhouse.errors import StorageMisconfigured
from app.store.clock import read_next_time
from app.store.tables.missing_records import StoredRecord
from app.store.tables.registry import PARTITION

CLASSIFIED_ROW = (
    f"tuple({', '.join(LedgerRow.__struct_fields__)}), tuple({', '.join(Classification.__struct_fields__)})"
)
"""What to select for a `ClassifiedRow`."""

LARGE_PART_ROWS = 300_000
SMALL_PART_ROWS = 15_000

_LISTED = f"FROM v_sales WHERE {OF_CONNECTOR} AND listed_at >= {{start:{TIME}}} AND listed_at < {{end:{TIME}}}"
_ANY_VERSION = f"SELECT DISTINCT order_id FROM marketing_sales WHERE {OF_CONNECTOR}"


# PREWHERE runs before FINAL, which is safe only on columns of the sort key.
_CURRENT = f"FROM marketing_sales FINAL PREWHERE {OF_CONNECTOR}"
# The sort key holds the length before the id, and ClickHouse does not work it out from the id.
_OF_ORDERS = (
    "(length(order_id), order_id) IN (SELECT length(arrayJoin(JSONExtract({ids:String}, 'Array(String)')) AS id), id)"
)
_SAMPLES_PER_PAGE = 200
_MANY_KEYS = 10_000

Page = tuple[str, str | None]
"""A range of orders: the first id in it, and the first after it."""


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
        sql = f"SELECT {CLASSIFIED_ROW} {_CURRENT} AND {_OF_ORDERS}"
        return self._db.select_by_ids(tuple[LedgerRow, Classification], sql, order_ids, **self._bound)

    def read_frame(self, order_ids: Iterable[str], columns: Sequence[str]) -> pl.DataFrame:
        """Read some columns of every row of these orders, removed ones included."""
        schema = {name: WHOLE_ROW[name] for name in columns}
        frames = [
            select_frame(self._db, schema, f"{_CURRENT} AND {_OF_ORDERS}", ids=ids, **self._bound)
            for ids in self._db.split_ids(order_ids)
        ]
        return pl.concat(frames) if frames else pl.DataFrame(schema=schema)

    def split_into_pages(self, rows: int) -> list[Page]:
        """Split the orders into ranges of about this many rows."""
        every = max(rows // _SAMPLES_PER_PAGE, 1)
        sql = f"""
            SELECT order_id FROM marketing_sales WHERE {OF_CONNECTOR} AND rand() % {every:d} = 0
            ORDER BY length(order_id), order_id
        """
        sample = self._db.select_column(str, sql, **self._bound)
        starts = list(dict.fromkeys(["", *sample[rows // every :: rows // every]]))
        return list(zip(starts, [*starts[1:], None], strict=True))

    def read_page(self, page: Page, columns: Sequence[str], hashed: Collection[str] = ()) -> pl.DataFrame:
        """Read some columns of the live rows in a range of orders. Those that are `hashed` come as numbers."""
        first, following = page
        in_page = _build_from_order_sql("first")
        if following is not None:
            in_page += f" AND NOT {_build_from_order_sql('following')}"
        schema = {name: pl.UInt64() if name in hashed else WHOLE_ROW[name] for name in columns}
        selected = ", ".join(f"cityHash64({name}) AS {name}" if name in hashed else name for name in columns)
        # Blocks would otherwise be of a few thousand of these wide rows, and each has a cost for every column.
        settings = "SETTINGS preferred_block_size_bytes = 0"
        source = f"FROM (SELECT {selected} {_CURRENT} AND {in_page} WHERE NOT removed) {settings}"
        return select_frame(self._db, schema, source, first=first, following=following, **self._bound)

    def keep_stored(self, keys: pl.Series) -> list[str]:
        """Narrow many keys to those that some version of a row has, in the column of the same name.

        Binding a key costs as much as reading ten. So where the ledger is larger than that, all the keys are kept.
        """
        if len(keys) >= _MANY_KEYS:
            versions = f"FROM marketing_sales WHERE {OF_CONNECTOR}"
            count = self._db.select_value(int, f"SELECT count() {versions}", **self._bound)
            if count <= 10 * len(keys):
                stored = select_frame(self._db, {keys.name: keys.dtype}, versions, **self._bound)
                keys = stored.join(keys.to_frame(), on=keys.name, how="semi").to_series()
        return keys.unique().to_list()

    def find_stored_orders(self, order_ids: pl.Series) -> set[str]:
        return self._select_orders(f"{_ANY_VERSION} AND {_OF_ORDERS}", self.keep_stored(order_ids))

    def find_latest_orders(self, customers: Iterable[str], limit: int) -> dict[str, list[str]]:
        """Find up to `limit` of each customer's latest orders. Some may have changed customer since."""
        sql = f"""
            SELECT customer_identity_sha, order_id FROM marketing_sales
            WHERE {OF_CONNECTOR} AND customer_identity_sha IN {IDS} GROUP BY customer_identity_sha, order_id
            ORDER BY max(transaction_at) DESC LIMIT {limit:d} BY customer_identity_sha
        """
        return group_by_key(self._db.select_by_ids(tuple[str, str], sql, customers, **self._bound))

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

    def find_unsettled_orders(self) -> set[str]:
        """Find the orders in which one record can remove or reduce another. A stalled writer may have left both."""
        affects_others = f"""
            is_legacy OR record_id = '{REFUNDED_SO_FAR}' OR (removed AND record_id = '{WHOLE_ORDER}')
            OR startsWith(txn_id, '{STATED_REFUND}') OR startsWith(txn_id, '{STATED_CHARGEBACK}')
        """
        sql = f"""
            SELECT order_id {_CURRENT} AND (length(order_id), order_id) IN (
                SELECT length(order_id), order_id FROM marketing_sales WHERE {OF_CONNECTOR} AND ({affects_others})
            )
            GROUP BY order_id HAVING uniqExactIf(record_id, NOT removed OR record_id = '{WHOLE_ORDER}') > 1
        """
        return set(self._db.select_column(str, sql, **self._bound))

    def list_records(self, start: datetime, end: datetime) -> list[StoredRecord]:
        """List the stored records that the vendor should list from `start` up to `end`."""
        sql = f"SELECT order_id, record_id, count(), max(is_legacy) {_LISTED} GROUP BY order_id, record_id"
        return self._db.select(StoredRecord, sql, start=start, end=end, **self._bound)

    def count_listed(self, start: datetime, end: datetime) -> int:
        """Count the rows of those records, without legacy totals."""
        sql = f"SELECT count() {_LISTED} AND NOT is_legacy"
        return self._db.select_value(int, sql, start=start, end=end, **self._bound)

    def has_rows(self, condition: str = "1", **parameters: Any) -> bool:
        return mutations.has_rows(self._db, "v_sales", f"{OF_CONNECTOR} AND {condition}", **parameters, **self._bound)

    def has_rows_classified_before_version(self, version: int) -> bool:
        return self.has_rows("classification_version < {version:UInt16}", version=version)

    def write(self, rows: pl.DataFrame, stamp: datetime) -> None:
        """Write whole, classified rows as one insert."""
        stamped = rows.select(*WHOLE_ROW, synced_at=pl.lit(stamp, WHOLE_ROW["received_at"]))
        insert_frame(self._db, "marketing_sales", stamped)

    def compact(self) -> None:
        """Merge the connector's parts. FINAL is about ten times slower over parts that overlap."""
        self._db.execute(f"OPTIMIZE TABLE marketing_sales {PARTITION}", **self._bound)

    def _select_orders(self, sql: str, ids: Iterable[str]) -> set[str]:
        return {order_id for (order_id,) in self._db.select_by_ids(tuple[str], sql, ids, **self._bound)}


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


def _build_from_order_sql(name: str) -> str:
    """Build the condition that an order sorts at or after a bound id. The index cannot use a comparison of tuples."""
    start = f"{{{name}:String}}"
    return f"(length(order_id) > length({start}) OR (length(order_id) = length({start}) AND order_id >= {start}))"
