"""The cohorts report: revenue for each customer by age, what they cost, and how long they keep paying."""

from collections import Counter
from collections.abc import Sequence
from datetime import date
from decimal import Decimal
from typing import Any

from pydantic import BaseModel, Field

from app.grouping import group_by_key
from app.ledger.money import quantize_for_display
from app.reports.cohorts.history import History, read_history
from app.reports.cohorts.spend import CohortSpend
from app.reports.cohorts.sql import AGES, UNITS, CohortGroup, CohortSums, sum_cohorts
from app.reports.common.envelope import build_scoped_fields
from app.reports.common.groups import ALL_GROUPS, TIME_GROUPS, Grouped, compute_average, compute_share
from app.reports.common.scope import Scope
from app.reports.common.types import UNAVAILABLE_DESCRIPTION, Money, Unavailable, build_fields_with_reasons
from app.reports.health.report import ClientHealth, list_warnings
from app.store.clickhouse.client import Database

CYCLE_DAYS = 35


class ValueAtAge(BaseModel):
    days: int
    customers: int = Field(description="Those who were acquired at least this many days before history ends.")
    revenue: Money | None = Field(description="Theirs, up to that age and after reversals. Null without customers.")
    per_customer: Money | None
    repeat_customers: int | None = Field(description="Those who had bought again on a later day, upsells aside.")
    repeat_share: float | None


class RebillCycle(BaseModel):
    cycle: int
    due: int = Field(description="Customers who reached the cycle before, at least `cycle_days` before history ends.")
    billed: int = Field(description="Those of them who reached this one.")
    rate: float | None


class CohortMeasures(BaseModel):
    customers: int
    spend: Money | None
    cac: Money | None = Field(description="Spend for each new customer.")
    payback_days: int | None = Field(description="The first age at which revenue, not margin, covers `cac`.")
    ltv: list[ValueAtAge]
    rebills: list[RebillCycle]
    unavailable: dict[str, str] = Field(description=UNAVAILABLE_DESCRIPTION)


class Cohort(CohortMeasures):
    key: str | None = Field(description="A period's first day, or the value. Null where it is not known.")
    name: str | None = Field(description="A product's name.")


class Cohorts(Grouped):
    group_by: CohortGroup
    cycle_days: int
    history_starts: date | None = Field(description="The day of the first sale. Buyers from before it look new.")
    history_ends: date | None = Field(description="The day of the last sale, or yesterday if that is earlier.")
    earlier_customers: int = Field(description="Those whose first sale here is a rebill. They are in no cohort.")
    revenue_without_customer: Money
    undated_revenue: Money = Field(description="Customers' rows that have no date, and so no age.")
    totals: CohortMeasures
    rows: list[Cohort] = Field(description="Periods in time order, and other cohorts with the largest first.")


def build_cohorts(
    db: Database,
    scope: Scope,
    health: ClientHealth,
    group_by: CohortGroup = "month",
    cycle_days: int = CYCLE_DAYS,
    page: slice = ALL_GROUPS,
) -> Cohorts:
    """Build the cohorts report, in the scope's currency. Its range chooses the days of acquisition."""
    history = read_history(db, scope)
    found = sum_cohorts(db, scope, group_by, history.ends, cycle_days) if history.ends else []
    spend = CohortSpend(db, scope, health, history)
    acquired = [sums for sums in found if not sums.is_earlier]
    cohorts = group_by_key((_get_cohort_key(sums, spend), sums) for sums in acquired)
    keys = sorted(cohorts, key=lambda key: key or "")
    if group_by not in TIME_GROUPS:
        keys.sort(key=lambda key: -sum(sums.customers for sums in cohorts[key]))

    currency = scope.currency
    return Cohorts(
        **build_scoped_fields(scope),
        group_by=group_by,
        cycle_days=cycle_days,
        history_starts=history.first_sale,
        history_ends=history.ends,
        earlier_customers=sum(sums.customers for sums in found if sums.is_earlier),
        revenue_without_customer=quantize_for_display(history.revenue_without_customer, currency),
        undated_revenue=quantize_for_display(history.undated_revenue, currency),
        totals=CohortMeasures(**_derive_measures(acquired, spend.sum_all(), currency)),
        rows=[
            Cohort(
                key=key,
                name=cohorts[key][0].name,
                **_derive_measures(cohorts[key], spend.sum_cohort(group_by, key), currency),
            )
            for key in keys[page]
        ],
        groups=len(keys),
        warnings=[*list_warnings(health, scope), *_warn_of_other_currencies(history)],
    )


def _get_cohort_key(sums: CohortSums, spend: CohortSpend) -> str | None:
    return spend.campaigns.match_name(sums.key) if isinstance(sums.key, list) else sums.key


def _derive_measures(parts: Sequence[CohortSums], spend: Decimal | Unavailable, currency: str) -> dict[str, Any]:
    customers = sum(part.customers for part in parts)
    ltv = [_add_up_age(parts, position, currency) for position in range(len(AGES))]
    cac: Decimal | Unavailable | None
    payback: int | Unavailable
    if isinstance(spend, Unavailable):
        cac = payback = spend
    elif not customers:
        cac = payback = Unavailable("No customer was acquired on these days.")
    else:
        cac = compute_average(spend, customers, currency)
        payback = _find_payback(ltv, spend / customers)
    costs = build_fields_with_reasons({"spend": spend, "cac": cac, "payback_days": payback})
    return costs | {"customers": customers, "ltv": ltv, "rebills": _add_up_rebills(parts)}


def _add_up_age(parts: Sequence[CohortSums], position: int, currency: str) -> ValueAtAge:
    at_age = [part.ages[position] for part in parts]
    customers = sum(sums.customers for sums in at_age)
    repeating = sum(sums.repeat_customers for sums in at_age)
    revenue = Decimal(sum(sums.units for sums in at_age)) / UNITS
    return ValueAtAge(
        days=AGES[position],
        customers=customers,
        revenue=quantize_for_display(revenue, currency) if customers else None,
        per_customer=compute_average(revenue, customers, currency),
        repeat_customers=repeating if customers else None,
        repeat_share=compute_share(repeating, customers),
    )


def _find_payback(ltv: Sequence[ValueAtAge], cost: Decimal) -> int | Unavailable:
    covered = (age.days for age in ltv if age.revenue is not None and age.revenue >= cost * age.customers)
    return next(covered, Unavailable("Revenue has not covered the cost so far."))


def _add_up_rebills(parts: Sequence[CohortSums]) -> list[RebillCycle]:
    due: Counter[int] = Counter()
    billed: Counter[int] = Counter()
    for part in parts:
        for cycle, were_due, were_billed in zip(*part.rebills, strict=True):
            due[cycle] += were_due
            billed[cycle] += were_billed
    return [
        RebillCycle(cycle=cycle, due=due[cycle], billed=billed[cycle], rate=compute_share(billed[cycle], due[cycle]))
        for cycle in sorted(due)
    ]


def _warn_of_other_currencies(history: History) -> list[str]:
    others = ", ".join(history.other_currencies)
    return [f"Sales in {others} are left out, and so are the customers who paid only in that."] if others else []
