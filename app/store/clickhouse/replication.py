"""What changes in a database that has replicas: a `Replicated` one, or ClickHouse Cloud's `Shared`."""

import re

SETTINGS_BY_ENGINE: dict[str, dict[str, int | str]] = {
    "Replicated": {
        # A write is on most replicas when it returns, and a replica that lacks it refuses to be read.
        "insert_quorum": "auto",
        "select_sequential_consistency": 1,
        # Sequential reads hold only while a table takes one insert at a time. It refuses the others.
        "insert_quorum_parallel": 0,
        "insert_quorum_timeout": 20_000,
    },
    "Shared": {
        # Every insert is already a quorum insert, but the next query may go to a replica that has not heard of it.
        "select_sequential_consistency": 1,
        # Otherwise a dropped partition may still be read after the statement has returned.
        "alter_sync": 2,
    },
}
ANOTHER_INSERT = "UNSATISFIED_QUORUM_FOR_PREVIOUS_WRITE"

KEEP_EMPTY_PARTS = "remove_empty_parts = 0"
"""Keeper remembers the last part that reached a quorum in each partition, and sequential reads require that part.

If a deletion empties it and ClickHouse then removes it, every read of the table fails with REPLICA_IS_NOT_IN_QUORUM:
https://github.com/ClickHouse/ClickHouse/issues/44972
"""

_ENGINE = re.compile(r"ENGINE = (\w*MergeTree\b.*?\bSETTINGS)", re.DOTALL)


def make_replicated(statement: str) -> str:
    # By default such a table drops a block that repeats an earlier one, even if that one's rows were deleted since.
    return _ENGINE.sub(r"ENGINE = Replicated\1 replicated_deduplication_window = 0,", statement)
