"""Why a period's figures are not what they were."""

from collections.abc import Callable, Iterator
from datetime import timedelta

from fastapi import Request, Response

from app.dashboard import formatting
from app.dashboard.page_context import PageFilters, View, asked, view_of
from app.dashboard.rendering import render
from app.dashboard.routes import pages
from app.dashboard.sessions import ShownClient, TheVisitor
from app.dashboard.widgets import tables
from app.dashboard.widgets.kpis import KINDS, revenue
from app.dashboard.widgets.tables import Table
from app.errors import Invalid
from app.reports.changes.report import Changes, Position, changes, moment_of
from app.reports.transactions.report import RowFilters
from app.routers.common.schemas import Paging, from_cursor, to_cursor

router = pages()

_DOWNLOADED_AT_ONCE = 10_000


class ChangesQuery(PageFilters, Paging):
    since: str | None = None


@router.get("/changes")
def list_changes(request: Request, visitor: TheVisitor, owner: ShownClient) -> Response:
    query = asked(request, ChangesQuery)
    view = view_of(request, visitor, owner, query)
    since = moment_of(query.since or str(view.today - timedelta(days=1)), owner)

    def read(position: Position | None, limit: int) -> Changes:
        return changes(view.store.db, view.scope, view.health, since, RowFilters(), "event", position, limit)

    if query.csv == "changes":
        return tables.download(_every_page(view, read), query.csv, view.file_name(query.csv))
    try:
        report = read(from_cursor(query.cursor, Position) if query.cursor else None, query.limit)
    except Invalid as problem:
        # Shown under the field that mends it.
        return render(request, "changes", problem.status, since=since, report=None, message=str(problem))
    listed = [_by_cause(report), _by_class(view, report), _rows(view, report)]
    if query.csv:
        return tables.download(listed, query.csv, view.file_name(query.csv))
    return render(
        request,
        "changes",
        since=report.since.astimezone(owner.zone),
        report=report,
        tables={table.name: table for table in listed},
        cursor=report.next_position and to_cursor(report.next_position),
    )


def _every_page(view: View, read: Callable[[Position | None, int], Changes]) -> Iterator[Table]:
    report = read(None, _DOWNLOADED_AT_ONCE)
    yield _rows(view, report)
    while report.next_position:
        report = read(report.next_position, _DOWNLOADED_AT_ONCE)
        yield _rows(view, report)


def _by_cause(report: Changes) -> Table:
    rows = [
        [
            tables.text(formatting.label(one.cause), note=one.meaning),
            tables.number(one.rows, "#changes"),
            tables.money(one.difference, report.currency, "#changes", signed=True),
        ]
        for one in report.by_cause
    ]
    return Table("causes", ("Cause", "Rows", "Difference"), rows)


def _by_class(view: View, report: Changes) -> Table:
    totals = report.totals
    currency = report.currency
    *rows, total = (
        [
            tables.text(kind.title, tone=kind.classes[0]) if kind else tables.text("Net revenue"),
            tables.money(getattr(totals.then, measure), currency),
            revenue(totals.now, view.links, kind),
            tables.money(getattr(totals.difference, measure), currency, "#changes", signed=True),
        ]
        for kind in (*KINDS, None)
        for measure in [kind.amount if kind else "net_revenue"]
    )
    return Table("differences", ("Class", "Then", "Now", "Difference"), rows, total)


def _rows(view: View, report: Changes) -> Table:
    rows = [
        [
            tables.text(one.order_name or one.order_id, link),
            tables.text(one.connector),
            tables.text(formatting.label(one.cause), note=one.explanation),
            tables.moment(one.changed_at, view.scope.client.zone),
            tables.money(one.difference, report.currency, link, signed=True),
        ]
        for one in report.items
        for link in [view.links.order(one.order_id, one.connector)]
    ]
    return Table("changes", ("Order", "Connector", "What happened", "When", "Difference"), rows)
