"""The audit log of the ledger. ClickHouse appends to it with each write, and this code fills any gaps."""

from datetime import datetime
from decimal import Decimal

from msgspec import Struct
from msgspec.structs import asdict

from app.ledger.accounts import ConnectorAddress
from app.ledger.models import ClassificationMethod, Feed, Status, TransactionClass
from app.store.clickhouse.client import OF_CONNECTOR, TIME, Database


class LoggedRow(Struct, frozen=True, array_like=True):
    """What the log keeps of a ledger row, under the ledger's names."""

    connector: str
    order_id: str
    txn_id: str
    order_name: str | None
    feed: Feed
    delivery_id: str
    removed: bool
    transaction_at: datetime | None
    customer_identity_sha: str | None
    is_refund: bool
    is_chargeback: bool
    net_value: Decimal
    currency: str
    transaction_class: TransactionClass
    classification_method: ClassificationMethod | None
    excluded_as: Status | None
    window_started_at: datetime | None
    window_has_upsell: bool
    sale_at: datetime | None
    sale_class: TransactionClass | None
    tax: Decimal | None
    shipping: Decimal | None


LOGGED = ", ".join(LoggedRow.__struct_fields__)

# Each write has a synced_at of its own, and lands whole in either table.
_UNLOGGED = f"""
    FROM marketing_sales
    WHERE {OF_CONNECTOR} AND synced_at NOT IN (SELECT synced_at FROM sales_log WHERE {OF_CONNECTOR})
"""
_BLOCK_ROWS = 250_000


class AuditLog:
    """One connector's audit log. Only the holder of the connector's write lease uses it."""

    def __init__(self, db: Database, address: ConnectorAddress) -> None:
        self._db = db
        self._bound = asdict(address)

    def catch_up(self) -> None:
        """Log the writes that are older than the log, and any whose entry a crash cut off."""
        block_end = f"SELECT maxOrNull(synced_at) FROM (SELECT synced_at {_UNLOGGED} ORDER BY 1 LIMIT {_BLOCK_ROWS})"
        # Nothing recorded when these landed, and synced_at is the nearest time to it.
        copy = f"""
            INSERT INTO sales_log (client, {LOGGED}, synced_at, logged_at)
            SELECT client, {LOGGED}, synced_at, synced_at {_UNLOGGED} AND synced_at <= {{end:{TIME}}}
        """
        while end := self._db.select(tuple[datetime | None], block_end, **self._bound)[0][0]:
            self._db.execute(copy, end=end, **self._bound)

    def mark_cleared(self) -> None:
        self._db.insert("sales_log_marks", ["mark", "marked_at"], [("cleared", self._db.read_clock())], **self._bound)
