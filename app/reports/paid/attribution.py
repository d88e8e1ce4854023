"""The attribution report: the purchases and revenue that the client's one stream credits to each place."""

from collections.abc import Iterator, Sequence
from typing import Any

from pydantic import BaseModel, Field

from app.grouping import group_by_key
from app.ledger.ad_metrics import AdLevel, AdMetrics
from app.reports.common.scope import Scope
from app.reports.common.types import UNAVAILABLE, Money, with_reasons
from app.reports.health.report import ClientHealth
from app.reports.paid.ad_matching import by_place, common, keys_of, narrowed
from app.reports.paid.query import Grain, PaidQuery
from app.reports.paid.schemas import NOT_REPORTED, Located, PaidReport, heading, located, purchases_of, revenue_of
from app.reports.paid.sources import Sources
from app.store.clickhouse.client import Database


class AttributionQuery(PaidQuery):
    grain: Grain = "campaign"


class Credited(BaseModel):
    purchases: int | float | None
    revenue: Money | None
    unavailable: dict[str, str] = Field(description=UNAVAILABLE)


class AttributionRow(Credited, Located):
    is_paid: bool = Field(description="If not, it is named by its UTM values or channel. Without any: unattributed.")


class OtherCredit(Credited):
    currency: str


class Attribution(PaidReport):
    totals: Credited = Field(description="The unattributed included.")
    rows: list[AttributionRow]
    other_currencies: list[OtherCredit]


def attribution(db: Database, scope: Scope, health: ClientHealth, query: PaidQuery) -> Attribution:
    sources = Sources(db, scope, health, query)
    whole = sources.credit(query.needs_for_totals)
    parts = sources.credit(query.needs_for_rows)
    known = {fact.ad_path for fact in (*whole.facts, *parts.facts)}
    totals = group_by_key((fact.currency, fact) for fact in narrowed(whole.facts, query.filters, known))
    facts = [fact for fact in narrowed(parts.facts, query.filters, known) if fact.currency == scope.currency]
    rows = list(_rows(facts, query.level, scope.currency)) if query.level else []
    return Attribution(
        **heading(scope, query, sources.stream),
        totals=Credited(**_credited(totals.pop(scope.currency, []), scope.currency, whole.missing)),
        rows=sorted(rows, key=lambda row: (-(row.revenue or 0), row.name or "", row.id or "")),
        rows_unavailable=parts.missing,
        other_currencies=[
            OtherCredit(currency=code, **_credited(found, code)) for code, found in sorted(totals.items())
        ],
        warnings=list(dict.fromkeys([*sources.warnings(of_ads=False), *whole.warnings, *parts.warnings])),
    )


def _rows(facts: Sequence[AdMetrics], level: AdLevel, currency: str) -> Iterator[AttributionRow]:
    for is_paid, found in group_by_key((fact.is_paid, fact) for fact in facts).items():
        keys = keys_of({fact.ad_path.truncate(level) for fact in found}, level)
        for group in by_place(found, keys, level).values():
            place = common([fact.ad_path.truncate(level) for fact in group])
            yield AttributionRow(**located(place, level), **_credited(group, currency), is_paid=is_paid)


def _credited(facts: Sequence[AdMetrics], currency: str, missing: str | None = None) -> dict[str, Any]:
    values = {"purchases": purchases_of(facts), "revenue": revenue_of(facts, currency)}
    return with_reasons({name: missing or (NOT_REPORTED if value is None else value) for name, value in values.items()})
