"""Ids for file lines that have none, and the records that may be the same money under another id."""

import hashlib
from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal

from app.ledger.exported_refunds import is_stated_reversal
from app.ledger.models import Row
from app.ledger.record_versions import State

PREFIX = "derived:"


def is_derived(row: Row) -> bool:
    return row.record_id.startswith(PREFIX)


def look_alikes(stored: Sequence[Row], states: Sequence[State]) -> list[State]:
    """The new records that share order, type and time with a row under the other kind of id."""
    arriving = [state[0] for state in states]
    leaving = {(row.order_id, row.record_id) for row in arriving if row.removed}
    live = [row for row in stored if not row.removed and (row.order_id, row.record_id) not in leaving]
    if len({row.record_id.startswith(PREFIX) for row in (*live, *arriving)}) < 2:
        return []
    # Where one delivery holds both kinds, the source's own ids stand.
    standing = [*live, *(row for row in arriving if not is_derived(row))]
    taken = {(_money(row), is_derived(row)) for row in standing if not (row.is_legacy or is_stated_reversal(row))}
    known = {(row.order_id, row.record_id) for row in live}
    return [
        state
        for state, row in zip(states, arriving, strict=True)
        if (_money(row), not is_derived(row)) in taken
        and (row.order_id, row.record_id) not in known
        and not (row.is_legacy or row.removed)
    ]


def describe_likeness(amount: Decimal, product: str | None, at: datetime | None) -> str:
    """Sum up a line by what mending another of its cells leaves as it was."""
    facts = f"{abs(amount).normalize()}|{product or ''}|{at.timestamp() if at else ''}"
    return f"like {hashlib.blake2b(facts.encode(), digest_size=8).hexdigest()}"


def _money(row: Row) -> tuple[str, str | None, datetime | None]:
    # To the minute, because a spreadsheet drops seconds.
    minute = row.transaction_at and row.transaction_at.replace(second=0, microsecond=0)
    return row.order_id, row.transaction_type, minute
