"""Identities that many buyers share, such as a till's or a marketplace's placeholder address."""

from collections.abc import Collection
from datetime import timedelta

import polars as pl

from app.ledger.frames import IS_LIVE_SALE
from app.ledger.models import Status

MAX_ORDERS = 200
"""The most orders that one buyer places in a `PERIOD`."""
PERIOD = timedelta(days=30)

_CUSTOMER = pl.col("customer_identity_sha")
_AT = pl.col("transaction_at")


def find_shared_identities(rows: pl.DataFrame, real: Collection[str]) -> pl.Series:
    """Find the identities with too many paid orders in any one period, other than those known to be `real`."""
    if len(rows) <= MAX_ORDERS:
        return rows["customer_identity_sha"].clear()
    is_counted = IS_LIVE_SALE & (pl.col("status") == Status.PAID) & _CUSTOMER.is_not_null() & _AT.is_not_null()
    sales = rows.lazy().filter(is_counted).filter(pl.len().over(_CUSTOMER) > MAX_ORDERS)
    orders = sales.group_by(_CUSTOMER, "order_id").agg(_AT.min()).sort(_CUSTOMER, _AT)
    is_crowded = (_CUSTOMER.shift(MAX_ORDERS) == _CUSTOMER) & (_AT - _AT.shift(MAX_ORDERS) < PERIOD)
    found = orders.filter(is_crowded).select(_CUSTOMER.unique()).collect().to_series()
    return found.filter(pl.Series([identity not in real for identity in found], dtype=pl.Boolean))
