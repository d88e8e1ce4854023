"""The risk report: the dispute rate by month and card brand, against the client's threshold."""

from datetime import date
from decimal import Decimal
from enum import IntEnum
from typing import Any, NamedTuple

from pydantic import BaseModel, Field

from app.reports.common.envelope import Scoped, build_scoped_fields
from app.reports.common.groups import select_groups
from app.reports.common.measures import build_select
from app.reports.common.scope import IN_CURRENCY, MEASURED, ROWS, Scope
from app.reports.health.report import ClientHealth, list_warnings
from app.reports.lifecycle import GROUP_KEYS
from app.store.clickhouse.client import Database


class DisputeRate(BaseModel):
    unique_orders: int
    disputes: int = Field(description="Orders with a chargeback, won ones included.")
    dispute_rate: float | None
    reaches_threshold: bool


class MonthRate(DisputeRate):
    month: date | None = Field(description="Its first day. Null for undated rows.")


class BrandRate(MonthRate):
    card_brand: str | None


class Risk(Scoped):
    threshold: float = Field(description="The client's `dispute_threshold`.")
    note: str = (
        "This is an estimate, and it reads low. The card networks also count fraud reports and disputes that no "
        "connector sends, and they count only card payments, for each merchant account."
    )
    totals: DisputeRate
    months: list[MonthRate]
    rows: list[BrandRate] = Field(description="By month, and then with the most orders first.")
    warnings: list[str]


class _Level(IntEnum):
    """What a result row covers. The value is the number of keys that ROLLUP has merged."""

    BRAND = 0
    MONTH = 1
    TOTAL = 2


class _Counts(NamedTuple):
    level: _Level
    month: date | None
    card_brand: str | None
    unique_orders: int
    disputes: int
    dispute_rate: float | None


def build_risk(db: Database, scope: Scope, health: ClientHealth) -> Risk:
    """Build the risk report. A dispute counts in the month in which it was opened, as the card networks count it."""
    sql = f"""
        SELECT bitCount(grouping(month, card_brand)), {GROUP_KEYS["month"].format(moment="transaction_at")} AS month,
            card_brand, {build_select(["unique_orders", "disputes", "dispute_rate"])}
        FROM {ROWS} AND {MEASURED} AND {IN_CURRENCY} AND {scope.narrow_by_orders(scope.build_range_sql())}
        GROUP BY ROLLUP(month, card_brand) ORDER BY month, 4 DESC, card_brand
    """
    found = select_groups(db, _Counts, sql, **scope.parameters)
    threshold = scope.client.dispute_threshold

    def build_fields(counts: _Counts) -> dict[str, Any]:
        is_over = reaches_threshold(counts.disputes, counts.unique_orders, threshold)
        return counts._asdict() | {"reaches_threshold": is_over}

    no_orders = _Counts(_Level.TOTAL, None, None, 0, 0, None)
    total = next((counts for counts in found if counts.level is _Level.TOTAL), no_orders)
    return Risk(
        **build_scoped_fields(scope),
        threshold=threshold,
        totals=DisputeRate(**build_fields(total)),
        months=[MonthRate(**build_fields(counts)) for counts in found if counts.level is _Level.MONTH],
        rows=[BrandRate(**build_fields(counts)) for counts in found if counts.level is _Level.BRAND],
        warnings=list_warnings(health, scope),
    )


def reaches_threshold(disputes: int, orders: int, threshold: float) -> bool:
    return disputes > 0 and disputes >= Decimal(str(threshold)) * orders
