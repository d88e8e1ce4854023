"""Why an order's rows have their classes."""

from typing import Annotated

from fastapi import APIRouter, Path, Query
from pydantic import Field

from app.reports.explain.report import Explanation, build_explanation
from app.routers.common.dependencies import ClientDep, ServiceDep
from app.routers.common.schemas import Strict

router = APIRouter(prefix="/v1/clients/{client}", tags=["Reports"])


class ExplanationQuery(Strict):
    connector: str | None = Field(None, description="Default: each connector that holds the order, of any role.")


# An order's id may hold a slash.
@router.get("/orders/{order_id:path}/explanation")
def explain_order(
    service: ServiceDep,
    client_account: ClientDep,
    order_id: Annotated[str, Path(max_length=255, description="An order's id, or its name: #1042 is `%231042`.")],
    query: Annotated[ExplanationQuery, Query()],
) -> Explanation:
    """The order's rows on their customer's timeline, each with its rule, its evidence and its origin."""
    return build_explanation(service.store, client_account, order_id, query.connector)
