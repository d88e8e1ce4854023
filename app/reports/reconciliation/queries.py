"""Reading the totals that vendors stated, beside the rows that should add up to them."""

from collections import defaultdict
from datetime import date
from decimal import Decimal
from typing import Any, NamedTuple

from pydantic import BaseModel, Field

from app.ledger.money import quantize_for_display
from app.reports.common.scope import IN_CURRENCY, IS_REVERSAL, ROWS, Scope, build_local_day_sql
from app.reports.common.types import Money
from app.store.clickhouse.client import Database

ORDERS_A_DAY = 20

# A reversal that is derived from a sale repeats the sale's total, and is no share of it.
_IS_SHARE = f"ifNull(order_total < 0 OR (order_total >= 0 AND NOT {IS_REVERSAL}), false)"


class UnbalancedOrder(BaseModel):
    order_id: str
    order_name: str | None
    vendor_total: Money
    rows_total: Money = Field(description="Of its rows of any day, excluded ones too.")
    remainder: Money


class BalancePart(NamedTuple):
    """The sums of one day's rows of one status, or the totals that the day's records state."""

    connector: str
    currency: str
    day: date | None
    excluded_as: str | None
    rows: int
    booked: Decimal
    stated: Decimal
    moved: Decimal
    unbalanced: int


class _Order(NamedTuple):
    connector: str
    day: date | None
    order_id: str
    name: str | None
    stated: Decimal
    booked: Decimal


def read_parts(db: Database, scope: Scope) -> list[BalancePart]:
    """Read the parts in one statement, so that both halves see the same rows while the ledger is being written."""
    sql = f"""
        SELECT * FROM (
            SELECT connector, currency, {build_local_day_sql()} AS day,
                toString(excluded_as) AS status, count() AS lines, sum(net_value) AS booked,
                sumIf(net_value, NOT {_IS_SHARE}) AS stated, sumIf(net_value, {_IS_SHARE}) AS moved, 0 AS unbalanced
            FROM {ROWS} AND {scope.narrow_by_orders(scope.build_range_or_undated_sql())}
            GROUP BY connector, currency, day, status
            UNION ALL
            SELECT connector, currency, day, NULL, 0, toDecimal128(0, 4), sum(total), -sum(shares),
                uniqExactIf(order_id, total != shares)
            FROM ({_build_stated_records_sql(scope)}) GROUP BY connector, currency, day
        ) ORDER BY connector, currency, day
    """
    return db.select(BalancePart, sql, **scope.parameters)


def _build_stated_records_sql(scope: Scope) -> str:
    """Build a query of each record that states a total, on its first line's day. Later lines may be out of range."""
    shares = f"FROM {ROWS} AND {_IS_SHARE}"
    near = "1"
    if scope.is_bounded:
        near = f"order_id IN (SELECT order_id {shares} AND {scope.build_range_or_undated_sql()})"
    return f"""
        SELECT connector, currency, order_id, max(order_name) AS name, min(transaction_at) AS began,
            {build_local_day_sql("began")} AS day,
            assumeNotNull(max(order_total)) AS total, sum(net_value) AS shares
        {shares} AND {near}
        GROUP BY connector, currency, order_id, record_id HAVING {scope.build_range_sql("began")} OR began IS NULL
    """


def list_unbalanced_orders(db: Database, scope: Scope) -> dict[tuple[str, date | None], list[UnbalancedOrder]]:
    sql = f"""
        SELECT connector, day, order_id, max(name), sum(total) AS stated, sum(shares) AS booked
        FROM ({_build_stated_records_sql(scope)}) WHERE total != shares AND {IN_CURRENCY}
        GROUP BY connector, day, order_id ORDER BY abs(stated - booked) DESC, order_id
        LIMIT {ORDERS_A_DAY:d} BY connector, day
    """
    found = defaultdict(list)
    for connector, day, order_id, name, stated, booked in db.select(_Order, sql, **scope.parameters):
        amounts = round_amounts(scope.currency, vendor_total=stated, rows_total=booked, remainder=stated - booked)
        found[connector, day].append(UnbalancedOrder(order_id=order_id, order_name=name, **amounts))
    return found


def round_amounts(currency: str, **amounts: Decimal) -> dict[str, Any]:
    return {name: quantize_for_display(amount, currency) for name, amount in amounts.items()}
