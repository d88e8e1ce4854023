"""The cohorts page: revenue for each customer as they age, what they cost, and how long they keep paying."""

from typing import get_args

from fastapi import Request, Response

from app.dashboard.page_context import PageFilters, build_context, default_to_all_time, parse_query
from app.dashboard.rendering import render
from app.dashboard.routes import create_page_router
from app.dashboard.sessions import PageClientDep, UserDep
from app.dashboard.widgets import cohorts, tables
from app.reports.cohorts.report import build_cohorts
from app.reports.cohorts.sql import CohortGroup
from app.reports.common.groups import ALL_GROUPS
from app.routers.common.downloads import add_cursor, choose_page
from app.routers.common.paging import Paging
from app.routers.economics import CohortOptions

router = create_page_router()


class CohortsQuery(CohortOptions, PageFilters, Paging):
    pass


@router.get("/cohorts")
def show_cohorts(request: Request, user: UserDep, client_account: PageClientDep) -> Response:
    query = default_to_all_time(parse_query(request, CohortsQuery))
    context = build_context(request, user, client_account, query)
    page = ALL_GROUPS if query.csv else choose_page(query)
    report = build_cohorts(context.store.db, context.scope, context.health, query.group_by, query.cycle_days, page)
    shown = cohorts.CohortTables(context, report)
    listed = [shown.build_values(), shown.build_repeats(), shown.build_retention()]
    if query.csv:
        return tables.download(listed, query.csv, context.name_download(query.csv))
    return render(
        request,
        "cohorts",
        report=add_cursor(report, page),
        tables={table.name: table for table in listed},
        curves=shown.build_curves(),
        groups=get_args(CohortGroup),
    )
