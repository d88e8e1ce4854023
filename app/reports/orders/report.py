"""The list of orders, a page at a time.

The view `v_orders` has to read a customer's whole history, so it is asked only for the orders that may be on the page.
"""

from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from pydantic import Field

from app.ledger.accounts import ConnectorAddress
from app.reports.common.scope import HAS_ORDER_NAME, Scope
from app.reports.orders.schemas import Order, parse_order
from app.reports.transactions.report import RowFilters
from app.store.clickhouse.client import OF_CONNECTOR, Database, split_for_binding
from app.store.store import Store

OrderPosition = tuple[str, str, int, str]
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


class OrderListFilters(RowFilters):
    dedupe: bool | None = Field(
        None, description="Leave out repeated purchases. Default: each connector's option of that name, else false."
    )


def list_orders_page(
    store: Store, scope: Scope, filters: OrderListFilters, after: OrderPosition | None, limit: int
) -> list[Order]:
    """List a page of entries, by connector and order."""
    entries = chain.from_iterable(
        _read_entries(store, scope, filters, name, after[1] if after and after[0] == name else "", limit)
        for name in sorted(scope.connectors)
        if not after or name >= after[0]
    )
    return list(
        islice(
            (
                order
                for order in entries
                if not after or _rank_position(get_order_position(order)) > _rank_position(after)
            ),
            limit,
        )
    )


def get_order_position(order: Order) -> OrderPosition:
    return order.connector, order.order_id, order.duplicate_count, order.currency


def _rank_position(position: OrderPosition) -> tuple[object, ...]:
    connector, order_id, *rest = position
    return connector, _rank_order_id(order_id), *rest


def _rank_order_id(order_id: str) -> tuple[int, str]:
    return len(order_id.encode()), order_id


def _read_entries(
    store: Store, scope: Scope, filters: OrderListFilters, connector: str, first: str, limit: int
) -> Iterator[Order]:
    """Read one connector's entries lazily, from the order `first` on."""
    options = store.accounts.get_connector(ConnectorAddress(scope.client.name, connector)).options
    bound = scope.parameters | {
        "connector": connector,
        "dedupe": options.get("dedupe", False) if filters.dedupe is None else filters.dedupe,
        "order": filters.order_id,
        "class": str(filters.transaction_class),
    }
    of_entry, of_row = _build_conditions(scope, filters)
    sql = f"SELECT tuple({', '.join(Order.model_fields)}) FROM {_MODEL} WHERE {of_entry} {_AS_OBJECTS}"
    # The order that the page before ended on may have no entry left.
    for candidates in _find_candidates(store.db, of_row, bound, first, limit + 1):
        found = [
            parse_order(fields | {"customer_identity_sha": scope.aliases.hide(fields["customer_identity_sha"])})
            for ids in split_for_binding(candidates)
            for fields in store.db.select_column(dict[str, Any], sql, orders=ids, **bound)
        ]
        yield from sorted(found, key=lambda order: _rank_position(get_order_position(order)))


def _build_conditions(scope: Scope, filters: OrderListFilters) -> tuple[str, str]:
    """Build the condition on an entry, and one that at least one row of every such entry meets."""
    of_entry = of_row = f"{scope.build_range_sql()} AND {'currency = {currency:String}' if filters.currency else '1'}"
    if filters.transaction_class:
        # An entry may have its time from one row and its class from another.
        dated = f"{_SOLD_IN} IN (SELECT {_SOLD_IN} FROM marketing_sales WHERE {OF_CONNECTOR} AND {of_row})"
        of_row = f"transaction_class = {{class:String}} AND {dated if scope.is_bounded else of_row}"
        of_entry += " AND has(transaction_classes, {class:String})"
    return of_entry, f"(order_id = {{order:String}} OR {HAS_ORDER_NAME})" if filters.order_id else of_row


def _find_candidates(db: Database, condition: str, bound: dict[str, Any], first: str, size: int) -> Iterator[list[str]]:
    """Find the orders with a row that meets the condition, in the ledger's order, in lists that double in length."""
    onward = ">="
    while True:
        # ClickHouse stops early for a number of rows, but not for a number of distinct orders.
        rows = size * _ROWS_PER_ORDER
        own = _build_first_rows_sql("order_id", condition, onward, rows)
        strays = _build_first_rows_sql("sale_order_id", f"{condition} AND {_STRAY}", onward, rows)
        ids = sorted(db.select_column(str, f"({own}) UNION ALL ({strays})", id=first, **bound), key=_rank_order_id)[
            :rows
        ]
        orders = list(dict.fromkeys(ids))[:size]
        yield orders
        if len(ids) < rows and len(orders) < size:
            return
        first = orders[-1]
        onward = ">"
        size = min(size * 2, _MOST_ORDERS)


def _build_first_rows_sql(column: str, condition: str, onward: str, limit: int) -> str:
    # Spelt out, since ClickHouse does not use its index for a comparison of tuples.
    return f"""
        SELECT {column} FROM v_sales WHERE {OF_CONNECTOR} AND {condition} AND (
            length({column}) > length({{id:String}})
            OR length({column}) = length({{id:String}}) AND {column} {onward} {{id:String}}
        )
        ORDER BY client, connector, length({column}), {column} LIMIT {limit:d}
    """
