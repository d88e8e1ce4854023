"""Erasing a buyer, and deleting a connector or a client."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field

from app.errors import NeedsConfirming
from app.pipeline.deleting.accounts import start_deletion
from app.pipeline.deleting.buyers import start_erasure
from app.reports.connector_contents import describe_deletion
from app.routers.common.body_limits import JsonRoute
from app.routers.common.dependencies import ADMIN, ClientDep, ConnectorDep, Service, ServiceDep
from app.routers.common.schemas import NAME, NO_QUERY, Strict
from app.routers.jobs import JobReply, enqueue_job

router = APIRouter(prefix="/v1/clients/{client}", tags=["Deleting"], dependencies=ADMIN, route_class=JsonRoute)


class Erasure(Strict):
    email: str | None = Field(None, max_length=320)
    customer_id: str | None = Field(None, max_length=255, description="The vendor's own.")
    connector: str | None = Field(None, pattern=NAME, description="Whose id that is. Default: any connector's.")


class DeleteQuery(Strict):
    confirm: str | None = Field(None, description="Its name. Without it, the refusal says what would go.")


@router.post("/erasures", status_code=202, dependencies=NO_QUERY)
def erase_buyer(service: ServiceDep, client_account: ClientDep, buyer: Erasure) -> JobReply:
    """Remove all that ties a buyer's sales to a person. The money and the classes stay."""
    job = start_erasure(service.store, client_account.name, buyer.email, buyer.customer_id, buyer.connector)
    return enqueue_job(service, job)


@router.delete("/connectors/{connector}", status_code=202)
def delete_connector(service: ServiceDep, found: ConnectorDep, query: Annotated[DeleteQuery, Query()]) -> JobReply:
    """Delete a connector, with its secrets, its data and its audit log."""
    return _delete_if_confirmed(service, found.client, found.name, query.confirm)


@router.delete("", status_code=202)
def delete_client(service: ServiceDep, client_account: ClientDep, query: Annotated[DeleteQuery, Query()]) -> JobReply:
    """Delete a client, with its connectors and its keys."""
    return _delete_if_confirmed(service, client_account.name, None, query.confirm)


@router.delete("/requests/{id}", status_code=204, dependencies=NO_QUERY)
def close_request(service: ServiceDep, client_account: ClientDep, id: str) -> None:
    """Mark one of the `requests` of Sync Health as done."""
    service.store.requests.close(client_account.name, id)


def _delete_if_confirmed(service: Service, client: str, connector: str | None, typed_name: str | None) -> JobReply:
    name = connector or client
    if typed_name != name:
        contents = describe_deletion(service.store, client, connector)
        raise NeedsConfirming(f"Nothing was deleted. {contents} To go on, confirm with the name {name}.")
    return enqueue_job(service, start_deletion(service.store, client, connector))
