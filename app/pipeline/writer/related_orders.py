"""Finding everything that the classification of some rows depends on."""

from collections.abc import Collection, Sequence

import polars as pl

from app.ledger.classification.reversal_links import MAY_NAME_ANOTHER_ORDER
from app.ledger.classification.shared_identities import MAX_ORDERS, find_shared_identities
from app.ledger.frames import IS_LIVE_SALE, KEY
from app.ledger.merging.derived_ids import DERIVED_PREFIX
from app.store.tables.sales import Sales

_ORDERS_AT_FIRST = 2 * MAX_ORDERS


class RelatedOrders:
    """Loads the stored rows of every order that is related to some rows, directly or through other orders."""

    def __init__(
        self, sales: Sales, columns: Sequence[str], real_identities: Collection[str], *, skips_shared: bool
    ) -> None:
        """Make a loader.

        With `skips_shared`, an identity's history is not read once its latest orders show that it is shared.
        """
        self._sales = sales
        self._columns = columns
        self._real_identities = real_identities
        self._skips_shared = skips_shared

    def load(self, touched: pl.DataFrame, seeds: Collection[str] = ()) -> pl.DataFrame:
        """Load the orders in `seeds`, and those related to them or to the touched rows, other than the rows' own."""
        own_orders = touched["order_id"].implode()
        loaded = [self._sales.read_frame(seeds, self._columns)]
        orders = set(seeds)
        customers = touched["customer_identity_sha"].clear()

        def read(wanted: Collection[str]) -> pl.DataFrame:
            unread = pl.Series([order_id for order_id in wanted if order_id not in orders], dtype=pl.String)
            orders.update(wanted)
            loaded.append(self._sales.read_frame(unread.filter(~unread.is_in(own_orders)).to_list(), self._columns))
            return loaded[-1]

        rows = pl.concat([touched, loaded[0][touched.columns]])
        while not rows.is_empty():
            named = rows["customer_identity_sha"].filter(~rows["removed"]).drop_nulls().unique()
            new_customers = named.filter(~named.is_in(customers.implode()))
            customers = pl.concat([customers, new_customers])
            latest = self._sales.find_latest_orders(self._sales.keep_stored(new_customers), _ORDERS_AT_FIRST)
            rows = read(self._find_linked_orders(rows).union(*latest.values()))

            busy = {customer for customer, found in latest.items() if len(found) == _ORDERS_AT_FIRST}
            if busy and self._skips_shared:
                # No write changes these rows. So the identity is shared both before and after, and its others stand.
                busy -= set(find_shared_identities(pl.concat(loaded), self._real_identities))
            rows = pl.concat([rows, read(self._sales.find_customer_orders(busy))])
        return pl.concat(loaded)

    def _find_linked_orders(self, rows: pl.DataFrame) -> set[str]:
        """Find the orders that a reversal ties to these rows by a transaction's id alone."""
        # No vendor can name a derived id.
        named = rows.select(*KEY, is_sale=IS_LIVE_SALE).filter(~pl.col("txn_id").str.starts_with(DERIVED_PREFIX))
        sold = named.filter("is_sale")
        orders = self._sales.find_reversing_orders(sold["txn_id"].unique().to_list())

        parents = rows.filter(MAY_NAME_ANOTHER_ORDER).select("order_id", txn_id="parent_txn_id")
        if parents.is_empty():
            return orders
        sought = parents.join(sold, on=KEY, how="anti")["txn_id"].unique()
        namesakes = named["txn_id"].filter(named["txn_id"].is_in(sought.implode()))
        # A reversal is linked by id only if exactly one sale has that id. Two orders beyond those being changed are
        # enough to show that several do.
        limit = max(namesakes.unique_counts(), default=0) + 2
        return orders | self._sales.find_selling_orders(sought.to_list(), limit)
