"""Reconciliation: from the totals that each vendor delivered to the ledger's net revenue, a day at a time."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from decimal import Decimal
from typing import Any, NamedTuple

from pydantic import BaseModel, Field

from app.ledger.money import ZERO, written
from app.reports.coverage import Gap
from app.reports.fields import Money
from app.reports.gaps import in_any_range, meaning_of
from app.reports.health import ClientHealth, warnings_of
from app.reports.lifecycle import GROUPS
from app.reports.scope import ROWS, Scope
from app.reports.vendor_summary import VendorSummary, vendor_summaries
from app.reports.wording import counted
from app.store.database import Database
from app.store.store import Store

ORDERS_A_DAY = 20

# A reversal that is derived from a sale repeats the sale's total, and is no share of it.
_IS_SHARE = "ifNull(order_total < 0 OR (order_total >= 0 AND NOT (is_refund OR is_chargeback)), false)"


class UnbalancedOrder(BaseModel):
    order_id: str
    order_name: str | None
    vendor_total: Money
    rows_total: Money = Field(description="Of its rows of any day, excluded ones too.")
    remainder: Money


class Balance(BaseModel):
    """`vendor_total`, less `excluded_total`, plus `other_days`, is `ledger` plus `remainder`."""

    currency: str
    vendor_total: Money = Field(description="Each total that the vendor stated, once, with reversals negative.")
    excluded: list[Gap]
    excluded_total: Money
    other_days: Money = Field(description="Lines of other days' orders that fall here, less this day's that do not.")
    ledger: Money = Field(description="The lifecycle report's net revenue.")
    remainder: Money = Field(description="What the vendor's totals hold and no row does.")
    unbalanced_orders: int = Field(description="Orders whose rows miss their total. Their remainders may cancel out.")
    explanation: str


class ConnectorBalance(Balance):
    connector: str


class DayBalance(ConnectorBalance):
    day: date | None = Field(description="Null for undated rows, which are only in a report without dates.")
    orders: list[UnbalancedOrder] = Field(description=f"The {ORDERS_A_DAY} with the largest remainders.")


class LeftOut(ConnectorBalance):
    reason: str = Field(description="`other_currency` or `undated`.")
    meaning: str


class Reconciliation(BaseModel):
    client: str
    timezone: str
    start: date | None = Field(serialization_alias="from")
    end: date | None = Field(serialization_alias="to")
    currency: str
    connectors: list[str]
    note: str = "Amounts include tax and shipping. Vendor totals are those delivered, less refunds and chargebacks."
    totals: Balance
    by_connector: list[ConnectorBalance]
    rows: list[DayBalance]
    left_out: list[LeftOut] = Field(description="In neither the rows nor the totals.")
    vendor_summaries: list[VendorSummary]
    warnings: list[str]


class _Part(NamedTuple):
    """A day's rows of one status, or else the totals that its records state."""

    connector: str
    currency: str
    day: date | None
    excluded_as: str | None
    rows: int
    booked: Decimal
    stated: Decimal
    moved: Decimal
    unbalanced: int


class _Order(NamedTuple):
    connector: str
    day: date | None
    order_id: str
    name: str | None
    stated: Decimal
    booked: Decimal


def reconciliation(store: Store, scope: Scope, health: ClientHealth) -> Reconciliation:
    days: dict[tuple[str, date | None], list[_Part]] = defaultdict(list)
    left_out: dict[tuple[str, str, str], list[_Part]] = defaultdict(list)
    for part in _parts(store.db, scope):
        if part.currency != scope.currency:
            left_out[part.connector, "other_currency", part.currency].append(part)
        elif part.day is None and scope.is_bounded:
            left_out[part.connector, "undated", part.currency].append(part)
        else:
            days[part.connector, part.day].append(part)
    inside = [part for parts in days.values() for part in parts]
    orders = _unbalanced(store.db, scope) if any(part.unbalanced for part in inside) else {}
    return Reconciliation(
        client=scope.client.name,
        timezone=scope.client.timezone,
        start=scope.start,
        end=scope.end,
        currency=scope.currency,
        connectors=scope.connectors,
        totals=Balance(**_balance(inside, scope.currency)),
        by_connector=[
            ConnectorBalance(connector=name, **_balance([p for p in inside if p.connector == name], scope.currency))
            for name in scope.connectors
        ],
        rows=[
            DayBalance(connector=name, day=day, orders=orders.get((name, day), []), **_balance(parts, scope.currency))
            for (name, day), parts in days.items()
        ],
        left_out=[
            LeftOut(connector=name, reason=reason, meaning=meaning_of(reason), **_balance(parts, currency))
            for (name, reason, currency), parts in left_out.items()
        ],
        vendor_summaries=vendor_summaries(store, scope),
        warnings=warnings_of(health, scope),
    )


def _parts(db: Database, scope: Scope) -> list[_Part]:
    """One statement, so that both halves see the same rows while the ledger is being written."""
    sql = f"""
        SELECT * FROM (
            SELECT connector, currency, {GROUPS["day"].format(moment="transaction_at")} AS day,
                toString(excluded_as) AS status, count() AS lines, sum(net_value) AS booked,
                sumIf(net_value, NOT {_IS_SHARE}) AS stated, sumIf(net_value, {_IS_SHARE}) AS moved, 0 AS unbalanced
            FROM {ROWS} AND {in_any_range(scope)} GROUP BY connector, currency, day, status
            UNION ALL
            SELECT connector, currency, day, NULL, 0, toDecimal128(0, 4), sum(total), -sum(shares),
                uniqExactIf(order_id, total != shares)
            FROM ({_records(scope)}) GROUP BY connector, currency, day
        ) ORDER BY connector, currency, day
    """
    return db.select(_Part, sql, **scope.parameters)


def _records(scope: Scope) -> str:
    """Each record that states a total, on the day of its first line. Its later lines may be outside the range."""
    shares = f"FROM {ROWS} AND {_IS_SHARE}"
    near = f"order_id IN (SELECT order_id {shares} AND {in_any_range(scope)})" if scope.is_bounded else "1"
    return f"""
        SELECT connector, currency, order_id, max(order_name) AS name, min(transaction_at) AS began,
            {GROUPS["day"].format(moment="began")} AS day,
            assumeNotNull(max(order_total)) AS total, sum(net_value) AS shares
        {shares} AND {near}
        GROUP BY connector, currency, order_id, record_id HAVING {scope.in_range("began")} OR began IS NULL
    """


def _unbalanced(db: Database, scope: Scope) -> dict[tuple[str, date | None], list[UnbalancedOrder]]:
    sql = f"""
        SELECT connector, day, order_id, max(name), sum(total) AS stated, sum(shares) AS booked
        FROM ({_records(scope)}) WHERE total != shares AND currency = {{currency:String}}
        GROUP BY connector, day, order_id ORDER BY abs(stated - booked) DESC, order_id
        LIMIT {ORDERS_A_DAY:d} BY connector, day
    """
    found = defaultdict(list)
    for connector, day, order_id, name, stated, booked in db.select(_Order, sql, **scope.parameters):
        amounts = _written(scope.currency, vendor_total=stated, rows_total=booked, remainder=stated - booked)
        found[connector, day].append(UnbalancedOrder(order_id=order_id, order_name=name, **amounts))
    return found


def _balance(parts: Sequence[_Part], currency: str) -> dict[str, Any]:
    by_status: dict[str | None, tuple[int, Decimal]] = {}
    for part in parts:
        rows, amount = by_status.get(part.excluded_as, (0, ZERO))
        by_status[part.excluded_as] = rows + part.rows, amount + part.booked
    _, ledger = by_status.pop(None, (0, ZERO))
    excluded = [
        Gap(reason=str(status), rows=rows, amount=written(amount, currency), currency=currency)
        for status, (rows, amount) in sorted(by_status.items())
    ]
    stated, moved = sum((part.stated for part in parts), ZERO), sum((part.moved for part in parts), ZERO)
    left = sum((amount for _, amount in by_status.values()), ZERO)
    amounts = _written(
        currency,
        vendor_total=stated,
        excluded_total=left,
        other_days=moved,
        ledger=ledger,
        remainder=stated - left + moved - ledger,
    )
    unbalanced = sum(part.unbalanced for part in parts)
    said = _explanation(amounts, excluded, unbalanced, currency)
    return amounts | {"currency": currency, "excluded": excluded, "unbalanced_orders": unbalanced, "explanation": said}


def _written(currency: str, **amounts: Decimal) -> dict[str, Any]:
    return {name: written(amount, currency) for name, amount in amounts.items()}


def _explanation(amounts: dict[str, Decimal], excluded: list[Gap], unbalanced: int, currency: str) -> str:
    said = [f"The totals delivered come to {amounts['vendor_total']:,} {currency}."]
    if excluded:
        said.append(f"Excluded: {', '.join(f'{gap.amount:,} {gap.reason}' for gap in excluded)}.")
    if (moved := amounts["other_days"]) > 0:
        said.append(f"Lines added to orders of earlier days bring {moved:,} more.")
    elif moved:
        said.append(f"Lines worth {-moved:,} were added on a later day, and count there.")
    said.append(f"The ledger has {amounts['ledger']:,}.")
    if unbalanced:
        whose = counted(unbalanced, "order")
        said.append(f"The rows of {whose} miss the vendor's total, which leaves {amounts['remainder']:,} unexplained.")
    return " ".join(said)
