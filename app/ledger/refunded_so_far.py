"""An export's one figure for an order's refunds, beside the records of those refunds."""

from datetime import datetime
from decimal import Decimal

from msgspec.structs import replace

from app.ledger.money import ZERO
from app.ledger.row import WHOLE_ORDER, Feed, Row, Status, by_record

REFUNDED_SO_FAR = "refund:export"
"""The id of a record whose one row has, as its `order_total`, all that an export shows as refunded on the order."""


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
    imported_at, rest = figure.received_at, figure.order_total or ZERO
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
        if (cash := -sum(row.net_value for row in rows)) > rest:
            # It does not fit in the figure, so it came after the export, as did those that follow.
            break
        rest -= cash
    return rest


def _lists_refunds_after(row: Row, moment: datetime) -> bool:
    """An order that comes by webhook or pull brings the records of all its refunds until then."""
    until = row.received_at if row.feed is Feed.PULL else row.source_updated_at
    return row.record_id == WHOLE_ORDER and until is not None and until > moment
