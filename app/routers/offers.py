"""The offers report."""

from typing import Annotated

from fastapi import APIRouter, Query

from app.reports.common.scope import build_scope
from app.reports.health.report import read_health
from app.reports.offers import Offers, OffersQuery, build_offers
from app.routers.common.dependencies import ClientDep, ServiceDep

router = APIRouter(prefix="/v1/clients/{client}", tags=["Reports"])


@router.get("/reports/offers")
def offers_report(service: ServiceDep, client_account: ClientDep, query: Annotated[OffersQuery, Query()]) -> Offers:
    """Zipify's offer views and offer conversion rate, beside the ledger's take rate for the same days."""
    store = service.store
    return build_offers(
        store, build_scope(store, client_account, query), read_health(store, client_account), query.group_by
    )
