"""The journal of one import: what it wrote over. Each entry is stored before the write that it describes."""

from collections.abc import Iterable, Sequence
from datetime import datetime

import msgspec
from msgspec.structs import asdict

from app.ledger.accounts import ConnectorAddress
from app.ledger.models import LedgerRow, RowKey
from app.store.clickhouse.client import IDS, OF_CONNECTOR, TIME, Database
from app.store.clickhouse.mutations import delete_rows

_ROW_FIELDS = msgspec.structs.fields(LedgerRow)
_COLUMNS = ("kind", "key", "subkey", "document")
_OF_IMPORT = f"FROM import_journal FINAL WHERE {OF_CONNECTOR} AND import_id = {{import_id:String}}"
# For each kind of daily metrics: its table, and the columns of the table's key beside the day.
_METRICS_TABLES = {
    "snapshot": ("marketing_snapshots", "account, level, model, mode"),
    "report": ("vendor_reports", "name"),
}


class ImportJournal:
    def __init__(self, db: Database, address: ConnectorAddress, import_id: str) -> None:
        self._db = db
        self._bound = {**asdict(address), "import_id": import_id}

    def keep_rows(self, rows: Sequence[LedgerRow]) -> None:
        # By name, so that an entry can still be read after a row has gained a field.
        entries = [("row", row.order_id, row.txn_id, msgspec.json.encode(asdict(row)).decode()) for row in rows]
        self._db.insert("import_journal", _COLUMNS, entries, **self._bound)

    def read_rows(self, order_ids: Iterable[str]) -> dict[RowKey, LedgerRow]:
        sql = f"SELECT document {_OF_IMPORT} AND kind = 'row' AND key IN {IDS}"
        found = self._db.select_by_ids(tuple[str], sql, order_ids, **self._bound)
        rows = (_decode_row(document) for (document,) in found)
        return {(row.order_id, row.txn_id): row for row in rows}

    def list_orders(self, after: str, limit: int) -> list[str]:
        """List, in order, the next orders that have a row which the import wrote or wrote over."""
        sql = f"""
            SELECT DISTINCT order_id FROM ({self._select_orders()})
            WHERE order_id > {{after:String}} ORDER BY order_id LIMIT {limit:d}
        """
        return self._db.select_column(str, sql, after=after, **self._bound)

    def count_orders(self) -> int:
        return self._db.select_value(int, f"SELECT uniqExact(order_id) FROM ({self._select_orders()})", **self._bound)

    def keep_metrics(self, kind: str, days: Sequence[object], taken_at: datetime) -> None:
        """Keep the ad metrics or vendor's reports that are stored for these days from before the import."""
        table, key = _METRICS_TABLES[kind]
        sql = f"""
            INSERT INTO import_journal (client, connector, import_id, {", ".join(_COLUMNS)})
            SELECT client, connector, {{import_id:String}}, '{kind}', toString(day), toString(tuple({key})),
                formatRowNoNewline('JSONEachRow', *)
            FROM {table} FINAL WHERE {OF_CONNECTOR} AND day IN {{days:Array(Date)}} AND taken_at < {{taken_at:{TIME}}}
        """
        if days:
            self._db.execute(sql, days=days, taken_at=taken_at, **self._bound)

    def revert_metrics(self, taken_at: datetime) -> int:
        """Delete the import's daily metrics, put back those from before it, and return how many were deleted.

        A version that was taken later than either outranks both, and so stays.
        """
        deleted = 0
        its_own = f"{OF_CONNECTOR} AND taken_at = {{taken_at:{TIME}}}"
        for kind, (table, _) in _METRICS_TABLES.items():
            count = f"SELECT count() FROM {table} WHERE {its_own}"
            deleted += self._db.select_value(int, count, taken_at=taken_at, **self._bound)
            delete_rows(self._db, table, its_own, taken_at=taken_at, **self._bound)
            documents = self._db.select_column(str, f"SELECT document {_OF_IMPORT} AND kind = '{kind}'", **self._bound)
            if documents:
                columns = list(msgspec.json.decode(documents[0]))
                self._db.write(table, columns, "\n".join(documents).encode(), "JSONEachRow")
        return deleted

    def _select_orders(self) -> str:
        return f"""
            SELECT order_id FROM marketing_sales WHERE {OF_CONNECTOR} AND delivery_id = {{import_id:String}}
            UNION ALL SELECT key AS order_id {_OF_IMPORT} AND kind = 'row'
        """


def _decode_row(document: str) -> LedgerRow:
    values = msgspec.json.decode(document)
    return msgspec.convert([values.get(field.name, field.default) for field in _ROW_FIELDS], LedgerRow)
