"""One client's overview."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

from fastapi import Request, Response

from app.dashboard import formatting
from app.dashboard.links import Links
from app.dashboard.page_context import PageFilters, View, asked, during, view_of
from app.dashboard.rendering import render
from app.dashboard.routes import pages
from app.dashboard.sessions import ShownClient, TheVisitor
from app.dashboard.widgets import kpis, tables, trend, upsells
from app.dashboard.widgets.kpis import INITIAL, KINDS, UNCLASSIFIED, UPSELLS, Kind
from app.dashboard.widgets.tables import Cell, Table
from app.reports.common.measures import Measures
from app.reports.coverage.report import Gap, coverage
from app.reports.lifecycle import lifecycle

router = pages()


class Headline(NamedTuple):
    title: str
    tone: str | None
    now: Cell
    before: Cell | None
    change: Cell


class _Reading(NamedTuple):
    """One period's totals, and links to that period's rows."""

    totals: Measures
    links: Links


@router.get("")
def overview(request: Request, visitor: TheVisitor, owner: ShownClient) -> Response:
    query = asked(request, PageFilters)
    view = view_of(request, visitor, owner, query, trend.MEASURES)
    db = view.store.db
    scope = view.scope
    health = view.health
    previous = view.period.previous
    with ThreadPoolExecutor(4) as pool:
        covered = pool.submit(coverage, db, scope, health, one_currency=query.currency is not None)
        report = pool.submit(lifecycle, db, scope, health)
        earlier = previous and pool.submit(lifecycle, db, during(scope, previous), health)
        sold = pool.submit(upsells.read, view)
        offers = pool.submit(upsells.offer_conversion, view)
        over_time = trend.read(view)

    now = _Reading(report.result().totals, view.links)
    before = _Reading(earlier.result().totals, view.links.during(previous.query)) if earlier and previous else None
    gaps = [*covered.result().gaps, *covered.result().excluded]
    listed = [
        over_time.table,
        _statement(now, before),
        *sold.result(),
        Table("coverage", ("Reason", "Rows", "Amount"), [_gap(view, gap) for gap in gaps]),
    ]
    if query.csv:
        return tables.download(listed, query.csv, view.file_name(query.csv))
    return render(
        request,
        "overview",
        report=report.result(),
        # A comparison with days that were never pulled would look like growth.
        warnings=list(dict.fromkeys(line for one in (report, earlier) if one for line in one.result().warnings)),
        headlines=_headlines(now, before),
        take_rate=kpis.take_rate(*now),
        trend=over_time,
        offers=offers.result(),
        tables={table.name: table for table in listed},
    )


def _headlines(now: _Reading, before: _Reading | None) -> list[Headline]:
    shown: list[tuple[str, str | None, Callable[[Measures, Links], Cell]]] = [
        ("Net revenue", None, kpis.revenue),
        *((kind.title, kind.classes[0], partial(kpis.revenue, kind=kind)) for kind in (INITIAL, UPSELLS)),
        ("Take rate", None, kpis.take_rate),
        ("Orders", None, kpis.orders),
    ]
    return [
        Headline(title, tone, new, old, kpis.change(new, old))
        for title, tone, figure in shown
        for new, old in [(figure(*now), before and figure(*before))]
    ]


def _statement(now: _Reading, before: _Reading | None) -> Table:
    def amounts(kind: Kind | None) -> list[Cell]:
        new = kpis.revenue(*now, kind)
        old = before and kpis.revenue(*before, kind)
        moved = kpis.change(new, old)
        # More money without a class is not an improvement.
        return [new, old, moved.but(tone=None) if kind is UNCLASSIFIED else moved] if old else [new]

    rows = [
        [
            tables.text(kind.title, tone=kind.classes[0]),
            tables.number(getattr(now.totals, kind.number), now.links.rows(transaction_class=kind.classes[0])),
            *amounts(kind),
        ]
        for kind in KINDS
    ]
    headers = ["Class", "Count", "Amount", *(["Previous", "Change"] if before else [])]
    return Table("classes", headers, rows, [tables.text("Net revenue"), tables.text(None), *amounts(None)])


def _gap(view: View, gap: Gap) -> list[Cell]:
    title = tables.text(formatting.reason(gap.reason), note=formatting.plain(gap.meaning))
    if gap.amount is None or gap.currency is None:
        return [title, tables.number(gap.rows, view.links.to("health")), tables.missing()]
    # Under its own currency, money in another would no longer be "other".
    own = {} if gap.reason == "other_currency" else {"currency": gap.currency}
    rows = view.links.to("rows", reason=gap.reason, **own)
    return [title, tables.number(gap.rows, rows), tables.money(gap.amount, gap.currency, rows)]
