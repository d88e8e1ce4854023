"""The funnels report: what a checkout earns, with its upsells and after its reversals."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from decimal import Decimal
from math import sqrt
from statistics import NormalDist
from typing import Any, NamedTuple

from pydantic import BaseModel, Field

from app.errors import Invalid
from app.ledger.money import ZERO, quantize_for_display
from app.reports.checkouts.sql import CheckoutGroup, build_key_sql, build_source_sql
from app.reports.common.envelope import build_scoped_fields
from app.reports.common.groups import ALL_GROUPS, TIME_GROUPS, Grouped, compute_average, compute_share, select_groups
from app.reports.common.scope import IN_CURRENCY, IS_REVERSAL, REPORTABLE, ROWS, Scope, build_local_day_sql
from app.reports.common.types import Money
from app.reports.health.report import ClientHealth, list_warnings
from app.store.clickhouse.client import Database

_Z = NormalDist().inv_cdf(0.975)


class FunnelMeasures(BaseModel):
    checkouts: int
    upsold_checkouts: int
    take_rate: float | None
    take_rate_low: float | None = Field(description="With `take_rate_high`, the 95% Wilson interval.")
    take_rate_high: float | None
    initial_revenue: Money
    upsell_revenue: Money
    reversals: Money = Field(description="The checkouts' refunds and chargebacks, whenever they are dated.")
    aov_initial: Money | None = Field(description="Initial revenue for each checkout.")
    aov: Money | None = Field(description="With upsells.")
    aov_net: Money | None = Field(description="With upsells, after reversals.")
    refunded_checkouts: int
    charged_back_checkouts: int
    refund_share: float | None = Field(description="The share of checkouts with a refund.")
    chargeback_share: float | None


class FunnelRow(FunnelMeasures):
    keys: list[str | None] = Field(description="One for each `group_by`. Null where it is not known.")
    name: str | None = Field(description="The front-end product's name, if the rows are by product.")


class Funnels(Grouped):
    group_by: list[CheckoutGroup]
    totals: FunnelMeasures
    rows: list[FunnelRow] = Field(description="The most checkouts first, or in time order if the first key is a time.")
    revenue_outside_checkouts: Money = Field(
        description="Sales on these days, rebills aside, that are in no window. Most have no customer or no time."
    )
    history_starts: date | None = Field(description="Given with `group_by=customer`. Earlier buyers look new.")


class _Sums(NamedTuple):
    checkouts: int = 0
    upsold_checkouts: int = 0
    refunded_checkouts: int = 0
    charged_back_checkouts: int = 0
    initial_revenue: Decimal = ZERO
    upsell_revenue: Decimal = ZERO
    reversals: Decimal = ZERO


_SUMMED_COLUMNS = ("is_upsold", "is_refunded", "is_charged_back", "initial_revenue", "upsell_revenue", "reversals")
_SUMS = """tuple(
    count(), countIf(is_upsold), countIf(is_refunded), countIf(is_charged_back),
    sum(initial_revenue), sum(upsell_revenue), sum(reversals)
)"""


class _Group(NamedTuple):
    keys: list[str | None]
    name: str | None
    sums: _Sums


def build_funnels(
    db: Database, scope: Scope, health: ClientHealth, group_by: Sequence[CheckoutGroup], page: slice = ALL_GROUPS
) -> Funnels:
    """Build the funnels report, in the scope's currency."""
    if len(set(group_by)) < len(group_by):
        raise Invalid(f"The rows are grouped by {group_by[0]} twice. Choose two different things, or one.")
    with ThreadPoolExecutor(2) as pool:
        outside = pool.submit(_sum_outside_checkouts, db, scope)
        history_starts = pool.submit(_find_first_day, db, scope) if "customer" in group_by else None
        groups = _read_groups(db, scope, group_by)

    columns = zip(*(group.sums for group in groups), strict=True)
    totals: list[Any] = [sum(column) for column in columns]
    listed = groups if group_by else []
    return Funnels(
        **build_scoped_fields(scope),
        group_by=list(group_by),
        totals=FunnelMeasures(**_derive_measures(_Sums(*totals), scope.currency)),
        rows=[
            FunnelRow(keys=keys, name=name, **_derive_measures(sums, scope.currency))
            for keys, name, sums in listed[page]
        ],
        groups=len(listed),
        revenue_outside_checkouts=outside.result(),
        history_starts=history_starts.result() if history_starts else None,
        warnings=list_warnings(health, scope),
    )


def _read_groups(db: Database, scope: Scope, group_by: Sequence[CheckoutGroup]) -> list[_Group]:
    keys = [f"key_{number}" for number in range(len(group_by))]
    named = [f"{build_key_sql(group)} AS {key}" for group, key in zip(group_by, keys, strict=True)]
    by_time = keys[:1] if group_by and group_by[0] in TIME_GROUPS else []
    name = "product_name" if "product" in group_by else "NULL"
    sql = f"""
        SELECT [{", ".join(named)}], max({name}), {_SUMS}
        FROM {build_source_sql(scope, group_by, name, *_SUMMED_COLUMNS)}
        GROUP BY {", ".join(keys) or "()"} ORDER BY {", ".join([*by_time, "count() DESC", *keys])}
    """
    return select_groups(db, _Group, sql, **scope.parameters)


def _sum_outside_checkouts(db: Database, scope: Scope) -> Decimal:
    sql = f"""
        SELECT sum(net_value) FROM {ROWS} AND {REPORTABLE} AND {IN_CURRENCY} AND window_started_at IS NULL
            AND NOT {IS_REVERSAL} AND transaction_class != 'rebill'
            AND {scope.narrow_by_orders(scope.build_range_sql())}
    """
    return quantize_for_display(db.select_column(Decimal, sql, **scope.parameters)[0], scope.currency)


def _find_first_day(db: Database, scope: Scope) -> date | None:
    first_day = build_local_day_sql("min(transaction_at)")
    sql = f"SELECT {first_day} FROM {ROWS} AND {REPORTABLE} AND {IN_CURRENCY} AND NOT {IS_REVERSAL}"
    (day,) = db.select(tuple[date | None], sql, **scope.parameters)[0]
    return day


def _derive_measures(sums: _Sums, currency: str) -> dict[str, Any]:
    checkouts = sums.checkouts
    gross = sums.initial_revenue + sums.upsell_revenue
    low, high = compute_wilson_interval(sums.upsold_checkouts, checkouts) if checkouts else (None, None)
    return sums._asdict() | {
        "take_rate": compute_share(sums.upsold_checkouts, checkouts),
        "take_rate_low": low,
        "take_rate_high": high,
        "initial_revenue": quantize_for_display(sums.initial_revenue, currency),
        "upsell_revenue": quantize_for_display(sums.upsell_revenue, currency),
        "reversals": quantize_for_display(sums.reversals, currency),
        "aov_initial": compute_average(sums.initial_revenue, checkouts, currency),
        "aov": compute_average(gross, checkouts, currency),
        "aov_net": compute_average(gross + sums.reversals, checkouts, currency),
        "refund_share": compute_share(sums.refunded_checkouts, checkouts),
        "chargeback_share": compute_share(sums.charged_back_checkouts, checkouts),
    }


def compute_wilson_interval(successes: int, trials: int) -> tuple[float, float]:
    """Compute the 95% interval of a rate. Unlike the usual one, it holds for few trials and for rates near 0."""
    centre = (successes + _Z**2 / 2) / (trials + _Z**2)
    spread = _Z * sqrt(successes * (trials - successes) / trials + _Z**2 / 4) / (trials + _Z**2)
    return round(max(0.0, centre - spread), 6), round(centre + spread, 6)
