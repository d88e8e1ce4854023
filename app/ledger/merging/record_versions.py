"""Deciding which version of a record wins. A record is the unit that a vendor sends whole, such as an order."""

from collections.abc import Iterable
from datetime import datetime
from itertools import chain
from operator import attrgetter

from msgspec.structs import replace

from app.ledger.merging.exported_refunds import (
    REFUNDED_SO_FAR,
    is_stated_reversal,
    net_exported_refunds,
    net_stated_reversals,
    revive_covered,
)
from app.ledger.merging.reversal_history import keep_reversal_history
from app.ledger.models import (
    DIMENSIONS,
    UTM_FIELDS,
    WHOLE_ORDER,
    Completeness,
    Feed,
    LedgerRow,
    RowKey,
    group_by_record,
)
from app.ledger.money import ZERO

RecordVersion = tuple[LedgerRow, ...]
"""All the rows of one record at one moment. A removal is a version whose only row is `removed`."""

UNDONE = "undo:"
"""The `delivery_id` prefix of a row that was removed by undoing its import. It is treated as if it had never come."""

_get_utm_values = attrgetter(*UTM_FIELDS)


def get_observed_at(row: LedgerRow) -> datetime:
    return row.triggered_at or row.received_at


def supersedes(new: LedgerRow, old: LedgerRow) -> bool:
    """Tell whether the version that `new` belongs to replaces the version that `old` belongs to."""
    if new.removed != old.removed:
        return not _outlives(old, new) if new.removed else _outlives(new, old)
    if new.is_legacy != old.is_legacy and not old.removed:
        return old.is_legacy
    if _is_stand_in(new) != _is_stand_in(old) and not old.removed:
        return _is_stand_in(old)
    if new.record_id == REFUNDED_SO_FAR and not old.removed:
        # Refunds only add up. The first import of a total stands, as later refunds cannot be part of it.
        return (new.order_total or ZERO, old.received_at) >= (old.order_total or ZERO, new.received_at)
    if (
        old.detail is Completeness.RICH
        and not old.removed
        and (new.feed is Feed.WEBHOOK or new.detail is Completeness.THIN)
    ):
        return False
    if new.source_updated_at and old.source_updated_at and new.source_updated_at != old.source_updated_at:
        return new.source_updated_at > old.source_updated_at
    return (get_observed_at(new), new.received_at) >= (get_observed_at(old), old.received_at)


def _is_stand_in(row: LedgerRow) -> bool:
    """Tell whether a row is from an export without line ids, which counts until a webhook or pull replaces it."""
    return row.feed is Feed.IMPORT and row.detail is Completeness.THIN


def _outlives(live: LedgerRow, removal: LedgerRow) -> bool:
    if live.source_updated_at and removal.source_updated_at and live.source_updated_at > removal.source_updated_at:
        return True
    # Without a later update time, a webhook may only be a repeat from before the removal.
    return live.feed is not Feed.WEBHOOK and get_observed_at(live) > get_observed_at(removal)


def _keep_utm_values(won: RecordVersion, lost: RecordVersion) -> RecordVersion:
    """Copy the losing version's UTM values to a winner that has none, since not every feed carries them."""
    if (
        won[0].listed_at is None
        or won[0].is_legacy
        or any(_get_utm_values(won[0]))
        or not any(_get_utm_values(lost[0]))
    ):
        return won
    return tuple(replace(row, **dict(zip(UTM_FIELDS, _get_utm_values(lost[0]), strict=True))) for row in won)


def _keep_details(won: RecordVersion, lost: RecordVersion) -> RecordVersion:
    """Copy the losing version's dimensions, and an order's buyer, to a winner that lacks them.

    Shopify's API, for one, gives an address or a customer's id only to an app with further scopes.
    """
    winner, loser = won[0], lost[0]
    if winner.listed_at is None or winner.is_legacy or winner.removed or loser.is_reversal:
        return won
    lacked = [field for field in DIMENSIONS if getattr(winner, field) is None and getattr(loser, field) is not None]
    if winner.record_id == WHOLE_ORDER and not winner.customer_identity_sha and loser.email_sha is None:
        lacked += ["customer_identity_sha", "customer_identity_source"]
    kept = {field: getattr(loser, field) for field in lacked}
    return tuple(replace(row, **kept) for row in won) if kept else won


def _keep_rebill_flag(won: RecordVersion, lost: RecordVersion) -> RecordVersion:
    """Keep a record a rebill when a webhook wins.

    A merchant may leave the subscription out of a webhook, so only a pull can show that a record is not a rebill.
    """
    original = next((row.parent_order_id for row in lost if row.is_rebill), None)
    if not original or won[0].feed is not Feed.WEBHOOK or won[0].removed or any(row.is_rebill for row in won):
        return won
    return tuple(row if row.is_reversal else replace(row, is_rebill=True, parent_order_id=original) for row in won)


def merge_versions(stored: Iterable[LedgerRow], versions: Iterable[RecordVersion]) -> list[LedgerRow]:
    """Merge new versions into the stored rows of whole orders. The result includes removed rows."""
    records: dict[tuple[str, str], RecordVersion] = {}
    removed: dict[RowKey, LedgerRow] = {}
    for record, rows in group_by_record(stored).items():
        live = tuple(row for row in rows if not row.removed)
        removals = [row for row in rows if row.removed and not row.delivery_id.startswith(UNDONE)]
        if live:
            records[record] = (*live, *revive_covered(removals))
        elif removals:
            records[record] = (max(removals, key=get_observed_at),)
        removed |= {(row.order_id, row.txn_id): row for row in rows if row.removed}

    for version in versions:
        record = version[0].order_id, version[0].record_id
        standing = records.setdefault(record, version)
        if standing is not version:
            won, lost = (version, standing) if supersedes(version[0], standing[0]) else (standing, version)
            if won is version:
                won = keep_reversal_history(won, lost)
            merged = _keep_utm_values(won, lost)
            merged = _keep_details(merged, lost)
            records[record] = _keep_rebill_flag(merged, lost)
            # Even rows that were never stored: a stalled writer that saw only their version may yet insert them.
            kept = {row.txn_id for row in won}
            removed |= {(row.order_id, row.txn_id): mark_removed(row, won[0]) for row in lost if row.txn_id not in kept}

    rows = list(chain.from_iterable(records.values()))
    if removed:
        for row in rows:
            removed.pop((row.order_id, row.txn_id), None)
    rows = _remove_replaced_totals(_remove_deleted_orders(rows))
    return net_stated_reversals(net_exported_refunds(rows)) + list(removed.values())


def _remove_deleted_orders(rows: list[LedgerRow]) -> list[LedgerRow]:
    deleted = {row.order_id: row for row in rows if row.removed and row.record_id == WHOLE_ORDER}
    if deleted:
        return [mark_removed(row, deleted[row.order_id]) if row.order_id in deleted else row for row in rows]
    return rows


def _remove_replaced_totals(rows: list[LedgerRow]) -> list[LedgerRow]:
    """Remove each legacy total whose order now has a real sale row, of any status."""
    if not any(map(attrgetter("is_legacy"), rows)):
        return rows
    sold = {row.order_id for row in rows if not (row.is_legacy or row.removed or row.is_reversal)}
    return [replace(row, removed=True) if row.is_legacy and row.order_id in sold else row for row in rows]


def mark_removed(row: LedgerRow, cause: LedgerRow) -> LedgerRow:
    return replace(_copy_delivery(row, cause), removed=True, source_updated_at=cause.source_updated_at)


def _copy_delivery(row: LedgerRow, other: LedgerRow) -> LedgerRow:
    return replace(
        row,
        feed=other.feed,
        delivery_id=other.delivery_id,
        received_at=other.received_at,
        triggered_at=other.triggered_at,
    )


def is_change(new: LedgerRow, old: LedgerRow, *, payload_counts: bool = False) -> bool:
    """Tell whether `new` must be written over `old`.

    Webhooks overtake one another, so a later one is written even if its facts are the same: its time is needed to
    reject an older one that arrives afterwards. A file or a pull that only repeats the ledger writes nothing.

    `payload_counts` is for a vendor whose rows are post-processed from their payloads.
    """
    if new.removed and old.removed:
        if is_stated_reversal(new) and (new.net_value, new.order_total) != (old.net_value, old.order_total):
            return True
        return new.feed is Feed.WEBHOOK and get_observed_at(new) != get_observed_at(old)
    if new.feed is not Feed.WEBHOOK and new.delivery_id != old.delivery_id:
        # A vendor may restate what is only evidence, such as a sale's last click. Files only spell it differently.
        payload = new.source_payload if payload_counts or new.feed == old.feed == Feed.PULL else old.source_payload
        new = replace(_copy_delivery(new, old), source_payload=payload)
    return new != old
