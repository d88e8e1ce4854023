"""Which sale a refund or chargeback reverses."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from app.ledger.models import ClassifiedRow, LedgerRow, Status, TransactionClass


class ReversalLink(NamedTuple):
    sale: LedgerRow
    line_class: TransactionClass | None
    """The class of the line that is named. None for a link to the order alone, whose first line `sale` is."""


def link_reversals(
    reversals: Sequence[LedgerRow], sales: Iterable[ClassifiedRow]
) -> Iterator[tuple[LedgerRow, ReversalLink | None]]:
    """Pair each reversal with the sale that it reverses, or with None if that sale is not among `sales`."""
    orders: dict[str, dict[str, ReversalLink]] = {_get_sale_order_id(row): {} for row in reversals}
    namesakes: dict[str | None, list[ReversalLink]] = {row.parent_txn_id: [] for row in reversals if row.parent_txn_id}
    for sale, classification in sales if reversals else ():
        if sale.order_id in orders:
            orders[sale.order_id][sale.txn_id] = ReversalLink(sale, classification.transaction_class)
        if sale.txn_id in namesakes:
            namesakes[sale.txn_id].append(ReversalLink(sale, classification.transaction_class))
    firsts = {
        order: ReversalLink(min((line.sale for line in lines.values()), key=_rank_line), None)
        for order, lines in orders.items()
        if lines
    }

    for row in reversals:
        order = _get_sale_order_id(row)
        line = orders[order].get(row.parent_txn_id) if row.parent_txn_id else None
        if line:
            yield row, line
        elif may_name_another_order(row) and len(namesakes[row.parent_txn_id]) == 1:
            yield row, namesakes[row.parent_txn_id][0]
        else:
            yield row, firsts.get(order)


def may_name_another_order(row: LedgerRow) -> bool:
    """Tell whether a reversal names a transaction but no order.

    It then means the only sale with that id, in any order.
    """
    return row.parent_txn_id is not None and row.parent_order_id is None and row.is_reversal


def _get_sale_order_id(reversal: LedgerRow) -> str:
    return reversal.parent_order_id or reversal.order_id


def _rank_line(sale: LedgerRow) -> tuple[bool, float, int, str]:
    # Paid lines come first: an order is unreportable only when all of it is.
    at = sale.transaction_at.timestamp() if sale.transaction_at else float("inf")
    return sale.status is not Status.PAID, at, sale.line_position, sale.txn_id
