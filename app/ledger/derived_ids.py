"""Ids for file lines that have none, and the two ways in which they could count money twice."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from app.ledger.records import State
from app.ledger.row import Row

PREFIX = "derived:"


def is_derived(row: Row) -> bool:
    return row.record_id.startswith(PREFIX)


def look_alikes(stored: Sequence[Row], states: Sequence[State]) -> list[State]:
    """The new records that share order, type and time with a row under the other kind of id."""
    arriving = [state[0] for state in states]
    live = [row for row in stored if not row.removed]
    if len({row.record_id.startswith(PREFIX) for row in (*live, *arriving)}) < 2:
        return []
    # Where one delivery holds both kinds, the source's own ids stand.
    standing = [*live, *(row for row in arriving if not is_derived(row))]
    taken = {(_money(row), is_derived(row)) for row in standing if not row.is_legacy}
    known = {(row.order_id, row.record_id) for row in live}
    return [
        state
        for state, row in zip(states, arriving, strict=True)
        if (_money(row), not is_derived(row)) in taken
        and (row.order_id, row.record_id) not in known
        and not (row.is_legacy or row.removed)
    ]


def left_out(stored: Iterable[Row], lines: Sequence[Row]) -> list[Row]:
    """Stored derived lines that a file lacks, though it names their order and type."""
    named = {(row.order_id, row.transaction_type, row.is_legacy) for row in lines}
    held = {(row.order_id, row.txn_id) for row in lines}
    return [
        row
        for row in stored
        if is_derived(row)
        and not row.removed
        and (row.order_id, row.txn_id) not in held
        and (row.order_id, row.transaction_type, row.is_legacy) in named
    ]


def _money(row: Row) -> tuple[str, str | None, datetime | None]:
    return row.order_id, row.transaction_type, row.transaction_at
