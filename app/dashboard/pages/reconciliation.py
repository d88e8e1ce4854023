"""The reconciliation page: from the vendors' own totals to the ledger's."""

from collections.abc import Sequence

from fastapi import Request, Response

from app.dashboard import formatting
from app.dashboard.links import Links
from app.dashboard.page_context import PageContext, PageFilters, build_context, parse_query
from app.dashboard.periods import Period
from app.dashboard.rendering import render
from app.dashboard.routes import create_page_router
from app.dashboard.sessions import PageClientDep, UserDep
from app.dashboard.widgets import tables
from app.dashboard.widgets.tables import Cell, Table, build_cells, build_table
from app.reports.reconciliation.report import Balance, LeftOut, Reconciliation, build_reconciliation
from app.reports.reconciliation.vendor_summary import SummaryDay, VendorSummary
from app.reports.tables import (
    BALANCE,
    BALANCE_BY_DAY,
    CONNECTOR,
    COVERAGE,
    UNBALANCED_ORDERS,
    VENDOR_SUMMARY,
    TableColumn,
    list_summary_days,
    list_unbalanced_orders,
)

router = create_page_router()


@router.get("/reconciliation")
def show_reconciliation(request: Request, user: UserDep, client_account: PageClientDep) -> Response:
    query = parse_query(request, PageFilters)
    context = build_context(request, user, client_account, query)
    report = build_reconciliation(context.store, context.scope, context.health)
    left_out = [_build_left_out_row(balance, context.links) for balance in report.left_out]
    listed = [
        _build_connectors_table(context, report),
        _build_excluded_table(context, report),
        _build_orders_table(context, report),
        _build_days_table(context, report),
        Table("left-out", ("Connector", "Reason", "Amount"), left_out),
        *(_build_summary_table(context, summary) for summary in report.vendor_summaries),
    ]
    if query.csv:
        return tables.download(listed, query.csv, context.name_download(query.csv))
    totals = _build_balance_cells(context, BALANCE, report.totals, context.links)
    bridge = [(column.title, totals[column.field]) for column in BALANCE]
    return render(
        request,
        "reconciliation",
        report=report,
        bridge=bridge,
        differences=_list_differences(report),
        tables={table.name: table for table in listed},
    )


def _list_differences(report: Reconciliation) -> list[tuple[str, SummaryDay]]:
    """List each connector and day for which the vendor's own report differs from the ledger, latest first."""
    found = [
        (summary.connector, day)
        for summary in report.vendor_summaries
        for day in summary.days
        if any(figure.difference for figure in day.figures)
    ]
    return sorted(found, key=lambda difference: difference[1].day, reverse=True)


def _build_balance_cells(
    context: PageContext, columns: Sequence[TableColumn], balance: Balance, links: Links
) -> dict[str, Cell]:
    # With a remainder, or lines on other days, no list of rows adds up to the vendor's total.
    rows_add_up = balance.vendor_total == balance.ledger + balance.excluded_total
    cells = build_cells(
        columns,
        dict(balance),
        context.zone,
        vendor_total=links.rows(reportable=None) if rows_add_up else None,
        excluded_total=links.rows(reportable="false"),
        ledger=links.rows(),
    )
    if balance.unbalanced_orders:
        cells["remainder"] = cells["remainder"].with_changes(href="#orders", tone="worse")
    return cells


def _build_connectors_table(context: PageContext, report: Reconciliation) -> Table:
    columns = (CONNECTOR, *BALANCE)
    rows = [
        _build_balance_cells(context, columns, balance, context.links.with_filters({"connector": balance.connector}))
        for balance in report.by_connector
    ]
    return build_table("connectors", columns, rows)


def _build_days_table(context: PageContext, report: Reconciliation) -> Table:
    rows = []
    for balance in sorted(report.rows, key=lambda balance: str(balance.day), reverse=True):
        day = Period(balance.day, balance.day).query if balance.day else {"reason": "undated"}
        links = context.links.with_filters({"connector": balance.connector, **day})
        rows.append(_build_balance_cells(context, BALANCE_BY_DAY, balance, links))
    return build_table("days", BALANCE_BY_DAY, rows)


def _build_excluded_table(context: PageContext, report: Reconciliation) -> Table:
    rows = []
    for gap in report.totals.excluded:
        href = context.links.rows(reason=gap.reason, reportable=None)
        rows.append(build_cells(COVERAGE, gap.model_dump(), context.zone, rows=href, amount=href))
    return build_table("excluded", COVERAGE, rows)


def _build_orders_table(context: PageContext, report: Reconciliation) -> Table:
    rows = []
    for order in list_unbalanced_orders(day.model_dump() for day in report.rows if day.orders):
        href = context.links.order(order["order_id"], order["connector"])
        hrefs = dict.fromkeys(("order_name", "vendor_total", "rows_total", "remainder"), href)
        rows.append(build_cells(UNBALANCED_ORDERS, {**order, "currency": report.currency}, context.zone, **hrefs))
    return build_table("orders", UNBALANCED_ORDERS, rows)


def _build_left_out_row(balance: LeftOut, links: Links) -> list[Cell]:
    reason = balance.reason if balance.reason == "undated" else None
    href = links.rows(connector=balance.connector, currency=balance.currency, reason=reason)
    title = tables.build_text_cell(formatting.get_label(balance.reason), note=balance.meaning)
    return [
        tables.build_text_cell(balance.connector),
        title,
        tables.build_money_cell(balance.ledger, balance.currency, href),
    ]


def _build_summary_table(context: PageContext, summary: VendorSummary) -> Table:
    """Build the table of a vendor's own report. It has no links, since the vendor's days are not the client's."""
    days = reversed(list_summary_days(summary.model_dump()))
    rows = [build_cells(VENDOR_SUMMARY, {**day, "currency": context.scope.currency}, context.zone) for day in days]
    return build_table(f"summary-{summary.connector}", VENDOR_SUMMARY, rows)
