"""The paid-acquisition report: three revenues from three sources, side by side. None is estimated from another."""

from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from pydantic import BaseModel, Field

from app.ledger.ads import Fact, Level, Place, platform_of
from app.reports.fields import Money
from app.reports.health import ClientHealth
from app.reports.lifecycle import lifecycle
from app.reports.paid.columns import Commerce, Revenues, revenues
from app.reports.paid.places import by_place, common, grouped, keys_of, narrowed
from app.reports.paid.query import PaidQuery
from app.reports.paid.shapes import Located, PaidReport, heading, located, money, revenue_of
from app.reports.paid.snapshots import Reading
from app.reports.paid.sources import Sources
from app.reports.scope import Scope
from app.store.database import Database

_CLIENT_ONLY = "The ledger's revenue is known for the whole client only: nothing links each sale to one ad."


class AcquisitionRow(Revenues, Located):
    pass


class OtherSpend(BaseModel):
    currency: str
    spend: Money
    total_revenue: Money | None
    crm_revenue: Money | None


class Acquisition(PaidReport):
    note: str = "The three revenues come from three sources, and are not expected to add up."
    totals: Revenues
    rows: list[AcquisitionRow]
    other_currencies: list[OtherSpend] = Field(description="Left out of the totals: nothing is converted.")


class Side(NamedTuple):
    """One source under the report's filters."""

    name: str
    facts: list[Fact]
    missing: str | None
    platforms: set[str] | None
    """Those that it speaks of at all. None if it speaks of any."""

    def of(self, facts: Sequence[Fact], platforms: Collection[str], currency: str) -> Sequence[Fact] | str:
        """Those of its facts that are in the currency. Its silence is a zero only on a platform that it covers."""
        if self.missing:
            return self.missing
        if platforms and self.platforms is not None and self.platforms.isdisjoint(platforms):
            return f"There are no figures of this kind for {', '.join(sorted(platforms))} from {self.name}."
        ours = [fact for fact in facts if fact.currency == currency]
        return ours if ours or not facts else f"It is all in {_currencies(facts)}, and nothing is converted."


def acquisition(db: Database, scope: Scope, health: ClientHealth, query: PaidQuery) -> Acquisition:
    sources, currency = Sources(db, scope, health, query), scope.currency
    needs = query.needs_for_totals, query.needs_for_rows
    with ThreadPoolExecutor(1) as pool:
        spending = pool.submit(lambda: [sources.ads(need) for need in needs])
        credited = [sources.paid_credit(need) for need in needs]
    readings = [*spending.result(), *credited]
    known = {fact.place for reading in readings for fact in reading.facts} if query.filters else set()
    ads, ad_parts = (_side(one, "the ad platforms", query, known) for one in spending.result())
    name, is_utm = ", ".join(sources.stream.connectors), sources.stream.kind == "utm"
    credit, credit_parts = (_side(one, name, query, known, covers_all=is_utm) for one in credited)
    warnings = [*sources.warnings(of_ads=True), *(warning for reading in readings for warning in reading.warnings)]

    commerce: Commerce | str = _CLIENT_ONLY
    if query.grain == "client" and not query.filters:
        ledger = lifecycle(db, scope, health)
        taken = Commerce(ledger.totals.initial_revenue, ledger.totals.upsell_revenue)
        commerce, warnings = taken if scope.connectors else ledger.warnings[0], warnings + ledger.warnings
    platforms = {fact.place.platform for fact in (*ads.facts, *credit.facts)}
    if query.platform:
        platforms.add(platform_of(query.platform))
    totals = Revenues(
        **revenues(
            ads.of(ads.facts, platforms, currency),
            credit.of(credit.facts, platforms, currency),
            commerce,
            currency,
            _unspent(ads, credit, currency),
        )
    )
    rows = list(_rows(ad_parts, credit_parts, query.level, currency)) if query.level else []
    listed = money((row.spend for row in rows if row.spend), currency)
    if rows and totals.spend is not None and not ad_parts.missing and listed != totals.spend:
        warnings.append(
            f"The rows hold {listed:,} of the {totals.spend:,} spent. A platform reports each level on its own, "
            "and leaves out what has no place there, such as Performance Max below its campaign, or a deleted ad."
        )
    return Acquisition(
        **heading(scope, query, sources.stream),
        totals=totals,
        rows=sorted(rows, key=lambda row: (-(row.spend or 0), -(row.crm_revenue or 0), row.name or "", row.id or "")),
        rows_unavailable=f"{ad_parts.missing} {credit_parts.missing}"
        if ad_parts.missing and credit_parts.missing
        else None,
        other_currencies=list(_other_currencies(ads, credit, currency)),
        warnings=list(dict.fromkeys(warnings)),
    )


def _side(reading: Reading, name: str, query: PaidQuery, known: set[Place], *, covers_all: bool = False) -> Side:
    platforms = None if covers_all else {fact.place.platform for fact in reading.facts}
    return Side(name, narrowed(reading.facts, query.filters, known), reading.missing, platforms)


def _rows(ads: Side, credit: Side, level: Level, currency: str) -> Iterator[AcquisitionRow]:
    keys = keys_of({fact.place.down_to(level) for fact in (*credit.facts, *ads.facts)}, level)
    spent, credited = by_place(ads.facts, keys, level), by_place(credit.facts, keys, level)
    for key in spent.keys() | credited.keys():
        mine, theirs = spent.get(key, []), credited.get(key, [])
        if all(fact.currency != currency for fact in (*mine, *theirs)):
            continue
        # The platform's own names come last, so they win.
        place = common(list({fact.place.down_to(level): None for fact in (*theirs, *mine)}))
        is_placed = mine or any(place.at(level))
        columns = revenues(
            ads.of(mine, [place.platform], currency) if is_placed else f"This credit names no {level}.",
            credit.of(theirs, [place.platform], currency),
            _CLIENT_ONLY,
            currency,
            _in_other_currencies(mine, currency),
        )
        yield AcquisitionRow(**located(place, level), **columns)


def _unspent(ads: Side, credit: Side, currency: str) -> str | None:
    """Why a return on this spend would flatter."""
    if unknown := {fact.place.platform for fact in credit.facts if fact.revenue} - (ads.platforms or set()):
        return f"Sales are credited to {', '.join(sorted(unknown))}, whose spend is not known."
    return _in_other_currencies(ads.facts, currency)


def _in_other_currencies(ads: Sequence[Fact], currency: str) -> str | None:
    others = [fact for fact in ads if fact.currency != currency and fact.spend]
    return f"Some spend is in {_currencies(others)}, and nothing is converted." if others else None


def _currencies(facts: Sequence[Fact]) -> str:
    return ", ".join(sorted({fact.currency for fact in facts}))


def _other_currencies(ads: Side, credit: Side, currency: str) -> Iterator[OtherSpend]:
    spent, credited = (grouped((fact.currency, fact) for fact in side.facts) for side in (ads, credit))
    for code in sorted((spent.keys() | credited.keys()) - {currency}):
        yield OtherSpend(
            currency=code,
            spend=money((fact.spend for fact in spent.get(code, [])), code),
            total_revenue=revenue_of(spent[code], code) if code in spent else None,
            crm_revenue=revenue_of(credited[code], code) if code in credited else None,
        )
