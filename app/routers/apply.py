"""Many clients and connectors at once."""

from typing import Annotated, Any

from fastapi import APIRouter
from pydantic import Field

from app.accounts.apply import Applied, apply_settings
from app.ledger.accounts import ConnectorAddress
from app.routers.clients import ClientChanges
from app.routers.common.body_limits import JsonRoute
from app.routers.common.dependencies import ADMIN, ServiceDep
from app.routers.common.schemas import NAME, NO_QUERY, Strict
from app.routers.connectors import ConnectorChanges, refresh_connector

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
    clients = {name: _dump_settings(client) for name, client in body.clients.items()}
    applied = apply_settings(service.store, clients, dry_run=body.dry_run)
    if not body.dry_run:
        for change in applied.changes:
            if change.connector:
                refresh_connector(service, ConnectorAddress(change.client, change.connector))
    return applied


def _dump_settings(client: ListedClient) -> dict[str, Any]:
    """Dump a client's settings with their defaults, and its connectors' as they were given."""
    settings = client.model_dump(exclude={"connectors"})
    # The addresses are secrets, and an omitted secret stays.
    if "notify" not in client.model_fields_set:
        del settings["notify"]
    settings["connectors"] = {name: given.model_dump(exclude_unset=True) for name, given in client.connectors.items()}
    return settings
