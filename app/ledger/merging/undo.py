"""Reverting the rows that an import wrote."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import NamedTuple

from msgspec.structs import replace

from app.ledger.merging.record_versions import UNDONE
from app.ledger.models import LedgerRow, RowKey, group_by_record


class UndoneImport(NamedTuple):
    id: str
    received_at: datetime
    replaced: Mapping[RowKey, LedgerRow]
    """The rows that it wrote over, as they were before."""


def revert_import(rows: Iterable[LedgerRow], undone: UndoneImport) -> list[LedgerRow]:
    """Return each record that the import wrote to its earlier state, unless something newer has replaced it since."""
    reverted = []
    for record in group_by_record(rows).values():
        is_replaced = any(row.received_at > undone.received_at and not _is_undone(row) for row in record)
        reverted += record if is_replaced else [_revert_row(row, undone) for row in record]
    return reverted


def _revert_row(row: LedgerRow, undone: UndoneImport) -> LedgerRow:
    earlier = undone.replaced.get((row.order_id, row.txn_id))
    # An import also changes rows that it does not deliver, such as the order total that its sale replaces.
    if earlier and row.delivery_id in (undone.id, earlier.delivery_id):
        return earlier
    if row.delivery_id == undone.id:
        return replace(row, removed=True, delivery_id=f"{UNDONE}{undone.id}")
    return row


def _is_undone(row: LedgerRow) -> bool:
    return row.delivery_id.startswith(UNDONE)
