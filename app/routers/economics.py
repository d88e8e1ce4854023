"""What checkouts and customers are worth: funnels, upsell paths, cohorts and risk."""

from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import Field

from app.reports.checkouts.funnels import FunnelMeasures, Funnels, build_funnels
from app.reports.checkouts.paths import UpsellPath, UpsellPaths, build_upsell_paths
from app.reports.checkouts.sql import CheckoutGroup
from app.reports.cohorts.report import CYCLE_DAYS, Cohort, Cohorts, build_cohorts
from app.reports.cohorts.sql import CohortGroup
from app.reports.common.scope import Filters, build_scope
from app.reports.health.report import read_health
from app.reports.risk import BrandRate, Risk, build_risk
from app.routers.common.dependencies import ClientDep, ServiceDep
from app.routers.common.downloads import CSV_RESPONSE, Formatted, GroupPaging, add_cursor, build_csv_reply

router = APIRouter(prefix="/v1/clients/{client}/reports", tags=["Reports"], responses=CSV_RESPONSE)


class PathsQuery(Filters, GroupPaging):
    pass


class FunnelsQuery(PathsQuery):
    group_by: list[CheckoutGroup] = Field([], max_length=2, description="Repeat it to group by two.")


class CohortOptions(Filters):
    group_by: CohortGroup = "month"
    cycle_days: int = Field(CYCLE_DAYS, ge=1, le=1_000, description="After how many days the next rebill is due.")


class CohortsQuery(CohortOptions, GroupPaging):
    pass


class RiskQuery(Filters, Formatted):
    pass


@router.get("/funnels", response_model=Funnels)
def funnels_report(service: ServiceDep, client_account: ClientDep, query: Annotated[FunnelsQuery, Query()]) -> Any:
    """What the checkouts that opened on these days have earned, with their upsells and after their reversals."""
    store = service.store
    scope = build_scope(store, client_account, query)
    report = build_funnels(store.db, scope, read_health(store, client_account), query.group_by, query.page)
    if query.format == "json":
        return add_cursor(report, query.page)

    lines = [
        dict(zip(report.group_by, row.keys, strict=True)) | {"name": row.name} | row.model_dump(exclude={"keys"})
        for row in report.rows
    ]
    rows = lines if report.group_by else [report.totals]
    fields = [*report.group_by, "name", *FunnelMeasures.model_fields]
    return build_csv_reply(f"{report.client}-funnels", query, rows, fields)


@router.get("/upsell-paths", response_model=UpsellPaths)
def upsell_paths_report(service: ServiceDep, client_account: ClientDep, query: Annotated[PathsQuery, Query()]) -> Any:
    """Which offer follows which front-end product, at each step."""
    store = service.store
    scope = build_scope(store, client_account, query)
    report = build_upsell_paths(store.db, scope, read_health(store, client_account), query.page)
    if query.format == "json":
        return add_cursor(report, query.page)
    return build_csv_reply(f"{report.client}-upsell-paths", query, report.rows, UpsellPath.model_fields)


@router.get("/cohorts", response_model=Cohorts)
def cohorts_report(service: ServiceDep, client_account: ClientDep, query: Annotated[CohortsQuery, Query()]) -> Any:
    """What the customers who were acquired on these days are worth as they age, and how long they keep paying."""
    store = service.store
    scope = build_scope(store, client_account, query)
    health = read_health(store, client_account)
    report = build_cohorts(store.db, scope, health, query.group_by, query.cycle_days, query.page)
    if query.format == "json":
        return add_cursor(report, query.page)
    lines = ({"key": row.key, "name": row.name} | row.model_dump() for row in report.rows)
    return build_csv_reply(f"{report.client}-cohorts", query, lines, Cohort.model_fields)


@router.get("/risk", response_model=Risk)
def risk_report(service: ServiceDep, client_account: ClientDep, query: Annotated[RiskQuery, Query()]) -> Any:
    """The dispute rate by month and card brand, against the client's `dispute_threshold`."""
    store = service.store
    report = build_risk(store.db, build_scope(store, client_account, query), read_health(store, client_account))
    if query.format == "json":
        return report
    lines = ({"month": row.month, "card_brand": row.card_brand} | dict(row) for row in report.rows)
    return build_csv_reply(f"{report.client}-risk", query, lines, BrandRate.model_fields)
