"""Deleting what one connector has stored."""

from msgspec.structs import asdict

from app.ledger.accounts import Address
from app.store.database import OF_CONNECTOR, Database

_DROP_PARTITION = "DROP PARTITION ({client:String}, {connector:String})"
_DELETE_ROWS = f"DELETE WHERE {OF_CONNECTOR} SETTINGS mutations_sync = 2"

CLEARED = {
    "marketing_sales": _DROP_PARTITION,
    "marketing_snapshots": _DROP_PARTITION,
    "vendor_reports": _DROP_PARTITION,
    "failures": _DELETE_ROWS,
    "import_journal": _DELETE_ROWS,
    "identity_merges": _DELETE_ROWS,
    "pull_states": _DELETE_ROWS,
    "rereads": _DELETE_ROWS,
}
"""Each table of a connector's data, and how it goes. Only a table partitioned by connector can drop a partition."""


def delete_data(db: Database, address: Address) -> None:
    for table, how in CLEARED.items():
        # A deletion rewrites parts that other connectors share, so none is begun for nothing.
        if db.column(int, f"SELECT 1 FROM {table} WHERE {OF_CONNECTOR} LIMIT 1", **asdict(address)):
            db.execute(f"ALTER TABLE {table} {how}", **asdict(address))
