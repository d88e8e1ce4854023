"""What could not be read."""

from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from app.ledger.models import Feed
from app.routers.common.dependencies import ADMIN, ConnectorDep, ServiceDep
from app.routers.common.paging import Page, Paging, paginate_by_offset
from app.routers.common.schemas import NO_QUERY
from app.routers.jobs import JobReply, start_job
from app.store.tables.jobs import RetryTask

router = APIRouter(prefix="/v1/clients/{client}/connectors/{connector}/failures", tags=["Failures"])


class FailureQuery(Paging):
    delivery_id: str | None = Field(None, max_length=64, description="One webhook, or the id of an import's job.")


class FailureReply(BaseModel):
    feed: Feed
    delivery_id: str
    received_at: datetime
    line: int | None = Field(description="The line of a file, or the position in an array.")
    order_id: str | None
    cause: str


@router.get("")
def list_failures(
    service: ServiceDep, found: ConnectorDep, query: Annotated[FailureQuery, Query()]
) -> Page[FailureReply]:
    """Newest delivery first."""
    table = service.store.failures(found.address)
    failures, cursor = paginate_by_offset(
        query, lambda offset, limit: table.list_page(offset, limit, query.delivery_id)
    )
    items = [
        FailureReply(
            feed=failure.feed,
            delivery_id=failure.delivery_id,
            received_at=failure.received_at,
            line=failure.line or None,
            order_id=failure.order_id or None,
            cause=failure.cause,
        )
        for failure in failures
    ]
    return Page(items=items, next_cursor=cursor)


@router.post("/retry", status_code=202, dependencies=ADMIN + NO_QUERY)
def retry_failures(service: ServiceDep, found: ConnectorDep) -> JobReply:
    """Read each delivery and file with a failure again."""
    return start_job(service, found, RetryTask())


@router.delete("", status_code=204, dependencies=ADMIN + NO_QUERY)
def dismiss_failures(service: ServiceDep, found: ConnectorDep) -> None:
    """Give up on the present failures. Their bodies then expire like any other."""
    service.store.failures(found.address).dismiss()
