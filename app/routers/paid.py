"""Attribution and paid acquisition."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Response

from app.reports.common.scope import build_scope
from app.reports.health.report import read_health
from app.reports.paid.acquisition import Acquisition, build_acquisition
from app.reports.paid.ad_sales import AdSalesQuery, build_tracker_scope
from app.reports.paid.attribution import Attribution, AttributionQuery, build_attribution
from app.reports.paid.query import PaidQuery
from app.reports.transactions.filters import select_sales_of_ad
from app.reports.transactions.report import Transaction
from app.routers.common.dependencies import ClientDep, ServiceDep
from app.routers.common.downloads import CSV_RESPONSE, Formatted, build_csv_reply
from app.routers.common.paging import Page, Paging
from app.routers.transactions import read_rows_page

router = APIRouter(prefix="/v1/clients/{client}", tags=["Reports"])


class FormattedAttributionQuery(AttributionQuery, Formatted):
    pass


class FormattedPaidQuery(PaidQuery, Formatted):
    pass


class PagedAdSales(AdSalesQuery, Paging):
    pass


@router.get("/reports/attribution", response_model=Attribution, responses=CSV_RESPONSE)
def attribution_report(
    service: ServiceDep, client_account: ClientDep, query: Annotated[FormattedAttributionQuery, Query()]
) -> Any:
    """Purchases and revenue as the client's one attribution stream credits them."""
    store = service.store
    scope = build_scope(store, client_account, query)
    report = build_attribution(store.db, scope, read_health(store, client_account), query)
    return report if query.format == "json" else _build_csv_reply("attribution", query, report)


@router.get("/reports/paid-acquisition", response_model=Acquisition, responses=CSV_RESPONSE)
def paid_acquisition_report(
    service: ServiceDep, client_account: ClientDep, query: Annotated[FormattedPaidQuery, Query()]
) -> Any:
    """Spend, and revenue three ways: as the ad platforms claim it, as the CRM credits it, and as the ledger took it."""
    store = service.store
    scope = build_scope(store, client_account, query)
    report = build_acquisition(store.db, scope, read_health(store, client_account), query)
    return report if query.format == "json" else _build_csv_reply("paid-acquisition", query, report)


@router.get("/ad-sales", response_model=Page[Transaction])
def list_sales_of_ad(service: ServiceDep, client_account: ClientDep, query: Annotated[PagedAdSales, Query()]) -> Any:
    """The HYROS sales whose last or first click was on an ad. They need not add up to its credit."""
    scope = build_tracker_scope(service.store, client_account, query)
    selection = select_sales_of_ad(query.ad, query.touch)
    return read_rows_page(service.store.db, scope, selection, query)


def _build_csv_reply(name: str, query: PaidQuery, report: Attribution | Acquisition) -> Response:
    rows = [report.totals] if query.grain == "client" else report.rows
    return build_csv_reply(f"{report.client}-{name}", query, rows, type(report.totals).model_fields)
