"""A few measures of some rows, without the cost of a whole report."""

from collections.abc import Iterable, Sequence
from datetime import date
from decimal import Decimal
from typing import Any, NamedTuple, TypeVar

from app.ledger.models import TransactionClass
from app.ledger.money import quantize_for_display
from app.reports.common.measures import measures_of, select
from app.reports.common.scope import REPORTABLE, ROWS, Scope
from app.reports.lifecycle import GROUPS
from app.reports.transactions.report import FigureFilters, Selection, filtered
from app.store.clickhouse.client import Database

Key = TypeVar("Key")


class Part(NamedTuple):
    """The upsells of one product at one step, or their reversals."""

    product: str | None
    name: str | None
    step: int | None
    measures: dict[str, Any]


class Day(NamedTuple):
    currency: str
    day: date | None
    measures: dict[str, Any]


class Tally(NamedTuple):
    currency: str
    is_reportable: bool
    rows: int
    amount: Decimal
    orders: int


class Extent(NamedTuple):
    first: date | None
    last: date | None
    currencies: list[str]


def daily(db: Database, scope: Scope, measures: Sequence[str] = ()) -> list[Day]:
    """Each day and currency that has reportable rows in the scope's range."""
    columns = ", ".join(
        filter(None, ["currency", f"{GROUPS['day'].format(moment='transaction_at')} AS day", select(measures)])
    )
    in_range = scope.found_by(scope.in_range())
    sql = f"SELECT {columns} FROM {ROWS} AND {REPORTABLE} AND {in_range} GROUP BY currency, day"
    return [
        Day(currency, day and date.fromisoformat(day), measures_of(values, currency, measures))
        for currency, day, *values in db.select(list[Any], sql, **scope.parameters)
    ]


def upsell_parts(db: Database, scope: Scope, measures: Sequence[str]) -> list[Part]:
    wanted = filtered(scope, FigureFilters(transaction_class=[TransactionClass.UPSELL], with_reversals=True))
    sql = f"""
        SELECT {GROUPS["product"]} AS product_key, max(product_name), upsell_sequence, {select(measures)}
        FROM {ROWS} AND {REPORTABLE} AND currency = {{currency:String}} AND {wanted.sql}
        GROUP BY product_key, upsell_sequence ORDER BY product_key
    """
    found = db.select(list[Any], sql, **scope.parameters, **wanted.bound)
    return [Part(key, name, step, measures_of(values, scope.currency, measures)) for key, name, step, *values in found]


def added(parts: Iterable[tuple[Key, dict[str, Any]]]) -> dict[Key, dict[str, Any]]:
    """The measures of each key, summed. Only for those that add up, as amounts and counts of rows do."""
    sums: dict[Key, dict[str, Any]] = {}
    for key, measures in parts:
        so_far = sums.get(key, {})
        sums[key] = {name: so_far.get(name, 0) + value for name, value in measures.items()}
    return sums


def tallies(db: Database, scope: Scope, wanted: Selection) -> list[Tally]:
    """What a list of rows adds up to. Currencies stay apart, and so do excluded rows."""
    sql = f"""
        SELECT currency, toBool({REPORTABLE}) AS is_reportable, count(), {select(["net_revenue", "unique_orders"])}
        FROM {ROWS} AND {wanted.sql} GROUP BY currency, is_reportable ORDER BY is_reportable DESC, currency
    """
    found = db.select(Tally, sql, **scope.parameters, **wanted.bound)
    return [one._replace(amount=quantize_for_display(one.amount, one.currency)) for one in found]


def extent(days: Sequence[Day]) -> Extent:
    dated = [one.day for one in days if one.day]
    return Extent(min(dated, default=None), max(dated, default=None), sorted({one.currency for one in days}))
