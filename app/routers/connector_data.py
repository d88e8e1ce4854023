"""A connector's data as a whole."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field

from app.errors import NeedsConfirming
from app.reports.connector_contents import Holdings, describe_contents
from app.routers.common.dependencies import ADMIN, ConnectorDep, ServiceDep
from app.routers.common.schemas import NO_QUERY, Strict
from app.routers.jobs import JobReply, start_job
from app.store.tables.jobs import ClearTask

router = APIRouter(prefix="/v1/clients/{client}/connectors/{connector}/data", tags=["Connectors"])


class ClearQuery(Strict):
    confirm: str | None = Field(None, description="The connector's name. Nothing is cleared without it.")


@router.get("", dependencies=NO_QUERY)
def describe_data(service: ServiceDep, found: ConnectorDep) -> Holdings:
    """What clearing would remove."""
    return describe_contents(service.store, found.address)


@router.delete("", status_code=202, dependencies=ADMIN)
def clear_data(service: ServiceDep, found: ConnectorDep, query: Annotated[ClearQuery, Query()]) -> JobReply:
    """Remove the connector's ledger rows, figures, failures, merge and pull state. It and its secrets stay."""
    if query.confirm != found.name:
        contents = describe_contents(service.store, found.address).summary
        raise NeedsConfirming(f"Nothing was cleared. {contents} To remove that for good, add ?confirm={found.name}.")
    return start_job(service, found, ClearTask())
