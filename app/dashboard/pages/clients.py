"""All clients."""

from datetime import UTC, date, datetime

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
from app.reports.all_clients import build_lifecycles, build_scopes, find_last_sales
from app.reports.common.measures import Measures
from app.reports.common.scope import Dates
from app.reports.health.report import ClientHealth, read_health_by_client
from app.reports.lifecycle import Lifecycle
from app.reports.tables import INITIAL, UPSELLS

router = create_page_router("")

_HEADERS = "Client", "Net revenue", "Change", "Initial sales", "Upsells", "Take rate", "Orders", "Sync Health"


@router.get("/")
def show_clients(request: Request, user: UserDep) -> Response:
    query = parse_query(request, PageDates)
    if user.only_client:
        return redirect(build_url(f"/clients/{user.only_client}", query.chosen.query if query.chosen else {}))
    store = user.service.store
    clients = user.clients
    scopes = build_scopes(store, clients, Dates())
    health = read_health_by_client(store, clients)
    last_sales = find_last_sales(store.db, scopes)

    today = max(map(get_today, clients), default=datetime.now(UTC).date())
    last_sale = max(filter(None, last_sales.values()), default=None)
    period = query.chosen or periods.choose_default(today, last_sale, has_sales=bool(last_sales))
    is_moved_back = query.chosen is None and period.end not in (None, today)
    request.state.context = bar = FilterBar(request, period, today, Links(None), is_moved_back)
    bar.check()

    def build_reports(days: Period) -> list[Lifecycle]:
        return build_lifecycles(store.db, [limit_to_period(scope, days) for scope in scopes], health)

    earlier = {report.client: report.totals for report in build_reports(period.previous)} if period.previous else {}
    rows = [
        _build_row(report, earlier.get(report.client), period, last_sales, health[report.client])
        for report in build_reports(period)
    ]
    table = Table("clients", _HEADERS, rows)
    return tables.download([table], query.csv, "clients") if query.csv else render(request, "clients", table=table)


@router.get("/clients/{rest:path}")
def refuse_unknown_page(request: Request, user: UserDep, rest: str) -> Response:
    if rest.endswith("/"):
        return redirect(f"{request.url.path.rstrip('/')}?{request.url.query}")
    raise NotFound("There is no page at this address.")


def _build_row(
    report: Lifecycle,
    earlier: Measures | None,
    period: Period,
    last_sales: dict[str, date | None],
    health: ClientHealth,
) -> list[Cell]:
    links = Links(report.client, period.query, report.currency)
    totals = report.totals
    net = kpis.build_revenue_cell(totals, links)
    change = kpis.build_change_cell(net, kpis.build_revenue_cell(earlier, links) if earlier else None)
    others = ", ".join(formatting.format_money(other.amount, other.currency) for other in report.other_currencies)
    return [
        _build_name_cell(report.client, links, period, last_sales),
        net.with_changes(note=f"Besides {others}" if others else None),
        change.with_changes(href=period.previous and links.with_filters(period.previous.query).rows()),
        kpis.build_revenue_cell(totals, links, INITIAL),
        kpis.build_revenue_cell(totals, links, UPSELLS),
        kpis.build_take_rate_cell(totals, links),
        kpis.build_orders_cell(totals, links),
        _build_health_cell(health, links, has_warnings=bool(report.warnings)),
    ]


def _build_name_cell(name: str, links: Links, period: Period, last_sales: dict[str, date | None]) -> Cell:
    last_sale = last_sales.get(name)
    if last_sale and period.start and last_sale < period.start:
        # Its own page opens on the days that have sales.
        return tables.text_cell(name, Links(name).to(), note=f"Last sale on {formatting.format_day(last_sale)}")
    return tables.text_cell(name, links.to(), note=None if name in last_sales else "No sales yet")


def _build_health_cell(health: ClientHealth, links: Links, *, has_warnings: bool) -> Cell:
    if not health.connectors:
        return tables.text_cell("No connectors", links.to("health"))
    note = "Figures may be incomplete" if has_warnings else None
    return tables.text_cell(formatting.get_label(health.status), links.to("health"), tone=health.status, note=note)
