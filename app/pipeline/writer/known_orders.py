"""Sorting a frame of orders by what the ledger already knows of them. Only a known order needs to be merged."""

from collections.abc import Sequence

import polars as pl

from app.connectors.base.contract import Accepted, AcceptedOrders, IngestSource, Outcome
from app.ledger.classification.reversal_links import MAY_NAME_ANOTHER_ORDER
from app.ledger.frames import FACTS
from app.store.store import Store

_PROVENANCE = ("client", "connector", "feed", "delivery_id", "received_at", "triggered_at", "source_payload")
_COMPARED = [name for name in FACTS if name not in _PROVENANCE]


def unpack_known_orders(store: Store, source: IngestSource, outcomes: Sequence[Outcome]) -> list[Outcome]:
    """Turn the orders that are stored, erased, listed twice or have failed before into single records.

    The others stay in a frame.
    """
    listed_twice = _find_orders_listed_twice(outcomes)
    unpacked: list[Outcome] = []
    for outcome in outcomes:
        if type(outcome) is AcceptedOrders:
            orders = outcome.rows["order_id"]
            known = store.sales(source.connector.address).find_stored_orders(orders)
            known |= _find_erased_orders(store, source, outcome.rows)
            unpacked += outcome.unpack(known | listed_twice | _find_failed_orders(store, source, orders))
        else:
            unpacked.append(outcome)
    return unpacked


def split_off_repeats(
    store: Store, source: IngestSource, accepted: AcceptedOrders
) -> tuple[AcceptedOrders, AcceptedOrders]:
    """Split orders into those that could change something, and those that the ledger holds just as they are."""
    orders = accepted.rows["order_id"].unique()
    stored = store.sales(source.connector.address).read_frame(orders.to_list(), _COMPARED).filter(~pl.col("removed"))
    both = pl.concat([accepted.rows[_COMPARED], stored])
    differing = both["order_id"].filter(both.is_unique())
    failed = _find_failed_orders(store, source, orders)
    is_changed = pl.col("order_id").is_in(differing.implode()) | pl.col("order_id").is_in(list(failed))
    return AcceptedOrders(accepted.rows.filter(is_changed)), AcceptedOrders(accepted.rows.filter(~is_changed))


def _find_orders_listed_twice(outcomes: Sequence[Outcome]) -> set[str]:
    """Find the orders of a frame that another frame or a single record names too."""
    in_frames = [outcome.rows["order_id"].unique() for outcome in outcomes if type(outcome) is AcceptedOrders]
    if not in_frames:
        return set()
    in_records = {outcome.row.order_id for outcome in outcomes if type(outcome) is Accepted}
    orders = pl.concat([*in_frames, pl.Series(list(in_records), dtype=pl.String)])
    return set(orders.filter(orders.is_duplicated()))


def _find_failed_orders(store: Store, source: IngestSource, orders: pl.Series) -> set[str]:
    """Find the orders whose records could end a failure. Any record could end one that names no order."""
    failures = store.failures(source.connector.address)
    if any(failure.delivery_id != source.delivery_id for failure in failures.list_orderless()):
        return set(orders)
    return {failure.order_id for failure in failures.list_for_orders(orders)}


def _find_erased_orders(store: Store, source: IngestSource, rows: pl.DataFrame) -> set[str]:
    """Find the orders that are an erased buyer's, or may reverse one of their sales."""
    erased = store.erased_orders(source.connector.address)
    if erased.is_empty():
        return set()
    return {*erased.find(rows["order_id"]), *rows.filter(MAY_NAME_ANOTHER_ORDER)["order_id"]}
