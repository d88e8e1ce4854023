"""Comparing a file's records with those that earlier files left for the same orders.

A line without an id is known by its type, time and product. So a second export that spells a time differently would
count the line again, and an older export would put back a version that has passed.
"""

from collections.abc import Collection, Sequence
from datetime import datetime
from decimal import Decimal
from typing import NamedTuple

from msgspec.structs import replace

from app.grouping import group_by_key
from app.ledger.merging.derived_ids import is_derived
from app.ledger.merging.exported_refunds import is_stated_reversal
from app.ledger.merging.record_versions import RecordVersion
from app.ledger.models import Feed, LedgerRow, Status, TimestampTrust, group_by_record
from app.ledger.money import ZERO

Span = tuple[datetime, datetime] | None
"""The first and the last time of a file, if it has times."""

_TIME_FIELDS = ("transaction_at", "transaction_timestamp_source", "transaction_timestamp_trust")


class FileOverlap(NamedTuple):
    versions: list[RecordVersion]
    """The file's versions, each under the id of the stored line that it repeats."""
    absent: list[LedgerRow]
    """The first row of each stored line that the file should hold, and lacks."""
    older: set[int]
    """The positions of the versions that would undo what a newer export showed."""
    undisputed: dict[int, LedgerRow]
    """By position, the stored chargeback that a version lacks. It was won since, or the file is from before it."""


def compare_with_stored(
    versions: Sequence[RecordVersion], stored: Sequence[LedgerRow], span: Span, same_file: Collection[str]
) -> FileOverlap:
    """Compare whole orders. `stored` has every row of the orders that `versions` name.

    `same_file` has the deliveries of this very file. Read again with other options, it is no older than itself.
    """
    records = {
        key: sorted(rows, key=is_stated_reversal)
        for key, rows in group_by_record(row for row in stored if not row.removed).items()
    }
    held = {(version[0].order_id, version[0].record_id) for version in versions}
    lacked = group_by_key(
        (key[0], rows[0]) for key, rows in records.items() if key not in held and _may_be_absent(rows, same_file)
    )
    aligned = []
    older = set()
    undisputed = {}
    for position, version in enumerate(versions):
        head = version[0]
        record = records.get((head.order_id, head.record_id))
        is_new_line = record is None and is_derived(head)
        twin = _find_twin(head, lacked.get(head.order_id, [])) if is_new_line else None
        if twin:
            lacked[head.order_id].remove(twin)
            record = records[twin.order_id, twin.record_id]
        if not record or record[0].feed is not Feed.IMPORT:
            aligned.append(version)
            continue
        aligned.append(_align(version, record[0]))
        is_same_file = all(row.delivery_id in same_file for row in record)
        is_ordered = head.source_updated_at and record[0].source_updated_at
        if is_same_file or is_ordered:
            continue
        chargebacks = [row for row in record[1:] if row.is_chargeback]
        if _is_older(version, record):
            older.add(position)
        elif chargebacks and not any(row.is_chargeback for row in version):
            undisputed[position] = chargebacks[0]

    heads = group_by_key((version[0].order_id, version[0]) for version in aligned if lacked.get(version[0].order_id))
    absent = [
        row
        for order_id, lines in heads.items()
        for row in _find_absent(lacked[order_id], lines, records.keys(), span, same_file)
    ]
    return FileOverlap(aligned, absent, older, undisputed)


def _may_be_absent(record: Sequence[LedgerRow], same_file: Collection[str]) -> bool:
    return is_derived(record[0]) or record[0].delivery_id in same_file


def _find_twin(head: LedgerRow, candidates: Sequence[LedgerRow]) -> LedgerRow | None:
    """Find the stored line that differs from this one only in the precision of its time."""
    for row in candidates:
        is_alike = is_derived(row) and _describe_line(row) == _describe_line(head)
        if is_alike and (_is_rounded_from(head, row) or _is_rounded_from(row, head)):
            return row
    return None


def _describe_line(row: LedgerRow) -> tuple[object, ...]:
    return row.transaction_type, row.product_id or row.product_name, row.is_legacy


def _is_rounded_from(coarse: LedgerRow, fine: LedgerRow) -> bool:
    """Tell whether one row's time is the other's, or the other's without its fraction, seconds or time of day."""
    if not (coarse.transaction_at and fine.transaction_at):
        return False
    if coarse.transaction_timestamp_trust is TimestampTrust.UNTRUSTED:
        return is_derived(coarse) and is_derived(fine) and _get_written_day(coarse) == _get_written_day(fine)
    whole_second = fine.transaction_at.replace(microsecond=0)
    is_timed = fine.transaction_timestamp_trust is not TimestampTrust.UNTRUSTED
    return is_timed and coarse.transaction_at in (fine.transaction_at, whole_second, whole_second.replace(second=0))


def _get_written_day(row: LedgerRow) -> str:
    _, _, time = row.record_id.split(":", 2)
    return time[: len("2026-03-02")]


def _align(version: RecordVersion, stored: LedgerRow) -> RecordVersion:
    """Give a version the stored line's id, and its time too where that is the more precise."""
    head = version[0]
    if head.record_id != stored.record_id:
        version = tuple(_rename(row, head.record_id, stored.record_id) for row in version)
    is_same_time = all(getattr(head, field) == getattr(stored, field) for field in _TIME_FIELDS)
    if not is_same_time and _is_rounded_from(head, stored):
        timing = {field: getattr(stored, field) for field in _TIME_FIELDS}
        version = tuple(replace(row, **timing) if row.transaction_at == head.transaction_at else row for row in version)
    return version


def _rename(row: LedgerRow, old_id: str, new_id: str) -> LedgerRow:
    parent = new_id if row.parent_txn_id == old_id else row.parent_txn_id
    return replace(row, record_id=new_id, txn_id=row.txn_id.removesuffix(old_id) + new_id, parent_txn_id=parent)


def _is_older(version: RecordVersion, record: Sequence[LedgerRow]) -> bool:
    """Tell whether a version is of an earlier stage: a pending sale only moves on, and refunds only add up."""
    if _sum_sold(version, Status.PENDING) > _sum_sold(record, Status.PENDING):
        # An order that has grown since it was paid owes money again.
        is_grown = _sum_sold(version, *Status) > _sum_sold(record, *Status) and _sum_sold(version, Status.PAID) > 0
        return not is_grown and any(row.status in (Status.PAID, Status.VOIDED) for row in record)
    return version[0].status is Status.PAID and _sum_refunded(version) < _sum_refunded(record)


def _sum_sold(rows: Sequence[LedgerRow], *statuses: Status) -> Decimal:
    return sum((row.net_value for row in rows if row.status in statuses and not is_stated_reversal(row)), ZERO)


def _sum_refunded(rows: Sequence[LedgerRow]) -> Decimal:
    """Add up the stated refunds. Chargebacks are left out, because one that is won goes away again."""
    return sum((row.order_total or ZERO for row in rows if row.is_refund and is_stated_reversal(row)), ZERO)


def _find_absent(
    lacked: Sequence[LedgerRow],
    lines: Sequence[LedgerRow],
    stored_ids: Collection[tuple[str, str]],
    span: Span,
    same_file: Collection[str],
) -> list[LedgerRow]:
    """Find, among one order's stored lines that a file lacks, those that its `lines` may have replaced."""
    kinds = set(map(_get_kind, lines))
    new_lines = [line for line in lines if (line.order_id, line.record_id) not in stored_ids]
    new_amounts = {(_get_kind(line), line.net_value) for line in new_lines}
    new_moments = {(line.transaction_at, abs(line.net_value)) for line in new_lines if _is_timed(line)}

    def is_absent(row: LedgerRow) -> bool:
        # A line that is now read as a refund was once read as a sale, or the other way round.
        is_retyped = not row.is_legacy and (row.transaction_at, abs(row.net_value)) in new_moments
        if row.delivery_id in same_file or is_retyped:
            return True
        if _get_kind(row) not in kinds:
            return False
        if not row.is_reversal or not (span and row.transaction_at):
            return True
        # An order's refunds may well be spread over the files of several months.
        return span[0] <= row.transaction_at <= span[1] or (_get_kind(row), row.net_value) in new_amounts

    return list(filter(is_absent, lacked))


def _is_timed(row: LedgerRow) -> bool:
    return row.transaction_timestamp_trust is TimestampTrust.EXACT and not row.is_legacy


def _get_kind(row: LedgerRow) -> tuple[bool, bool, bool]:
    """Get a row's kind. Sales, upsells and rebills are one kind here, since a rule can turn one into another."""
    return row.is_refund, row.is_chargeback, row.is_legacy
