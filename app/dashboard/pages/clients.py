"""All clients."""

from dataclasses import dataclass
from datetime import UTC, date, datetime
from statistics import mode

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
from app.grouping import group_by_key
from app.ledger.accounts import Client
from app.reports.all_clients import build_lifecycles, build_scopes, find_last_sales
from app.reports.common.scope import Dates, Scope
from app.reports.health.report import ClientHealth, read_health_by_client
from app.reports.lifecycle import Lifecycle
from app.reports.tables import INITIAL, UPSELLS
from app.routers.common.downloads import name_file

router = create_page_router("")

_HEADERS = "Client", "Net revenue", "Change", "Initial sales", "Upsells", "Take rate", "Orders", "Sync Health"


class ClientsQuery(PageDates):
    preset: str | None = None
    """A period by its name. Clients' days end at different times, so each has its own dates for it."""


@dataclass(frozen=True)
class _PresetBar(FilterBar):
    preset: str | None

    @property
    def presets(self) -> list[tuple[str, str, bool]]:
        presets = []
        for name, period in periods.list_presets(self.today).items():
            is_current = name == self.preset or period == self.period == Period()
            presets.append((name, build_url("/", {"preset": name}), is_current))
        return presets

    def here(self, **changes: object) -> str:
        return super().here(preset=self.preset, **changes)


@router.get("/")
def show_clients(request: Request, user: UserDep) -> Response:
    query = parse_query(request, ClientsQuery)
    if user.only_client:
        return redirect(build_url(f"/clients/{user.only_client}", query.period_query))
    store = user.service.store
    clients = user.clients
    scopes = build_scopes(store, clients, Dates())
    health = read_health_by_client(store, clients)
    last_sales = find_last_sales(store.db, scopes)
    bar = _build_bar(request, query, clients, last_sales)
    request.state.context = bar
    bar.check_period()

    def choose_period(client: Client) -> Period:
        return periods.list_presets(get_today(client))[bar.preset] if bar.preset else bar.period

    def build_reports(group: list[Scope], days: Period | None) -> dict[str, Lifecycle]:
        found = build_lifecycles(store.db, [limit_to_period(scope, days) for scope in group], health) if days else []
        return {report.client: report for report in found}

    rows = {}
    for period, group in group_by_key((choose_period(scope.client), scope) for scope in scopes).items():
        now = build_reports(group, period)
        earlier = build_reports(group, period.previous)
        for client in (scope.client for scope in group):
            name = _build_name_cell(client, period, last_sales, is_usual=period == bar.period)
            rows[client.name] = [name, *_build_row(now[client.name], earlier.get(client.name), period, health)]
    table = Table("clients", _HEADERS, [rows[client.name] for client in clients])
    if query.csv:
        return tables.download([table], query.csv, name_file("clients", *bar.period))
    return render(request, "clients", table=table)


@router.get("/clients/{rest:path}")
def refuse_unknown_page(request: Request, user: UserDep, rest: str) -> Response:
    if rest.endswith("/"):
        return redirect(f"{request.url.path.rstrip('/')}?{request.url.query}")
    raise NotFound("There is no page at this address.")


def _build_bar(
    request: Request, query: ClientsQuery, clients: list[Client], last_sales: dict[str, date | None]
) -> _PresetBar:
    """Build the filter bar, which shows the dates that most clients have."""
    today = mode(map(get_today, clients)) if clients else datetime.now(UTC).date()
    presets = periods.list_presets(today)
    if query.preset in presets:
        return _PresetBar(request, presets[query.preset], today, Links(None), is_moved_back=False, preset=query.preset)
    if query.chosen:
        return _PresetBar(request, query.chosen, today, Links(None), is_moved_back=False, preset=None)
    last_sale = max(filter(None, last_sales.values()), default=None)
    period = periods.choose_default(today, last_sale, has_sales=bool(last_sales))
    preset = next((name for name in presets if presets[name] == period), None)
    is_moved_back = period.end not in (None, today)
    return _PresetBar(request, period, today, Links(None), is_moved_back, preset)


def _build_row(
    report: Lifecycle, earlier: Lifecycle | None, period: Period, health: dict[str, ClientHealth]
) -> list[Cell]:
    links = Links(report.client, period.query, report.currency)
    totals = report.totals
    net = kpis.build_revenue_cell(totals, links)
    change = kpis.build_change_cell(net, kpis.build_revenue_cell(earlier.totals, links) if earlier else None)
    others = ", ".join(formatting.format_money(other.amount, other.currency) for other in report.other_currencies)
    return [
        net.with_changes(note=f"Besides {others}" if others else None),
        change.with_changes(href=period.previous and links.with_filters(period.previous.query).rows()),
        kpis.build_revenue_cell(totals, links, INITIAL),
        kpis.build_revenue_cell(totals, links, UPSELLS),
        kpis.build_take_rate_cell(totals, links),
        kpis.build_orders_cell(totals, links),
        _build_health_cell(health[report.client], links, has_warnings=bool(report.warnings)),
    ]


def _build_name_cell(client: Client, period: Period, last_sales: dict[str, date | None], *, is_usual: bool) -> Cell:
    last_sale = last_sales.get(client.name)
    if last_sale and period.start and last_sale < period.start:
        # Its own page opens on the days that have sales.
        note: str | None = f"Last sale on {formatting.format_day(last_sale)}"
        return tables.build_text_cell(client.title, Links(client.name).to(), note=note)
    note = None if is_usual else str(period)
    href = Links(client.name, period.query).to()
    return tables.build_text_cell(client.title, href, note=note if client.name in last_sales else "No sales yet")


def _build_health_cell(health: ClientHealth, links: Links, *, has_warnings: bool) -> Cell:
    if not health.connectors:
        return tables.build_text_cell("No connectors", links.to("health"))
    note = "Has a request to answer" if health.requests else None
    if has_warnings:
        note = "Figures may be incomplete"
    return tables.build_text_cell(
        formatting.get_label(health.status), links.to("health"), tone=health.status, note=note
    )
