"""All clients."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from functools import partial

from fastapi import Request, Response

from app.dashboard import formatting, periods
from app.dashboard.links import Links, build_url
from app.dashboard.page_context import FilterBar, PageDates, get_today, limit_to_period, parse_query
from app.dashboard.periods import Period
from app.dashboard.rendering import render
from app.dashboard.routes import create_page_router, redirect
from app.dashboard.sessions import UserDep
from app.dashboard.widgets import kpis, tables
from app.dashboard.widgets.tables import Cell, Table
from app.errors import NotFound
from app.reports.common.breakdowns import SalesExtent, find_extent, sum_by_day
from app.reports.common.scope import Dates, Scope, build_scope
from app.reports.health.report import ClientHealth, read_health_by_client
from app.reports.lifecycle import build_lifecycle
from app.reports.tables import INITIAL, UPSELLS
from app.store.clickhouse.client import Database

router = create_page_router("")

_HEADERS = "Client", "Net revenue", "Change", "Initial sales", "Upsells", "Take rate", "Orders", "Sync Health"


@router.get("/")
def show_clients(request: Request, user: UserDep) -> Response:
    query = parse_query(request, PageDates)
    if user.only_client:
        return redirect(build_url(f"/clients/{user.only_client}", query.chosen.query if query.chosen else {}))
    store = user.service.store
    clients = user.clients
    scopes = [build_scope(store, client, Dates()) for client in clients]
    health = read_health_by_client(store, clients)
    today = max(map(get_today, clients), default=datetime.now(UTC).date())
    with ThreadPoolExecutor(4) as pool:
        extents = list(map(find_extent, pool.map(partial(sum_by_day, store.db), scopes)))
        last_sale = max((extent.last for extent in extents if extent.last), default=None)
        period = query.chosen or periods.choose_default(
            today, last_sale, has_sales=any(extent.currencies for extent in extents)
        )
        is_moved_back = query.chosen is None and period.end not in (None, today)
        request.state.view = bar = FilterBar(request, period, today, Links(None), is_moved_back)
        bar.check()
        rows = pool.map(
            partial(_build_row, store.db, period), scopes, extents, [health[client.name] for client in clients]
        )
        table = Table("clients", _HEADERS, list(rows))
    return tables.download([table], query.csv, "clients") if query.csv else render(request, "clients", table=table)


@router.get("/clients/{rest:path}")
def refuse_unknown_page(request: Request, user: UserDep, rest: str) -> Response:
    if rest.endswith("/"):
        return redirect(f"{request.url.path.rstrip('/')}?{request.url.query}")
    raise NotFound("There is no page at this address.")


def _build_row(db: Database, period: Period, scope: Scope, extent: SalesExtent, health: ClientHealth) -> list[Cell]:
    name = scope.client.name
    report = build_lifecycle(db, limit_to_period(scope, period), health)
    links = Links(name, period.query, scope.currency)
    totals = report.totals
    previous = period.previous
    net = kpis.build_revenue_cell(totals, links)
    before = previous and kpis.build_revenue_cell(
        build_lifecycle(db, limit_to_period(scope, previous), health).totals, links
    )
    others = ", ".join(formatting.format_money(other.amount, other.currency) for other in report.other_currencies)
    title = tables.text_cell(name, links.to(), note=None if extent.currencies else "No sales yet")
    if extent.last and period.start and extent.last < period.start:
        # Its own page opens on the days that have sales.
        title = tables.text_cell(name, Links(name).to(), note=f"Last sale on {formatting.format_day(extent.last)}")
    state = tables.text_cell(formatting.get_label(health.status), links.to("health"), tone=health.status)
    return [
        title,
        net.with_changes(note=f"Besides {others}" if others else None),
        kpis.build_change_cell(net, before).with_changes(href=previous and links.with_filters(previous.query).rows()),
        kpis.build_revenue_cell(totals, links, INITIAL),
        kpis.build_revenue_cell(totals, links, UPSELLS),
        kpis.build_take_rate_cell(totals, links),
        kpis.build_orders_cell(totals, links),
        state.with_changes(note="Figures may be incomplete" if report.warnings else None)
        if health.connectors
        else tables.text_cell("No connectors", links.to("health")),
    ]
