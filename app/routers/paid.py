"""Attribution and paid acquisition."""

from typing import Annotated, Any

from fastapi import APIRouter, Query

from app.reports.common.scope import scope_of
from app.reports.health.report import health_of
from app.reports.paid.acquisition import Acquisition, acquisition
from app.reports.paid.ad_sales import AdSalesQuery, tracked
from app.reports.paid.attribution import Attribution, AttributionQuery, attribution
from app.reports.paid.query import PaidQuery
from app.reports.transactions.report import Transaction, following_ad
from app.routers.common.dependencies import TheClient, TheService
from app.routers.common.schemas import Page, Paging
from app.routers.transactions import page_of

router = APIRouter(prefix="/v1/clients/{client}", tags=["Reports"])


class PagedAdSales(AdSalesQuery, Paging):
    pass


@router.get("/reports/attribution")
def attribution_report(
    service: TheService, owner: TheClient, query: Annotated[AttributionQuery, Query()]
) -> Attribution:
    """Purchases and revenue as the client's one attribution stream credits them."""
    store = service.store
    return attribution(store.db, scope_of(store, owner, query), health_of(store, [owner])[owner.name], query)


@router.get("/reports/paid-acquisition")
def paid_acquisition_report(service: TheService, owner: TheClient, query: Annotated[PaidQuery, Query()]) -> Acquisition:
    """Spend, and revenue three ways: as the ad platforms claim it, as the CRM credits it, and as the ledger took it."""
    store = service.store
    return acquisition(store.db, scope_of(store, owner, query), health_of(store, [owner])[owner.name], query)


@router.get("/ad-sales", response_model=Page[Transaction])
def list_sales_of_ad(service: TheService, owner: TheClient, query: Annotated[PagedAdSales, Query()]) -> Any:
    """The HYROS sales whose last or first click was on an ad. They need not add up to its credit."""
    return page_of(service.store.db, tracked(service.store, owner, query), following_ad(query.ad, query.touch), query)
