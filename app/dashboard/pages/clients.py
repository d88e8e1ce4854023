"""All clients."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from functools import partial

from fastapi import Request, Response

from app.dashboard import formatting, periods
from app.dashboard.links import Links, address
from app.dashboard.page_context import Bar, PageDates, asked, during, today_of
from app.dashboard.periods import Period
from app.dashboard.rendering import render
from app.dashboard.routes import go_to, pages
from app.dashboard.sessions import TheVisitor
from app.dashboard.widgets import kpis, tables
from app.dashboard.widgets.kpis import INITIAL, UPSELLS
from app.dashboard.widgets.tables import Cell, Table
from app.errors import NotFound
from app.reports.common.breakdowns import Extent, daily, extent
from app.reports.common.scope import Dates, Scope, scope_of
from app.reports.health.report import ClientHealth, health_of
from app.reports.lifecycle import lifecycle
from app.store.clickhouse.client import Database

router = pages("")

_HEADERS = "Client", "Net revenue", "Change", "Initial sales", "Upsells", "Take rate", "Orders", "Sync Health"


@router.get("/")
def all_clients(request: Request, visitor: TheVisitor) -> Response:
    query = asked(request, PageDates)
    if visitor.only:
        return go_to(address(f"/clients/{visitor.only}", query.chosen.query if query.chosen else {}))
    store = visitor.service.store
    clients = visitor.clients
    scopes = [scope_of(store, client, Dates()) for client in clients]
    health = health_of(store, clients)
    today = max(map(today_of, clients), default=datetime.now(UTC).date())
    with ThreadPoolExecutor(4) as pool:
        held = list(map(extent, pool.map(partial(daily, store.db), scopes)))
        last_sale = max((one.last for one in held if one.last), default=None)
        period = query.chosen or periods.usual(today, last_sale, has_sales=any(one.currencies for one in held))
        is_moved_back = query.chosen is None and period.end not in (None, today)
        request.state.view = bar = Bar(request, period, today, Links(None), is_moved_back)
        bar.check()
        rows = pool.map(partial(_row, store.db, period), scopes, held, [health[client.name] for client in clients])
        table = Table("clients", _HEADERS, list(rows))
    return tables.download([table], query.csv, "clients") if query.csv else render(request, "clients", table=table)


@router.get("/clients/{rest:path}")
def no_such_page(request: Request, visitor: TheVisitor, rest: str) -> Response:
    if rest.endswith("/"):
        return go_to(f"{request.url.path.rstrip('/')}?{request.url.query}")
    raise NotFound("There is no page at this address.")


def _row(db: Database, period: Period, scope: Scope, held: Extent, health: ClientHealth) -> list[Cell]:
    name = scope.client.name
    report = lifecycle(db, during(scope, period), health)
    links = Links(name, period.query, scope.currency)
    totals = report.totals
    previous = period.previous
    net = kpis.revenue(totals, links)
    before = previous and kpis.revenue(lifecycle(db, during(scope, previous), health).totals, links)
    others = ", ".join(formatting.money(other.amount, other.currency) for other in report.other_currencies)
    title = tables.text(name, links.to(), note=None if held.currencies else "No sales yet")
    if held.last and period.start and held.last < period.start:
        # Its own page opens on the days that have sales.
        title = tables.text(name, Links(name).to(), note=f"Last sale on {formatting.day(held.last)}")
    state = tables.text(formatting.label(health.status), links.to("health"), tone=health.status)
    return [
        title,
        net.but(note=f"Besides {others}" if others else None),
        kpis.change(net, before).but(href=previous and links.during(previous.query).rows()),
        kpis.revenue(totals, links, INITIAL),
        kpis.revenue(totals, links, UPSELLS),
        kpis.take_rate(totals, links),
        kpis.orders(totals, links),
        state.but(note="Figures may be incomplete" if report.warnings else None)
        if health.connectors
        else tables.text("No connectors", links.to("health")),
    ]
