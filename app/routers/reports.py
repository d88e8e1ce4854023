"""The lifecycle, coverage and reconciliation reports."""

from functools import partial
from operator import attrgetter
from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import Field

from app.reports.all_clients import build_lifecycles, build_scopes
from app.reports.common.measures import Measures
from app.reports.common.scope import Dates, Filters, build_scope
from app.reports.coverage.report import Coverage, Gap, build_coverage
from app.reports.health.report import read_health, read_health_by_client
from app.reports.lifecycle import GroupBy, Lifecycle, RefundBasis, build_lifecycle
from app.reports.overlap import Overlap, list_overlaps
from app.reports.reconciliation.report import DayBalance, Reconciliation, build_reconciliation
from app.routers.common.dependencies import ClientDep, ClientsDep, ServiceDep
from app.routers.common.downloads import CSV_RESPONSE, Formatted, build_csv_reply
from app.routers.common.paging import Page, Paging, paginate_by_key

router = APIRouter(prefix="/v1", tags=["Reports"], responses=CSV_RESPONSE)

_NO_LIMIT = 1 << 62


class ClientsQuery(Dates):
    refund_basis: RefundBasis = Field("event", description="`sale` moves a linked reversal to its sale's day.")


class AllClientsQuery(ClientsQuery, Formatted):
    pass


class ReportQuery(Filters, Formatted):
    pass


class LifecycleQuery(ReportQuery, ClientsQuery):
    group_by: GroupBy | None = None


class OverlapQuery(ReportQuery, Paging):
    pass


@router.get("/clients/{client}/reports/lifecycle", response_model=Lifecycle)
def lifecycle_report(service: ServiceDep, client_account: ClientDep, query: Annotated[LifecycleQuery, Query()]) -> Any:
    """Revenue by class, in one currency."""
    store = service.store
    scope = build_scope(store, client_account, query)
    report = build_lifecycle(store.db, scope, read_health(store, client_account), query.refund_basis, query.group_by)
    if query.format == "json":
        return report
    lines = [{str(query.group_by): row.key, "name": row.name} | row.model_dump(exclude={"key"}) for row in report.rows]
    rows = lines if query.group_by else [report.totals]
    return build_csv_reply(f"{report.client}-lifecycle", query, rows, Measures.model_fields)


@router.get("/reports/lifecycle", response_model=Page[Lifecycle])
def lifecycle_of_every_client(
    service: ServiceDep, clients: ClientsDep, query: Annotated[AllClientsQuery, Query()]
) -> Any:
    """One report for each client, in its own zone and currency."""
    store = service.store
    scopes = build_scopes(store, clients, query)
    reports = build_lifecycles(store.db, scopes, read_health_by_client(store, clients), query.refund_basis)
    if query.format == "json":
        return Page[Lifecycle](items=reports)
    lines = ({"client": report.client, "currency": report.currency} | dict(report.totals) for report in reports)
    return build_csv_reply("clients-lifecycle", query, lines, Measures.model_fields)


@router.get("/clients/{client}/reports/coverage", response_model=Coverage)
def coverage_report(service: ServiceDep, client_account: ClientDep, query: Annotated[ReportQuery, Query()]) -> Any:
    """What could not be classified, and what the totals leave out."""
    store = service.store
    scope = build_scope(store, client_account, query)
    health = read_health(store, client_account)
    report = build_coverage(store.db, scope, health, one_currency=query.currency is not None)
    if query.format == "json":
        return report
    return build_csv_reply(f"{report.client}-coverage", query, [*report.gaps, *report.excluded], Gap.model_fields)


@router.get("/clients/{client}/reports/overlap", response_model=Page[Overlap])
def list_overlap(service: ServiceDep, client_account: ClientDep, query: Annotated[OverlapQuery, Query()]) -> Any:
    """List the orders behind coverage's `overlap`, each with the order that it seems to repeat."""
    scope = build_scope(service.store, client_account, query)
    read_after = partial(list_overlaps, service.store.db, scope, one_currency=query.currency is not None)
    if query.format == "csv":
        overlaps = read_after(None, _NO_LIMIT)
        return build_csv_reply(f"{client_account.name}-overlap", query, overlaps, Overlap.model_fields)
    get_key = attrgetter("connector", "order_id", "currency")
    overlaps, cursor = paginate_by_key(query, tuple[str, str, str], read_after, get_key)
    return Page(items=overlaps, next_cursor=cursor)


@router.get("/clients/{client}/reports/reconciliation", response_model=Reconciliation)
def reconciliation_report(
    service: ServiceDep, client_account: ClientDep, query: Annotated[ReportQuery, Query()]
) -> Any:
    """From the totals that came with each order to the ledger's, a day at a time."""
    store = service.store
    report = build_reconciliation(store, build_scope(store, client_account, query), read_health(store, client_account))
    if query.format == "json":
        return report
    lines = ({"day": row.day} | row.model_dump(exclude={"excluded", "orders"}) for row in report.rows)
    return build_csv_reply(f"{report.client}-reconciliation", query, lines, DayBalance.model_fields)
