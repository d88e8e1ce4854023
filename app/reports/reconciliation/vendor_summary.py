"""A vendor's own summary report beside the ledger, over the vendor's days. It can show what was never delivered."""

from datetime import date, datetime
from decimal import Decimal
from typing import NamedTuple
from zoneinfo import ZoneInfo

from pydantic import BaseModel, Field

from app.connectors import VENDORS
from app.connectors.base.contract import choose_zone
from app.ledger.accounts import Connector
from app.ledger.money import ZERO, quantize_for_display
from app.ledger.vendor_reports import SUMMARY_REPORT, DaySummary
from app.reports.common.formatting import format_term
from app.reports.common.scope import IN_CURRENCY, IS_REVERSAL, REPORTABLE, ROWS, Scope, build_local_day_sql
from app.reports.common.types import Money
from app.store.store import Store
from app.store.tables.jobs import PullKind

_SALE = f"NOT {IS_REVERSAL}"
_MEASURES = {
    "new_sales": f"{_SALE} AND NOT is_rebill",
    "rebills": f"{_SALE} AND is_rebill",
    "gross": _SALE,
    "refunds": "is_refund AND NOT is_chargeback",
    "chargebacks": "is_chargeback",
    "net": "1",
}


class Comparison(BaseModel):
    figure: str = Field(description=f"One of: {', '.join(_MEASURES)}.")
    vendor: Money | None = Field(description="Null where the vendor's report does not give it.")
    ledger: Money
    difference: Money | None = Field(description="The vendor's less the ledger's. Null if they cannot be compared.")


class SummaryDay(BaseModel):
    day: date
    figures: list[Comparison]
    sales_tax: Money | None = Field(description="As the vendor reports it.")
    read_at: datetime | None
    agrees: bool
    explanation: str


class VendorSummary(BaseModel):
    connector: str
    timezone: str = Field(description="The vendor's, whose days these are.")
    days: list[SummaryDay]
    explanation: str


class _LedgerDay(NamedTuple):
    amounts: list[Decimal]
    has_other_currency: bool


_EMPTY_DAY = _LedgerDay([ZERO] * len(_MEASURES), False)


def list_vendor_summaries(store: Store, scope: Scope) -> list[VendorSummary]:
    return [
        _compare_summary(store, scope, connector)
        for connector in store.accounts.list_connectors(scope.client.name)
        if connector.name in scope.connectors and VENDORS[connector.vendor].day_report == SUMMARY_REPORT
    ]


def _compare_summary(store: Store, scope: Scope, connector: Connector) -> VendorSummary:
    zone = choose_zone(scope.client, connector, VENDORS[connector.vendor].usual_zone)
    stated = store.vendor_reports(connector.address).read_days(SUMMARY_REPORT, DaySummary, scope.start, scope.end)
    booked = _read_ledger_days(store, scope.with_connectors([connector.name]), zone) if stated else {}
    days = [
        _compare_day(day, stated.get(day), booked.get(day, _EMPTY_DAY), scope.currency, zone)
        for day in sorted(booked.keys() | {day for day, summary in stated.items() if summary.amounts})
    ]
    if days:
        agreeing = sum(day.agrees for day in days)
        explanation = f"The vendor's summary report agrees with the ledger on {agreeing:,} of {len(days):,} days."
    else:
        explanation = "No summary report has been read for these days."
    error = store.pulls.get(connector.address).errors.get(PullKind.METRICS)
    if error:
        explanation += f" The last try to read it failed. {error.cause} {error.remedy}"
    return VendorSummary(connector=connector.name, timezone=zone.key, days=days, explanation=explanation)


def _read_ledger_days(store: Store, scope: Scope, zone: ZoneInfo) -> dict[date, _LedgerDay]:
    sums = (f"sumIf(net_value, {IN_CURRENCY} AND {condition})" for condition in _MEASURES.values())
    # A date without a time, such as a chargeback's, is stored as noon in the client's zone.
    sql = f"""
        SELECT if(
            transaction_timestamp_trust = 'untrusted',
            {build_local_day_sql()},
            {build_local_day_sql(zone="vendor_zone")}
        ) AS day, ([{", ".join(sums)}], toBool(countIf(currency != {{currency:String}}) > 0))
        FROM {ROWS} AND {REPORTABLE} AND toString(day) BETWEEN {{first:String}} AND {{last:String}}
        GROUP BY day
    """
    return dict(store.db.select(tuple[date, _LedgerDay], sql, **scope.parameters, vendor_zone=zone.key))


def _compare_day(day: date, stated: DaySummary | None, booked: _LedgerDay, currency: str, zone: ZoneInfo) -> SummaryDay:
    theirs = {name: quantize_for_display(amount, currency) for name, amount in stated.amounts.items()} if stated else {}
    comparisons = []
    for name, ours in zip(_MEASURES, booked.amounts, strict=True):
        is_comparable = name in theirs and not booked.has_other_currency
        difference = quantize_for_display(theirs[name] - ours, currency) if is_comparable else None
        ledger = quantize_for_display(ours, currency)
        comparisons.append(Comparison(figure=name, vendor=theirs.get(name), ledger=ledger, difference=difference))
    compared = [comparison for comparison in comparisons if comparison.difference is not None]
    differing = [
        f"{format_term(comparison.figure)} by {comparison.difference:,}"
        for comparison in compared
        if comparison.difference
    ]
    if stated is None:
        explanation = "The vendor's report has not been read for this day."
    elif booked.has_other_currency:
        explanation = (
            "The vendor's report names no currency, and this day has sales in another, so they are not compared."
        )
    elif not compared:
        explanation = "The vendor's report has no figures for this day."
    else:
        explanation = f"The vendor's report differs in {', '.join(differing)}." if differing else "They agree."
    agrees = bool(compared) and not differing
    if stated and not agrees and stated.read_at.astimezone(zone).date() <= day:
        explanation += " It was read before the day had ended."
    return SummaryDay(
        day=day,
        figures=comparisons,
        sales_tax=theirs.get("sales_tax"),
        read_at=stated.read_at if stated else None,
        agrees=agrees,
        explanation=explanation,
    )
