"""Many clients and connectors at once."""

from typing import Annotated

from fastapi import APIRouter
from pydantic import Field

from app.accounts.apply import Applied, apply_settings
from app.ledger.accounts import ConnectorAddress
from app.pipeline.queue import make_job_call
from app.routers.clients import ClientChanges
from app.routers.common.body_limits import JsonRoute
from app.routers.common.dependencies import ADMIN, ServiceDep
from app.routers.common.schemas import NAME, NO_QUERY, Strict
from app.routers.connectors import ConnectorChanges

router = APIRouter(prefix="/v1", tags=["Clients"], dependencies=[*ADMIN, *NO_QUERY], route_class=JsonRoute)

Name = Annotated[str, Field(pattern=NAME)]


class ListedClient(ClientChanges):
    connectors: dict[Name, ConnectorChanges] = Field({}, max_length=200)


class Listing(Strict):
    clients: dict[Name, ListedClient]


class Application(Listing):
    dry_run: bool = Field(False, description="Gives the same reply, and changes nothing.")


@router.post("/apply")
def apply_listing(service: ServiceDep, body: Application) -> Applied:
    """Make these clients and connectors match. An omitted setting returns to its default; an omitted secret stays."""
    clients = {
        name: client.model_dump(exclude={"connectors", *({"notify"} - client.model_fields_set)})
        | {
            "connectors": {
                connector: given.model_dump(exclude_unset=True) for connector, given in client.connectors.items()
            }
        }
        for name, client in body.clients.items()
    }
    applied = apply_settings(service.store, clients, dry_run=body.dry_run)
    for change in () if body.dry_run else applied.changes:
        if change.connector:
            address = ConnectorAddress(change.client, change.connector)
            service.intake.forget(address)
            for job in service.store.jobs.list_open(address):
                service.enqueue(make_job_call(job))
    return applied
