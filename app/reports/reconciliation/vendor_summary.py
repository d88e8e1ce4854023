"""A vendor's own summary report beside the ledger, over the vendor's days. It can show what was never delivered."""

from datetime import date, datetime
from decimal import Decimal
from typing import NamedTuple
from zoneinfo import ZoneInfo

from pydantic import BaseModel, Field

from app.connectors import VENDORS
from app.connectors.checkout_champ.metrics import SUMMARY, DaySummary
from app.ledger.accounts import Connector
from app.ledger.money import ZERO, quantize_for_display
from app.reports.common.formatting import name_of
from app.reports.common.scope import REPORTABLE, ROWS, Scope
from app.reports.common.types import Money
from app.store.store import Store
from app.store.tables.jobs import PullKind

_SALE = "NOT (is_refund OR is_chargeback)"
_FIGURES = {
    "new_sales": f"{_SALE} AND NOT is_rebill",
    "rebills": f"{_SALE} AND is_rebill",
    "gross": _SALE,
    "refunds": "is_refund AND NOT is_chargeback",
    "chargebacks": "is_chargeback",
    "net": "1",
}


class Comparison(BaseModel):
    figure: str = Field(description=f"One of: {', '.join(_FIGURES)}.")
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


class _Booked(NamedTuple):
    amounts: list[Decimal]
    has_other_currency: bool


_NOTHING = _Booked([ZERO] * len(_FIGURES), False)


def vendor_summaries(store: Store, scope: Scope) -> list[VendorSummary]:
    return [
        _summary(store, scope, connector)
        for connector in store.accounts.list_connectors(scope.client.name)
        if connector.name in scope.connectors
        and (pulling := VENDORS[connector.vendor].pulling)
        and pulling.metrics is SUMMARY
    ]


def _summary(store: Store, scope: Scope, connector: Connector) -> VendorSummary:
    zone = ZoneInfo(connector.timezone or VENDORS[connector.vendor].usual_zone or scope.client.timezone)
    stated = store.vendor_reports(connector.address).read_days(SUMMARY.name, DaySummary, scope.start, scope.end)
    booked = _booked(store, scope.over([connector.name]), zone) if stated else {}
    days = [
        _day(day, stated.get(day), booked.get(day, _NOTHING), scope.currency, zone)
        for day in sorted(booked.keys() | {day for day, summary in stated.items() if summary.amounts})
    ]
    said = (
        f"The vendor's summary report agrees with the ledger on {sum(d.agrees for d in days):,} of {len(days):,} days."
    )
    if not days:
        said = "No summary report has been read for these days."
    trouble = store.pulls.get(connector.address).errors.get(PullKind.METRICS)
    if trouble:
        said += f" The last try to read it failed. {trouble.cause} {trouble.remedy}"
    return VendorSummary(connector=connector.name, timezone=zone.key, days=days, explanation=said)


def _booked(store: Store, scope: Scope, zone: ZoneInfo) -> dict[date, _Booked]:
    sums = (f"sumIf(net_value, currency = {{currency:String}} AND {condition})" for condition in _FIGURES.values())
    # A date without a time, such as a chargeback's, is stored as noon in the client's zone.
    sql = f"""
        SELECT if(
            transaction_timestamp_trust = 'untrusted',
            toDate(toTimeZone(transaction_at, {{zone:String}})),
            toDate(toTimeZone(transaction_at, {{theirs:String}}))
        ) AS day, ([{", ".join(sums)}], toBool(countIf(currency != {{currency:String}}) > 0))
        FROM {ROWS} AND {REPORTABLE} AND toString(day) BETWEEN {{first:String}} AND {{last:String}}
        GROUP BY day
    """
    return dict(store.db.select(tuple[date, _Booked], sql, **scope.parameters, theirs=zone.key))


def _day(day: date, stated: DaySummary | None, booked: _Booked, currency: str, zone: ZoneInfo) -> SummaryDay:
    theirs = {name: quantize_for_display(amount, currency) for name, amount in stated.amounts.items()} if stated else {}
    figures = [
        Comparison(
            figure=name,
            vendor=theirs.get(name),
            ledger=quantize_for_display(ours, currency),
            difference=quantize_for_display(theirs[name] - ours, currency)
            if name in theirs and not booked.has_other_currency
            else None,
        )
        for name, ours in zip(_FIGURES, booked.amounts, strict=True)
    ]
    compared = [one for one in figures if one.difference is not None]
    differing = [f"{name_of(one.figure)} by {one.difference:,}" for one in compared if one.difference]
    if stated is None:
        said = "The vendor's report has not been read for this day."
    elif booked.has_other_currency:
        said = "The vendor's report names no currency, and this day has sales in another, so they are not compared."
    elif not compared:
        said = "The vendor's report has no figures for this day."
    else:
        said = f"The vendor's report differs in {', '.join(differing)}." if differing else "They agree."
    agrees = bool(compared) and not differing
    if stated and not agrees and stated.read_at.astimezone(zone).date() <= day:
        said += " It was read before the day had ended."
    return SummaryDay(
        day=day,
        figures=figures,
        sales_tax=theirs.get("sales_tax"),
        read_at=stated.read_at if stated else None,
        agrees=agrees,
        explanation=said,
    )
