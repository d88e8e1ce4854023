"""The offers report."""

from typing import Annotated, Any

from fastapi import APIRouter, Query

from app.reports.common.scope import build_scope
from app.reports.health.report import read_health
from app.reports.offers import OfferRow, Offers, OffersQuery, build_offers
from app.routers.common.dependencies import ClientDep, ServiceDep
from app.routers.common.downloads import CSV_RESPONSE, Formatted, build_csv_reply

router = APIRouter(prefix="/v1/clients/{client}", tags=["Reports"])


class FormattedOffersQuery(OffersQuery, Formatted):
    pass


@router.get("/reports/offers", response_model=Offers, responses=CSV_RESPONSE)
def offers_report(
    service: ServiceDep, client_account: ClientDep, query: Annotated[FormattedOffersQuery, Query()]
) -> Any:
    """Zipify's offer views and offer conversion rate, beside the ledger's take rate for the same days."""
    store = service.store
    scope = build_scope(store, client_account, query)
    report = build_offers(store, scope, read_health(store, client_account), query.group_by)
    if query.format == "json":
        return report
    return build_csv_reply(f"{report.client}-offers", query, report.rows, OfferRow.model_fields)
