"""The checkouts of a scope, and what they can be grouped by."""

from collections.abc import Collection
from typing import Literal

from app.reports.common.groups import TIME_GROUPS
from app.reports.common.scope import IN_CURRENCY, IN_SCOPE, VERSIONS, Scope
from app.reports.lifecycle import GROUP_KEYS
from app.store.clickhouse.client import TIME
from app.store.views import (
    CHECKOUT_COLUMNS,
    CUSTOMER_COLUMNS,
    CUSTOMER_KEY,
    OPENED_AT,
    build_checkouts_sql,
    build_customers_sql,
    choose_columns,
)

CheckoutGroup = Literal[
    "product",
    "funnel",
    "affiliate",
    "coupon",
    "country",
    "utm_source",
    "utm_medium",
    "utm_campaign",
    "utm_content",
    "utm_term",
    "customer",
    "hour",
    "day",
    "week",
    "month",
]


def build_key_sql(group: CheckoutGroup) -> str:
    """Build the SQL for a checkout's key, as text."""
    if group in TIME_GROUPS:
        return f"toString({GROUP_KEYS[group].format(moment='opened_at')})"
    return "if(opened_at <= acquired_at, 'new', 'returning')" if group == "customer" else group


def build_source_sql(scope: Scope, groups: Collection[CheckoutGroup], *measured: str) -> str:
    """Build what follows FROM, for the checkouts that opened in the scope's range, with the columns that are needed."""
    in_range = scope.build_range_sql(OPENED_AT)
    columns = choose_columns(CHECKOUT_COLUMNS, ["opened_at", *groups, *measured])
    if "customer" in groups:
        columns["buyer_key"] = f"anyIf({CUSTOMER_KEY}, transaction_class = 'initial_sale')"
    checkouts = build_checkouts_sql(f"{IN_SCOPE} AND {IN_CURRENCY} AND {scope.narrow_by_orders(in_range)}", columns)
    if "customer" not in groups:
        return f"({checkouts})"

    history = f"{IN_SCOPE} AND {IN_CURRENCY} AND transaction_at < {{end:{TIME}}}"
    if scope.is_bounded:
        history += f" AND {CUSTOMER_KEY} IN (SELECT {CUSTOMER_KEY} FROM {VERSIONS} AND {in_range})"
    customers = build_customers_sql(history, choose_columns(CUSTOMER_COLUMNS, ["acquired_at"]))
    return f"({checkouts}) AS checkouts JOIN ({customers}) AS customers ON buyer_key = customer_key"
