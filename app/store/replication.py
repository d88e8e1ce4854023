"""What changes in a database whose engine is `Replicated`."""

import re

QUORUM = {
    # A write is on most replicas when it returns, and a replica that lacks it refuses to be read.
    "insert_quorum": "auto",
    "select_sequential_consistency": 1,
    # Sequential reads hold only while a table takes one insert at a time. It refuses the others.
    "insert_quorum_parallel": 0,
    "insert_quorum_timeout": 20_000,
}
ANOTHER_INSERT = "UNSATISFIED_QUORUM_FOR_PREVIOUS_WRITE"

_ENGINE = re.compile(r"ENGINE = (\w*MergeTree\b.*?\bSETTINGS)", re.DOTALL)


def replicated(statement: str) -> str:
    # By default such a table drops a block that repeats an earlier one, even if that one's rows were deleted since.
    return _ENGINE.sub(r"ENGINE = Replicated\1 replicated_deduplication_window = 0,", statement)
