"""Finding everything that the classification of some rows depends on."""

from collections import Counter
from collections.abc import Collection, Iterator
from typing import NamedTuple

from app.ledger.derived_ids import DERIVED_PREFIX
from app.ledger.models import ClassifiedRow, LedgerRow, get_rows
from app.ledger.reversal_links import may_name_another_order
from app.store.tables.sales import Sales


class RelatedKeys(NamedTuple):
    """The keys by which some rows can be related to another order."""

    customers: set[str]
    sale_txn_ids: set[str]
    """Ids of sales, which a reversal elsewhere may name."""
    missing_parent_ids: set[str]
    """Ids that a reversal names, and that its own order lacks."""
    most_rows_per_parent_id: int
    """How many of these rows share one sought id."""


def collect_related_keys(rows: Collection[LedgerRow]) -> RelatedKeys:
    # No vendor can name a derived id.
    named = [row for row in rows if not row.record_id.startswith(DERIVED_PREFIX)]
    sold = {(row.order_id, row.txn_id) for row in named if not (row.removed or row.is_reversal)}
    sought = {
        row.parent_txn_id
        for row in rows
        if row.parent_txn_id and may_name_another_order(row) and (row.order_id, row.parent_txn_id) not in sold
    }
    return RelatedKeys(
        customers={row.customer_identity_sha for row in rows if row.customer_identity_sha and not row.removed},
        sale_txn_ids={txn_id for _, txn_id in sold},
        missing_parent_ids=sought,
        most_rows_per_parent_id=max(Counter(row.txn_id for row in named if row.txn_id in sought).values(), default=0),
    )


def find_related_orders(sales: Sales, keys: RelatedKeys) -> set[str]:
    return (
        sales.find_customer_orders(keys.customers)
        | sales.find_reversing_orders(keys.sale_txn_ids)
        # A reversal is linked by id only if exactly one sale has that id. Two orders beyond those being changed are
        # enough to show that several do.
        | sales.find_selling_orders(keys.missing_parent_ids, limit=keys.most_rows_per_parent_id + 2)
    )


def load_related_orders(
    sales: Sales, order_ids: Collection[str], rows: Collection[LedgerRow]
) -> Iterator[ClassifiedRow]:
    """Load the stored rows of every order that is related to these rows, directly or through other orders."""
    orders = set(order_ids)
    customers: set[str] = set()
    keys = collect_related_keys(rows)
    while found := find_related_orders(sales, keys._replace(customers=keys.customers - customers)) - orders:
        customers |= keys.customers
        orders |= found
        entries = sales.read_orders(found)
        yield from entries
        keys = collect_related_keys(get_rows(entries))
