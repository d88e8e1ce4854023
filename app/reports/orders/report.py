"""The transaction model, a page at a time.

The view has to read a customer's whole history, so it is asked only for the orders that may be on the page.
"""

from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from pydantic import Field

from app.ledger.accounts import ConnectorAddress
from app.reports.common.scope import Scope
from app.reports.orders.schemas import Order, order_of
from app.reports.transactions.report import RowFilters
from app.store.clickhouse.client import OF_CONNECTOR, Database, split_for_binding
from app.store.store import Store

Position = tuple[str, str, int, str]
"""An entry's connector, `order_id`, `duplicate_count` and currency."""

_MOST_ORDERS = 10_000
_ROWS_PER_ORDER = 20
_MODEL = """v_orders(
    client = {client:String}, connector = {connector:String}, dedupe = {dedupe:Bool}, orders = {orders:Array(String)}
)"""
_AS_OBJECTS = "SETTINGS enable_named_columns_in_function_tuple = 1, output_format_json_named_tuples_as_objects = 1"
_SOLD_IN = "coalesce(sale_order_id, order_id)"
# A reversal under another order than its sale's. Spelt as the index `by_stray` is, so that it is used.
_STRAY = "length(nullIf(sale_order_id, order_id)) > 0"


class OrderFilters(RowFilters):
    dedupe: bool | None = Field(
        None, description="Leave out repeated purchases. Default: each connector's option of that name, else false."
    )


def page(store: Store, scope: Scope, filters: OrderFilters, after: Position | None, limit: int) -> list[Order]:
    """Entries by connector and order, as `GET ~/transactions` lists their rows."""
    entries = chain.from_iterable(
        _entries(store, scope, filters, name, after[1] if after and after[0] == name else "", limit)
        for name in sorted(scope.connectors)
        if not after or name >= after[0]
    )
    return list(islice((one for one in entries if not after or _rank(position(one)) > _rank(after)), limit))


def position(order: Order) -> Position:
    return order.connector, order.order_id, order.duplicate_count, order.currency


def _rank(place: Position) -> tuple[object, ...]:
    connector, order_id, *rest = place
    return connector, _key(order_id), *rest


def _key(order_id: str) -> tuple[int, str]:
    return len(order_id.encode()), order_id


def _entries(
    store: Store, scope: Scope, filters: OrderFilters, connector: str, first: str, limit: int
) -> Iterator[Order]:
    """One connector's entries from the order `first` on, read as they are needed."""
    options = store.accounts.get_connector(ConnectorAddress(scope.client.name, connector)).options
    bound = scope.parameters | {
        "connector": connector,
        "dedupe": options.get("dedupe", False) if filters.dedupe is None else filters.dedupe,
        "order": filters.order_id,
        "class": str(filters.transaction_class),
    }
    of_entry, of_row = _conditions(scope, filters)
    sql = f"SELECT tuple({', '.join(Order.model_fields)}) FROM {_MODEL} WHERE {of_entry} {_AS_OBJECTS}"
    # The order that the page before ended on may have no entry left.
    for candidates in _candidates(store.db, of_row, bound, first, limit + 1):
        found = [
            order_of(fields | {"customer_identity_sha": scope.aliases.hide(fields["customer_identity_sha"])})
            for ids in split_for_binding(candidates)
            for fields in store.db.select_column(dict[str, Any], sql, orders=ids, **bound)
        ]
        yield from sorted(found, key=lambda one: _rank(position(one)))


def _conditions(scope: Scope, filters: OrderFilters) -> tuple[str, str]:
    """What an entry must meet, and what at least one row of such an entry meets."""
    of_entry = of_row = f"{scope.in_range()} AND {'currency = {currency:String}' if filters.currency else '1'}"
    if filters.transaction_class:
        # An entry may have its time from one row and its class from another.
        dated = f"{_SOLD_IN} IN (SELECT {_SOLD_IN} FROM marketing_sales WHERE {OF_CONNECTOR} AND {of_row})"
        of_row = f"transaction_class = {{class:String}} AND {dated if scope.is_bounded else of_row}"
        of_entry += " AND has(transaction_classes, {class:String})"
    return of_entry, "(order_id = {order:String} OR order_name = {order:String})" if filters.order_id else of_row


def _candidates(db: Database, condition: str, bound: dict[str, Any], first: str, size: int) -> Iterator[list[str]]:
    """The orders with a row that meets the condition, in the ledger's order, in lists that double in length."""
    onward = ">="
    while True:
        # ClickHouse stops early for a number of rows, but not for a number of distinct orders.
        rows = size * _ROWS_PER_ORDER
        own = _first_rows("order_id", condition, onward, rows)
        strays = _first_rows("sale_order_id", f"{condition} AND {_STRAY}", onward, rows)
        ids = sorted(db.select_column(str, f"({own}) UNION ALL ({strays})", id=first, **bound), key=_key)[:rows]
        orders = list(dict.fromkeys(ids))[:size]
        yield orders
        if len(ids) < rows and len(orders) < size:
            return
        first = orders[-1]
        onward = ">"
        size = min(size * 2, _MOST_ORDERS)


def _first_rows(column: str, condition: str, onward: str, limit: int) -> str:
    # Spelt out, since ClickHouse does not use its index for a comparison of tuples.
    return f"""
        SELECT {column} FROM v_sales WHERE {OF_CONNECTOR} AND {condition} AND (
            length({column}) > length({{id:String}})
            OR length({column}) = length({{id:String}}) AND {column} {onward} {{id:String}}
        )
        ORDER BY client, connector, length({column}), {column} LIMIT {limit:d}
    """
