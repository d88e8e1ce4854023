"""Ledger rows, a page at a time."""

from collections.abc import Iterator
from decimal import Decimal
from itertools import count
from typing import Any, Literal, get_type_hints

import msgspec
import polars as pl
from pydantic import BaseModel, create_model

from app.ledger.frames import WHOLE_ROW, to_classified_rows
from app.ledger.models import (
    Classification,
    ClassifiedRow,
    LedgerRow,
)
from app.ledger.money import quantize_for_display, trim_zeros
from app.reports.common.scope import (
    ROWS,
    Scope,
)
from app.reports.common.types import Money
from app.reports.transactions.filters import Selection
from app.store.clickhouse.arrow import select_frame
from app.store.clickhouse.client import Database

RowPosition = tuple[str, str, str]
"""A row's connector, `order_id` and `txn_id`."""

Sort = Literal["time", "-time", "amount", "-amount"]

_SORTS = {"time": "transaction_at", "-time": "transaction_at DESC", "amount": "net_value", "-amount": "net_value DESC"}
_EXPORT_PAGE = 50_000
# Spelt out, since ClickHouse does not use its index for a comparison of tuples.
_IS_AFTER = """(connector > {after_connector:String} OR connector = {after_connector:String} AND (
    length(order_id) > length({after_order:String}) OR length(order_id) = length({after_order:String}) AND (
        order_id > {after_order:String} OR order_id = {after_order:String} AND txn_id > {after_txn:String}
    )
))"""
_REPLY_TYPES = {Decimal: Money, Decimal | None: Money | None}
AMOUNTS = ("net_value", "order_total", "tax", "shipping")
FIELDS = [name for name in WHOLE_ROW if name != "removed"]
_TYPES = {
    name: _REPLY_TYPES.get(kind, kind)
    for name, kind in (get_type_hints(LedgerRow) | get_type_hints(Classification)).items()
}
_REPLY_FIELDS: dict[str, Any] = {name: (_TYPES[name], ...) for name in FIELDS} | {
    "source_payload": (dict[str, Any], ...)
}

Transaction: type[BaseModel] = create_model("Transaction", __doc__="A ledger row.", **_REPLY_FIELDS)


def read_page(db: Database, scope: Scope, selection: Selection, after: RowPosition | None, limit: int) -> pl.DataFrame:
    """Read a page of rows in the order of the ledger's key, so that each page costs the same."""
    condition = _build_condition_sql(scope, selection)
    bound = scope.parameters | selection.bound
    if after:
        condition += f" AND {_IS_AFTER}"
        connector, order_id, txn_id = after
        bound |= {"after_connector": connector, "after_order": order_id, "after_txn": txn_id}
    source = f"""
        FROM {ROWS} AND {condition}
        ORDER BY client, connector, length(order_id), order_id, txn_id LIMIT {limit:d}
    """
    rows = select_frame(db, WHOLE_ROW, source, **bound)
    return scope.aliases.hide_in_frame(rows)


def read_sorted_page(
    db: Database, scope: Scope, selection: Selection, sort: Sort, offset: int, limit: int
) -> pl.DataFrame:
    """Read a page of rows by time or amount. Undated rows come last."""
    order = f"ORDER BY {_SORTS[sort]}, connector, length(order_id), order_id, txn_id"
    bound = scope.parameters | selection.bound
    # The keys are found first, so that only one page of whole rows is read.
    keys = f"""
        SELECT connector, order_id, txn_id FROM {ROWS} AND {_build_condition_sql(scope, selection)}
        {order} LIMIT {limit:d} OFFSET {offset:d}
    """
    source = f"FROM {ROWS} AND (connector, order_id, txn_id) IN ({keys}) {order}"
    return scope.aliases.hide_in_frame(select_frame(db, WHOLE_ROW, source, **bound))


def _build_condition_sql(scope: Scope, selection: Selection) -> str:
    return selection.sql if selection.has_dates else f"{scope.build_range_sql()} AND {selection.sql}"


def list_rows_page(
    db: Database, scope: Scope, selection: Selection, after: RowPosition | None, limit: int
) -> list[ClassifiedRow]:
    return to_classified_rows(read_page(db, scope, selection, after, limit))


def read_all_pages(
    db: Database, scope: Scope, selection: Selection, sort: Sort | None = None
) -> Iterator[pl.DataFrame]:
    after = None
    for offset in count(0, _EXPORT_PAGE):
        if sort:
            rows = read_sorted_page(db, scope, selection, sort, offset, _EXPORT_PAGE)
        else:
            rows = read_page(db, scope, selection, after, _EXPORT_PAGE)
        yield rows
        if len(rows) < _EXPORT_PAGE:
            return
        after = rows["connector", "order_id", "txn_id"].row(-1)


def get_row_position(entry: ClassifiedRow) -> RowPosition:
    row, _ = entry
    return row.connector, row.order_id, row.txn_id


def serialize_row(entry: ClassifiedRow) -> dict[str, Any]:
    """Give the row's fields as replies spell them."""
    row, classification = entry
    fields = msgspec.structs.asdict(row) | msgspec.structs.asdict(classification)
    del fields["removed"]
    return fields | {
        **{name: quantize_for_display(fields[name], row.currency) for name in AMOUNTS if fields[name] is not None},
        "quantity": None if row.quantity is None else trim_zeros(row.quantity),
        "source_payload": msgspec.json.decode(row.source_payload, type=dict[str, Any]),
    }
