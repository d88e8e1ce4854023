"""Attribution and paid acquisition."""

from typing import Annotated, Any

from fastapi import APIRouter, Query

from app.reports.common.scope import build_scope
from app.reports.health.report import read_health
from app.reports.paid.acquisition import Acquisition, build_acquisition
from app.reports.paid.ad_sales import AdSalesQuery, build_tracker_scope
from app.reports.paid.attribution import Attribution, AttributionQuery, build_attribution
from app.reports.paid.query import PaidQuery
from app.reports.transactions.report import Transaction, select_sales_of_ad
from app.routers.common.dependencies import ClientDep, ServiceDep
from app.routers.common.paging import Page, Paging
from app.routers.transactions import read_rows_page

router = APIRouter(prefix="/v1/clients/{client}", tags=["Reports"])


class PagedAdSales(AdSalesQuery, Paging):
    pass


@router.get("/reports/attribution")
def attribution_report(
    service: ServiceDep, client_account: ClientDep, query: Annotated[AttributionQuery, Query()]
) -> Attribution:
    """Purchases and revenue as the client's one attribution stream credits them."""
    store = service.store
    return build_attribution(
        store.db, build_scope(store, client_account, query), read_health(store, client_account), query
    )


@router.get("/reports/paid-acquisition")
def paid_acquisition_report(
    service: ServiceDep, client_account: ClientDep, query: Annotated[PaidQuery, Query()]
) -> Acquisition:
    """Spend, and revenue three ways: as the ad platforms claim it, as the CRM credits it, and as the ledger took it."""
    store = service.store
    return build_acquisition(
        store.db, build_scope(store, client_account, query), read_health(store, client_account), query
    )


@router.get("/ad-sales", response_model=Page[Transaction])
def list_sales_of_ad(service: ServiceDep, client_account: ClientDep, query: Annotated[PagedAdSales, Query()]) -> Any:
    """The HYROS sales whose last or first click was on an ad. They need not add up to its credit."""
    return read_rows_page(
        service.store.db,
        build_tracker_scope(service.store, client_account, query),
        select_sales_of_ad(query.ad, query.touch),
        query,
    )
