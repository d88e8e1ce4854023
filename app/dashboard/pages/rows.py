"""The rows behind a number, and the sales that followed an ad."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import polars as pl
from fastapi import Request, Response

from app.dashboard import formatting
from app.dashboard.page_context import PageContext, PageDates, PageFilters, build_context, limit_to_period, parse_query
from app.dashboard.rendering import render
from app.dashboard.routes import create_page_router
from app.dashboard.sessions import PageClientDep, UserDep
from app.dashboard.widgets import tables
from app.dashboard.widgets.tables import Cell, build_cells, build_table
from app.ledger.models import TransactionClass
from app.reports.breakdowns import sum_rows
from app.reports.common.scope import DatesAndCurrency, Scope
from app.reports.coverage.reasons import get_meaning
from app.reports.health.report import list_warnings
from app.reports.paid.ad_sales import AdSalesQuery, build_tracker_scope
from app.reports.tables import LEDGER_ROWS, REVENUE_CLASSES
from app.reports.transactions import export, report
from app.reports.transactions.filters import (
    TEXT_FILTERS,
    Selection,
    TransactionFilters,
    build_selection,
    select_sales_of_ad,
)
from app.reports.transactions.report import Sort
from app.routers.common.paging import Paging
from app.routers.transactions import read_rows_page

router = create_page_router()


class RowsQuery(TransactionFilters, PageFilters, Paging):
    sort: Sort = "-time"
    line: TransactionClass | None = None
    """A line of the overview, by its first class. Initial sales, for one, include their checkouts' other items."""


class AdQuery(AdSalesQuery, DatesAndCurrency, PageDates, Paging):
    pass


@router.get("/rows")
def show_rows(request: Request, user: UserDep, client_account: PageClientDep) -> Response:
    query = parse_query(request, RowsQuery)
    context = build_context(request, user, client_account, query)
    classes = next((list(line.classes) for line in REVENUE_CLASSES if query.line in line.classes), None)
    filters = query.model_copy(update={"transaction_class": classes, "reportable": True}) if classes else query
    selection = build_selection(context.store.db, context.scope, filters)
    if query.csv:
        return _download(context, context.scope, selection, "-".join(filters.transaction_class) or "transactions")
    return render(
        request,
        "rows",
        **_read_page(context, context.scope, selection, query, query.sort),
        sort=query.sort,
        tallies=sum_rows(context.store.db, context.scope, selection),
        chips=_list_filter_chips(context, query),
        meaning=query.reason and get_meaning(query.reason),
        lines=[(line.classes[0], line.title) for line in REVENUE_CLASSES],
        line=query.line,
    )


@router.get("/ad-sales")
def show_ad_sales(request: Request, user: UserDep, client_account: PageClientDep) -> Response:
    query = parse_query(request, AdQuery)
    context = build_context(request, user, client_account, query)
    scope = limit_to_period(build_tracker_scope(context.store, client_account, query), context.period)
    selection = select_sales_of_ad(query.ad, query.touch)
    if query.csv:
        return _download(context, scope, selection, "transactions")
    return render(request, "ad_sales", **_read_page(context, scope, selection, query, "-time"), query=query)


def _download(context: PageContext, scope: Scope, selection: Selection, content: str) -> Response:
    """Download the rows, with the page's own columns before the ledger's fields."""
    at = pl.col("transaction_at").str.to_datetime("%+", time_zone="UTC").dt.convert_time_zone(scope.client.timezone)
    labels = {str(name): formatting.get_label(name) for name in TransactionClass}
    leading = [
        pl.coalesce("order_name", "order_id").alias("Order"),
        at.dt.to_string(export.SPREADSHEET_TIME).alias(f"Time ({scope.client.timezone})"),
        pl.coalesce(
            "Excluded: " + pl.col("excluded_as").cast(pl.String),
            pl.col("transaction_class").cast(pl.String).replace(labels),
        ).alias("Class"),
        pl.coalesce("product_name", "product_id").alias("Product"),
        pl.col("connector").alias("Connector"),
        pl.col("net_value").alias("Amount"),
        pl.col("currency").alias("Currency"),
    ]
    found = report.read_all_pages(context.store.db, scope, selection)
    return tables.stream_csv(export.encode_csv(chain([next(found)], found), leading), context.name_download(content))


def _read_page(context: PageContext, scope: Scope, selection: Selection, paging: Paging, sort: Sort) -> dict[str, Any]:
    page = read_rows_page(context.store.db, scope, selection, paging, sort)
    return {
        "table": build_table("rows", LEDGER_ROWS, [_build_row(context, row) for row in page["items"]]),
        "cursor": page["next_cursor"],
        "warnings": list_warnings(context.health, scope),
    }


def _build_row(context: PageContext, row: dict[str, Any]) -> dict[str, Cell]:
    order = context.links.order(row["order_id"], row["connector"])
    cells = build_cells(LEDGER_ROWS, row, context.zone, order_name=order, net_value=order)
    return cells | {"excluded_as": _build_class_cell(row)}


def _build_class_cell(row: dict[str, Any]) -> Cell:
    if row["excluded_as"]:
        return tables.build_text_cell(formatting.describe_reason(row["excluded_as"]), tone="excluded")
    step = row["upsell_sequence"]
    label = f"Upsell {step}" if step else formatting.get_label(row["transaction_class"])
    note = "Led to an upsell" if row["window_has_upsell"] else None
    return tables.build_text_cell(label, tone=row["transaction_class"], note=note)


def _list_filter_chips(context: PageContext, query: RowsQuery) -> list[tuple[str, str]]:
    """List each filter that the bar does not show, in words, with the URL that removes it."""

    def join_labels(names: Sequence[str]) -> str:
        return ", ".join(map(formatting.get_label, names))

    titles = {
        "transaction_class": join_labels(query.transaction_class),
        "with_reversals": "With their reversals",
        "classification_method": join_labels(query.classification_method),
        "sale_class": f"Reversals of: {join_labels(query.sale_class)}",
        "reason": formatting.describe_reason(query.reason or ""),
        "product": f"Product: {query.product or 'none named'}",
        "upsell_sequence": f"Step: {query.upsell_sequence or 'none'}",
        "order_id": f"Order: {query.order_id}",
        "reportable": "Counted in totals" if query.reportable else "Excluded from totals",
        "refund_basis": "Reversals on their sale's day",
        "upsold": "Led to an upsell",
        "disputed": "Disputes",
        "customer": "One customer",
        "checkout": f"Checkouts opened in this period: {', '.join(map(_describe_group, query.checkout))}",
        "cohort": f"Customers acquired in this period: {_describe_group(query.cohort or '')}",
        "age": f"Up to day {query.age}",
        **{name: f"{formatting.name_field(name)}: {getattr(query, name) or 'unknown'}" for name in TEXT_FILTERS},
    }
    given = query.model_dump(exclude_defaults=True)
    removals = {name: {name: None} for name in titles} | {"cohort": {"cohort": None, "age": None}}
    return [(title, context.here(**removals[name])) for name, title in titles.items() if name in given]


def _describe_group(pair: str) -> str:
    group, colon, key = pair.partition(":")
    return f"{formatting.name_field(group).lower()} {key or 'unknown'}" if colon else pair
