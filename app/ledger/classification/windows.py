"""The fixed 24-hour windows of customers."""

from datetime import timedelta
from typing import Literal

import polars as pl

from app.ledger.frames import POSITION, count_earlier
from app.ledger.models import TimestampTrust, TransactionClass

WINDOW = timedelta(seconds=86_400)
OPENER = "opener"
"""The position of the sale that opens a row's window."""

_LENGTH = WINDOW // timedelta(microseconds=1)
_CUSTOMER = pl.col("customer")
_AT = pl.col("at")
_IS_MARKED = pl.col("explicit_class").is_not_null()


def place_in_windows(sales: pl.DataFrame) -> pl.DataFrame:
    """Find each sale's window. Every sale must have a customer and a time of day.

    The result has a row for each sale: its `POSITION`, `is_ambiguous`, `OPENER`, `upsell_sequence` and
    `window_has_upsell`. A sale that the vendor has marked can join a window, but never opens one.
    """
    timeline = _sort_by_time(sales)
    ambiguous = _find_ambiguous(timeline.filter(~_IS_MARKED))
    timeline = timeline.with_columns(is_ambiguous=pl.col(POSITION).is_in(ambiguous.implode()))
    openers = _find_openers(timeline.filter(~_IS_MARKED & ~pl.col("is_ambiguous")))
    placed = timeline.join_asof(openers, on="at", by="customer", tolerance=_LENGTH, check_sortedness=False)
    placed = placed.with_columns(pl.when(~pl.col("is_ambiguous")).then(OPENER))

    is_upsell = pl.col(OPENER).is_not_null() & (
        pl.when(_IS_MARKED).then(pl.col("explicit_class") == TransactionClass.UPSELL).otherwise(pl.col("start") < _AT)
    )
    placed = placed.with_columns(is_upsell=is_upsell)
    upsold = placed.filter("is_upsell")[OPENER]
    return placed.select(
        POSITION,
        "is_ambiguous",
        OPENER,
        upsell_sequence=pl.when("is_upsell").then(count_earlier(placed, OPENER, "is_upsell") + 1),
        window_has_upsell=pl.col(POSITION).is_in(upsold.implode()),
    )


def _sort_by_time(sales: pl.DataFrame) -> pl.DataFrame:
    """Sort each customer's sales by time, then paid before free, then by their ids. Text sorts by its bytes."""
    timeline = sales.select(
        POSITION,
        "order_id",
        "line_position",
        "txn_id",
        "explicit_class",
        # Numbers sort and compare faster than hashes and times do.
        customer=pl.col(POSITION).first().over("customer_identity_sha"),
        at=pl.col("transaction_at").dt.epoch("us"),
        is_free=pl.col("net_value") == 0,
        is_inferred=pl.col("transaction_timestamp_trust") == TimestampTrust.INFERRED,
    )
    return timeline.sort("customer", "at", "is_free", "order_id", "line_position", "txn_id").drop("txn_id")


def _find_ambiguous(timeline: pl.DataFrame) -> pl.Series:
    """Find the positions of the sales with an inferred time that lie within 24 hours of another order."""
    if not timeline["is_inferred"].any():
        return timeline[POSITION].clear()
    is_near = _is_near_another_order(1, "forward") | _is_near_another_order(-1, "backward")
    return timeline.filter(pl.col("is_inferred") & is_near)[POSITION]


def _is_near_another_order(step: int, fill: Literal["forward", "backward"]) -> pl.Expr:
    """Tell whether the customer's nearest earlier order is within 24 hours, or with a step of -1, the nearest later."""
    order = pl.col("order_id")
    is_edge = _CUSTOMER.shift(step).ne_missing(_CUSTOMER) | order.shift(step).ne_missing(order)
    customer, at = (pl.when(is_edge).then(column.shift(step)).fill_null(strategy=fill) for column in (_CUSTOMER, _AT))
    return (customer == _CUSTOMER) & ((at - _AT).abs() <= _LENGTH)


def _find_openers(timeline: pl.DataFrame) -> pl.DataFrame:
    """Find the sales that open a window, as `customer`, `at`, `start` and `OPENER`."""
    # A customer's first sale opens one, and so does any sale after a gap of more than 24 hours.
    starts_run = _CUSTOMER.ne_missing(_CUSTOMER.shift()) | (_AT.diff() > _LENGTH)
    runs = timeline.select(POSITION, "customer", "at", starts_run=starts_run)
    run_start = pl.when("starts_run").then(_AT).forward_fill()
    # Only in a run that outlasts its first window does one opener depend on another.
    is_late = (_AT - run_start > _LENGTH) & (_AT.diff() > 0)
    late_openers = []
    window = None
    for position, customer, at in runs.filter(is_late).select(POSITION, "customer", "at").iter_rows():
        if window is None or customer != window[0] or at - window[1] > _LENGTH:
            window = customer, at
            late_openers.append(position)
    openers = runs.filter(pl.col("starts_run") | pl.col(POSITION).is_in(late_openers))
    return openers.select("customer", "at", _AT.alias("start"), pl.col(POSITION).alias(OPENER))
