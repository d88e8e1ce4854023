"""Every table that holds data, and how backups, restores, expiry, clearing and deleting treat it.

A new table needs a line here, which a test checks.
"""

from enum import Enum
from typing import NamedTuple

from app.store.clickhouse.client import OF_CONNECTOR, TIME
from app.store.tables.import_history import UNDO_PERIOD
from app.store.tables.inbox import ENTRY_KEY


class BackupStage(Enum):
    """When a backup reads a table. Others go on writing meanwhile, so the order decides what a restore can miss."""

    PROGRESS = 1
    """It says that work is done. It is read first, so that a restore may repeat work but cannot skip any."""
    RESULTS = 2
    REFERENCED = 3
    """The results refer to it. It is read last, so that all they refer to is there."""


class TablePolicy(NamedTuple):
    backup_stage: BackupStage = BackupStage.RESULTS
    restore_rank: int = 0
    """Higher ranks are restored later. A worker that was left running then finds no work until its data is there."""
    owned: str | None = OF_CONNECTOR
    """The condition for the rows that go when a connector is deleted."""
    clear: bool = False
    """They go when it is cleared, too."""
    is_partitioned: bool = False
    """Each connector has a partition of its own, which is quicker to drop than its rows are to delete."""
    expired: str | None = None
    """The condition for rows that are no longer needed. It binds `cutoff`."""


PARTITION = "PARTITION ({client:String}, {connector:String})"
_JOB_IDS = f"(SELECT id FROM jobs WHERE {OF_CONNECTOR})"
_OWNED_MISSING_SET = f"""
    splitByChar(':', job_id)[1] IN {_JOB_IDS}
    OR job_id IN (SELECT JSONExtractString(document, 'hold', 'id') FROM pull_states WHERE {OF_CONNECTOR})
"""

# A TTL cannot see whether a delivery was processed, and would drop work that waited out a long shutdown.
_CUTOFF = f"{{cutoff:{TIME}}}"
_FAILED = "SELECT delivery_id FROM failures FINAL WHERE is_open"
_EXPIRED_BODY = f"""
    received_at < {_CUTOFF} AND delivery_id NOT IN ({_FAILED})
    AND ({ENTRY_KEY}) IN (SELECT {ENTRY_KEY} FROM inbox_done WHERE done_at < {_CUTOFF})
"""
_EXPIRED_DONE_MARK = f"""
    done_at < {_CUTOFF} AND ({ENTRY_KEY}) NOT IN (SELECT {ENTRY_KEY} FROM inbox WHERE received_at < {_CUTOFF})
"""
_EXPIRED_FILE = f"""
    stored_at < {_CUTOFF} AND delivery_id NOT IN ({_FAILED})
    AND delivery_id NOT IN (SELECT id FROM jobs FINAL WHERE is_open OR saved_at >= {_CUTOFF})
"""
_EXPIRED_MISSING_SET = """
    splitByChar(':', job_id)[1] NOT IN (SELECT id FROM jobs FINAL WHERE is_open)
    AND job_id NOT IN (SELECT JSONExtractString(document, 'hold', 'id') FROM pull_states FINAL)
"""
_EXPIRED_REREAD = f"""
    (client, connector, order_id) IN (SELECT client, connector, order_id FROM rereads FINAL WHERE NOT is_open)
    AND asked_at < {_CUTOFF}
"""
# Twice the time for an undo: undoing a later import may bring back rows of an undone one, which then go again.
_EXPIRED_JOURNAL_ENTRY = f"written_at < {_CUTOFF} - INTERVAL {UNDO_PERIOD.days + 1} DAY"
# The three kinds that stay are the history of imports.
_EXPIRED_JOB = f"""
    id IN (SELECT id FROM jobs FINAL WHERE NOT is_open AND saved_at < {_CUTOFF}) AND id NOT IN ({_FAILED})
    AND kind NOT IN ('import', 'undo', 'clear')
"""

TABLES = {
    "jobs": TablePolicy(BackupStage.PROGRESS, restore_rank=4, expired=_EXPIRED_JOB),
    "pull_states": TablePolicy(BackupStage.PROGRESS, clear=True),
    "inbox_done": TablePolicy(BackupStage.PROGRESS, expired=_EXPIRED_DONE_MARK),
    # Once a re-read or a failure is closed, it says that work is done.
    "rereads": TablePolicy(BackupStage.PROGRESS, restore_rank=3, clear=True, expired=_EXPIRED_REREAD),
    "failures": TablePolicy(BackupStage.PROGRESS, clear=True),
    # The audit log is read before the ledger, because a writer can catch a log up but cannot take an entry back.
    "sales_log_marks": TablePolicy(BackupStage.PROGRESS),
    "sales_log": TablePolicy(BackupStage.PROGRESS, is_partitioned=True),
    "absences": TablePolicy(owned=_OWNED_MISSING_SET, expired=_EXPIRED_MISSING_SET),
    "erased_orders": TablePolicy(),
    "identity_merges": TablePolicy(clear=True),
    "installation": TablePolicy(owned=None),
    "marketing_sales": TablePolicy(clear=True, is_partitioned=True),
    "marketing_snapshots": TablePolicy(clear=True, is_partitioned=True),
    "notifications": TablePolicy(),
    "operator_requests": TablePolicy(),
    "read_keys": TablePolicy(owned=None),
    "vendor_reports": TablePolicy(clear=True, is_partitioned=True),
    "webhook_hours": TablePolicy(),
    "webhook_incidents": TablePolicy(),
    "import_journal": TablePolicy(BackupStage.REFERENCED, clear=True, expired=_EXPIRED_JOURNAL_ENTRY),
    "inbox": TablePolicy(BackupStage.REFERENCED, restore_rank=5, expired=_EXPIRED_BODY),
    "inbox_files": TablePolicy(BackupStage.REFERENCED, owned=f"delivery_id IN {_JOB_IDS}", expired=_EXPIRED_FILE),
    "connectors": TablePolicy(BackupStage.REFERENCED, restore_rank=2, owned=None),
    "clients": TablePolicy(BackupStage.REFERENCED, restore_rank=1, owned=None),
}
"""In the order in which a backup reads them."""


def get_policy(table: str) -> TablePolicy:
    """Get a table's policy. A table that a user has added is backed up like any result."""
    return TABLES.get(table, TablePolicy())
