"""What has changed since a time."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field

from app.reports.changes.report import Changes, Position, changes, moment_of
from app.reports.common.scope import scope_of
from app.reports.health.report import health_of
from app.reports.transactions.report import RowFilters
from app.routers.common.dependencies import TheClient, TheService
from app.routers.common.schemas import Paging, from_cursor, to_cursor
from app.routers.reports import ClientsQuery

router = APIRouter(prefix="/v1/clients/{client}", tags=["Reports"])


class ChangesQuery(RowFilters, ClientsQuery, Paging):
    since: str = Field(description="A time, or the start of a day. Without an offset, it is in the client's zone.")


@router.get("/changes")
def list_changes(service: TheService, owner: TheClient, query: Annotated[ChangesQuery, Query()]) -> Changes:
    """The rows added, changed and removed, which add up to the difference between the lifecycle report then and now."""
    store = service.store
    since = moment_of(query.since, owner)
    scope = scope_of(store, owner, query)
    health = health_of(store, [owner])[owner.name]
    position = from_cursor(query.cursor, Position) if query.cursor else None
    found = changes(store.db, scope, health, since, query, query.refund_basis, position, query.limit)
    found.next_cursor = to_cursor(found.next_position) if found.next_position else None
    return found
