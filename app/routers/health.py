"""The health of the service, and of each client's feeds."""

import asyncio
from typing import Annotated, Literal

from fastapi import APIRouter, HTTPException, Query
from pydantic import BaseModel, Field

from app.reports.common.scope import Dates
from app.reports.health.report import ClientHealth, read_health, read_health_by_client
from app.routers.common.dependencies import ClientDep, ClientsDep, ServiceDep
from app.routers.common.paging import Page
from app.routers.common.probes import ProbesDep
from app.routers.common.schemas import NO_QUERY

router = APIRouter(tags=["Health"])
probe_router = APIRouter(tags=["Health"])
"""These take no key, and wait in no queue."""


class Alive(BaseModel):
    status: Literal["ok"] = "ok"


class Ready(Alive):
    redis: Literal["ok", "unavailable", "unused"] = Field(
        description="While it is unavailable, webhooks are still stored, and jobs wait for it."
    )


@router.get("/v1/clients/{client}/sync-health", dependencies=NO_QUERY)
def sync_health(service: ServiceDep, client_account: ClientDep) -> ClientHealth:
    """`pending` is 0 only when all that was acknowledged is in the reports or counted in `failed`."""
    return read_health(service.store, client_account)


# The dates are public, so that a program can send one query to this and to `/v1/reports/lifecycle`.
@router.get("/v1/sync-health")
def sync_health_of_every_client(
    service: ServiceDep, clients: ClientsDep, dates: Annotated[Dates, Query()]
) -> Page[ClientHealth]:
    """Each client's health as it is now, worst first. `from` and `to` are accepted, and have no effect."""
    return Page(items=list(read_health_by_client(service.store, clients).values()))


@probe_router.get("/healthz")
async def liveness() -> Alive:
    return Alive()


@probe_router.get("/readyz")
async def readiness(service: ServiceDep, probes: ProbesDep) -> Ready:
    """200 while a webhook could be stored, which takes a durable write to ClickHouse and no Redis. Otherwise 503."""
    is_writable, is_redis_up = await asyncio.gather(probes.is_writable.get(), probes.is_redis_up.get())
    if not is_writable:
        raise HTTPException(503, "Storage cannot take a write. The log says why.", {"Retry-After": "5"})
    if not service.settings.redis_url:
        return Ready(redis="unused")
    return Ready(redis="ok" if is_redis_up else "unavailable")
