"""Paid acquisition, from the platforms down to one ad."""

from collections.abc import Iterator
from decimal import Decimal

from fastapi import Request, Response

from app.connectors import get_attribution_model
from app.dashboard import formatting
from app.dashboard.page_context import PageDates, View, asked, view_of
from app.dashboard.rendering import render
from app.dashboard.routes import pages
from app.dashboard.sessions import ShownClient, TheVisitor
from app.dashboard.widgets import tables
from app.dashboard.widgets.kpis import INITIAL, UPSELLS
from app.dashboard.widgets.tables import Cell, Table
from app.reports.paid.acquisition import Acquisition, AcquisitionRow, acquisition
from app.reports.paid.columns import Revenues
from app.reports.paid.query import PaidQuery

router = pages()

_LEVELS = "platform", "account", "campaign", "adset", "ad"
# Accounts are passed over on the way down, since not every source names them.
_BELOW = {"platform": "campaign", "account": "campaign", "campaign": "adset", "adset": "ad"}
_COLUMNS = {
    "spend": "Spend",
    "total_revenue": "Platform revenue",
    "total_roas": "Platform ROAS",
    "crm_revenue": "Attributed revenue",
    "crm_roas": "Attributed ROAS",
    "crm_purchases": "Attributed purchases",
}
_SERIES = (1, "Spend", "spend"), (2, "Platform revenue", "claimed"), (4, "Attributed revenue", "credited")
_DRAWN = 8


class PaidPageQuery(PaidQuery, PageDates):
    pass


@router.get("/paid")
def paid(request: Request, visitor: TheVisitor, owner: ShownClient) -> Response:
    query = asked(request, PaidPageQuery)
    view = view_of(request, visitor, owner, query)
    if query.grain == "client":
        query = query.model_copy(update={"grain": "platform"})
    report = acquisition(view.store.db, view.scope, view.health, query)
    has_tracker = any(
        one.role and get_attribution_model(one) for one in view.store.accounts.list_connectors(owner.name)
    )
    rows = [_row(view, report, row, has_tracker=has_tracker) for row in report.rows]
    total = [tables.text("Total"), *(_figure(report.totals, name, report.currency) for name in _COLUMNS)]
    table = Table("paid", [formatting.label(report.grain), *_COLUMNS.values()], rows, total)
    if query.csv:
        return tables.download([table], query.csv, view.file_name(report.grain))
    # The ledger's revenue is given only at the client's grain, and under no filter.
    whole = report
    if not query.filters:
        whole = acquisition(view.store.db, view.scope, view.health, query.model_copy(update={"grain": "client"}))
    totals = {
        name: _figure(whole.totals, name, report.currency) for name in Revenues.model_fields if name != "unavailable"
    }
    for name, kind in ("commerce_initial_revenue", INITIAL), ("commerce_upsell_revenue", UPSELLS):
        if not totals[name].why:
            totals[name] = totals[name].but(href=view.links.rows(transaction_class=kind.classes))
    vendors = {one.connector: formatting.label(one.vendor) for one in view.health.connectors}
    return render(
        request,
        "paid",
        report=report,
        warnings=list(dict.fromkeys([*report.warnings, *whole.warnings])),
        totals=totals,
        table=table,
        chart=tables.chart(rows[:_DRAWN], [row[0].text for row in rows[:_DRAWN]], _SERIES, report.currency),
        source=vendors[report.attribution.connectors[0]] if report.stream == "direct" else "UTM tags",
        trail=list(_trail(view, report)),
        levels=[level for at, level in enumerate(_LEVELS) if report.filters.keys().isdisjoint(_LEVELS[at:])],
        has_tracker=has_tracker,
    )


def _figure(revenues: Revenues, name: str, currency: str, href: str | None = None) -> Cell:
    value = getattr(revenues, name)
    if value is None:
        return tables.missing(revenues.unavailable[name])
    if isinstance(value, Decimal):
        return tables.money(value, currency, href)
    if name.endswith("roas"):
        return Cell(value, f"{formatting.number(value)}\N{MULTIPLICATION SIGN}", href, is_figure=True)
    return tables.number(value, href)


def _row(view: View, report: Acquisition, row: AcquisitionRow, *, has_tracker: bool) -> list[Cell]:
    grain = report.grain
    key = row.id or row.name
    href = None
    if key and grain in _BELOW:
        within = {"platform": row.platform, **report.filters, grain: key}
        href = view.links.to("paid", **within, grain=_BELOW[grain])
    elif row.id and grain == "ad" and has_tracker:
        href = view.links.to("ad-sales", ad=row.id)
    platform = formatting.label(row.platform or "")
    name = platform if grain == "platform" else row.name or row.id
    above = {"adset": row.campaign_name, "ad": row.adset_name}.get(grain, None if grain == "platform" else platform)
    title = tables.text(name or f"No {formatting.label(grain).lower()} named", href, note=above)
    return [title, *(_figure(row, column, report.currency, href) for column in _COLUMNS)]


def _trail(view: View, report: Acquisition) -> Iterator[tuple[str, str]]:
    """The way back up: each filter by its name, with the page that has only the filters so far."""
    kept: dict[str, str] = {}
    for level, value in report.filters.items():
        kept[level] = value
        names = (getattr(row, f"{level}_name", None) for row in report.rows)
        name = formatting.label(value) if level == "platform" else next(filter(None, names), value)
        yield name, view.links.to("paid", **kept, grain=_BELOW.get(level, report.grain))
