"""A few measures of some rows, without the cost of a whole report."""

from collections.abc import Sequence
from datetime import date
from decimal import Decimal
from typing import Any, NamedTuple

from app.ledger.money import written
from app.reports.lifecycle import GROUPS, MOMENTS, GroupBy
from app.reports.measures import measures_of, select
from app.reports.scope import REPORTABLE, ROWS, Scope
from app.reports.transactions import FigureFilters, Selection, filtered
from app.store.database import Database


class Part(NamedTuple):
    key: Any
    """As in the lifecycle report's rows."""
    name: str | None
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


def breakdown(
    db: Database, scope: Scope, filters: FigureFilters, group_by: GroupBy, measures: Sequence[str]
) -> list[Part]:
    """The lifecycle report's groups, over only the rows that the filters leave."""
    wanted, key = filtered(scope, filters), GROUPS[group_by].format(moment=MOMENTS[filters.refund_basis])
    sql = f"""
        SELECT {key} AS group_key, {"max(product_name)" if group_by == "product" else "NULL"}, {select(measures)}
        FROM {ROWS} AND {REPORTABLE} AND currency = {{currency:String}} AND {wanted.sql}
        GROUP BY group_key ORDER BY group_key
    """
    found = db.select(list[Any], sql, **scope.parameters, **wanted.bound)
    return [Part(key, name, measures_of(values, scope.currency, measures)) for key, name, *values in found]


def tallies(db: Database, scope: Scope, wanted: Selection) -> list[Tally]:
    """What a list of rows adds up to. Currencies stay apart, and so do excluded rows."""
    sql = f"""
        SELECT currency, toBool({REPORTABLE}) AS is_reportable, count(), {select(["net_revenue", "unique_orders"])}
        FROM {ROWS} AND {wanted.sql} GROUP BY currency, is_reportable ORDER BY is_reportable DESC, currency
    """
    found = db.select(Tally, sql, **scope.parameters, **wanted.bound)
    return [one._replace(amount=written(one.amount, one.currency)) for one in found]


def extent(db: Database, scope: Scope) -> Extent:
    """The days and currencies of the reportable rows in the scope's range."""
    first, last = (GROUPS["day"].format(moment=f"{end}(transaction_at)") for end in ("min", "max"))
    sql = f"""
        SELECT {first}, {last}, arraySort(groupUniqArray(currency)) FROM {ROWS} AND {REPORTABLE} AND {scope.in_range()}
    """
    return db.select(Extent, sql, **scope.parameters)[0]
