"""Which sale a refund or chargeback reverses."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from app.ledger.models import Class, Entry, Row, Status


class Link(NamedTuple):
    sale: Row
    line_class: Class | None
    """The class of the line that is named. None for a link to the order alone, whose first line `sale` is."""


def links(reversals: Sequence[Row], sales: Iterable[Entry]) -> Iterator[tuple[Row, Link | None]]:
    orders: dict[str, dict[str, Link]] = {_order_of(row): {} for row in reversals}
    namesakes: dict[str | None, list[Link]] = {row.parent_txn_id: [] for row in reversals if row.parent_txn_id}
    for sale, verdict in sales if reversals else ():
        if sale.order_id in orders:
            orders[sale.order_id][sale.txn_id] = Link(sale, verdict.transaction_class)
        if sale.txn_id in namesakes:
            namesakes[sale.txn_id].append(Link(sale, verdict.transaction_class))
    firsts = {
        order: Link(min((line.sale for line in lines.values()), key=_first_line), None)
        for order, lines in orders.items()
        if lines
    }

    for row in reversals:
        order = _order_of(row)
        if row.parent_txn_id and (line := orders[order].get(row.parent_txn_id)):
            yield row, line
        elif may_name_another_order(row) and len(found := namesakes[row.parent_txn_id]) == 1:
            yield row, found[0]
        else:
            yield row, firsts.get(order)


def may_name_another_order(row: Row) -> bool:
    """A reversal that gives a transaction and no order means the only sale with that id, anywhere."""
    return row.parent_txn_id is not None and row.parent_order_id is None and row.is_reversal


def _order_of(reversal: Row) -> str:
    return reversal.parent_order_id or reversal.order_id


def _first_line(sale: Row) -> tuple[bool, float, int, str]:
    # Paid lines come first: an order is unreportable only when all of it is.
    at = sale.transaction_at.timestamp() if sale.transaction_at else float("inf")
    return sale.status is not Status.PAID, at, sale.line_position, sale.txn_id
