"""How far a ledger's history reaches, and what in it belongs to no cohort."""

from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import NamedTuple

from app.reports.common.scope import IN_CURRENCY, IS_REVERSAL, REPORTABLE, ROWS, Scope, build_local_day_sql
from app.store.clickhouse.client import Database
from app.store.views import HAS_CUSTOMER


class History(NamedTuple):
    first_sale: date | None
    last_sale: date | None
    ends: date | None
    """The last day that is known to be whole."""
    revenue_without_customer: Decimal
    """It covers only the scope's days. The other fields cover all time."""
    undated_revenue: Decimal
    other_currencies: list[str]


def read_history(db: Database, scope: Scope) -> History:
    """Read the first and last days with sales, and the revenue that no cohort can hold."""
    is_sale = f"{IN_CURRENCY} AND NOT {IS_REVERSAL}"
    first_sale = build_local_day_sql(f"minIf(transaction_at, {is_sale})")
    last_sale = build_local_day_sql(f"maxIf(transaction_at, {is_sale})")
    sql = f"""
        SELECT {first_sale}, {last_sale} AS last_sale,
            if(last_sale > {{yesterday:Date}}, {{yesterday:Date}}, last_sale),
            sumIf(net_value, ifNull({IN_CURRENCY} AND NOT {HAS_CUSTOMER} AND {scope.build_range_sql()}, false)),
            sumIf(net_value, {IN_CURRENCY} AND {HAS_CUSTOMER} AND transaction_at IS NULL),
            arraySort(groupUniqArrayIf(toString(currency), NOT {IN_CURRENCY}))
        FROM {ROWS} AND {REPORTABLE}
    """
    yesterday = datetime.now(scope.client.zone).date() - timedelta(days=1)
    return db.select(History, sql, yesterday=yesterday, **scope.parameters)[0]
