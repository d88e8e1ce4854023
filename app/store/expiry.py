"""Deleting what is no longer needed. Bodies and files hold personal details, so they must go."""

from datetime import datetime, timedelta

from app.store.activity import keep_webhook_hours
from app.store.database import TIME, Database
from app.store.import_history import UNDO_PERIOD
from app.store.inbox import ENTRY_KEY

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
