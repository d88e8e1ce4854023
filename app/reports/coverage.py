"""The coverage report: what the lifecycle report could not classify, and what it leaves out."""

from decimal import Decimal

from pydantic import BaseModel, Field

from app.ledger.accounts import Address
from app.ledger.money import written
from app.ledger.row import Status
from app.reports.fields import Money
from app.reports.health import ClientHealth, warnings_of
from app.reports.scope import REPORTABLE, ROWS, Scope
from app.store.database import Database
from app.store.failures import count_failures


class Gap(BaseModel):
    reason: str
    rows: int
    amount: Money | None = Field(description="Null for what could not be read.")
    currency: str | None


class Coverage(BaseModel):
    client: str
    connectors: list[str]
    note: str = "Amounts include tax and shipping. A row may be listed under more than one gap."
    gaps: list[Gap]
    excluded: list[Gap]
    warnings: list[str]


def coverage(db: Database, scope: Scope, health: ClientHealth, *, one_currency: bool) -> Coverage:
    """Undated rows and unreadable deliveries could belong to any range, so they are in every report."""
    currency = "currency = {currency:String}" if one_currency else "1"
    reasons = [
        f"if({REPORTABLE} AND transaction_class = 'unknown' AND {currency}, toString(classification_method), NULL)",
        f"if({REPORTABLE} AND transaction_at IS NULL AND {currency}, 'undated', NULL)",
        f"if({REPORTABLE} AND currency != {{currency:String}}, 'other_currency', NULL)",
        f"if({REPORTABLE} AND {currency}, gap, NULL)",
        f"if({currency}, toString(excluded_as), NULL)",
    ]
    by_reason = f"""
        SELECT arrayJoin([{", ".join(reasons)}]) AS reason, currency, count(), sum(net_value)
        FROM {ROWS} AND ({scope.in_range()} OR transaction_at IS NULL) AND reason IS NOT NULL
        GROUP BY reason, currency ORDER BY reason, currency
    """
    listed = [
        Gap(reason=reason, rows=rows, amount=written(amount, code), currency=code)
        for sql in (by_reason, _over_reversed(scope, currency))
        for reason, code, rows, amount in db.select(tuple[str, str, int, Decimal], sql, **scope.parameters)
    ]
    found = [gap for gap in listed if gap.reason not in list(Status)]
    failures = count_failures(db)
    if failed := sum(failures.get(Address(scope.client.name, name), 0) for name in scope.connectors):
        found.append(Gap(reason="unreadable", rows=failed, amount=None, currency=None))
    return Coverage(
        client=scope.client.name,
        connectors=scope.connectors,
        gaps=found,
        excluded=[gap for gap in listed if gap.reason in list(Status)],
        warnings=warnings_of(health, scope),
    )


def _over_reversed(scope: Scope, currency: str) -> str:
    """Sales reversed by more than they took, with the excess, where the sale or a reversal is in range.

    A line whose amount is only its share of an order's total is judged with the whole order.
    """
    return f"""
        SELECT 'over_reversed', currency, sum(greatest(lines_over, 1)), sum(excess) FROM (
            SELECT currency, countIf(is_line AND balance < 0) AS lines_over,
                least(sumIf(balance, is_line AND balance < 0), sum(balance)) AS excess
            FROM (
                SELECT connector, currency, coalesce(sale_order_id, order_id) AS sold_in,
                    if(is_refund OR is_chargeback, sale_txn_id, txn_id) AS line,
                    sum(net_value) AS balance,
                    countIf(NOT (is_refund OR is_chargeback)) AS sales,
                    countIf(NOT (is_refund OR is_chargeback) AND order_total IS NULL) > 0 AS is_line,
                    countIf({scope.in_range()} OR transaction_at IS NULL) AS in_range
                FROM {ROWS} AND {REPORTABLE} AND {currency}
                    AND (connector, sold_in) IN (
                        SELECT connector, sale_order_id FROM {ROWS} AND sale_order_id IS NOT NULL
                    )
                GROUP BY connector, currency, sold_in, line
            )
            GROUP BY connector, currency, sold_in HAVING excess < 0 AND sum(sales) > 0 AND sum(in_range) > 0
        )
        GROUP BY currency ORDER BY currency
    """
