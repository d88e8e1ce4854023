"""The lifecycle, coverage and reconciliation reports."""

from functools import partial
from operator import attrgetter
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field

from app.reports.all_clients import build_lifecycles, build_scopes
from app.reports.common.scope import Dates, Filters, build_scope
from app.reports.coverage.report import Coverage, build_coverage
from app.reports.health.report import read_health, read_health_by_client
from app.reports.lifecycle import GroupBy, Lifecycle, RefundBasis, build_lifecycle
from app.reports.overlap import Overlap, list_overlaps
from app.reports.reconciliation.report import Reconciliation, build_reconciliation
from app.routers.common.dependencies import ClientDep, ClientsDep, ServiceDep
from app.routers.common.paging import Page, Paging, paginate_by_key

router = APIRouter(prefix="/v1", tags=["Reports"])


class ClientsQuery(Dates):
    refund_basis: RefundBasis = Field("event", description="`sale` moves a linked reversal to its sale's day.")


class LifecycleQuery(Filters, ClientsQuery):
    group_by: GroupBy | None = None


class OverlapQuery(Filters, Paging):
    pass


@router.get("/clients/{client}/reports/lifecycle")
def lifecycle_report(
    service: ServiceDep, client_account: ClientDep, query: Annotated[LifecycleQuery, Query()]
) -> Lifecycle:
    """Revenue by class, in one currency."""
    store = service.store
    health = read_health(store, client_account)
    return build_lifecycle(
        store.db, build_scope(store, client_account, query), health, query.refund_basis, query.group_by
    )


@router.get("/reports/lifecycle")
def lifecycle_of_every_client(
    service: ServiceDep, clients: ClientsDep, query: Annotated[ClientsQuery, Query()]
) -> Page[Lifecycle]:
    """One report for each client, in its own zone and currency."""
    store = service.store
    scopes = build_scopes(store, clients, query)
    return Page(items=build_lifecycles(store.db, scopes, read_health_by_client(store, clients), query.refund_basis))


@router.get("/clients/{client}/reports/coverage")
def coverage_report(service: ServiceDep, client_account: ClientDep, query: Annotated[Filters, Query()]) -> Coverage:
    """What could not be classified, and what the totals leave out."""
    store = service.store
    health = read_health(store, client_account)
    return build_coverage(
        store.db, build_scope(store, client_account, query), health, one_currency=query.currency is not None
    )


@router.get("/clients/{client}/reports/overlap")
def list_overlap(
    service: ServiceDep, client_account: ClientDep, query: Annotated[OverlapQuery, Query()]
) -> Page[Overlap]:
    """List the orders behind coverage's `overlap`, each with the order that it seems to repeat."""
    scope = build_scope(service.store, client_account, query)
    read_after = partial(list_overlaps, service.store.db, scope, one_currency=query.currency is not None)
    get_key = attrgetter("connector", "order_id", "currency")
    overlaps, cursor = paginate_by_key(query, tuple[str, str, str], read_after, get_key)
    return Page(items=overlaps, next_cursor=cursor)


@router.get("/clients/{client}/reports/reconciliation")
def reconciliation_report(
    service: ServiceDep, client_account: ClientDep, query: Annotated[Filters, Query()]
) -> Reconciliation:
    """From each vendor's own totals to the ledger's, a day at a time."""
    store = service.store
    return build_reconciliation(store, build_scope(store, client_account, query), read_health(store, client_account))
