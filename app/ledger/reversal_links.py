"""Which sale a refund or chargeback reverses, and what it takes from that sale."""

import polars as pl
from msgspec.structs import replace

from app.ledger.frames import IS_LIVE_SALE, IS_REVERSAL, POSITION
from app.ledger.models import LedgerRow, Status

SALE = "sale"
"""The position of a reversal's sale. If it names no line, this is the first line of its order."""
NAMED_LINE = "named_line"
"""The position of the line that a reversal names."""
MAY_NAME_ANOTHER_ORDER = IS_REVERSAL & pl.col("parent_txn_id").is_not_null() & pl.col("parent_order_id").is_null()
"""A reversal that names a transaction but no order means the only sale with that id, in any order."""
INHERITED = ("customer_identity_sha", "customer_identity_source")
"""The facts that a reversal may take from its sale."""

_FROM_SALE = "sale"
_IS_LIVE_REVERSAL = IS_REVERSAL & ~pl.col("removed")


def link_reversals(rows: pl.DataFrame) -> pl.DataFrame:
    """Add the columns `SALE` and `NAMED_LINE`. They are null for a sale, and where the sale is not among the rows."""
    reversals = rows.select(
        POSITION,
        order_id=pl.coalesce("parent_order_id", "order_id"),
        txn_id="parent_txn_id",
        may_stray=MAY_NAME_ANOTHER_ORDER,
    ).filter(rows.select(_IS_LIVE_REVERSAL).to_series())
    if reversals.is_empty():
        return rows.with_columns(pl.lit(None, pl.UInt32).alias(name) for name in (SALE, NAMED_LINE))

    sales = rows.lazy().filter(IS_LIVE_SALE)
    of_orders = sales.filter(pl.col("order_id").is_in(reversals["order_id"].implode()))
    of_ids = sales.filter(pl.col("txn_id").is_in(reversals.filter("may_stray")["txn_id"].implode()))
    # Paid lines come first: an order is unreportable only when all of it is.
    ranked = of_orders.sort(
        pl.col("status") != Status.PAID, "transaction_at", "line_position", "txn_id", nulls_last=True
    )

    lines = of_orders.select("order_id", "txn_id", own_line=POSITION)
    namesakes = of_ids.unique("txn_id", keep="none").select("txn_id", namesake=POSITION)
    first_lines = ranked.unique("order_id", keep="first").select("order_id", first_line=POSITION)
    named_line = pl.coalesce("own_line", pl.when("may_stray").then("namesake"))
    links = (
        reversals.lazy()
        .join(lines, on=["order_id", "txn_id"], how="left")
        .join(namesakes, on="txn_id", how="left")
        .join(first_lines, on="order_id", how="left")
        .select(POSITION, named_line.alias(NAMED_LINE), pl.coalesce(named_line, "first_line").alias(SALE))
        .collect()
    )
    return rows.join(links, on=POSITION, how="left", maintain_order="left")


def inherit_from_sales(rows: pl.DataFrame) -> pl.DataFrame:
    """Give each linked reversal that names no customer its sale's."""
    takes_customer = _IS_LIVE_REVERSAL & (pl.col("customer_identity_source").fill_null(_FROM_SALE) == _FROM_SALE)
    customer = pl.col("customer_identity_sha").gather(pl.col(SALE))
    source = pl.when(customer.is_not_null()).then(pl.lit(_FROM_SALE))
    return rows.with_columns(
        customer_identity_sha=pl.when(takes_customer).then(customer).otherwise("customer_identity_sha"),
        customer_identity_source=pl.when(takes_customer).then(source).otherwise("customer_identity_source"),
    )


def keep_inherited(new: LedgerRow, old: LedgerRow) -> LedgerRow:
    """Give a reversal's new version what the stored one took from its sale, so that the two can be compared."""
    if new.is_reversal and {new.customer_identity_source, old.customer_identity_source} <= {None, _FROM_SALE}:
        return replace(new, **{field: getattr(old, field) for field in INHERITED})
    return new
