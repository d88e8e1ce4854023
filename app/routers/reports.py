"""The lifecycle, coverage and reconciliation reports."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field

from app.reports.common.scope import Dates, Filters, scope_of
from app.reports.coverage.report import Coverage, coverage
from app.reports.health.report import health_of
from app.reports.lifecycle import GroupBy, Lifecycle, RefundBasis, lifecycle
from app.reports.overlap import Overlap, overlaps
from app.reports.reconciliation.report import Reconciliation, reconciliation
from app.routers.common.dependencies import TheClient, TheService, VisibleClients
from app.routers.common.schemas import Page, Paging, from_cursor, to_cursor

router = APIRouter(prefix="/v1", tags=["Reports"])


class ClientsQuery(Dates):
    refund_basis: RefundBasis = Field("event", description="`sale` moves a linked reversal to its sale's day.")


class LifecycleQuery(Filters, ClientsQuery):
    group_by: GroupBy | None = None


class OverlapQuery(Filters, Paging):
    pass


@router.get("/clients/{client}/reports/lifecycle")
def lifecycle_report(service: TheService, owner: TheClient, query: Annotated[LifecycleQuery, Query()]) -> Lifecycle:
    """Revenue by class, in one currency."""
    store = service.store
    health = health_of(store, [owner])[owner.name]
    return lifecycle(store.db, scope_of(store, owner, query), health, query.refund_basis, query.group_by)


@router.get("/reports/lifecycle")
def lifecycle_of_every_client(
    service: TheService, clients: VisibleClients, query: Annotated[ClientsQuery, Query()]
) -> Page[Lifecycle]:
    """One report for each client, in its own zone and currency."""
    store = service.store
    health = health_of(store, clients)
    return Page(
        items=[lifecycle(store.db, scope_of(store, c, query), health[c.name], query.refund_basis) for c in clients]
    )


@router.get("/clients/{client}/reports/coverage")
def coverage_report(service: TheService, owner: TheClient, query: Annotated[Filters, Query()]) -> Coverage:
    """What could not be classified, and what the totals leave out."""
    store = service.store
    health = health_of(store, [owner])[owner.name]
    return coverage(store.db, scope_of(store, owner, query), health, one_currency=query.currency is not None)


@router.get("/clients/{client}/reports/overlap")
def list_overlap(service: TheService, owner: TheClient, query: Annotated[OverlapQuery, Query()]) -> Page[Overlap]:
    """The orders behind coverage's `overlap`, each with the order that it seems to repeat."""
    scope = scope_of(service.store, owner, query)
    after = from_cursor(query.cursor, tuple[str, str, str]) if query.cursor else None
    found = overlaps(service.store.db, scope, after, query.limit + 1, one_currency=query.currency is not None)
    if len(found) <= query.limit:
        return Page(items=found)
    last = found[-2]
    return Page(items=found[:-1], next_cursor=to_cursor((last.connector, last.order_id, last.currency)))


@router.get("/clients/{client}/reports/reconciliation")
def reconciliation_report(service: TheService, owner: TheClient, query: Annotated[Filters, Query()]) -> Reconciliation:
    """From each vendor's own totals to the ledger's, a day at a time."""
    store = service.store
    return reconciliation(store, scope_of(store, owner, query), health_of(store, [owner])[owner.name])
