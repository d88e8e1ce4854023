"""Times that never go backwards, whatever the machine's clock does.

Of two versions of a record, the one received later wins. If the clock stepped back between them, a correction would
seem older than what it corrects, and be dropped. So each time that decides an order is later than all before it.
"""

import threading
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from msgspec.structs import asdict

from app.ledger.accounts import ConnectorAddress
from app.store.clickhouse.client import OF_CONNECTOR, TIME, Database

_TICK = timedelta(microseconds=1)
_NEVER = datetime.min.replace(tzinfo=UTC)

# Each table and column that holds a time of receipt.
_RECEIPTS = (
    ("inbox", "received_at"),
    ("marketing_sales", "received_at"),
    ("marketing_snapshots", "taken_at"),
    ("vendor_reports", "taken_at"),
    ("(SELECT client, connector, created_at FROM jobs WHERE kind IN ('import', 'clear'))", "created_at"),
)
# Before each batch of webhooks there is time only for indexed columns. A row is written after it is received,
# so synced_at stands in for received_at.
_INDEXED_RECEIPTS = (("inbox", "received_at"), ("marketing_sales", "synced_at"))


class ReceiptClock:
    """Gives each webhook, file and pulled reply its time of receipt.

    While the machine's clock is behind a connector's last receipt, its times move on by a microsecond each.
    """

    def __init__(self, db: Database) -> None:
        self._db = db
        self._lock = threading.Lock()
        self._latest: dict[ConnectorAddress, datetime] = {}
        self._has_read_store = False

    def stamp(self, address: ConnectorAddress, moment: datetime) -> datetime:
        """Return `moment`, or if that is not after the connector's last receipt, the first time that is."""
        return self._stamp([(address, moment)], _RECEIPTS)[0]

    def stamp_webhooks(self, arrivals: Sequence[tuple[ConnectorAddress, datetime]]) -> list[datetime]:
        """Stamp a batch of webhooks in the order given."""
        return self._stamp(arrivals, _INDEXED_RECEIPTS if self._has_read_store else _RECEIPTS)

    def _stamp(
        self, arrivals: Sequence[tuple[ConnectorAddress, datetime]], sources: Sequence[tuple[str, str]]
    ) -> list[datetime]:
        stored = {}
        # Only this process writes to an embedded store, so one look at it is enough.
        if self._db.is_shared:
            stored = self._read_latest(sources, min(moment for _, moment in arrivals))
        elif not self._has_read_store:
            stored = self._read_latest(sources, datetime.fromtimestamp(0, UTC))
        stamps = []
        with self._lock:
            for address, latest in stored.items():
                self._latest[address] = max(latest, self._latest.get(address, _NEVER))
            self._has_read_store = True
            for address, moment in arrivals:
                self._latest[address] = max(moment, self._latest.get(address, _NEVER) + _TICK)
                stamps.append(self._latest[address])
        return stamps

    def _read_latest(self, sources: Sequence[tuple[str, str]], since: datetime) -> dict[ConnectorAddress, datetime]:
        receipts = " UNION ALL ".join(
            f"SELECT client, connector, {column} AS at FROM {table} WHERE {column} >= {{since:{TIME}}}"
            for table, column in sources
        )
        sql = f"SELECT client, connector, max(at) FROM ({receipts}) GROUP BY client, connector"
        tables = "inbox marketing_sales marketing_snapshots vendor_reports jobs"
        found = self._db.cached_select(tables, tuple[str, str, datetime], sql, since=since)
        return {ConnectorAddress(client, connector): latest for client, connector, latest in found}


def read_next_time(db: Database, table: str, column: str, address: ConnectorAddress) -> datetime:
    """Read ClickHouse's time, moved past each of the connector's values in a column that orders versions."""
    sql = f"""
        SELECT greatest(now64(6), max({column}) + toIntervalMicrosecond(1))
        FROM {table} WHERE {OF_CONNECTOR} AND {column} >= now64(6)
    """
    return db.select_value(datetime, sql, **asdict(address))
