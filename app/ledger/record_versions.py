"""Which state of a record stands. A record is the unit that a vendor sends whole."""

from collections.abc import Iterable
from datetime import datetime
from itertools import chain
from operator import attrgetter

from msgspec.structs import replace

from app.ledger.exported_refunds import (
    REFUNDED_SO_FAR,
    is_stated_reversal,
    net_stated_reversals,
    revive_covered,
    without_repeated_refunds,
)
from app.ledger.models import UTM_FIELDS, WHOLE_ORDER, Detail, Feed, Row, RowKey, by_record
from app.ledger.money import ZERO

State = tuple[Row, ...]
"""All the rows of one record at one moment. A removal is a state whose only row is `removed`."""

UNDONE = "undo:"
"""How the `delivery_id` starts of a row that was removed by undoing its import. It is as if it had never come."""

_campaign = attrgetter(*UTM_FIELDS)


def observed_at(row: Row) -> datetime:
    return row.triggered_at or row.received_at


def supersedes(new: Row, old: Row) -> bool:
    """Whether the state that `new` belongs to replaces the state that `old` belongs to."""
    if new.removed != old.removed:
        return not _outlives(old, new) if new.removed else _outlives(new, old)
    if new.is_legacy != old.is_legacy and not old.removed:
        return old.is_legacy
    if _is_stand_in(new) != _is_stand_in(old) and not old.removed:
        return _is_stand_in(old)
    if new.record_id == REFUNDED_SO_FAR and not old.removed:
        # Refunds only add up. The first import of a figure stands, as later refunds cannot be part of it.
        return (new.order_total or ZERO, old.received_at) >= (old.order_total or ZERO, new.received_at)
    if old.detail is Detail.RICH and not old.removed and (new.feed is Feed.WEBHOOK or new.detail is Detail.THIN):
        return False
    if new.source_updated_at and old.source_updated_at and new.source_updated_at != old.source_updated_at:
        return new.source_updated_at > old.source_updated_at
    return (observed_at(new), new.received_at) >= (observed_at(old), old.received_at)


def _is_stand_in(row: Row) -> bool:
    """An export without line ids holds an order's place until a webhook or a pull brings it."""
    return row.feed is Feed.IMPORT and row.detail is Detail.THIN


def _outlives(live: Row, removal: Row) -> bool:
    if live.source_updated_at and removal.source_updated_at and live.source_updated_at > removal.source_updated_at:
        return True
    # Without a later update time, a webhook may only be a repeat from before the removal.
    return live.feed is not Feed.WEBHOOK and observed_at(live) > observed_at(removal)


def _with_campaign(won: State, lost: State) -> State:
    """A vendor's feeds differ in whether they carry UTM values, so a state without any does not erase them."""
    if won[0].listed_at is None or won[0].is_legacy or any(_campaign(won[0])) or not any(_campaign(lost[0])):
        return won
    return tuple(replace(row, **dict(zip(UTM_FIELDS, _campaign(lost[0]), strict=True))) for row in won)


def _with_subscription(won: State, lost: State) -> State:
    """A merchant may leave the subscription out of a webhook, so only a pull can show a rebill to be none."""
    original = next((row.parent_order_id for row in lost if row.is_rebill), None)
    if not original or won[0].feed is not Feed.WEBHOOK or won[0].removed or any(row.is_rebill for row in won):
        return won
    return tuple(row if row.is_reversal else replace(row, is_rebill=True, parent_order_id=original) for row in won)


def merge(stored: Iterable[Row], states: Iterable[State]) -> list[Row]:
    """The rows of some whole orders after these states arrive, removed rows included."""
    records: dict[tuple[str, str], State] = {}
    removed: dict[RowKey, Row] = {}
    for record, rows in by_record(stored).items():
        live = tuple(row for row in rows if not row.removed)
        removals = [row for row in rows if row.removed and not row.delivery_id.startswith(UNDONE)]
        if live or removals:
            records[record] = (*live, *revive_covered(removals)) if live else (max(removals, key=observed_at),)
        removed |= {(row.order_id, row.txn_id): row for row in rows if row.removed}

    for state in states:
        record = state[0].order_id, state[0].record_id
        standing = records.setdefault(record, state)
        if standing is not state:
            won, lost = (state, standing) if supersedes(state[0], standing[0]) else (standing, state)
            records[record] = _with_subscription(_with_campaign(won, lost), lost)
            # Even rows that were never stored: a stalled writer that saw only their state may yet insert them.
            kept = {row.txn_id for row in won}
            removed |= {(row.order_id, row.txn_id): removed_by(row, won[0]) for row in lost if row.txn_id not in kept}

    rows = list(chain.from_iterable(records.values()))
    for row in rows if removed else ():
        removed.pop((row.order_id, row.txn_id), None)
    rows = _without_replaced_totals(_without_deleted_orders(rows))
    return net_stated_reversals(without_repeated_refunds(rows)) + list(removed.values())


def _without_deleted_orders(rows: list[Row]) -> list[Row]:
    deleted = {row.order_id: row for row in rows if row.removed and row.record_id == WHOLE_ORDER}
    if deleted:
        return [removed_by(row, deleted[row.order_id]) if row.order_id in deleted else row for row in rows]
    return rows


def _without_replaced_totals(rows: list[Row]) -> list[Row]:
    """A legacy total goes as soon as its order has a real sale row, of any status."""
    if not any(map(attrgetter("is_legacy"), rows)):
        return rows
    sold = {row.order_id for row in rows if not (row.is_legacy or row.removed or row.is_reversal)}
    return [replace(row, removed=True) if row.is_legacy and row.order_id in sold else row for row in rows]


def removed_by(row: Row, cause: Row) -> Row:
    return replace(_delivered_as(row, cause), removed=True, source_updated_at=cause.source_updated_at)


def _delivered_as(row: Row, other: Row) -> Row:
    return replace(
        row,
        feed=other.feed,
        delivery_id=other.delivery_id,
        received_at=other.received_at,
        triggered_at=other.triggered_at,
    )


def is_change(new: Row, old: Row, *, payload_counts: bool = False) -> bool:
    """Whether the facts of `new` must be written over those of `old`.

    Webhooks overtake one another, so a later one is written even with the same facts: its time is what
    beats a straggler. A file or a pull that only repeats the ledger leaves it alone.

    `payload_counts` is for a vendor whose rows are later restated from their payloads.
    """
    if new.removed and old.removed:
        if is_stated_reversal(new) and (new.net_value, new.order_total) != (old.net_value, old.order_total):
            return True
        return new.feed is Feed.WEBHOOK and observed_at(new) != observed_at(old)
    if new.feed is not Feed.WEBHOOK and new.delivery_id != old.delivery_id:
        # A vendor may restate what is only evidence, such as a sale's last click. Files only spell it differently.
        payload = new.source_payload if payload_counts or new.feed == old.feed == Feed.PULL else old.source_payload
        new = replace(_delivered_as(new, old), source_payload=payload)
    return new != old
