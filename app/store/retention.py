"""Deleting what is no longer needed, and all that one connector has stored.

Webhook bodies and uploaded files hold personal details, so they must not be kept.
"""

from datetime import datetime, timedelta

from msgspec.structs import asdict

from app.ledger.accounts import ConnectorAddress
from app.store.clickhouse.client import OF_CONNECTOR, Database
from app.store.tables.activity import keep_webhook_hours
from app.store.tables.registry import TABLES

RETENTION = timedelta(days=30)
_DELETE_SETTINGS = "mutations_sync = 2, allow_nondeterministic_mutations = 1"


def delete_expired(db: Database, now: datetime) -> None:
    cutoff = now - RETENTION
    keep_webhook_hours(db, cutoff)
    # In reverse, a body goes before the mark that it was processed. Without its mark, it would look like new work.
    for table, policy in reversed(TABLES.items()):
        if policy.expired and db.select_column(
            int, f"SELECT 1 FROM {table} WHERE {policy.expired} LIMIT 1", cutoff=cutoff
        ):
            db.execute(f"ALTER TABLE {table} DELETE WHERE {policy.expired} SETTINGS {_DELETE_SETTINGS}", cutoff=cutoff)


def delete_connector_data(db: Database, address: ConnectorAddress) -> None:
    bound = asdict(address)
    for table, policy in TABLES.items():
        # A deletion rewrites parts that other connectors share, so none is begun for nothing.
        if policy.clear and db.select_column(int, f"SELECT 1 FROM {table} WHERE {OF_CONNECTOR} LIMIT 1", **bound):
            db.execute(f"ALTER TABLE {table} {policy.clear}", **bound)
