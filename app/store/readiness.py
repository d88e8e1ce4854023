"""Whether the store could take a webhook."""

from app.store.backup.restore import require_whole
from app.store.clickhouse.client import Database


def try_writing(db: Database) -> None:
    """A server with a full disk, a read-only user or no quorum still answers a SELECT."""
    require_whole(db)
    db.insert("write_probes", ["probe"], [(1,)])
