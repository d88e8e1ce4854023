"""The coverage report: what the lifecycle report could not classify, and what it leaves out."""

from decimal import Decimal

from pydantic import BaseModel, Field, computed_field

from app.ledger.accounts import ConnectorAddress
from app.ledger.models import Status
from app.ledger.money import quantize_for_display
from app.reports.common.scope import IN_CURRENCY, ROWS, Scope
from app.reports.common.types import Money
from app.reports.coverage.reasons import (
    build_over_reversed_sql,
    build_reason_filter_sql,
    build_reasons_sql,
    get_meaning,
)
from app.reports.health.report import ClientHealth, list_warnings
from app.reports.overlap import can_overlap
from app.store.clickhouse.client import Database
from app.store.tables.failures import count_failures


class Gap(BaseModel):
    reason: str
    rows: int
    amount: Money | None = Field(description="Null for what could not be read.")
    currency: str | None

    @computed_field(description="The reason in plain words.")  # type: ignore[prop-decorator]
    @property
    def meaning(self) -> str:
        return get_meaning(self.reason)


class Coverage(BaseModel):
    client: str
    connectors: list[str]
    note: str = "Amounts include tax and shipping. A row may be listed under more than one gap."
    gaps: list[Gap]
    excluded: list[Gap]
    warnings: list[str]


def build_coverage(db: Database, scope: Scope, health: ClientHealth, *, one_currency: bool) -> Coverage:
    """Build the coverage report. Undated rows and unreadable deliveries are in it whatever the range."""
    in_currency = IN_CURRENCY if one_currency else "1"
    by_reason = f"""
        SELECT arrayJoin({build_reasons_sql(in_currency)}) AS reason, currency, count(), sum(net_value)
        FROM {ROWS} AND {scope.narrow_by_orders(scope.build_range_or_undated_sql())} AND reason IS NOT NULL
        GROUP BY reason, currency ORDER BY reason, currency
    """
    excess = f"""
        SELECT 'over_reversed', currency, sum(greatest(lines_over, 1)), sum(excess)
        FROM ({build_over_reversed_sql(scope, in_currency)}) GROUP BY currency ORDER BY currency
    """
    copies = f"""
        SELECT 'overlap', currency, count(), sum(net_value)
        FROM {ROWS} AND {build_reason_filter_sql("overlap", scope, in_currency)} GROUP BY currency ORDER BY currency
    """
    queries = [by_reason, excess, copies] if can_overlap(scope) else [by_reason, excess]
    listed = [
        Gap(reason=reason, rows=rows, amount=quantize_for_display(amount, currency), currency=currency)
        for sql in queries
        for reason, currency, rows, amount in db.select(tuple[str, str, int, Decimal], sql, **scope.parameters)
    ]
    gaps = [gap for gap in listed if gap.reason not in list(Status)]
    failures = count_failures(db)
    failed = sum(failures.get(ConnectorAddress(scope.client.name, name), 0) for name in scope.connectors)
    if failed:
        gaps.append(Gap(reason="unreadable", rows=failed, amount=None, currency=None))
    return Coverage(
        client=scope.client.name,
        connectors=scope.connectors,
        gaps=gaps,
        excluded=[gap for gap in listed if gap.reason in list(Status)],
        warnings=list_warnings(health, scope),
    )
