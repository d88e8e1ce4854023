"""The attribution report: the purchases and revenue that are credited to each campaign or ad."""

from collections.abc import Iterator, Sequence
from typing import Any

from pydantic import BaseModel, Field

from app.grouping import group_by_key
from app.ledger.ad_metrics import AdLevel, AdMetrics
from app.reports.common.scope import Scope
from app.reports.common.types import UNAVAILABLE_DESCRIPTION, Money, Unavailable, build_fields_with_reasons
from app.reports.health.report import ClientHealth
from app.reports.paid.ad_matching import assign_keys, filter_facts, group_by_path, merge_paths
from app.reports.paid.query import Grain, PaidQuery
from app.reports.paid.schemas import (
    Located,
    PaidReport,
    build_path_fields,
    build_report_fields,
    sum_claims,
)
from app.reports.paid.sources import PaidSources
from app.store.clickhouse.client import Database


class AttributionQuery(PaidQuery):
    grain: Grain = "campaign"


class Credited(BaseModel):
    purchases: int | float | None
    revenue: Money | None
    unavailable: dict[str, str] = Field(description=UNAVAILABLE_DESCRIPTION)


class AttributionRow(Credited, Located):
    is_paid: bool = Field(description="If not, it is named by its UTM values or channel. Without any: unattributed.")


class OtherCredit(Credited):
    currency: str


class Attribution(PaidReport):
    totals: Credited = Field(description="The unattributed included.")
    rows: list[AttributionRow]
    other_currencies: list[OtherCredit]


def build_attribution(db: Database, scope: Scope, health: ClientHealth, query: PaidQuery) -> Attribution:
    """Build the attribution report."""
    sources = PaidSources(db, scope, health, query)
    whole = sources.read_credit(query.dimensions_for_totals)
    parts = sources.read_credit(query.dimensions_for_rows)
    known = {fact.ad_path for fact in (*whole.facts, *parts.facts)}
    totals = group_by_key((fact.currency, fact) for fact in filter_facts(whole.facts, query.filters, known))
    facts = [fact for fact in filter_facts(parts.facts, query.filters, known) if fact.currency == scope.currency]
    rows = list(_build_rows(facts, query.level, scope.currency)) if query.level else []
    return Attribution(
        **build_report_fields(scope, query, sources.stream),
        totals=Credited(**_sum_credit(totals.pop(scope.currency, []), scope.currency, whole.missing)),
        rows=sorted(rows, key=lambda row: (-(row.revenue or 0), row.name or "", row.id or "")),
        rows_unavailable=parts.missing,
        other_currencies=[
            OtherCredit(currency=code, **_sum_credit(found, code)) for code, found in sorted(totals.items())
        ],
        warnings=list(dict.fromkeys([*sources.list_warnings(of_ads=False), *whole.warnings, *parts.warnings])),
    )


def _build_rows(facts: Sequence[AdMetrics], level: AdLevel, currency: str) -> Iterator[AttributionRow]:
    for is_paid, found in group_by_key((fact.is_paid, fact) for fact in facts).items():
        keys = assign_keys({fact.ad_path.truncate(level) for fact in found}, level)
        for group in group_by_path(found, keys, level).values():
            path = merge_paths([fact.ad_path.truncate(level) for fact in group])
            yield AttributionRow(**build_path_fields(path, level), **_sum_credit(group, currency), is_paid=is_paid)


def _sum_credit(facts: Sequence[AdMetrics], currency: str, missing: str | None = None) -> dict[str, Any]:
    source = Unavailable(missing) if missing else facts
    return build_fields_with_reasons(sum_claims(source, currency, revenue="revenue", purchases="purchases"))
