"""Checking that the store could take a webhook."""

from app.store.backup.restore import require_restored
from app.store.clickhouse.client import Database


def try_writing(db: Database) -> None:
    """Make a small write. A server with a full disk, a read-only user or no quorum still answers a SELECT."""
    require_restored(db)
    db.insert("write_probes", ["probe"], [(1,)])
