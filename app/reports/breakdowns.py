"""Quick totals of a few measures, for pages that do not need a whole report."""

from collections.abc import Iterable, Sequence
from datetime import date
from decimal import Decimal
from typing import Any, NamedTuple, TypeVar

from app.ledger.models import TransactionClass
from app.ledger.money import quantize_for_display
from app.reports.common.measures import build_select, parse_measures
from app.reports.common.scope import IN_CURRENCY, REPORTABLE, ROWS, Scope, build_local_day_sql
from app.reports.lifecycle import GROUP_KEYS
from app.reports.transactions.filters import Selection, TransactionFilters, build_selection
from app.store.clickhouse.client import Database

KeyT = TypeVar("KeyT")


class UpsellTotal(NamedTuple):
    """The upsells of one product at one step, or their reversals."""

    product: str | None
    name: str | None
    step: int | None
    measures: dict[str, Any]


class DayTotal(NamedTuple):
    currency: str
    day: date | None
    measures: dict[str, Any]


class RowTotal(NamedTuple):
    currency: str
    is_reportable: bool
    rows: int
    amount: Decimal
    orders: int


class SalesExtent(NamedTuple):
    """The first and last day with sales, and their currencies."""

    first: date | None
    last: date | None
    currencies: list[str]


def sum_by_day(db: Database, scope: Scope, measures: Sequence[str] = ()) -> list[DayTotal]:
    """Sum the measures for each day and currency that has reportable rows in the scope's range."""
    columns = ", ".join(filter(None, ["currency", f"{build_local_day_sql()} AS day", build_select(measures)]))
    in_range = scope.narrow_by_orders(scope.build_range_sql())
    sql = f"SELECT {columns} FROM {ROWS} AND {REPORTABLE} AND {in_range} GROUP BY currency, day"
    return [
        DayTotal(currency, day and date.fromisoformat(day), parse_measures(values, currency, measures))
        for currency, day, *values in db.select(list[Any], sql, **scope.parameters)
    ]


def sum_upsells(db: Database, scope: Scope, measures: Sequence[str]) -> list[UpsellTotal]:
    """Sum the measures of upsells and their reversals, by product and step."""
    wanted = build_selection(
        db, scope, TransactionFilters(transaction_class=[TransactionClass.UPSELL], with_reversals=True)
    )
    sql = f"""
        SELECT {GROUP_KEYS["product"]} AS product_key, max(product_name), upsell_sequence, {build_select(measures)}
        FROM {ROWS} AND {REPORTABLE} AND {IN_CURRENCY} AND {wanted.sql}
        GROUP BY product_key, upsell_sequence ORDER BY product_key
    """
    found = db.select(list[Any], sql, **scope.parameters, **wanted.bound)
    return [
        UpsellTotal(key, name, step, parse_measures(values, scope.currency, measures))
        for key, name, step, *values in found
    ]


def add_up(parts: Iterable[tuple[KeyT, dict[str, Any]]]) -> dict[KeyT, dict[str, Any]]:
    """Add up each key's measures. Use it only for amounts and counts of rows, since rates do not add up."""
    sums: dict[KeyT, dict[str, Any]] = {}
    for key, measures in parts:
        so_far = sums.get(key, {})
        sums[key] = {name: so_far.get(name, 0) + value for name, value in measures.items()}
    return sums


def sum_rows(db: Database, scope: Scope, wanted: Selection) -> list[RowTotal]:
    """Sum the selected rows by currency, with the excluded rows apart from the reportable ones."""
    sql = f"""
        SELECT currency, toBool({REPORTABLE}) AS is_reportable, count(),
            sum(net_value), {build_select(["unique_orders"])}
        FROM {ROWS} AND {wanted.sql} GROUP BY currency, is_reportable ORDER BY is_reportable DESC, currency
    """
    found = db.select(RowTotal, sql, **scope.parameters, **wanted.bound)
    return [total._replace(amount=quantize_for_display(total.amount, total.currency)) for total in found]


def find_extent(days: Sequence[DayTotal]) -> SalesExtent:
    dated = [total.day for total in days if total.day]
    return SalesExtent(min(dated, default=None), max(dated, default=None), sorted({total.currency for total in days}))
