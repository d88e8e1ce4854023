"""Deleting what is no longer needed, and all that one connector has stored."""

from datetime import datetime, timedelta

from msgspec.structs import asdict

from app.ledger.accounts import Address
from app.store.clickhouse.client import OF_CONNECTOR, TIME, Database
from app.store.tables.activity import keep_webhook_hours
from app.store.tables.import_history import UNDO_PERIOD
from app.store.tables.inbox import ENTRY_KEY

KEEP = timedelta(days=30)

_CUTOFF = f"{{cutoff:{TIME}}}"
_FAILED = "SELECT delivery_id FROM failures FINAL WHERE is_open"
# A TTL cannot see whether an entry was done, and would drop work that waited out a long shutdown.
# Order matters: a body goes before its mark, or it would look like new work.
_EXPIRED = {
    "inbox": f"""
        received_at < {_CUTOFF} AND delivery_id NOT IN ({_FAILED})
        AND ({ENTRY_KEY}) IN (SELECT {ENTRY_KEY} FROM inbox_done WHERE done_at < {_CUTOFF})
    """,
    "inbox_done": f"""
        done_at < {_CUTOFF} AND ({ENTRY_KEY}) NOT IN (SELECT {ENTRY_KEY} FROM inbox WHERE received_at < {_CUTOFF})
    """,
    "inbox_files": f"""
        stored_at < {_CUTOFF} AND delivery_id NOT IN ({_FAILED})
        AND delivery_id NOT IN (SELECT id FROM jobs FINAL WHERE is_open OR saved_at >= {_CUTOFF})
    """,
    "absences": """
        splitByChar(':', job_id)[1] NOT IN (SELECT id FROM jobs FINAL WHERE is_open)
        AND job_id NOT IN (SELECT JSONExtractString(document, 'hold', 'id') FROM pull_states FINAL)
    """,
    "rereads": f"""
        (client, connector, order_id) IN (SELECT client, connector, order_id FROM rereads FINAL WHERE NOT is_open)
        AND asked_at < {_CUTOFF}
    """,
    # Twice the time for an undo: undoing a later import may bring back rows of an undone one, which then go again.
    "import_journal": f"written_at < {_CUTOFF} - INTERVAL {UNDO_PERIOD.days + 1} DAY",
    # These three kinds are the history of imports.
    "jobs": f"""
        id IN (SELECT id FROM jobs FINAL WHERE NOT is_open AND saved_at < {_CUTOFF}) AND id NOT IN ({_FAILED})
        AND kind NOT IN ('import', 'undo', 'clear')
    """,
}


def expire(db: Database, now: datetime) -> None:
    keep_webhook_hours(db, now - KEEP)
    for table, condition in _EXPIRED.items():
        if db.column(int, f"SELECT 1 FROM {table} WHERE {condition} LIMIT 1", cutoff=now - KEEP):
            settings = "mutations_sync = 2, allow_nondeterministic_mutations = 1"
            db.execute(f"ALTER TABLE {table} DELETE WHERE {condition} SETTINGS {settings}", cutoff=now - KEEP)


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
