"""The funnels page: what a checkout is worth, by product, funnel, affiliate and more."""

from typing import get_args

from fastapi import Request, Response
from pydantic import Field

from app.dashboard.page_context import PageFilters, build_context, parse_query
from app.dashboard.rendering import render
from app.dashboard.routes import create_page_router
from app.dashboard.sessions import PageClientDep, UserDep
from app.dashboard.widgets import checkouts, tables
from app.reports.checkouts.funnels import build_funnels
from app.reports.checkouts.sql import CheckoutGroup
from app.reports.common.groups import ALL_GROUPS
from app.routers.common.downloads import add_cursor, choose_page
from app.routers.common.paging import Paging

router = create_page_router()


class FunnelsQuery(PageFilters, Paging):
    group_by: list[CheckoutGroup] = Field(["product"], max_length=2)


@router.get("/funnels")
def show_funnels(request: Request, user: UserDep, client_account: PageClientDep) -> Response:
    query = parse_query(request, FunnelsQuery)
    context = build_context(request, user, client_account, query)
    page = ALL_GROUPS if query.csv else choose_page(query)
    report = build_funnels(context.store.db, context.scope, context.health, list(dict.fromkeys(query.group_by)), page)
    table = checkouts.build_funnels_table("funnels", context, report)
    if query.csv:
        return tables.download([table], query.csv, context.name_download(query.csv))
    return render(
        request,
        "funnels",
        report=add_cursor(report, page),
        table=table,
        totals=checkouts.build_measure_cells(context, report.totals, ["all"]),
        groups=get_args(CheckoutGroup),
    )
