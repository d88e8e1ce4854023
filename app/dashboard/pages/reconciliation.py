"""From the vendors' own totals to the ledger's."""

from fastapi import Request, Response

from app.dashboard import formatting
from app.dashboard.links import Links
from app.dashboard.page_context import PageFilters, asked, view_of
from app.dashboard.periods import Period
from app.dashboard.rendering import render
from app.dashboard.routes import pages
from app.dashboard.sessions import ShownClient, TheVisitor
from app.dashboard.widgets import tables
from app.dashboard.widgets.tables import Cell, Table
from app.reports.reconciliation.report import Balance, DayBalance, LeftOut, Reconciliation, reconciliation
from app.reports.reconciliation.vendor_summary import VendorSummary

router = pages()

_FIGURES = "Vendor total", "Excluded", "Other days", "Ledger", "Unexplained"


@router.get("/reconciliation")
def reconcile(request: Request, visitor: TheVisitor, owner: ShownClient) -> Response:
    query = asked(request, PageFilters)
    view = view_of(request, visitor, owner, query)
    report = reconciliation(view.store, view.scope, view.health)
    links = view.links
    by_connector = [
        [tables.text(one.connector), *_figures(one, links.during({"connector": one.connector}))]
        for one in report.by_connector
    ]
    days = sorted(report.rows, key=lambda one: str(one.day), reverse=True)
    listed = [
        Table("connectors", ("Connector", *_FIGURES), by_connector),
        _excluded(report, links),
        _orders(report, links),
        Table("days", ("Day", "Connector", *_FIGURES), [_day(one, links) for one in days]),
        Table("left-out", ("Connector", "Reason", "Amount"), [_left_out(one, links) for one in report.left_out]),
        *(_summary(one, report.currency) for one in report.vendor_summaries),
    ]
    if query.csv:
        return tables.download(listed, query.csv, view.file_name(query.csv))
    bridge = zip(_FIGURES, _figures(report.totals, links), strict=True)
    return render(request, "reconciliation", report=report, bridge=bridge, tables={one.name: one for one in listed})


def _figures(balance: Balance, links: Links) -> list[Cell]:
    currency = balance.currency
    remainder = tables.money(balance.remainder, currency)
    # With a remainder, or lines on other days, no list of rows adds up to the vendor's total.
    is_of_rows = balance.vendor_total == balance.ledger + balance.excluded_total
    return [
        tables.money(balance.vendor_total, currency, links.rows(reportable=None) if is_of_rows else None),
        tables.money(balance.excluded_total, currency, links.rows(reportable="false")),
        tables.money(balance.other_days, currency),
        tables.money(balance.ledger, currency, links.rows()),
        remainder.but(href="#orders", tone="worse") if balance.unbalanced_orders else remainder,
    ]


def _day(one: DayBalance, links: Links) -> list[Cell]:
    when = Period(one.day, one.day).query if one.day else {"reason": "undated"}
    figures = _figures(one, links.during({"connector": one.connector, **when}))
    return [tables.day(one.day), tables.text(one.connector), *figures]


def _excluded(report: Reconciliation, links: Links) -> Table:
    rows = [
        [
            tables.text(formatting.label(gap.reason), note=gap.meaning),
            tables.number(gap.rows, link),
            tables.money(gap.amount, report.currency, link),
        ]
        for gap in report.totals.excluded
        if gap.amount is not None
        for link in [links.rows(reason=gap.reason, reportable=None)]
    ]
    return Table("excluded", ("Reason", "Rows", "Amount"), rows)


def _orders(report: Reconciliation, links: Links) -> Table:
    rows = [
        [
            tables.text(order.order_name or order.order_id, link),
            tables.day(one.day),
            tables.text(one.connector),
            *(tables.money(a, one.currency, link) for a in (order.vendor_total, order.rows_total, order.remainder)),
        ]
        for one in report.rows
        for order in one.orders
        for link in [links.order(order.order_id, one.connector)]
    ]
    return Table("orders", ("Order", "Day", "Connector", "Vendor total", "Its rows", "Unexplained"), rows)


def _left_out(one: LeftOut, links: Links) -> list[Cell]:
    reason = one.reason if one.reason == "undated" else None
    rows = links.rows(connector=one.connector, currency=one.currency, reason=reason)
    title = tables.text(formatting.label(one.reason), note=one.meaning)
    return [tables.text(one.connector), title, tables.money(one.ledger, one.currency, rows)]


def _summary(summary: VendorSummary, currency: str) -> Table:
    """Its days are the vendor's, so no range of the client's days holds the same rows."""
    rows = [
        [
            tables.day(one.day).but(note=None if one.agrees else one.explanation),
            *(
                tables.missing() if amount is None else tables.money(amount, currency)
                for amount in (net.vendor, net.ledger, net.difference)
            ),
        ]
        for one in reversed(summary.days)
        for net in one.figures
        if net.figure == "net"
    ]
    return Table(f"summary-{summary.connector}", ("Day", "Vendor's net", "Ledger", "Difference"), rows)
