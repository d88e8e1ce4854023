"""Which sale a refund or chargeback reverses, and what it takes from that sale."""

import polars as pl
from msgspec.structs import replace

from app.ledger.frames import IS_LIVE_SALE, IS_REVERSAL, KEY, POSITION, PRODUCT, add_by_position
from app.ledger.models import DIMENSIONS, ClassifiedRow, LedgerRow, Status

SALE = "sale"
"""The position of a reversal's sale. If it names no line, this is the first line of its order."""
NAMED_LINE = "named_line"
"""The position of the line that a reversal names."""
MAY_NAME_ANOTHER_ORDER = IS_REVERSAL & pl.col("parent_txn_id").is_not_null() & pl.col("parent_order_id").is_null()
"""A reversal that names a transaction but no order means the only sale with that id, in any order."""
_IDENTITY = ("customer_identity_sha", "customer_identity_source")
INHERITED = (*_IDENTITY, "order_name", *DIMENSIONS)
"""The facts that a reversal may take from its sale."""

FROM_SALE = "sale"
_OF_A_SALE = (POSITION, *KEY, "status", "transaction_at", "line_position", "product_id", "product_name")
_IS_LIVE_REVERSAL = IS_REVERSAL & ~pl.col("removed")


def link_reversals(rows: pl.DataFrame) -> pl.DataFrame:
    """Add the columns `SALE`, `NAMED_LINE` and `sale_product`.

    They are null for a sale, and where the sale is not among the rows.
    """
    reversals = rows.select(
        POSITION,
        order_id=pl.coalesce("parent_order_id", "order_id"),
        txn_id="parent_txn_id",
        may_stray=MAY_NAME_ANOTHER_ORDER,
    ).filter(rows.select(_IS_LIVE_REVERSAL).to_series())
    if reversals.is_empty():
        nowhere = [pl.lit(None, pl.UInt32).alias(name) for name in (SALE, NAMED_LINE)]
        return rows.with_columns(*nowhere, sale_product=pl.lit(None, rows.schema["product_id"]))

    sales = rows.lazy().filter(IS_LIVE_SALE)
    # Four steps start from these, and each would otherwise search all the rows again.
    is_reversed = pl.col("order_id").is_in(reversals["order_id"].implode())
    of_orders = sales.filter(is_reversed).select(_OF_A_SALE).collect().lazy()
    of_ids = sales.filter(pl.col("txn_id").is_in(reversals.filter("may_stray")["txn_id"].implode()))
    # Paid lines come first: an order is unreportable only when all of it is.
    ranked = of_orders.sort(
        pl.col("status") != Status.PAID, "transaction_at", "line_position", "txn_id", nulls_last=True
    )

    lines = of_orders.select("order_id", "txn_id", own_line=POSITION)
    namesakes = of_ids.unique("txn_id", keep="none").select("txn_id", namesake=POSITION)
    first_lines = ranked.unique("order_id", keep="first").select("order_id", first_line=POSITION)
    named_line = pl.coalesce("own_line", pl.when("may_stray").then("namesake"))

    # A transaction of several products has the further lines ID:2, ID:3 and so on. Which was reversed is not known.
    products = of_orders.select("order_id", pl.col("txn_id").str.replace(r":\d+$", ""), product=PRODUCT)
    mixed = products.group_by("order_id", "txn_id").agg(is_mixed=pl.col("product").n_unique() > 1)
    only_products = (
        products.drop_nulls("product").unique(["order_id", "product"]).unique("order_id", keep="none").drop("txn_id")
    )
    links = (
        reversals.lazy()
        .join(lines, on=["order_id", "txn_id"], how="left")
        .join(namesakes, on="txn_id", how="left")
        .join(first_lines, on="order_id", how="left")
        .join(mixed, on=["order_id", "txn_id"], how="left")
        .join(only_products, on="order_id", how="left")
        .select(
            POSITION,
            "is_mixed",
            "product",
            named_line.alias(NAMED_LINE),
            pl.coalesce(named_line, "first_line").alias(SALE),
        )
        .collect()
    )
    of_line = pl.when(~pl.col("is_mixed").fill_null(False)).then(PRODUCT.gather(pl.col(NAMED_LINE)))
    linked = add_by_position(rows, links)
    return linked.with_columns(sale_product=pl.when(pl.col(NAMED_LINE).is_null()).then("product").otherwise(of_line))


def inherit_from_sales(rows: pl.DataFrame) -> pl.DataFrame:
    """Give each linked reversal its sale's dimensions, and its customer and order's name where it has none."""
    takes_customer = _IS_LIVE_REVERSAL & (pl.col("customer_identity_source").fill_null(FROM_SALE) == FROM_SALE)
    customer = pl.col("customer_identity_sha").gather(pl.col(SALE))
    source = pl.when(customer.is_not_null()).then(pl.lit(FROM_SALE))
    is_own_order = pl.col("order_id") == pl.col("order_id").gather(pl.col(SALE))
    is_linked = pl.col(SALE).is_not_null()
    return rows.with_columns(
        *(pl.when(is_linked).then(pl.col(name).gather(pl.col(SALE))).otherwise(name) for name in DIMENSIONS),
        order_name=pl.coalesce("order_name", pl.when(is_own_order).then(pl.col("order_name").gather(pl.col(SALE)))),
        customer_identity_sha=pl.when(takes_customer).then(customer).otherwise("customer_identity_sha"),
        customer_identity_source=pl.when(takes_customer).then(source).otherwise("customer_identity_source"),
    )


def keep_inherited(new: LedgerRow, stored: ClassifiedRow) -> LedgerRow:
    """Give a reversal's new version what the stored one took from its sale, so that the two can be compared."""
    old, classification = stored
    if not (new.is_reversal and classification.sale_order_id):
        return new
    takes_customer = {new.customer_identity_source, old.customer_identity_source} <= {None, FROM_SALE}
    taken = [*DIMENSIONS, *(_IDENTITY if takes_customer else ())]
    return replace(new, order_name=new.order_name or old.order_name, **{field: getattr(old, field) for field in taken})
