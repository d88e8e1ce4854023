"""What could not be read."""

from datetime import datetime
from typing import Annotated

import msgspec
from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from app.ledger.models import Feed
from app.routers.common.dependencies import ADMIN, TheConnector, TheService
from app.routers.common.schemas import NO_QUERY, Page, Paging, from_cursor, to_cursor
from app.routers.jobs import JobReply, start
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
    service: TheService, found: TheConnector, query: Annotated[FailureQuery, Query()]
) -> Page[FailureReply]:
    """Newest delivery first."""
    offset = from_cursor(query.cursor, Annotated[int, msgspec.Meta(ge=0, le=10**12)]) if query.cursor else 0
    failures = service.store.failures(found.address).list_page(offset, query.limit + 1, query.delivery_id)
    items = [
        FailureReply(
            feed=failure.feed,
            delivery_id=failure.delivery_id,
            received_at=failure.received_at,
            line=failure.line or None,
            order_id=failure.order_id or None,
            cause=failure.cause,
        )
        for failure in failures[: query.limit]
    ]
    return Page(items=items, next_cursor=to_cursor(offset + query.limit) if len(failures) > query.limit else None)


@router.post("/retry", status_code=202, dependencies=ADMIN + NO_QUERY)
def retry_failures(service: TheService, found: TheConnector) -> JobReply:
    """Read each delivery and file with a failure again."""
    return start(service, found, RetryTask())


@router.delete("", status_code=204, dependencies=ADMIN + NO_QUERY)
def dismiss_failures(service: TheService, found: TheConnector) -> None:
    """Give up on the present failures. Their bodies then expire like any other."""
    service.store.failures(found.address).dismiss()
