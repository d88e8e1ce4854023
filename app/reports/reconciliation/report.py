"""Reconciliation: from the totals that each vendor delivered to the ledger's net revenue, a day at a time."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from decimal import Decimal
from typing import Any

from pydantic import BaseModel, Field

from app.grouping import group_by_key
from app.ledger.money import ZERO, quantize_for_display
from app.messages import format_count
from app.reports.common.envelope import Scoped, build_scoped_fields
from app.reports.common.scope import Scope
from app.reports.common.types import Money
from app.reports.coverage.reasons import get_meaning
from app.reports.coverage.report import Gap
from app.reports.health.report import ClientHealth, list_warnings
from app.reports.reconciliation.queries import (
    ORDERS_A_DAY,
    BalancePart,
    UnbalancedOrder,
    list_unbalanced_orders,
    read_parts,
    round_amounts,
)
from app.reports.reconciliation.vendor_summary import VendorSummary, list_vendor_summaries
from app.store.store import Store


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


class Reconciliation(Scoped):
    note: str = (
        "Order totals came with the orders, so they cannot show one that never arrived. "
        "Only a vendor's own report is independent of the ledger. Amounts include tax and shipping."
    )
    totals: Balance
    by_connector: list[ConnectorBalance]
    rows: list[DayBalance]
    left_out: list[LeftOut] = Field(description="In neither the rows nor the totals.")
    vendor_summaries: list[VendorSummary]
    warnings: list[str]


def build_reconciliation(store: Store, scope: Scope, health: ClientHealth) -> Reconciliation:
    """Build the reconciliation report."""
    days: dict[tuple[str, date | None], list[BalancePart]] = defaultdict(list)
    left_out: dict[tuple[str, str, str], list[BalancePart]] = defaultdict(list)
    for part in read_parts(store.db, scope):
        if part.currency != scope.currency:
            left_out[part.connector, "other_currency", part.currency].append(part)
        elif part.day is None and scope.is_bounded:
            left_out[part.connector, "undated", part.currency].append(part)
        else:
            days[part.connector, part.day].append(part)
    inside = [part for parts in days.values() for part in parts]
    by_connector = group_by_key((part.connector, part) for part in inside)
    orders = list_unbalanced_orders(store.db, scope) if any(part.unbalanced for part in inside) else {}
    return Reconciliation(
        **build_scoped_fields(scope),
        totals=Balance(**_sum_balance(inside, scope.currency)),
        by_connector=[
            ConnectorBalance(connector=name, **_sum_balance(by_connector.get(name, []), scope.currency))
            for name in scope.connectors
        ],
        rows=[
            DayBalance(
                connector=name, day=day, orders=orders.get((name, day), []), **_sum_balance(parts, scope.currency)
            )
            for (name, day), parts in days.items()
        ],
        left_out=[
            LeftOut(connector=name, reason=reason, meaning=get_meaning(reason), **_sum_balance(parts, currency))
            for (name, reason, currency), parts in left_out.items()
        ],
        vendor_summaries=list_vendor_summaries(store, scope),
        warnings=list_warnings(health, scope),
    )


def _sum_balance(parts: Sequence[BalancePart], currency: str) -> dict[str, Any]:
    by_status: dict[str | None, tuple[int, Decimal]] = {}
    for part in parts:
        rows, amount = by_status.get(part.excluded_as, (0, ZERO))
        by_status[part.excluded_as] = rows + part.rows, amount + part.booked
    _, ledger = by_status.pop(None, (0, ZERO))
    excluded = [
        Gap(reason=str(status), rows=rows, amount=quantize_for_display(amount, currency), currency=currency)
        for status, (rows, amount) in sorted(by_status.items())
    ]
    stated = sum((part.stated for part in parts), ZERO)
    moved = sum((part.moved for part in parts), ZERO)
    excluded_total = sum((amount for _, amount in by_status.values()), ZERO)
    amounts = round_amounts(
        currency,
        vendor_total=stated,
        excluded_total=excluded_total,
        other_days=moved,
        ledger=ledger,
        remainder=stated - excluded_total + moved - ledger,
    )
    unbalanced = sum(part.unbalanced for part in parts)
    explanation = _describe_balance(amounts, excluded, unbalanced, currency)
    return amounts | {
        "currency": currency,
        "excluded": excluded,
        "unbalanced_orders": unbalanced,
        "explanation": explanation,
    }


def _describe_balance(amounts: dict[str, Decimal], excluded: list[Gap], unbalanced: int, currency: str) -> str:
    sentences = [f"The totals delivered come to {amounts['vendor_total']:,} {currency}."]
    if excluded:
        by_reason = ", ".join(f"{gap.amount:,} {gap.reason}" for gap in excluded)
        sentences.append(f"Excluded: {by_reason}.")
    moved = amounts["other_days"]
    if moved > 0:
        sentences.append(f"Lines added to orders of earlier days bring {moved:,} more.")
    elif moved:
        sentences.append(f"Lines worth {-moved:,} were added on a later day, and count there.")
    sentences.append(f"The ledger has {amounts['ledger']:,}.")
    if unbalanced:
        orders = format_count(unbalanced, "order")
        sentences.append(
            f"The rows of {orders} miss the vendor's total, which leaves {amounts['remainder']:,} unexplained."
        )
    return " ".join(sentences)
