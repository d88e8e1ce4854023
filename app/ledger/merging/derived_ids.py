"""Ids for file lines that have none, and the records that may be the same money under another id."""

import hashlib
from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal

from app.ledger.merging.exported_refunds import is_stated_reversal
from app.ledger.merging.record_versions import RecordVersion
from app.ledger.models import LedgerRow

DERIVED_PREFIX = "derived:"


def is_derived(row: LedgerRow) -> bool:
    return row.record_id.startswith(DERIVED_PREFIX)


def find_id_conflicts(stored: Sequence[LedgerRow], versions: Sequence[RecordVersion]) -> list[RecordVersion]:
    """Find the new records that share order, type and time with a row that has the other kind of id."""
    arriving = [version[0] for version in versions]
    leaving = {(row.order_id, row.record_id) for row in arriving if row.removed}
    live = [row for row in stored if not row.removed and (row.order_id, row.record_id) not in leaving]
    if len({is_derived(row) for row in (*live, *arriving)}) < 2:
        return []
    # Where one delivery holds both kinds, the source's own ids stand.
    standing = [*live, *(row for row in arriving if not is_derived(row))]
    taken = {
        (_get_conflict_key(row), is_derived(row)) for row in standing if not (row.is_legacy or is_stated_reversal(row))
    }
    known = {(row.order_id, row.record_id) for row in live}
    return [
        version
        for version, row in zip(versions, arriving, strict=True)
        if (_get_conflict_key(row), not is_derived(row)) in taken
        and (row.order_id, row.record_id) not in known
        and not (row.is_legacy or row.removed)
    ]


def fingerprint_line(amount: Decimal, product: str | None, at: datetime | None) -> str:
    """Hash a line's amount, product and time, so that it is recognised after another of its cells is corrected."""
    facts = f"{abs(amount).normalize()}|{product or ''}|{at.timestamp() if at else ''}"
    return f"like {hashlib.blake2b(facts.encode(), digest_size=8).hexdigest()}"


def _get_conflict_key(row: LedgerRow) -> tuple[str, str | None, datetime | None]:
    # To the minute, because a spreadsheet drops seconds.
    minute = row.transaction_at and row.transaction_at.replace(second=0, microsecond=0)
    return row.order_id, row.transaction_type, minute
