"""Connectors."""

from datetime import datetime
from typing import Annotated, Any
from urllib.parse import urlsplit

import msgspec
from fastapi import APIRouter, Path, Request
from pydantic import AfterValidator, BaseModel, Field, WithJsonSchema

from app.accounts.changes import put_connector
from app.connectors import VENDORS
from app.connectors.base.http import is_safe_for_credentials
from app.ledger.accounts import Connector, ConnectorAddress, Role
from app.pipeline.pulls.check import CredentialCheck, check_credentials
from app.pipeline.queue import make_job_call
from app.reports.paid.stream_selection import LABEL_DESCRIPTION, get_label
from app.routers.common.body_limits import JsonRoute
from app.routers.common.dependencies import ADMIN, ClientDep, ConnectorDep, Service, ServiceDep
from app.routers.common.paging import Page
from app.routers.common.schemas import NAME, NO_QUERY, PartialUpdate, Secret, Zone
from app.routers.vendors import build_credentials_schema, build_options_schema

router = APIRouter(
    prefix="/v1/clients/{client}/connectors",
    tags=["Connectors"],
    dependencies=NO_QUERY,
    route_class=JsonRoute,
)


def _validate_origin(url: str) -> str:
    parts = urlsplit(url)
    if not is_safe_for_credentials(url):
        raise ValueError("Credentials are sent to it, so it must be HTTPS or loopback")
    if parts.username or parts.path.strip("/") or parts.query or parts.fragment or parts.port == 0:
        raise ValueError("It is a scheme, a host and a port, with nothing else")
    return f"{parts.scheme}://{parts.netloc}"


def _validate_options(options: dict[str, Any]) -> dict[str, Any]:
    try:
        msgspec.json.encode(options)
    except (UnicodeEncodeError, RecursionError):
        raise ValueError("It holds text that is not Unicode, or is nested too deeply") from None
    return options


class ConnectorChanges(PartialUpdate):
    vendor: str = Field("", description=f"Needed at creation: {', '.join(VENDORS)}.")
    role: Role = Field(Role.REVENUE, description="Needed for each cart after the client's first.")
    timezone: Zone | None = Field(None, description="Of times without an offset. Default: the vendor's usual one.")
    webhook_secret: Secret | None = None
    credentials: Annotated[dict[str, Secret | None], WithJsonSchema(build_credentials_schema())] = Field(
        {}, description="Merged with the stored ones; null removes one."
    )
    base_url: Annotated[str, AfterValidator(_validate_origin)] | None = None
    pull_every: int = Field(
        15, ge=0, le=10_080, description="Minutes; 0 for never. It starts at 15, or 360 for ad and attribution facts."
    )
    paused: bool = Field(False, description="Stops scheduled pulls. Webhooks are still taken.")
    options: Annotated[dict[str, Any], AfterValidator(_validate_options), WithJsonSchema(build_options_schema())] = (
        Field({}, description="Merged with the stored ones; null restores a default.")
    )


class ConnectorReply(BaseModel):
    client: str
    name: str
    vendor: str
    role: Role | None = Field(description="Null for a vendor without orders.")
    label: str | None = Field(description=LABEL_DESCRIPTION)
    timezone: str | None
    base_url: str | None
    pull_every: int
    paused: bool
    options: dict[str, Any]
    has_webhook_secret: bool
    has_credentials: bool
    webhook_url: str
    created_at: datetime
    warnings: list[str] = Field(description="What a change has left out of date.")


@router.get("")
def list_connectors(request: Request, service: ServiceDep, client_account: ClientDep) -> Page[ConnectorReply]:
    connectors = service.store.accounts.list_connectors(client_account.name)
    return Page(items=[_build_reply(request, connector, []) for connector in connectors])


@router.get("/{connector}")
def read_connector(request: Request, found: ConnectorDep) -> ConnectorReply:
    return _build_reply(request, found, [])


@router.put("/{connector}", dependencies=ADMIN)
def save_connector(
    request: Request,
    service: ServiceDep,
    client_account: ClientDep,
    connector: Annotated[str, Path(pattern=NAME)],
    changes: ConnectorChanges,
) -> ConnectorReply:
    """Create or change a connector, keeping whatever is omitted. No reply ever holds a secret."""
    saved, warnings = change_connector(service, ConnectorAddress(client_account.name, connector), changes)
    return _build_reply(request, saved, warnings)


@router.post("/{connector}/check", dependencies=ADMIN)
def check_connector(service: ServiceDep, found: ConnectorDep) -> CredentialCheck:
    """Try the credentials on yesterday's records, and store nothing."""
    return check_credentials(service.store, found)


def change_connector(
    service: Service, address: ConnectorAddress, changes: ConnectorChanges
) -> tuple[Connector, list[str]]:
    """Save a connector, and start the work that the change calls for. Return it, with warnings."""
    saved, warnings = put_connector(service.store, address, changes.model_dump(exclude_unset=True))
    refresh_connector(service, address)
    return saved, warnings


def refresh_connector(service: Service, address: ConnectorAddress) -> None:
    """Drop intake's cached copy of a connector that has changed, and enqueue its open jobs."""
    service.intake.forget(address)
    for job in service.store.jobs.list_open(address):
        service.enqueue(make_job_call(job))


def build_webhook_url(request: Request, service: Service, connector: Connector) -> str:
    return f"{service.settings.public_url or str(request.base_url).rstrip('/')}/v1/webhooks/{connector.address}"


def _build_reply(request: Request, connector: Connector, warnings: list[str]) -> ConnectorReply:
    return ConnectorReply(
        client=connector.client,
        name=connector.name,
        vendor=connector.vendor,
        role=connector.role,
        label=get_label(connector),
        timezone=connector.timezone,
        base_url=connector.base_url,
        pull_every=connector.pull_every,
        paused=connector.paused,
        options=VENDORS[connector.vendor].options.model_validate(connector.options).model_dump(),
        has_webhook_secret=connector.secrets.webhook_secret is not None,
        has_credentials=bool(connector.secrets.credentials),
        webhook_url=build_webhook_url(request, request.app.state.service, connector),
        created_at=connector.created_at,
        warnings=warnings,
    )
