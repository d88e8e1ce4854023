"""The paid-acquisition report: three revenues from three sources, side by side. None is estimated from another."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from pydantic import BaseModel, Field

from app.grouping import group_by_key
from app.ledger.ad_metrics import AdLevel, normalize_platform
from app.reports.common.scope import Scope
from app.reports.common.types import Money
from app.reports.health.report import ClientHealth
from app.reports.lifecycle import lifecycle
from app.reports.paid.ad_matching import by_place, common, keys_of, unmatched
from app.reports.paid.availability import UNMATCHED, Side, sides
from app.reports.paid.columns import Commerce, Revenues, revenues
from app.reports.paid.query import PaidQuery
from app.reports.paid.roas_guard import Returns
from app.reports.paid.schemas import Located, PaidReport, heading, located, money, revenue_of
from app.reports.paid.sources import Sources
from app.store.clickhouse.client import Database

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


def acquisition(db: Database, scope: Scope, health: ClientHealth, query: PaidQuery) -> Acquisition:
    sources = Sources(db, scope, health, query)
    currency = scope.currency
    needs = query.needs_for_totals, query.needs_for_rows
    with ThreadPoolExecutor(1) as pool:
        spending = pool.submit(lambda: [sources.ads(need) for need in needs])
        credited = [sources.paid_credit(need) for need in needs]
    readings = [*spending.result(), *credited]
    known = {fact.ad_path for reading in readings for fact in reading.facts} if query.filters else set()
    tracker = sources.stream.connectors[0] if sources.stream.kind == "direct" else None
    (ads, credit), (ad_parts, credit_parts) = (
        sides(spent, given, tracker, query.filters, known)
        for spent, given in zip(spending.result(), credited, strict=True)
    )
    returns = Returns(sources)
    warnings = [*sources.warnings(of_ads=True), *(warning for reading in readings for warning in reading.warnings)]

    commerce: Commerce | str = _CLIENT_ONLY
    if query.grain == "client" and not query.filters:
        ledger = lifecycle(db, scope, health)
        taken = Commerce(ledger.totals.initial_revenue, ledger.totals.upsell_revenue)
        commerce = taken if scope.connectors else ledger.warnings[0]
        warnings = warnings + ledger.warnings
    platforms = {fact.ad_path.platform for fact in (*ads.facts, *credit.facts)}
    if query.platform:
        platforms.add(normalize_platform(query.platform))
    totals = Revenues(
        **revenues(
            ads.of(ads.facts, platforms, currency),
            credit.of(credit.facts, platforms, currency),
            commerce,
            currency,
            returns.of_totals(ads, credit, currency, has_commerce=isinstance(commerce, Commerce)),
        )
    )
    rows = list(_rows(ad_parts, credit_parts, query.level, currency, returns)) if query.level else []
    listed = money((row.spend for row in rows if row.spend), currency)
    if rows and totals.spend is not None and not ad_parts.missing and listed != totals.spend:
        warnings.append(
            f"The rows hold {listed:,} of the {totals.spend:,} spent. A platform reports each level on its own, "
            "and leaves out what has no place there, such as Performance Max below its campaign, or a deleted ad."
        )
    if returns.uncredited:
        warnings.append(returns.uncredited)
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


def _rows(ads: Side, credit: Side, level: AdLevel, currency: str, returns: Returns) -> Iterator[AcquisitionRow]:
    keys = keys_of({fact.ad_path.truncate(level) for fact in (*credit.facts, *ads.facts)}, level)
    spent = by_place(ads.facts, keys, level)
    credited = by_place(credit.facts, keys, level)
    # UTM values are tied to the ad facts' own places, so those always match.
    doubtful = {keys[place] for place in unmatched(ads.facts, credit.facts, level)} if credit.platforms else set()
    for key in spent.keys() | credited.keys():
        mine = spent.get(key, [])
        theirs = credited.get(key, [])
        if all(fact.currency != currency for fact in (*mine, *theirs)):
            continue
        # The platform's own names come last, so they win.
        place = common(list({fact.ad_path.truncate(level): None for fact in (*theirs, *mine)}))
        spend = ads.of(mine, [place.platform], currency)
        crm = credit.of(theirs, [place.platform], currency)
        if not mine and not any(place.get_id_and_name(level)):
            spend = f"This credit names no {level}."
        elif key in doubtful:
            spend = spend or UNMATCHED
            crm = crm or UNMATCHED
        columns = revenues(spend, crm, _CLIENT_ONLY, currency, returns.of_row(mine, currency))
        yield AcquisitionRow(**located(place, level), **columns)


def _other_currencies(ads: Side, credit: Side, currency: str) -> Iterator[OtherSpend]:
    spent, credited = (group_by_key((fact.currency, fact) for fact in side.facts) for side in (ads, credit))
    for code in sorted((spent.keys() | credited.keys()) - {currency}):
        yield OtherSpend(
            currency=code,
            spend=money((fact.spend for fact in spent.get(code, [])), code),
            total_revenue=revenue_of(spent[code], code) if code in spent else None,
            crm_revenue=revenue_of(credited[code], code) if code in credited else None,
        )
