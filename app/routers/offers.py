"""The offers report."""

from typing import Annotated

from fastapi import APIRouter, Query

from app.reports.common.scope import scope_of
from app.reports.health.report import health_of
from app.reports.offers import Offers, OffersQuery, offers
from app.routers.common.dependencies import TheClient, TheService

router = APIRouter(prefix="/v1/clients/{client}", tags=["Reports"])


@router.get("/reports/offers")
def offers_report(service: TheService, owner: TheClient, query: Annotated[OffersQuery, Query()]) -> Offers:
    """Zipify's offer views and offer conversion rate, beside the ledger's take rate for the same days."""
    store = service.store
    return offers(store, scope_of(store, owner, query), health_of(store, [owner])[owner.name], query.group_by)
