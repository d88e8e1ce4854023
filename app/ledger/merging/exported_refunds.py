"""Exports give a running total of refunds. These functions keep it from doubling the refunds' own records."""

from collections.abc import Iterable
from datetime import datetime
from decimal import Decimal
from operator import attrgetter

from msgspec.structs import replace

from app.grouping import group_by_key
from app.ledger.models import WHOLE_ORDER, Feed, LedgerRow, RowKey, Status, group_by_record
from app.ledger.money import ZERO

REFUNDED_SO_FAR = "refund:export"
"""The id of a record whose one row has, as its `order_total`, all that an export shows as refunded on the order."""

STATED_REFUND = "refunded:"
STATED_CHARGEBACK = "charged_back:"
"""The txn_id prefixes of reversals that a sale's own line states. Their `order_total` is the stated amount."""


def net_stated_reversals(rows: list[LedgerRow]) -> list[LedgerRow]:
    """Reduce what sales say of their own refunds and chargebacks by the records that list the same money."""
    orders = {row.order_id for row in rows if row.order_total is not None and is_stated_reversal(row)}
    if not orders:
        return rows
    reversals = group_by_key(
        ((row.order_id, row.is_refund, row.currency), row)
        for row in rows
        if row.order_id in orders and row.is_reversal and row.status is Status.PAID and not row.removed
    )
    netted: dict[RowKey, LedgerRow] = {}
    for group in reversals.values():
        stated = sorted(filter(is_stated_reversal, group), key=attrgetter("txn_id"))
        if not stated:
            continue
        # A reversal that was made after the statement arrived cannot be part of it.
        as_of = max(row.received_at for row in stated)
        earlier = (row for row in group if not is_stated_reversal(row) and (row.transaction_at or as_of) <= as_of)
        listed = -sum((row.net_value for row in earlier), ZERO)
        for row in stated:
            covered = min(listed, row.order_total or ZERO)
            listed -= covered
            rest = (row.order_total or ZERO) - covered
            netted[row.order_id, row.txn_id] = replace(row, net_value=-rest if rest else ZERO, removed=not rest)
    return [netted.get((row.order_id, row.txn_id), row) for row in rows]


def revive_covered(rows: Iterable[LedgerRow]) -> list[LedgerRow]:
    """Bring back the stated reversals that other records covered in full, since those records may have gone."""
    covered = (row for row in rows if row.removed and not row.net_value and is_stated_reversal(row))
    return [replace(row, removed=False, net_value=-(row.order_total or ZERO)) for row in covered]


def is_stated_reversal(row: LedgerRow) -> bool:
    return row.is_reversal and row.txn_id.startswith((STATED_REFUND, STATED_CHARGEBACK))


def net_exported_refunds(rows: list[LedgerRow]) -> list[LedgerRow]:
    """Reduce an export's refund total for each order by the refunds that have records of their own."""
    totals = {row.order_id: row for row in rows if row.record_id == REFUNDED_SO_FAR and not row.removed}
    if not totals:
        return rows
    others: dict[str, list[LedgerRow]] = {order_id: [] for order_id in totals}
    for row in rows:
        if row.order_id in totals and row.record_id != REFUNDED_SO_FAR and not row.removed:
            others[row.order_id].append(row)

    def net_total(total: LedgerRow) -> LedgerRow:
        rest = _compute_unlisted(total, others[total.order_id])
        return replace(total, net_value=-rest) if rest else replace(total, removed=True)

    return [net_total(row) if row is totals.get(row.order_id) else row for row in rows]


def _compute_unlisted(total: LedgerRow, others: list[LedgerRow]) -> Decimal:
    """Compute the part of an exported refund total that no refund record accounts for.

    An export does not say when it was taken. We know only that this was before its import.
    """
    imported_at = total.received_at
    rest = total.order_total or ZERO
    if any(_lists_refunds_after(row, imported_at) for row in others):
        return ZERO
    refunds = group_by_record(row for row in others if row.is_refund and row.status is Status.PAID).values()
    dated_refunds = [(rows[0].transaction_at or imported_at, rows[0].record_id, rows) for rows in refunds]
    for made_at, _, rows in sorted(dated_refunds):
        if made_at > imported_at:
            break
        if rows[0].currency != total.currency:
            # It may be all of the rest, and there is no rate to tell by.
            return ZERO
        cash = -sum(row.net_value for row in rows)
        if cash > rest:
            # It does not fit in the total, so it came after the export, as did those that follow.
            break
        rest -= cash
    return rest


def _lists_refunds_after(row: LedgerRow, moment: datetime) -> bool:
    """Tell whether this row is of an order that came by webhook or pull after `moment`.

    Such an order brings the records of all its refunds up to then.
    """
    until = row.received_at if row.feed is Feed.PULL else row.source_updated_at
    return row.record_id == WHOLE_ORDER and until is not None and until > moment
