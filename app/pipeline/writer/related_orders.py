"""Finding everything that the classification of some rows depends on."""

from collections import Counter
from collections.abc import Collection, Iterator
from typing import NamedTuple

from app.ledger.derived_ids import DERIVED_PREFIX
from app.ledger.models import ClassifiedRow, LedgerRow, get_rows
from app.ledger.reversal_links import may_name_another_order
from app.store.tables.sales import Sales


class Ties(NamedTuple):
    """What can tie some rows to another order."""

    customers: set[str]
    sold: set[str]
    """Ids of sales, which a reversal elsewhere may name."""
    sought: set[str]
    """Ids that a reversal names, and that its own order lacks."""
    holders: int
    """How many of these rows share one sought id."""


def ties_of(rows: Collection[LedgerRow]) -> Ties:
    # No vendor can name a derived id.
    named = [row for row in rows if not row.record_id.startswith(DERIVED_PREFIX)]
    sold = {(row.order_id, row.txn_id) for row in named if not (row.removed or row.is_reversal)}
    sought = {
        row.parent_txn_id
        for row in rows
        if row.parent_txn_id and may_name_another_order(row) and (row.order_id, row.parent_txn_id) not in sold
    }
    return Ties(
        customers={who for row in rows if (who := row.customer_identity_sha) and not row.removed},
        sold={txn_id for _, txn_id in sold},
        sought=sought,
        holders=max(Counter(row.txn_id for row in named if row.txn_id in sought).values(), default=0),
    )


def tied_orders(sales: Sales, ties: Ties) -> set[str]:
    return (
        sales.find_customer_orders(ties.customers)
        | sales.find_reversing_orders(ties.sold)
        # To know that an id is ambiguous takes two holders besides those that are being changed.
        | sales.find_selling_orders(ties.sought, limit=ties.holders + 2)
    )


def related(sales: Sales, order_ids: Collection[str], rows: Collection[LedgerRow]) -> Iterator[ClassifiedRow]:
    """The stored rows of every other order that is tied to these rows, and so on."""
    orders = set(order_ids)
    customers: set[str] = set()
    ties = ties_of(rows)
    while found := tied_orders(sales, ties._replace(customers=ties.customers - customers)) - orders:
        customers |= ties.customers
        orders |= found
        entries = sales.read_orders(found)
        yield from entries
        ties = ties_of(get_rows(entries))
