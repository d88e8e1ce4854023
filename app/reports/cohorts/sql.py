"""The customers of a scope, and their sums by cohort."""

from datetime import date
from typing import Literal, NamedTuple

from app.ledger.models import UTM_FIELDS
from app.reports.common.groups import TIME_GROUPS, select_groups
from app.reports.common.scope import IN_CURRENCY, IN_SCOPE, Scope, build_local_day_sql
from app.reports.lifecycle import GROUP_KEYS
from app.store.clickhouse.client import Database
from app.store.views import CUSTOMER_COLUMNS, build_customers_sql, choose_columns

CohortGroup = Literal["month", "week", "product", "funnel", "affiliate", "utm_source", "campaign"]

AGES = (0, 30, 60, 90, 180, 365)
ACQUIRED_ON = build_local_day_sql("acquired_at")
UTM_SET = "[" + ", ".join(f"ifNull({field}, '')" for field in UTM_FIELDS) + "]"
UNITS = 10_000
"""Amounts are added up in ten-thousandths."""
_KEY_COLUMNS = {"campaign": UTM_FIELDS, "product": ("product", "product_name")}

# ClickHouse keeps an array of integers in a fraction of the time and memory that one of tuples or decimals takes.
# A row's day is negative if the row cannot be a repeat purchase.
_IS_REBILL = "s.transaction_class = 'rebill'"
_MAY_REPEAT = "NOT (s.is_refund OR s.is_chargeback) AND s.transaction_class != 'upsell'"
_AT = "assumeNotNull(s.transaction_at)"
_HISTORY = {
    "signed_days": f"groupArray(toInt32(toInt32({build_local_day_sql(_AT)}) * if({_MAY_REPEAT}, 1, -1)))",
    "amounts": "groupArray(reinterpretAsInt64(s.net_value))",
    "rebill_stamps": f"""groupArrayIf(
        bitShiftLeft(toUInt64(toUInt32({_AT})), 32) + toUInt32(cityHash64(s.order_id)), {_IS_REBILL}
    )""",
    "stated_cycles": f"groupArrayIf(ifNull(s.billing_cycle, 0), {_IS_REBILL})",
}
# A stamp is a time in its upper half, and an order in its lower. A rebill order has the time and the cycle of its
# earliest row.
_REBILLS = f"""
    arraySort(rebill_stamps) AS stamps,
    arraySort((cycle, stamp) -> stamp, stated_cycles, rebill_stamps) AS stated,
    arrayMap(repeat -> repeat = 1, arrayEnumerateUniq(arrayMap(stamp -> toUInt32(stamp), stamps))) AS is_first_row,
    arrayFilter((stamp, is_first) -> is_first, stamps, is_first_row) AS order_stamps,
    arrayFilter((cycle, is_first) -> is_first, stated, is_first_row) AS order_cycles,
    arrayMap((cycle, position) -> if(cycle > 0, cycle, position), order_cycles, arrayEnumerate(order_cycles)) AS cycles,
    arrayMap(stamp -> {{last_day:Int32}} - toInt32({build_local_day_sql("toDateTime(bitShiftRight(stamp, 32))")}),
        order_stamps) AS waits,
    arrayDistinct(arrayMap(cycle -> toUInt32(cycle + 1), arrayFilter(
        (cycle, wait) -> wait >= {{cycle_days:UInt32}}, arrayPushFront(cycles, 0), arrayPushFront(waits, lived)
    ))) AS due,
    arrayMap(cycle -> toUInt32(has(cycles, cycle)), due) AS billed
"""


class AgeSums(NamedTuple):
    customers: int
    units: int
    repeat_customers: int


class CohortSums(NamedTuple):
    is_earlier: bool
    key: str | list[str] | None
    """For a campaign, it is the five UTM values."""
    name: str | None
    customers: int
    ages: list[AgeSums]
    rebills: tuple[list[int], list[int], list[int]]
    """The cycles, and how many customers were due and billed in each."""


def build_key_sql(group: CohortGroup) -> str:
    if group in TIME_GROUPS:
        return f"toString({GROUP_KEYS[group].format(moment='acquired_at')})"
    return UTM_SET if group == "campaign" else group


def build_source_sql(scope: Scope, group: str, **more_columns: str) -> str:
    """Build what follows FROM, for the customers who were acquired in the scope's range."""
    key_columns = _KEY_COLUMNS.get(group, (group,))
    columns = choose_columns(CUSTOMER_COLUMNS, ["acquired_at", "starts_with_rebill", *key_columns])
    customers = build_customers_sql(f"{IN_SCOPE} AND {IN_CURRENCY}", columns | more_columns)
    return f"({customers}) WHERE {scope.build_range_sql('acquired_at')}"


def sum_cohorts(db: Database, scope: Scope, group: CohortGroup, ends: date, cycle_days: int) -> list[CohortSums]:
    """Add up each cohort's customers, in one pass over the ledger. `ends` is the last day of history."""
    sql = f"""
        WITH toInt32({ACQUIRED_ON}) AS first_day,
            {{last_day:Int32}} - first_day AS lived,
            arrayMap(day -> toInt32(abs(day) - first_day), signed_days) AS ages,
            arrayMin((day, age) -> if(day > 0 AND age > 0, age, {AGES[-1] + 1}), signed_days, ages) AS repeat_age,
            {_REBILLS}
        SELECT starts_with_rebill, {build_key_sql(group)} AS cohort,
            {"max(product_name)" if group == "product" else "NULL"}, count(),
            [{", ".join(map(_build_age_sql, AGES))}],
            sumMap(due, arrayMap(cycle -> 1, due), billed)
        FROM {build_source_sql(scope, group, **_HISTORY)}
        GROUP BY starts_with_rebill, cohort
    """
    last_day = (ends - date(1970, 1, 1)).days
    return select_groups(db, CohortSums, sql, last_day=last_day, cycle_days=cycle_days, **scope.parameters)


def _build_age_sql(age: int) -> str:
    revenue = f"arraySum((amount, age) -> if(age <= {age}, amount, 0), amounts, ages)"
    is_old_enough = f"lived >= {age}"
    return f"""(
        countIf({is_old_enough}), sumIf({revenue}, {is_old_enough}), countIf({is_old_enough} AND repeat_age <= {age})
    )"""
