"""Deleting what is no longer needed, and all that one connector has stored.

Webhook bodies and uploaded files hold personal details, so they must not be kept.
"""

from datetime import datetime, timedelta

from msgspec.structs import asdict

from app.ledger.accounts import ConnectorAddress
from app.store.clickhouse.client import OF_CONNECTOR, Database
from app.store.clickhouse.mutations import delete_rows, has_rows
from app.store.tables.activity import keep_webhook_hours
from app.store.tables.registry import PARTITION, TABLES, TablePolicy

RETENTION = timedelta(days=30)


def delete_expired(db: Database, now: datetime) -> None:
    cutoff = now - RETENTION
    keep_webhook_hours(db, cutoff)
    # In reverse, a body goes before the mark that it was processed. Without its mark, it would look like new work.
    for table, policy in reversed(TABLES.items()):
        if policy.expired:
            delete_rows(db, table, policy.expired, cutoff=cutoff)


def clear_connector_data(db: Database, address: ConnectorAddress) -> None:
    """Delete what a connector has read, so that it starts afresh."""
    for table, policy in TABLES.items():
        if policy.clear:
            _delete_owned_rows(db, table, policy, address)


def delete_connector_data(db: Database, address: ConnectorAddress) -> None:
    """Delete all that is stored under a connector's address."""
    # In reverse, rows go before the jobs by which they are found.
    for table, policy in reversed(TABLES.items()):
        _delete_owned_rows(db, table, policy, address)


def _delete_owned_rows(db: Database, table: str, policy: TablePolicy, address: ConnectorAddress) -> None:
    bound = asdict(address)
    if policy.is_partitioned:
        if has_rows(db, table, OF_CONNECTOR, **bound):
            db.execute(f"ALTER TABLE {table} DROP {PARTITION}", **bound)
    elif policy.owned:
        delete_rows(db, table, policy.owned, **bound)
