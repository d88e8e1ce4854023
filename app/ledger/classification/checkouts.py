"""The checkout that a reversal or a rebill goes back to."""

import polars as pl

from app.ledger.classification.reversal_links import SALE
from app.ledger.classification.windows import OPENER
from app.ledger.frames import POSITION, PRODUCT, add_by_position
from app.ledger.models import TransactionClass

CHECKOUT = "checkout"
"""The position of the sale that opened that checkout's window."""

_RENEWED = ["customer_identity_sha", "product"]
_IS_PARENTLESS_REBILL = (
    (pl.col("transaction_class") == TransactionClass.REBILL)
    & pl.col("parent_order_id").is_null()
    & pl.col("parent_txn_id").is_null()
)


def link_checkouts(rows: pl.DataFrame) -> pl.DataFrame:
    """Add the column `CHECKOUT` to classified rows.

    A reversal's is its sale's window. A rebill that names no parent goes back to its customer's latest earlier checkout
    that had the same product.
    """
    rows = rows.with_columns(pl.col(OPENER).gather(pl.col(SALE)).alias(CHECKOUT))
    columns = POSITION, OPENER, "customer_identity_sha", "transaction_at", PRODUCT.alias("product")
    rebills = rows.filter(_IS_PARENTLESS_REBILL).select(columns).drop(OPENER).drop_nulls()
    if rebills.is_empty():
        return rows

    bought = rows.select(columns).drop(POSITION).drop_nulls()
    bought = bought.join(rebills, on=_RENEWED, how="semi", maintain_order="left")
    renewed = rebills.sort("transaction_at").join_asof(
        bought.sort("transaction_at"),
        on="transaction_at",
        by=_RENEWED,
        allow_exact_matches=False,
        check_sortedness=False,
    )
    rows = add_by_position(rows, renewed.select(POSITION, renewed=OPENER))
    return rows.with_columns(pl.coalesce(CHECKOUT, "renewed"))
