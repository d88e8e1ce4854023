"""The offers report: Zipify's offer conversion rate beside the ledger's take rate. Neither stands in for the other."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import date
from typing import Any, Literal

from pydantic import BaseModel, Field

from app.connectors.zipify.files import REPORT, OfferCounts
from app.grouping import group_by_key
from app.reports.common.envelope import Dated, dated
from app.reports.common.measures import SELECT_MEASURES, measures_of
from app.reports.common.scope import REPORTABLE, ROWS, Dates, Scope
from app.reports.common.types import UNAVAILABLE, with_reasons
from app.reports.health.report import ClientHealth, warnings_of
from app.store.clickhouse.client import Database
from app.store.store import Store

OfferGroup = Literal["funnel", "offer", "device"]

# Two funnels may each have an offer of one name.
_KEYS = {"funnel": ("funnel",), "offer": ("funnel", "offer"), "device": ("device",)}
_NO_FILE = "No Zipify statistics file covers these days. Import one with --vendor zipify."


class OffersQuery(Dates):
    group_by: OfferGroup = "offer"


class Conversion(BaseModel):
    offer_views: int | None
    accepted_offers: int | None
    offer_conversion_rate: float | None = Field(description="Accepted offers over offer views, by Zipify's counts.")
    unavailable: dict[str, str] = Field(description=UNAVAILABLE)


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


def offers(store: Store, scope: Scope, health: ClientHealth, group_by: OfferGroup) -> Offers:
    held = {
        one.name: store.vendor_reports(one.address).read_days(REPORT, list[OfferCounts], scope.start, scope.end)
        for one in store.accounts.list_connectors(scope.client.name)
        if one.vendor == "zipify"
    }
    days = sorted({day for by_day in held.values() for day in by_day})
    covered = Covered(first=days[0], last=days[-1], days=len(days)) if days else None
    counts = [one for by_day in held.values() for found in by_day.values() for one in found]
    is_named = any(getattr(one, group_by) for one in counts)
    unnamed = f"The files name no {group_by}. Import them again with --map {group_by}=COLUMN."
    return Offers(
        **dated(scope),
        group_by=group_by,
        connectors=list(held),
        take_rate_connectors=scope.connectors,
        covered=covered,
        totals=OfferTotals(**with_reasons(_conversion(counts) | {"take_rate": _take_rate(store.db, scope, days)})),
        rows=_rows(counts, _KEYS[group_by]) if is_named else [],
        rows_unavailable=None if is_named else unnamed if counts else _NO_FILE,
        warnings=[*(_gaps(held, scope, covered) if covered else ()), *warnings_of(health, scope)],
    )


def _rows(counts: Sequence[OfferCounts], key: Sequence[str]) -> list[OfferRow]:
    groups = group_by_key((tuple(getattr(one, part) for part in key), one) for one in counts)
    rows = (
        OfferRow(
            **{part: name or None for part, name in zip(key, names, strict=True)},
            **with_reasons(_conversion(groups[names])),
        )
        for names in sorted(groups)
    )
    return sorted(rows, key=lambda row: -(row.offer_views or 0))


def _conversion(counts: Sequence[OfferCounts]) -> dict[str, float | str]:
    """In place of a figure, text says why there is none."""
    views = sum(one.views for one in counts)
    accepted = sum(one.accepted for one in counts)
    figures: dict[str, float | str] = {
        "offer_views": views,
        "accepted_offers": accepted,
        "offer_conversion_rate": round(accepted / views, 6) if views else "No offer was viewed.",
    }
    return figures if counts else dict.fromkeys(figures, _NO_FILE)


def _take_rate(db: Database, scope: Scope, days: Sequence[date]) -> float | str:
    on_days = "toDate(toTimeZone(transaction_at, {zone:String})) IN {days:Array(Date)}" if days else "1"
    sql = f"""
        SELECT {SELECT_MEASURES} FROM {ROWS} AND {REPORTABLE} AND currency = {{currency:String}}
            AND {scope.in_range()} AND {on_days}
    """
    (row,) = db.select(list[Any], sql, days=days, **scope.parameters)
    rate: float | None = measures_of(row, scope.currency)["take_rate"]
    return "The ledger has no checkout that opened a window on these days." if rate is None else rate


def _gaps(held: Mapping[str, Collection[date]], scope: Scope, covered: Covered) -> Iterator[str]:
    first = scope.start or covered.first
    last = scope.end or covered.last
    span = (last - first).days + 1
    for name, days in held.items():
        if len(days) < span:
            yield (
                f"{name} has statistics for {len(days):,} of the {span:,} days from {first} to {last}. "
                "Both rates leave out the days that no file covers."
            )
