"""Paid acquisition, from the platforms down to one ad."""

from collections.abc import Iterator, Sequence

from fastapi import Request, Response

from app.connectors import get_attribution_model
from app.dashboard import formatting
from app.dashboard.page_context import PageContext, PageDates, build_context, parse_query
from app.dashboard.rendering import render
from app.dashboard.routes import create_page_router
from app.dashboard.sessions import PageClientDep, UserDep
from app.dashboard.widgets import tables
from app.dashboard.widgets.tables import Cell, Table
from app.reports.paid.acquisition import Acquisition, AcquisitionRow, build_acquisition
from app.reports.paid.columns import Revenues
from app.reports.paid.query import PaidQuery
from app.reports.tables import ACQUISITION, INITIAL, LEDGER_REVENUE, UPSELLS, TableColumn

router = create_page_router()

_LEVELS = "platform", "account", "campaign", "adset", "ad"
# Accounts are passed over on the way down, since not every source names them.
_BELOW = {"platform": "campaign", "account": "campaign", "campaign": "adset", "adset": "ad"}

_SERIES = (1, "Spend", "spend"), (2, "Platform revenue", "claimed"), (4, "Attributed revenue", "credited")
_DRAWN = 8


class PaidPageQuery(PaidQuery, PageDates):
    pass


@router.get("/paid")
def show_paid(request: Request, user: UserDep, client_account: PageClientDep) -> Response:
    query = parse_query(request, PaidPageQuery)
    context = build_context(request, user, client_account, query)
    if query.grain == "client":
        query = query.model_copy(update={"grain": "platform"})
    report = build_acquisition(context.store.db, context.scope, context.health, query)
    opened = next((level for level in reversed(_LEVELS) if level in query.filters), None)
    if opened and not report.rows:
        # Some have no level below them, such as a Performance Max campaign, which has no ad groups.
        query = query.model_copy(update={"grain": opened})
        report = build_acquisition(context.store.db, context.scope, context.health, query)
    has_tracker = any(
        connector.role and get_attribution_model(connector)
        for connector in context.store.accounts.list_connectors(client_account.name)
    )
    rows = [_build_row(context, report, row, has_tracker=has_tracker) for row in report.rows]
    total = [tables.build_text_cell("Total"), *_build_cells(context, ACQUISITION, report.totals).values()]
    table = Table("paid", [formatting.get_label(report.grain), *(column.title for column in ACQUISITION)], rows, total)
    if query.csv:
        return tables.download([table], query.csv, context.name_download(report.grain))
    # The ledger's revenue is given only at the client's grain, and under no filter.
    whole = report
    if not query.filters:
        whole = build_acquisition(
            context.store.db, context.scope, context.health, query.model_copy(update={"grain": "client"})
        )
    totals = _build_cells(context, (*ACQUISITION, *LEDGER_REVENUE), whole.totals)
    for name, kind in ("commerce_initial_revenue", INITIAL), ("commerce_upsell_revenue", UPSELLS):
        if not totals[name].why:
            totals[name] = totals[name].with_changes(href=context.links.rows(transaction_class=kind.classes))
    vendors = {connector.connector: formatting.get_label(connector.vendor) for connector in context.health.connectors}
    return render(
        request,
        "paid",
        report=report,
        warnings=list(dict.fromkeys([*report.warnings, *whole.warnings])),
        totals=totals,
        table=table,
        chart=tables.build_chart(rows[:_DRAWN], [row[0].text for row in rows[:_DRAWN]], _SERIES, report.currency),
        source=vendors[report.attribution.connectors[0]] if report.stream == "direct" else "UTM tags",
        trail=list(_list_breadcrumbs(context, report)),
        levels=[level for depth, level in enumerate(_LEVELS) if report.filters.keys().isdisjoint(_LEVELS[depth:])],
        has_tracker=has_tracker,
    )


def _build_cells(
    context: PageContext, columns: Sequence[TableColumn], revenues: Revenues, href: str | None = None
) -> dict[str, Cell]:
    row = dict(revenues, currency=context.scope.currency)
    return {column.field: tables.build_cell(column, row, context.zone, href) for column in columns}


def _build_row(context: PageContext, report: Acquisition, row: AcquisitionRow, *, has_tracker: bool) -> list[Cell]:
    grain = report.grain
    key = row.id or row.name
    href = None
    if key and grain in _BELOW:
        within = {"platform": row.platform, **report.filters, grain: key}
        href = context.links.to("paid", **within, grain=_BELOW[grain])
    elif row.id and grain == "ad" and has_tracker:
        href = context.links.to("ad-sales", ad=row.id)
    platform = formatting.get_label(row.platform or "")
    name = platform if grain == "platform" else row.name or row.id
    parent = {"platform": None, "adset": row.campaign_name, "ad": row.adset_name}.get(grain, platform)
    title = tables.build_text_cell(name or f"No {formatting.get_label(grain).lower()} named", href, note=parent)
    return [title, *_build_cells(context, ACQUISITION, row, href).values()]


def _list_breadcrumbs(context: PageContext, report: Acquisition) -> Iterator[tuple[str, str]]:
    """List each filter's name, with the URL of the page that has only the filters up to it."""
    kept: dict[str, str] = {}
    for level, value in report.filters.items():
        kept[level] = value
        names = (getattr(row, f"{level}_name", None) for row in report.rows)
        name = formatting.get_label(value) if level == "platform" else next(filter(None, names), value)
        yield name, context.links.to("paid", **kept, grain=_BELOW.get(level, report.grain))
