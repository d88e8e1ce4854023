"""Why a period's figures are not what they were."""

from collections.abc import Iterable, Iterator
from datetime import timedelta

from fastapi import Request, Response

from app.dashboard.formatting import word_message
from app.dashboard.page_context import PageContext, PageFilters, build_context, parse_query
from app.dashboard.rendering import render
from app.dashboard.routes import create_page_router
from app.dashboard.sessions import PageClientDep, UserDep
from app.dashboard.widgets import tables
from app.dashboard.widgets.tables import Table, build_cells, build_table
from app.errors import Invalid
from app.reports.changes.causes import Cause
from app.reports.changes.report import Changes, ChangesPosition, build_changes, parse_since, stream_changes
from app.reports.tables import (
    CHANGED_ROWS,
    CHANGES_BY_CAUSE,
    CHANGES_BY_CLASS,
    REVENUE_CLASSES,
    Row,
    list_class_changes,
)
from app.reports.transactions.filters import RowFilters
from app.routers.common.paging import Paging, decode_cursor, encode_cursor

router = create_page_router()


class ChangesQuery(PageFilters, Paging):
    since: str | None = None


@router.get("/changes")
def show_changes(request: Request, user: UserDep, client_account: PageClientDep) -> Response:
    query = parse_query(request, ChangesQuery)
    context = build_context(request, user, client_account, query)
    since = parse_since(query.since or str(context.today - timedelta(days=1)), client_account)

    def read(position: ChangesPosition | None, limit: int) -> Changes:
        return build_changes(
            context.store.db, context.scope, context.health, since, RowFilters(), "event", position, limit
        )

    if query.csv == "changes":
        return tables.download(_stream_rows(context, read(None, 1)), query.csv, context.name_download(query.csv))
    try:
        report = read(decode_cursor(query.cursor, ChangesPosition) if query.cursor else None, query.limit)
    except Invalid as problem:
        # Shown under the field that mends it.
        return render(
            request, "changes", problem.status, since=since, report=None, message=word_message(problem.message)
        )
    listed = [
        _build_causes_table(context, report),
        _build_classes_table(context, report),
        _build_rows_table(context, map(vars, report.items), with_links=True),
    ]
    if query.csv:
        return tables.download(listed, query.csv, context.name_download(query.csv))
    return render(
        request,
        "changes",
        since=report.since.astimezone(client_account.zone),
        report=report,
        tables={table.name: table for table in listed},
        cursor=report.next_position and encode_cursor(report.next_position),
    )


def _stream_rows(context: PageContext, report: Changes) -> Iterator[Table]:
    yield _build_rows_table(context, [])
    for changes in stream_changes(context.store.db, context.scope, report, RowFilters()):
        yield _build_rows_table(context, changes)


def _build_causes_table(context: PageContext, report: Changes) -> Table:
    rows = [dict(cause, currency=report.currency) for cause in report.by_cause]
    cells = [build_cells(CHANGES_BY_CAUSE, row, context.zone, rows="#changes", difference="#changes") for row in rows]
    return build_table("causes", CHANGES_BY_CAUSE, cells)


def _build_classes_table(context: PageContext, report: Changes) -> Table:
    rows = []
    for line, change in zip((*REVENUE_CLASSES, None), list_class_changes(report.totals.model_dump()), strict=True):
        href = context.links.rows(transaction_class=line and line.classes)
        row = {**change, "currency": report.currency}
        cells = build_cells(CHANGES_BY_CLASS, row, context.zone, now=href, difference="#changes")
        cells["title"] = cells["title"].with_changes(tone=line and line.classes[0])
        rows.append(cells)
    return build_table("differences", CHANGES_BY_CLASS, rows[:-1], rows[-1])


def _build_rows_table(context: PageContext, changes: Iterable[Row], *, with_links: bool = False) -> Table:
    rows = []
    for change in changes:
        has_link = with_links and change["cause"] is not Cause.CLEARED
        order = context.links.order(change["order_id"], change["connector"]) if has_link else None
        row = {**change, "currency": context.scope.currency}
        rows.append(build_cells(CHANGED_ROWS, row, context.zone, order_name=order, difference=order))
    return build_table("changes", CHANGED_ROWS, rows)
