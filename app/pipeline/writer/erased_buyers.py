"""Keeping erased buyers out of what is written later."""

from collections.abc import Iterable

from app.ledger.erasure import drop_buyer, keep_erased
from app.ledger.models import LedgerRow
from app.store.tables.erased_orders import ErasedOrders
from app.store.tables.sales import Sales


def hide_erased_buyers(
    erased: ErasedOrders, sales: Sales, rows: list[LedgerRow], stored: Iterable[LedgerRow]
) -> list[LedgerRow]:
    """Take the buyer off the rows of erased orders, and off any other order's reversals of them."""
    if erased.is_empty():
        return rows
    pseudonyms = erased.find({row.order_id for row in rows})
    reversals = [row for row in rows if row.is_reversal and row.order_id not in pseudonyms]
    parents = {row.parent_order_id for row in reversals if row.parent_order_id}
    parents |= sales.find_selling_orders({row.parent_txn_id or "" for row in reversals if not row.parent_order_id}, 2)
    erased_parents = [order_id for order_id, pseudonym in erased.find(parents).items() if pseudonym]
    erased_sales = set(sales.read_frame(erased_parents, ["txn_id"])["txn_id"])
    own_lines = {(row.order_id, row.txn_id) for row in rows}

    def reverses_erased_sale(row: LedgerRow) -> bool:
        if row.parent_order_id:
            return row.parent_order_id in erased_parents
        return row.parent_txn_id in erased_sales and (row.order_id, row.parent_txn_id) not in own_lines

    hidden = set(filter(reverses_erased_sale, reversals))
    return [drop_buyer(row) if hidden and row in hidden else row for row in keep_erased(rows, stored, pseudonyms)]
