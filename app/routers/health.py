"""The health of the service, and of each client's feeds."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query
from pydantic import BaseModel

from app.reports.health import ClientHealth, health_of
from app.reports.scope import Dates
from app.routers.service import TheClient, TheService, VisibleClients
from app.routers.shapes import NO_QUERY, Page

router = APIRouter(tags=["Health"])


class Alive(BaseModel):
    status: Literal["ok"] = "ok"


@router.get("/v1/clients/{client}/sync-health", dependencies=NO_QUERY)
def sync_health(service: TheService, owner: TheClient) -> ClientHealth:
    """`pending` is 0 only when all that was acknowledged is in the reports or counted in `failed`."""
    return health_of(service.store, [owner])[owner.name]


@router.get("/v1/sync-health")
def sync_health_of_every_client(
    service: TheService, clients: VisibleClients, dates: Annotated[Dates, Query()]
) -> Page[ClientHealth]:
    """Worst first. It takes the same dates as the report on every client, but health is always of now."""
    return Page(items=list(health_of(service.store, clients).values()))


@router.get("/healthz")
async def liveness() -> Alive:
    return Alive()


@router.get("/readyz")
def readiness(service: TheService) -> Alive:
    """503 while ClickHouse does not answer."""
    service.store.db.now()
    return Alive()
