"""Clients."""

from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Path
from msgspec.structs import asdict
from pydantic import BaseModel, Field

from app.accounts.changes import put_client
from app.ledger.accounts import DISPUTE_THRESHOLD, Client
from app.notifications.sending import TestResult, send_test
from app.reports.common.types import Currency
from app.routers.common.body_limits import JsonRoute
from app.routers.common.dependencies import ADMIN, ClientDep, ClientsDep, ServiceDep
from app.routers.common.paging import Page
from app.routers.common.schemas import NAME, NO_QUERY, PartialUpdate, Secret, Zone

router = APIRouter(prefix="/v1/clients", tags=["Clients"], dependencies=NO_QUERY, route_class=JsonRoute)


class ClientChanges(PartialUpdate):
    timezone: Zone = Field("UTC", description="Sets the days of every report. A new client starts with UTC.")
    currency: Currency = Field("USD", description="A new client starts with USD.")
    attribution_connector: str | None = Field(
        None, pattern=NAME, description="Whose attribution is served. Null: HYROS, else Northbeam, else UTM."
    )
    dispute_threshold: float = Field(
        DISPUTE_THRESHOLD, gt=0, le=0.5, description="The dispute rate that the risk report flags. 0.01 is 1%."
    )
    display_name: str | None = Field(
        None, min_length=1, max_length=100, pattern=r"^\P{Cc}*$", description="What pages and notifications call it."
    )
    notify: list[Secret] = Field([], max_length=10, description="Apprise URLs. They replace the stored ones.")
    weekly_summary: bool = Field(False, description="Also send last week's figures each Monday.")


class ClientReply(BaseModel):
    name: str
    display_name: str | None
    notify_services: list[str] = Field(description="The service of each `notify` address. The addresses are secret.")
    weekly_summary: bool
    timezone: str
    currency: str
    attribution_connector: str | None
    dispute_threshold: float
    created_at: datetime
    warnings: list[str] = Field([], description="What a change has left out of date.")


@router.get("")
def list_clients(clients: ClientsDep) -> Page[ClientReply]:
    return Page(items=[_build_reply(client, []) for client in clients])


@router.get("/{client}")
def read_client(client_account: ClientDep) -> ClientReply:
    return _build_reply(client_account, [])


@router.put("/{client}", dependencies=ADMIN)
def save_client(
    service: ServiceDep, client: Annotated[str, Path(pattern=NAME)], changes: ClientChanges | None = None
) -> ClientReply:
    """Create or change a client, keeping whatever is omitted."""
    saved, warnings = put_client(service.store, client, changes.model_dump(exclude_unset=True) if changes else {})
    return _build_reply(saved, warnings)


@router.post("/{client}/notifications/test", dependencies=ADMIN)
def test_notifications(service: ServiceDep, client_account: ClientDep) -> Page[TestResult]:
    """Send a test message to each `notify` address, and say which took it."""
    return Page(items=send_test(service.store, client_account))


def _build_reply(client: Client, warnings: list[str]) -> ClientReply:
    services = [destination.service for destination in client.notify]
    return ClientReply(**asdict(client), notify_services=services, warnings=warnings)
