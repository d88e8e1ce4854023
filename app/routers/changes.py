"""What has changed since a time."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field

from app.reports.changes.report import Changes, ChangesPosition, build_changes, parse_since
from app.reports.common.scope import build_scope
from app.reports.health.report import read_health
from app.reports.transactions.filters import RowFilters
from app.routers.common.dependencies import ClientDep, ServiceDep
from app.routers.common.paging import Paging, decode_cursor, encode_cursor
from app.routers.reports import ClientsQuery

router = APIRouter(prefix="/v1/clients/{client}", tags=["Reports"])


class ChangesQuery(RowFilters, ClientsQuery, Paging):
    since: str = Field(description="A time, or the start of a day. Without an offset, it is in the client's zone.")


@router.get("/changes")
def list_changes(service: ServiceDep, client_account: ClientDep, query: Annotated[ChangesQuery, Query()]) -> Changes:
    """The rows added, changed and removed, which add up to the difference between the lifecycle report then and now."""
    store = service.store
    since = parse_since(query.since, client_account)
    scope = build_scope(store, client_account, query)
    health = read_health(store, client_account)
    position = decode_cursor(query.cursor, ChangesPosition) if query.cursor else None
    found = build_changes(store.db, scope, health, since, query, query.refund_basis, position, query.limit)
    found.next_cursor = encode_cursor(found.next_position) if found.next_position else None
    return found
