"""Orders that two counted connectors both seem to hold."""

from datetime import datetime
from decimal import Decimal
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field

from app.ledger.money import quantize_for_display
from app.reports.common.scope import IN_CURRENCY, IS_REVERSAL, REPORTABLE, ROWS, Scope
from app.reports.common.types import Money
from app.store.clickhouse.client import Database

_HOUR_IN_MICROSECONDS = 3_600_000_000
_SALE = f"{REPORTABLE} AND NOT {IS_REVERSAL}"

Rule = Literal["order_id", "email_and_total"]
_RULES: dict[int, Rule] = {1: "order_id", 2: "email_and_total"}
"""The rules by their numbers in the SQL. Where both match an order, the one with the lower number is named."""


class _Copy(NamedTuple):
    connector: str
    order_id: str
    currency: str
    at: datetime | None
    rows: int
    amount: Decimal
    original: tuple[int, str, str]
    """The number of the rule that matched, and the original's connector and order."""


class Overlap(BaseModel):
    connector: str = Field(description="Of the copy: the connector whose name sorts later.")
    order_id: str
    ordered_at: datetime | None
    rows: int
    amount: Money = Field(description="Of the copy's sale rows in the range.")
    currency: str
    original_connector: str
    original_order_id: str
    matched_by: Rule


def can_overlap(scope: Scope) -> bool:
    return len(scope.connectors) > 1


def build_is_copy_sql(scope: Scope) -> str:
    """Build the condition that a row is a copy. Of two connectors, the one whose name sorts later holds the copy."""
    if not can_overlap(scope):
        return "0"
    return f"({_SALE} AND (connector, order_id) IN (SELECT held_by, held_as FROM ({_build_matches_sql(scope)})))"


def list_overlaps(
    db: Database, scope: Scope, after: tuple[str, str, str] | None, limit: int, *, one_currency: bool
) -> list[Overlap]:
    """List the copies that coverage counts, each with its original, by connector, `order_id` and currency."""
    if not can_overlap(scope):
        return []
    sql = f"""
        SELECT connector, order_id, currency, ordered_at, lines, amount, best FROM (
            SELECT connector, order_id, currency, min(transaction_at) AS ordered_at, count() AS lines,
                sum(net_value) AS amount
            FROM {ROWS} AND {_SALE} AND {scope.build_range_or_undated_sql()}
                AND {IN_CURRENCY if one_currency else "1"}
                AND (connector, order_id, currency)
                    > ({{after_connector:String}}, {{after_order:String}}, {{after_currency:String}})
            GROUP BY connector, order_id, currency
        ) AS sold
        JOIN (
            SELECT held_by, held_as, min(original) AS best FROM ({_build_matches_sql(scope)}) GROUP BY held_by, held_as
        ) AS copies ON connector = held_by AND order_id = held_as
        ORDER BY connector, order_id, currency LIMIT {limit:d}
    """
    after_connector, after_order, after_currency = after or ("", "", "")
    start = {"after_connector": after_connector, "after_order": after_order, "after_currency": after_currency}
    found = db.select(_Copy, sql, **scope.parameters, **start)
    return [
        Overlap(
            connector=connector,
            order_id=order_id,
            ordered_at=at,
            rows=rows,
            amount=quantize_for_display(amount, currency),
            currency=currency,
            original_connector=holder,
            original_order_id=original,
            matched_by=_RULES[rule],
        )
        for connector, order_id, currency, at, rows, amount, (rule, holder, original) in found
    ]


def _build_matches_sql(scope: Scope) -> str:
    """Build a query of each copy with each of its originals. It sorts only the orders that matter to the range."""
    sales = f"FROM {ROWS} AND {_SALE}"
    in_range = near = "1"
    if scope.is_bounded:
        in_range = f"order_id IN (SELECT order_id {sales} AND {scope.build_range_or_undated_sql()})"
        # An order's time is its first line's, which may be before the range, or after it if another is undated.
        near = f"""order_id IN (
            WITH (
                SELECT (min(transaction_at), max(transaction_at)) {sales} AND {in_range}
            ) AS span
            SELECT order_id {sales} AND transaction_at BETWEEN span.1 - INTERVAL 1 HOUR AND span.2 + INTERVAL 1 HOUR
        )"""
    return f"""
        SELECT arrayJoin(arraySlice(holders, 2)) AS held_by, order_id AS held_as,
            (1, holders[1], order_id) AS original
        FROM (
            SELECT order_id, arraySort(groupUniqArray(toString(connector))) AS holders
            {sales} AND {in_range} GROUP BY order_id HAVING length(holders) > 1
        )
        UNION ALL
        SELECT toString(connector), order_id, (2, toString(near.2), near.3)
        FROM ({_build_neighbours_sql(f"{sales} AND {near}")}) ARRAY JOIN [earlier, later] AS near
        WHERE connector_number = partition_number AND near.2 != '' AND abs(near.1 - at) <= {_HOUR_IN_MICROSECONDS}
    """


def _build_neighbours_sql(sales: str) -> str:
    """Build a query of each order with the nearest earlier and later order of the same email and total.

    Each connector has a partition that holds its own orders and those of the connectors before it, which could be
    their originals. Running aggregates find the neighbours, since a join is quadratic in one buyer's orders.
    """
    orders = f"""
        SELECT connector, order_id, currency, indexOf({{connectors:Array(String)}}, connector) AS connector_number,
            sum(net_value) AS total, min(transaction_at) AS ordered_at, max(email_sha) AS email
        {sales} GROUP BY connector, order_id, currency
    """
    return f"""
        SELECT connector, order_id, connector_number, partition_number,
            toUnixTimestamp64Micro(assumeNotNull(ordered_at)) AS at,
            maxIf((at, connector, order_id), connector_number < partition_number) OVER (
                PARTITION BY partition_number, email, currency, total
                ORDER BY at, connector_number ROWS UNBOUNDED PRECEDING
            ) AS earlier,
            minIf((at, connector, order_id), connector_number < partition_number) OVER (
                PARTITION BY partition_number, email, currency, total
                ORDER BY at DESC, connector_number ROWS UNBOUNDED PRECEDING
            ) AS later
        FROM ({orders}) ARRAY JOIN range(connector_number, length({{connectors:Array(String)}}) + 1) AS partition_number
        WHERE email IS NOT NULL AND ordered_at IS NOT NULL
    """
