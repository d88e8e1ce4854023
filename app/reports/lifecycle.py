"""The lifecycle report: revenue by class."""

from datetime import date
from decimal import Decimal
from typing import Any, Literal

from pydantic import BaseModel, Field

from app.ledger.money import quantize_for_display
from app.reports.common.envelope import Scoped, build_scoped_fields
from app.reports.common.groups import TIME_GROUPS
from app.reports.common.measures import SELECT_MEASURES, Measures, parse_measures
from app.reports.common.scope import IN_CURRENCY, MEASURED, REPORTABLE, ROWS, Scope
from app.reports.common.series import list_keys
from app.reports.common.types import Money
from app.reports.health.report import ClientHealth, list_warnings
from app.store.clickhouse.client import Database

RefundBasis = Literal["event", "sale"]
GroupBy = Literal[
    "day", "week", "month", "connector", "product", "upsell_sequence", "hour", "card_brand", "funnel", "affiliate"
]

TIME_BY_BASIS = {"event": "transaction_at", "sale": "coalesce(sale_at, transaction_at)"}
# A reversal is counted under the product of its sale, so that a product's revenue is net of refunds.
GROUP_KEYS = {
    "day": "toDate(toTimeZone({moment}, {{zone:String}}))",
    "week": "toMonday(toTimeZone({moment}, {{zone:String}}))",
    "month": "toStartOfMonth(toTimeZone({moment}, {{zone:String}}))",
    "connector": "connector",
    "product": "coalesce(sale_product, product_id, product_name)",
    "upsell_sequence": "upsell_sequence",
    "hour": "formatDateTime({moment}, '%Y-%m-%dT%H:00', {{zone:String}})",
    "card_brand": "card_brand",
    "funnel": "funnel",
    "affiliate": "affiliate",
}


class Group(Measures):
    key: str | int | None = Field(
        description="The group's hour or first day, or its value. Null for rows that have none."
    )
    name: str | None = Field(description="A product's name.")


class OtherCurrency(BaseModel):
    currency: str
    rows: int
    amount: Money


class Lifecycle(Scoped):
    refund_basis: RefundBasis
    note: str = "Amounts include tax and shipping, and are after discounts."
    totals: Measures
    rows: list[Group]
    other_currencies: list[OtherCurrency] = Field(description="Left out of the totals: nothing is converted.")
    warnings: list[str]


def build_lifecycle(
    db: Database,
    scope: Scope,
    health: ClientHealth,
    basis: RefundBasis = "event",
    group_by: GroupBy | None = None,
) -> Lifecycle:
    """Build the lifecycle report, in the scope's currency."""
    in_range = scope.build_range_sql(TIME_BY_BASIS[basis])
    if basis == "event":
        in_range = scope.narrow_by_orders(in_range)
    counted = f"FROM {ROWS} AND {MEASURED} AND {in_range}"
    sql = f"SELECT currency, countIf({REPORTABLE}), {SELECT_MEASURES} {counted} GROUP BY currency ORDER BY currency"
    by_currency = db.select(list[Any], sql, **scope.parameters)
    groups = []
    if group_by:
        key = GROUP_KEYS[group_by].format(moment=TIME_BY_BASIS[basis])
        groups = _read_groups(db, scope, counted, key, with_names=group_by == "product")
    if group_by in TIME_GROUPS:
        groups = _add_empty_groups(groups, scope, str(group_by))
    return assemble_lifecycle(scope, health, basis, by_currency, groups)


def assemble_lifecycle(
    scope: Scope, health: ClientHealth, basis: RefundBasis, by_currency: list[list[Any]], groups: list[Group]
) -> Lifecycle:
    """Assemble the report from result rows that each hold a currency, its count of rows, and its measures."""
    found = {currency: (rows, parse_measures(values, currency)) for currency, rows, *values in by_currency}
    _, totals = found.pop(scope.currency, (0, _build_zero_measures(scope.currency)))
    return Lifecycle(
        **build_scoped_fields(scope),
        refund_basis=basis,
        totals=Measures(**totals),
        rows=groups,
        other_currencies=[
            OtherCurrency(currency=currency, rows=rows, amount=measures["net_revenue"])
            for currency, (rows, measures) in found.items()
            if rows
        ],
        warnings=list_warnings(health, scope),
    )


def _read_groups(db: Database, scope: Scope, counted: str, key: str, *, with_names: bool) -> list[Group]:
    sql = f"""
        SELECT {key} AS group_key, {"max(product_name)" if with_names else "NULL"},
            {SELECT_MEASURES}
        {counted} AND {IN_CURRENCY} GROUP BY group_key ORDER BY group_key
    """
    return [
        Group(key=group_key, name=name, **parse_measures(values, scope.currency))
        for group_key, name, *values in db.select(list[Any], sql, **scope.parameters)
    ]


def _add_empty_groups(groups: list[Group], scope: Scope, step: str) -> list[Group]:
    """Add the groups without rows. Where the range is open, the groups stop at the first or the last sale."""
    days = [date.fromisoformat(str(group.key)[:10]) for group in groups if group.key]
    first = scope.parameters["first"] if scope.start else min(days, default=None)
    last = scope.parameters["last"] if scope.end else max(days, default=None)
    if not (first and last):
        return groups
    zeros = _build_zero_measures(scope.currency)
    missing = set(list_keys(first, last, step, scope.client.zone)) - {group.key for group in groups}
    filled = [*groups, *(Group(key=key, name=None, **zeros) for key in missing)]
    return sorted(filled, key=lambda group: (group.key is None, str(group.key)))


def _build_zero_measures(currency: str) -> dict[str, Any]:
    zeros: dict[object, object] = {int: 0, Decimal: quantize_for_display(Decimal(0), currency)}
    return {name: zeros.get(field.annotation) for name, field in Measures.model_fields.items()}
