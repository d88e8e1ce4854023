"""Running totals of what was refunded, beside the records of those refunds."""

from collections.abc import Iterable
from datetime import datetime
from decimal import Decimal
from operator import attrgetter

from msgspec.structs import replace

from app.grouping import grouped
from app.ledger.models import WHOLE_ORDER, Feed, Row, RowKey, Status, by_record
from app.ledger.money import ZERO

REFUNDED_SO_FAR = "refund:export"
"""The id of a record whose one row has, as its `order_total`, all that an export shows as refunded on the order."""

STATED_REFUND = "refunded:"
STATED_CHARGEBACK = "charged_back:"
"""How the txn_id starts of a reversal that a sale's own line tells of. Its `order_total` is the amount stated."""


def net_stated_reversals(rows: list[Row]) -> list[Row]:
    """Reduce what sales say of their own refunds and chargebacks by the records that list the same money."""
    orders = {row.order_id for row in rows if row.order_total is not None and is_stated_reversal(row)}
    if not orders:
        return rows
    reversals = grouped(
        ((row.order_id, row.is_refund, row.currency), row)
        for row in rows
        if row.order_id in orders and row.is_reversal and row.status is Status.PAID and not row.removed
    )
    netted: dict[RowKey, Row] = {}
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


def revive_covered(rows: Iterable[Row]) -> list[Row]:
    """Bring back the stated reversals that other records covered in full, since those records may have gone."""
    covered = (row for row in rows if row.removed and not row.net_value and is_stated_reversal(row))
    return [replace(row, removed=False, net_value=-(row.order_total or ZERO)) for row in covered]


def is_stated_reversal(row: Row) -> bool:
    return row.is_reversal and row.txn_id.startswith((STATED_REFUND, STATED_CHARGEBACK))


def without_repeated_refunds(rows: list[Row]) -> list[Row]:
    """An export's figure for an order's refunds is worth only what the refunds' own records leave of it."""
    figures = {row.order_id: row for row in rows if row.record_id == REFUNDED_SO_FAR and not row.removed}
    if not figures:
        return rows
    others: dict[str, list[Row]] = {order_id: [] for order_id in figures}
    for row in rows:
        if row.order_id in figures and row.record_id != REFUNDED_SO_FAR and not row.removed:
            others[row.order_id].append(row)

    def netted(figure: Row) -> Row:
        rest = _unlisted(figure, others[figure.order_id])
        return replace(figure, net_value=-rest) if rest else replace(figure, removed=True)

    return [netted(row) if row is figures.get(row.order_id) else row for row in rows]


def _unlisted(figure: Row, others: list[Row]) -> Decimal:
    """An export does not say when it was taken: only that it was before its import."""
    imported_at = figure.received_at
    rest = figure.order_total or ZERO
    if any(_lists_refunds_after(row, imported_at) for row in others):
        return ZERO
    refunds = by_record(row for row in others if row.is_refund and row.status is Status.PAID).values()
    for made_at, _, rows in sorted(
        (rows[0].transaction_at or imported_at, rows[0].record_id, rows) for rows in refunds
    ):
        if made_at > imported_at:
            break
        if rows[0].currency != figure.currency:
            # It may be all of the rest, and there is no rate to tell by.
            return ZERO
        cash = -sum(row.net_value for row in rows)
        if cash > rest:
            # It does not fit in the figure, so it came after the export, as did those that follow.
            break
        rest -= cash
    return rest


def _lists_refunds_after(row: Row, moment: datetime) -> bool:
    """An order that comes by webhook or pull brings the records of all its refunds until then."""
    until = row.received_at if row.feed is Feed.PULL else row.source_updated_at
    return row.record_id == WHOLE_ORDER and until is not None and until > moment
