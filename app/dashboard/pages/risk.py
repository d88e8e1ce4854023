"""The risk page: the dispute rate by month and card brand."""

from collections import Counter
from datetime import date, timedelta

from dateutil.relativedelta import relativedelta
from fastapi import Request, Response

from app.accounts.changes import put_client
from app.dashboard import formatting
from app.dashboard.links import Links
from app.dashboard.page_context import PageContext, PageFilters, build_context, default_to_all_time, parse_query
from app.dashboard.periods import Period
from app.dashboard.rendering import render
from app.dashboard.routes import create_page_router, redirect
from app.dashboard.sessions import ADMIN_ONLY, OWN_FORM, Form, PageClientDep, UserDep
from app.dashboard.widgets import kpis, tables
from app.dashboard.widgets.checkouts import build_key_cell
from app.dashboard.widgets.tables import Cell, Table
from app.errors import Invalid
from app.reports.risk import DisputeRate, Risk, build_risk
from app.reports.tables import DISPUTES, RISK
from app.routers.clients import ClientChanges

router = create_page_router()

_SHOWN_BRANDS = 6


@router.get("/risk")
def show_risk(request: Request, user: UserDep, client_account: PageClientDep) -> Response:
    query = default_to_all_time(parse_query(request, PageFilters))
    context = build_context(request, user, client_account, query)
    report = build_risk(context.store.db, context.scope, context.health)
    if query.csv:
        rows = [tables.build_cells(RISK, dict(row), context.zone) for row in report.rows]
        return tables.download([tables.build_table("risk", RISK, rows)], query.csv, context.name_download(query.csv))
    return render(
        request,
        "risk",
        report=report,
        totals=_build_cells(context, report.totals, context.links),
        table=_build_table(context, report),
    )


@router.post("/risk", dependencies=[ADMIN_ONLY, OWN_FORM])
def set_threshold(user: UserDep, client_account: PageClientDep, form: Form) -> Response:
    try:
        share = round(float(form.get("threshold", "")) / 100, 6)
        changes = ClientChanges.model_validate({"dispute_threshold": share})
    except ValueError:
        raise Invalid("The threshold must be a percentage above 0 and up to 50, such as 0.9.") from None
    put_client(user.service.store, client_account.name, changes.model_dump(exclude_unset=True))
    return redirect(Links(client_account.name).to("risk"))


def _build_table(context: PageContext, report: Risk) -> Table:
    """Build the table with the latest month first, and a column for each of the commonest card brands."""
    orders: Counter[str | None] = Counter()
    for row in report.rows:
        orders[row.card_brand] += row.unique_orders
    brands = [brand for brand, _ in orders.most_common(_SHOWN_BRANDS)] if any(orders) else []
    by_brand = {(row.month, row.card_brand): row for row in report.rows}

    def build_brand_cell(month: date | None, brand: str | None, links: Links) -> Cell:
        rate = by_brand.get((month, brand))
        if rate is None:
            return tables.build_missing_cell()
        cell = _build_cells(context, rate, links.with_filters({"card_brand": brand or ""}))["dispute_rate"]
        return cell.with_changes(note=f"{rate.disputes:,} of {rate.unique_orders:,}")

    rows = []
    for rate in sorted(report.months, key=lambda rate: rate.month or date.min, reverse=True):
        links = _build_month_links(context, rate.month)
        label = build_key_cell("month", str(rate.month)) if rate.month else tables.build_day_cell(None)
        of_brands = [build_brand_cell(rate.month, brand, links) for brand in brands]
        rows.append([label, *_build_cells(context, rate, links).values(), *of_brands])
    titles = [*(column.title for column in DISPUTES), *(build_key_cell("card_brand", brand).text for brand in brands)]
    return Table("risk", ["Month", *titles], rows)


def _build_cells(context: PageContext, rate: DisputeRate, links: Links) -> dict[str, Cell]:
    disputed = links.rows(disputed=True, reportable=None)
    orders = links.rows(transaction_class=kpis.SALES)
    cells = tables.build_cells(DISPUTES, dict(rate), context.zone, unique_orders=orders, disputes=disputed)
    text = formatting.DASH if rate.dispute_rate is None else f"{rate.dispute_rate:.2%}"
    tone = "failing" if rate.reaches_threshold else None
    return cells | {"dispute_rate": Cell(rate.dispute_rate, text, disputed, is_number=True, tone=tone)}


def _build_month_links(context: PageContext, month: date | None) -> Links:
    if month is None:
        return context.links.with_filters({"reason": "undated"})
    last = month + relativedelta(months=1) - timedelta(days=1)
    start, end = context.period
    return context.links.with_filters(Period(max(month, start or month), min(last, end or last)).query)
