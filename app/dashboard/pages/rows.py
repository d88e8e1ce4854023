"""The rows behind a figure, and the sales that followed an ad."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

from fastapi import Request, Response

from app.dashboard import formatting
from app.dashboard.page_context import PageDates, PageFilters, View, asked, during, view_of
from app.dashboard.rendering import render
from app.dashboard.routes import pages
from app.dashboard.sessions import ShownClient, TheVisitor
from app.dashboard.widgets import tables
from app.dashboard.widgets.tables import Cell, Table
from app.ledger.models import TransactionClass
from app.reports.common.breakdowns import tallies
from app.reports.common.scope import DatesAndCurrency, Scope
from app.reports.coverage.reasons import meaning_of
from app.reports.health.report import warnings_of
from app.reports.paid.ad_sales import AdSalesQuery, tracked
from app.reports.transactions import export, report
from app.reports.transactions.report import FigureFilters, Selection, filtered, following_ad
from app.routers.common.schemas import Paging
from app.routers.transactions import page_of

router = pages()

_HEADERS = "Order", "Time", "Class", "Product", "Connector", "Amount"


class RowsQuery(FigureFilters, PageFilters, Paging):
    pass


class AdQuery(AdSalesQuery, DatesAndCurrency, PageDates, Paging):
    pass


@router.get("/rows")
def rows(request: Request, visitor: TheVisitor, owner: ShownClient) -> Response:
    query = asked(request, RowsQuery)
    view = view_of(request, visitor, owner, query)
    wanted = filtered(view.scope, query)
    if query.csv:
        return _download(view, view.scope, wanted)
    return render(
        request,
        "rows",
        **_page(view, view.scope, wanted, query),
        tallies=tallies(view.store.db, view.scope, wanted),
        chips=_chips(view, query),
        meaning=query.reason and meaning_of(query.reason),
        classes=TransactionClass,
    )


@router.get("/ad-sales")
def ad_sales(request: Request, visitor: TheVisitor, owner: ShownClient) -> Response:
    query = asked(request, AdQuery)
    view = view_of(request, visitor, owner, query)
    scope = during(tracked(view.store, owner, query), view.period)
    wanted = following_ad(query.ad, query.touch)
    if query.csv:
        return _download(view, scope, wanted)
    return render(request, "ad_sales", **_page(view, scope, wanted, query), query=query)


def _download(view: View, scope: Scope, wanted: Selection) -> Response:
    found = report.pages(view.store.db, scope, wanted)
    return tables.csv_reply(export.as_csv(chain([next(found)], found)), view.file_name("rows"))


def _page(view: View, scope: Scope, wanted: Selection, paging: Paging) -> dict[str, Any]:
    page = page_of(view.store.db, scope, wanted, paging)
    return {
        "table": Table("rows", _HEADERS, [_row(view, row) for row in page["items"]]),
        "cursor": page["next_cursor"],
        "warnings": warnings_of(view.health, scope),
    }


def _row(view: View, row: dict[str, Any]) -> list[Cell]:
    kind = row["transaction_class"]
    step = row["upsell_sequence"]
    excluded = row["excluded_as"]
    explanation = view.links.order(row["order_id"], row["connector"])
    note = "Led to an upsell" if row["window_has_upsell"] else None
    return [
        tables.text(row["order_name"] or row["order_id"], explanation),
        tables.moment(row["transaction_at"], view.scope.client.zone),
        tables.text(formatting.reason(excluded), tone="excluded")
        if excluded
        else tables.text(f"Upsell {step}" if step else formatting.label(kind), tone=kind, note=note),
        tables.text(row["product_name"] or row["product_id"]),
        tables.text(row["connector"]),
        tables.money(row["net_value"], row["currency"], explanation),
    ]


def _chips(view: View, query: RowsQuery) -> list[tuple[str, str]]:
    """Each filter that the bar does not show, in words, with the address that is without it."""

    def any_of(names: Sequence[str]) -> str:
        return ", ".join(map(formatting.label, names))

    titles = {
        "transaction_class": any_of(query.transaction_class),
        "with_reversals": "With their reversals",
        "classification_method": any_of(query.classification_method),
        "sale_class": f"Reversals of: {any_of(query.sale_class)}",
        "reason": formatting.reason(query.reason or ""),
        "product": f"Product: {query.product or 'none named'}",
        "upsell_sequence": f"Step: {query.upsell_sequence or 'none'}",
        "order_id": f"Order: {query.order_id}",
        "reportable": "Counted in totals" if query.reportable else "Excluded from totals",
        "refund_basis": "Reversals on their sale's day",
    }
    given = query.model_dump(exclude_defaults=True)
    return [(title, view.here(**{name: None})) for name, title in titles.items() if name in given]
