"""The list of orders, a page at a time.

The view `v_orders` has to read a customer's whole history, so it is asked only for the orders that may be on the page.
"""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from pydantic import Field

from app.ledger.accounts import ConnectorAddress
from app.reports.common.scope import HAS_ORDER_NAME, IN_CURRENCY, Scope
from app.reports.orders.schemas import Order, parse_order
from app.reports.transactions.filters import RowFilters
from app.store.clickhouse.client import OF_CONNECTOR, Database, split_for_binding
from app.store.store import Store

OrderPosition = tuple[str, str, int, str]
"""An entry's connector, `order_id`, `duplicate_count` and currency."""

_MAX_CANDIDATES = 10_000
_ROWS_PER_ORDER = 20
_ORDERS_VIEW = """v_orders(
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
    return list(islice(_read_entries_after(store, scope, filters, after, limit), limit))


def get_order_position(order: Order) -> OrderPosition:
    return order.connector, order.order_id, order.duplicate_count, order.currency


def _rank_position(position: OrderPosition) -> tuple[object, ...]:
    connector, order_id, *rest = position
    return connector, _rank_order_id(order_id), *rest


def _rank_order_id(order_id: str) -> tuple[int, str]:
    return len(order_id.encode()), order_id


def _read_entries_after(
    store: Store, scope: Scope, filters: OrderListFilters, after: OrderPosition | None, limit: int
) -> Iterator[Order]:
    """Read every connector's entries lazily, leaving out those up to the position `after`."""
    after_connector, after_order = after[:2] if after else ("", "")
    for connector in sorted(scope.connectors):
        if connector < after_connector:
            continue
        first = after_order if connector == after_connector else ""
        for order in _read_entries(store, scope, filters, connector, first, limit):
            if not after or _rank_position(get_order_position(order)) > _rank_position(after):
                yield order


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
    sql = f"SELECT tuple({', '.join(Order.model_fields)}) FROM {_ORDERS_VIEW} WHERE {of_entry} {_AS_OBJECTS}"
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
    in_currency = IN_CURRENCY if filters.currency else "1"
    of_entry = of_row = f"{scope.build_range_sql()} AND {in_currency}"
    if filters.transaction_class:
        # An entry may have its time from one row and its class from another.
        dated = f"{_SOLD_IN} IN (SELECT {_SOLD_IN} FROM marketing_sales WHERE {OF_CONNECTOR} AND {of_row})"
        of_row = f"transaction_class = {{class:String}} AND {dated if scope.is_bounded else of_row}"
        of_entry += " AND has(transaction_classes, {class:String})"
    if filters.order_id:
        of_row = f"(order_id = {{order:String}} OR {HAS_ORDER_NAME})"
    return of_entry, of_row


def _find_candidates(db: Database, condition: str, bound: dict[str, Any], first: str, size: int) -> Iterator[list[str]]:
    """Find the orders with a row that meets the condition, in the ledger's order, in lists that double in length."""
    comparison = ">="
    while True:
        # ClickHouse stops early for a number of rows, but not for a number of distinct orders.
        rows = size * _ROWS_PER_ORDER
        own = _build_first_rows_sql("order_id", condition, comparison, rows)
        strays = _build_first_rows_sql("sale_order_id", f"{condition} AND {_STRAY}", comparison, rows)
        found = db.select_column(str, f"({own}) UNION ALL ({strays})", id=first, **bound)
        ids = sorted(found, key=_rank_order_id)[:rows]
        orders = list(dict.fromkeys(ids))[:size]
        yield orders
        if len(ids) < rows and len(orders) < size:
            return
        first = orders[-1]
        comparison = ">"
        size = min(size * 2, _MAX_CANDIDATES)


def _build_first_rows_sql(column: str, condition: str, comparison: str, limit: int) -> str:
    # Spelt out, since ClickHouse does not use its index for a comparison of tuples.
    return f"""
        SELECT {column} FROM v_sales WHERE {OF_CONNECTOR} AND {condition} AND (
            length({column}) > length({{id:String}})
            OR length({column}) = length({{id:String}}) AND {column} {comparison} {{id:String}}
        )
        ORDER BY client, connector, length({column}), {column} LIMIT {limit:d}
    """
