"""The paid-acquisition report: three revenues from three sources, side by side. None is estimated from another."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from pydantic import BaseModel, Field

from app.grouping import group_by_key
from app.ledger.ad_metrics import AdLevel, normalize_platform
from app.reports.common.scope import Scope
from app.reports.common.types import Money, Unavailable
from app.reports.health.report import ClientHealth
from app.reports.lifecycle import build_lifecycle
from app.reports.paid.ad_matching import assign_keys, deduplicate_paths, find_unmatched, group_by_path, merge_paths
from app.reports.paid.availability import UNMATCHED, FilteredSource, filter_sources
from app.reports.paid.columns import LedgerRevenue, Revenues, build_revenues
from app.reports.paid.query import PaidQuery
from app.reports.paid.roas_guard import RoasGuard
from app.reports.paid.schemas import Located, PaidReport, build_path_fields, build_report_fields, sum_money, sum_revenue
from app.reports.paid.sources import PaidSources
from app.store.clickhouse.client import Database

_CLIENT_ONLY = Unavailable(
    "The ledger's revenue is known for the whole client only: nothing links each sale to one ad."
)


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


def build_acquisition(db: Database, scope: Scope, health: ClientHealth, query: PaidQuery) -> Acquisition:
    """Build the paid-acquisition report."""
    sources = PaidSources(db, scope, health, query)
    currency = scope.currency
    dimensions = query.dimensions_for_totals, query.dimensions_for_rows
    with ThreadPoolExecutor(1) as pool:
        ad_readings = pool.submit(lambda: list(map(sources.read_ads, dimensions)))
        credit_for_totals, credit_for_rows = map(sources.read_paid_credit, dimensions)
    ads_for_totals, ads_for_rows = ad_readings.result()
    readings = [ads_for_totals, ads_for_rows, credit_for_totals, credit_for_rows]
    known = {fact.ad_path for reading in readings for fact in reading.facts} if query.filters else set()
    tracker = sources.stream.connectors[0] if sources.stream.kind == "direct" else None
    ads, credit = filter_sources(ads_for_totals, credit_for_totals, tracker, query.filters, known)
    ad_parts, credit_parts = filter_sources(ads_for_rows, credit_for_rows, tracker, query.filters, known)
    guard = RoasGuard(sources)
    warnings = [*sources.list_warnings(of_ads=True), *(warning for reading in readings for warning in reading.warnings)]

    commerce: LedgerRevenue | Unavailable = _CLIENT_ONLY
    ledger = None
    if query.grain == "client" and not query.filters:
        ledger = build_lifecycle(db, scope, health)
        taken = LedgerRevenue(ledger.totals.initial_revenue, ledger.totals.upsell_revenue)
        commerce = taken if scope.connectors else Unavailable(ledger.warnings[0])
        warnings += ledger.warnings
    platforms = {fact.ad_path.platform for fact in (*ads.facts, *credit.facts)}
    if query.platform:
        platforms.add(normalize_platform(query.platform))
    spent = ads.select(ads.facts, platforms, currency)
    credited = credit.select(credit.facts, platforms, currency)
    blockers = guard.check_totals(ads, credit, currency, ledger=ledger)
    totals = Revenues(**build_revenues(spent, credited, commerce, currency, blockers))
    rows = list(_build_rows(ad_parts, credit_parts, query.level, currency, guard)) if query.level else []
    listed = sum_money((row.spend for row in rows if row.spend), currency)
    if rows and totals.spend is not None and not ad_parts.missing and listed != totals.spend:
        warnings.append(
            f"The rows hold {listed:,} of the {totals.spend:,} spent. A platform reports each level on its own, "
            "and leaves out what has no place there, such as Performance Max below its campaign, or a deleted ad."
        )
    if guard.missing_credit:
        warnings.append(guard.missing_credit)
    rows_unavailable = None
    if ad_parts.missing and credit_parts.missing:
        rows_unavailable = f"{ad_parts.missing} {credit_parts.missing}"
    return Acquisition(
        **build_report_fields(scope, query, sources.stream),
        totals=totals,
        rows=sorted(rows, key=lambda row: (-(row.spend or 0), -(row.crm_revenue or 0), row.name or "", row.id or "")),
        rows_unavailable=rows_unavailable,
        other_currencies=list(_sum_other_currencies(ads, credit, currency)),
        warnings=list(dict.fromkeys(warnings)),
    )


def _build_rows(
    ads: FilteredSource, credit: FilteredSource, level: AdLevel, currency: str, guard: RoasGuard
) -> Iterator[AcquisitionRow]:
    keys = assign_keys({fact.ad_path.truncate(level) for fact in (*credit.facts, *ads.facts)}, level)
    spent = group_by_path(ads.facts, keys, level)
    credited = group_by_path(credit.facts, keys, level)
    # UTM values are tied to the ad facts' own paths, so those always match.
    doubtful = {keys[path] for path in find_unmatched(ads.facts, credit.facts, level)} if credit.platforms else set()
    for key in spent.keys() | credited.keys():
        ad_facts = spent.get(key, [])
        credit_facts = credited.get(key, [])
        if all(fact.currency != currency for fact in (*ad_facts, *credit_facts)):
            continue
        # The platform's own names come last, so they win.
        paths = [fact.ad_path.truncate(level) for fact in (*credit_facts, *ad_facts)]
        path = merge_paths(deduplicate_paths(paths))
        spend = ads.select(ad_facts, [path.platform], currency)
        crm = credit.select(credit_facts, [path.platform], currency)
        if not ad_facts and not any(path.get_id_and_name(level)):
            spend = Unavailable(f"This credit names no {level}.")
        elif key in doubtful:
            spend = spend or Unavailable(UNMATCHED)
            crm = crm or Unavailable(UNMATCHED)
        columns = build_revenues(spend, crm, _CLIENT_ONLY, currency, guard.check_row(ad_facts, credit_facts, currency))
        yield AcquisitionRow(**build_path_fields(path, level), **columns)


def _sum_other_currencies(ads: FilteredSource, credit: FilteredSource, currency: str) -> Iterator[OtherSpend]:
    spent = group_by_key((fact.currency, fact) for fact in ads.facts)
    credited = group_by_key((fact.currency, fact) for fact in credit.facts)
    for code in sorted((spent.keys() | credited.keys()) - {currency}):
        yield OtherSpend(
            currency=code,
            spend=sum_money((fact.spend for fact in spent.get(code, [])), code),
            total_revenue=sum_revenue(spent[code], code) if code in spent else None,
            crm_revenue=sum_revenue(credited[code], code) if code in credited else None,
        )
