"""The offers report: the vendor's offer conversion rate beside the ledger's take rate.

The first is a share of offer views, and the second a share of checkouts, so they need not agree.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import date
from typing import Literal

from pydantic import BaseModel, Field

from app.connectors import VENDORS
from app.grouping import group_by_key
from app.ledger.vendor_reports import OFFERS_REPORT, OfferCounts
from app.reports.common.envelope import Dated, build_dated_fields
from app.reports.common.measures import build_select
from app.reports.common.scope import IN_CURRENCY, REPORTABLE, ROWS, Dates, Scope, build_local_day_sql
from app.reports.common.types import UNAVAILABLE_DESCRIPTION, Unavailable, build_fields_with_reasons
from app.reports.health.report import ClientHealth, list_warnings
from app.store.clickhouse.client import Database
from app.store.store import Store

OfferGroup = Literal["funnel", "offer", "device"]

# Two funnels may each have an offer of one name.
_KEYS = {"funnel": ("funnel",), "offer": ("funnel", "offer"), "device": ("device",)}
_NO_FILE = "No Zipify statistics file covers these days. Import one into a zipify connector."


class OffersQuery(Dates):
    group_by: OfferGroup = "offer"


class Conversion(BaseModel):
    offer_views: int | None
    accepted_offers: int | None
    offer_conversion_rate: float | None = Field(description="Accepted offers over offer views, by Zipify's counts.")
    unavailable: dict[str, str] = Field(description=UNAVAILABLE_DESCRIPTION)


class OfferTotals(Conversion):
    take_rate: float | None = Field(
        description="The ledger's, over the days that files cover. If they cover none, over the whole range."
    )


class OfferRow(Conversion):
    funnel: str | None = None
    offer: str | None = None
    device: str | None = None


class Covered(BaseModel):
    first: date
    last: date
    days: int = Field(description="How many days have statistics. There may be gaps between the first and the last.")


class Offers(Dated):
    group_by: OfferGroup
    connectors: list[str] = Field(description="The Zipify connectors whose counts are added up.")
    take_rate_connectors: list[str]
    covered: Covered | None = Field(description="The days that files cover. Null if they cover none.")
    note: str = (
        "Offer conversion rate is the share of offer views that were accepted, while take rate is the share of "
        "checkouts followed by a paid upsell, whether or not the buyer was shown an offer."
    )
    totals: OfferTotals
    rows: list[OfferRow] = Field(description="Most viewed first.")
    rows_unavailable: str | None = Field(description="Why there are no rows.")
    warnings: list[str]


def gives_offers(vendor: str) -> bool:
    return VENDORS[vendor].day_report == OFFERS_REPORT


def build_offers(store: Store, scope: Scope, health: ClientHealth, group_by: OfferGroup) -> Offers:
    """Build the offers report."""
    counts_by_connector = {
        connector.name: store.vendor_reports(connector.address).read_days(
            OFFERS_REPORT, list[OfferCounts], scope.start, scope.end
        )
        for connector in store.accounts.list_connectors(scope.client.name)
        if gives_offers(connector.vendor)
    }
    days = sorted({day for by_day in counts_by_connector.values() for day in by_day})
    covered = Covered(first=days[0], last=days[-1], days=len(days)) if days else None
    counts = [count for by_day in counts_by_connector.values() for found in by_day.values() for count in found]
    rows_unavailable = _check_grouping(counts, group_by)
    totals = _measure_conversion(counts) | {"take_rate": _read_take_rate(store.db, scope, days)}
    gaps = _warn_of_gaps(counts_by_connector, scope, covered) if covered else ()
    return Offers(
        **build_dated_fields(scope),
        group_by=group_by,
        connectors=list(counts_by_connector),
        take_rate_connectors=scope.connectors,
        covered=covered,
        totals=OfferTotals(**build_fields_with_reasons(totals)),
        rows=[] if rows_unavailable else _build_rows(counts, _KEYS[group_by]),
        rows_unavailable=rows_unavailable,
        warnings=[*gaps, *list_warnings(health, scope)],
    )


def _check_grouping(counts: Sequence[OfferCounts], group_by: OfferGroup) -> str | None:
    """Give the reason why the counts cannot be grouped in this way, or None if they can."""
    if not counts:
        return _NO_FILE
    if not any(getattr(count, group_by) for count in counts):
        return f"The files name no {group_by}. Import them again with --map {group_by}=COLUMN."
    return None


def _build_rows(counts: Sequence[OfferCounts], key: Sequence[str]) -> list[OfferRow]:
    groups = group_by_key((tuple(getattr(count, part) for part in key), count) for count in counts)
    rows = (
        OfferRow(
            **{part: name or None for part, name in zip(key, names, strict=True)},
            **build_fields_with_reasons(_measure_conversion(groups[names])),
        )
        for names in sorted(groups)
    )
    return sorted(rows, key=lambda row: -(row.offer_views or 0))


def _measure_conversion(counts: Sequence[OfferCounts]) -> dict[str, float | Unavailable]:
    if not counts:
        return dict.fromkeys(("offer_views", "accepted_offers", "offer_conversion_rate"), Unavailable(_NO_FILE))
    views = sum(count.views for count in counts)
    accepted = sum(count.accepted for count in counts)
    rate = round(accepted / views, 6) if views else Unavailable("No offer was viewed.")
    return {"offer_views": views, "accepted_offers": accepted, "offer_conversion_rate": rate}


def _read_take_rate(db: Database, scope: Scope, days: Sequence[date]) -> float | Unavailable:
    on_days = f"{build_local_day_sql()} IN {{days:Array(Date)}}" if days else "1"
    sql = f"""
        SELECT {build_select(["take_rate"])} FROM {ROWS} AND {REPORTABLE} AND {IN_CURRENCY}
            AND {scope.build_range_sql()} AND {on_days}
    """
    (rate,) = db.select(tuple[float | None], sql, days=days, **scope.parameters)[0]
    return Unavailable("The ledger has no checkout that opened a window on these days.") if rate is None else rate


def _warn_of_gaps(counts_by_connector: Mapping[str, Collection[date]], scope: Scope, covered: Covered) -> Iterator[str]:
    first = scope.start or covered.first
    last = scope.end or covered.last
    span = (last - first).days + 1
    for name, days in counts_by_connector.items():
        if len(days) < span:
            yield (
                f"{name} has statistics for {len(days):,} of the {span:,} days from {first} to {last}. "
                "Both rates leave out the days that no file covers."
            )
