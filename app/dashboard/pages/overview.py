"""One client's overview."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

from fastapi import Request, Response

from app.dashboard import formatting
from app.dashboard.links import Links
from app.dashboard.page_context import PageContext, PageFilters, build_context, limit_to_period, parse_query
from app.dashboard.rendering import render
from app.dashboard.routes import create_page_router
from app.dashboard.sessions import PageClientDep, UserDep
from app.dashboard.widgets import checkouts, kpis, tables, trend, upsells
from app.dashboard.widgets.tables import Cell, Table, build_cells, build_table
from app.reports.checkouts.funnels import build_funnels
from app.reports.common.measures import Measures
from app.reports.coverage.report import Gap, build_coverage
from app.reports.lifecycle import build_lifecycle
from app.reports.tables import COVERAGE, INITIAL, REVENUE_CLASSES, UNCLASSIFIED, UPSELLS, RevenueClass

router = create_page_router()


class Headline(NamedTuple):
    title: str
    tone: str | None
    now: Cell
    before: Cell | None
    change: Cell


class _PeriodTotals(NamedTuple):
    """One period's totals, and links to that period's rows."""

    totals: Measures
    links: Links


@router.get("")
def show_overview(request: Request, user: UserDep, client_account: PageClientDep) -> Response:
    query = parse_query(request, PageFilters)
    context = build_context(request, user, client_account, query, trend.MEASURES)
    db = context.store.db
    scope = context.scope
    health = context.health
    previous = context.period.previous
    with ThreadPoolExecutor(4) as pool:
        coverage = pool.submit(build_coverage, db, scope, health, one_currency=query.currency is not None)
        report = pool.submit(build_lifecycle, db, scope, health)
        earlier = previous and pool.submit(build_lifecycle, db, limit_to_period(scope, previous), health)
        funnels = pool.submit(build_funnels, db, scope, health, ["customer"])
        upsell_tables = pool.submit(upsells.build_tables, context)
        offers = pool.submit(upsells.read_offers, context)
        over_time = trend.build_trend(context)

    now = _PeriodTotals(report.result().totals, context.links)
    before = None
    warnings = list(report.result().warnings)
    if earlier and previous:
        before = _PeriodTotals(earlier.result().totals, context.links.with_filters(previous.query))
        # A comparison with days that were never pulled would look like growth.
        warnings += earlier.result().warnings
    gaps = [*coverage.result().gaps, *coverage.result().excluded]
    page_tables = [
        over_time.table,
        _build_classes_table(now, before),
        *upsell_tables.result(),
        checkouts.build_funnels_table("customers", context, funnels.result()),
        build_table("coverage", COVERAGE, [_build_gap_row(context, gap) for gap in gaps]),
    ]
    if query.csv:
        return tables.download(page_tables, query.csv, context.name_download(query.csv))
    return render(
        request,
        "overview",
        report=report.result(),
        warnings=list(dict.fromkeys(warnings)),
        headlines=_build_headlines(now, before),
        take_rate=kpis.build_take_rate_cell(*now),
        funnels=funnels.result(),
        order_values=checkouts.build_measure_cells(context, funnels.result().totals, ["all"]),
        trend=over_time,
        offers=offers.result(),
        tables={table.name: table for table in page_tables},
    )


def _build_headlines(now: _PeriodTotals, before: _PeriodTotals | None) -> list[Headline]:
    shown: list[tuple[str, str | None, Callable[[Measures, Links], Cell]]] = [
        ("Net revenue", None, kpis.build_revenue_cell),
        *((line.title, line.classes[0], partial(kpis.build_revenue_cell, line=line)) for line in (INITIAL, UPSELLS)),
        ("Take rate", None, kpis.build_take_rate_cell),
        ("Orders", None, kpis.build_orders_cell),
    ]
    headlines = []
    for title, tone, build_cell in shown:
        new = build_cell(*now)
        old = before and build_cell(*before)
        headlines.append(Headline(title, tone, new, old, kpis.build_change_cell(new, old)))
    return headlines


def _build_classes_table(now: _PeriodTotals, before: _PeriodTotals | None) -> Table:
    def build_amounts(line: RevenueClass | None) -> list[Cell]:
        new = kpis.build_revenue_cell(*now, line)
        if before is None:
            return [new]
        old = kpis.build_revenue_cell(*before, line)
        change = kpis.build_change_cell(new, old)
        if line is UNCLASSIFIED:
            # More money without a class is not an improvement.
            change = change.with_changes(tone=None)
        return [new, old, change]

    rows = []
    for line in REVENUE_CLASSES:
        title = tables.build_text_cell(line.title, tone=line.classes[0])
        href = now.links.rows(transaction_class=line.classes[0])
        count = tables.build_number_cell(getattr(now.totals, line.count_measure), href)
        rows.append([title, count, *build_amounts(line)])
    headers = ["Class", "Count", "Amount"]
    if before:
        headers += ["Previous", "Change"]
    total = [tables.build_text_cell("Net revenue"), tables.build_text_cell(None), *build_amounts(None)]
    return Table("classes", headers, rows, total)


def _build_gap_row(context: PageContext, gap: Gap) -> dict[str, Cell]:
    if gap.amount is None:
        href = context.links.to("health")
    else:
        # Under its own currency, money in another would no longer be "other".
        currency = {} if gap.reason == "other_currency" else {"currency": gap.currency}
        href = context.links.to("rows", reason=gap.reason, **currency)
    cells = build_cells(COVERAGE, gap.model_dump(), context.zone, rows=href, amount=href)
    return cells | {"reason": tables.build_text_cell(formatting.describe_reason(gap.reason), note=gap.meaning)}
