"""Pulls from a vendor's API."""

import time
from datetime import UTC, date, datetime
from functools import partial
from typing import Annotated

import msgspec
from fastapi import APIRouter, Query
from pydantic import BaseModel, Field, HttpUrl

from app.errors import Invalid, NotFound
from app.ledger.accounts import Connector
from app.ledger.models import Status, TransactionClass
from app.ledger.money import quantize_for_display
from app.messages import CommandHint
from app.pipeline.pulls.http_client import get_pull_spec, open_http
from app.pipeline.pulls.plans import plan_confirmation, plan_pull
from app.reports.common.types import Day, Money
from app.routers.common.body_limits import JsonRoute
from app.routers.common.dependencies import ADMIN, ConnectorDep, ServiceDep
from app.routers.common.paging import Paging, paginate_by_offset
from app.routers.common.schemas import NO_QUERY, Strict
from app.routers.jobs import JobReply, start_job

router = APIRouter(
    prefix="/v1/clients/{client}/connectors/{connector}",
    tags=["Pulls"],
    route_class=JsonRoute,
)


class PullRequest(Strict):
    first: Day | None = Field(None, alias="from", description="The first day of a backfill, in the vendor's zone.")
    last: Day | None = Field(None, alias="to", description="Its last day. Default: today.")


class ConfirmRequest(Strict):
    hold_id: str | None = Field(None, max_length=200, description="Confirm only if the hold is still this one.")


class HeldRowReply(BaseModel):
    order_id: str
    order_name: str | None
    txn_id: str
    transaction_at: datetime | None
    transaction_class: TransactionClass
    excluded_as: Status | None
    net_value: Money
    currency: str


class HoldReply(BaseModel):
    hold_id: str
    cause: str
    first: date = Field(serialization_alias="from", description="The first day of its records, in the vendor's zone.")
    last: date = Field(serialization_alias="to")
    rows: int = Field(description="How many rows were held.")
    amounts: dict[str, Money] = Field(description="Their net revenue, by currency.")
    items: list[HeldRowReply]
    next_cursor: str | None


class SubscriptionRequest(Strict):
    url: HttpUrl | None = Field(None, description="Where the vendor can reach this service. Default: its public URL.")


class Subscriptions(BaseModel):
    webhook_url: str
    topics: list[str]


@router.post("/pulls", status_code=202, dependencies=ADMIN + NO_QUERY)
def start_pull(service: ServiceDep, found: ConnectorDep, wanted: PullRequest | None = None) -> JobReply:
    """With days, a backfill that replaces them. Without, the latest changes; the first time, the history."""
    first, last = (wanted.first, wanted.last) if wanted else (None, None)
    return start_job(service, found, plan_pull(service.store, found, datetime.now(UTC), first, last))


@router.get("/pulls/held")
def list_held_rows(service: ServiceDep, found: ConnectorDep, query: Annotated[Paging, Query()]) -> HoldReply:
    """List the rows that confirming the held removal would remove, oldest first."""
    hold = service.store.pulls.get(found.address).hold
    if hold is None:
        raise NotFound("No removal is held for this connector.")
    missing = service.store.missing_records(found.address)
    held, cursor = paginate_by_offset(query, partial(missing.list_held_rows, hold.id))
    items = [
        HeldRowReply(**msgspec.structs.asdict(row) | {"net_value": quantize_for_display(row.net_value, row.currency)})
        for row in held
    ]
    return HoldReply(
        hold_id=hold.id,
        cause=hold.describe(),
        first=hold.first,
        last=hold.last,
        rows=hold.rows,
        amounts=hold.amounts,
        items=items,
        next_cursor=cursor,
    )


@router.post("/pulls/confirm", status_code=202, dependencies=ADMIN + NO_QUERY)
def confirm_removal(service: ServiceDep, found: ConnectorDep, wanted: ConfirmRequest | None = None) -> JobReply:
    """Read the held days again, and remove the held rows that are still missing."""
    hold_id = wanted.hold_id if wanted else None
    return start_job(service, found, plan_confirmation(service.store, found, hold_id))


@router.post("/subscriptions", dependencies=ADMIN + NO_QUERY)
def subscribe(service: ServiceDep, found: ConnectorDep, wanted: SubscriptionRequest | None = None) -> Subscriptions:
    """Register this connector's webhooks with the vendor. Doing it twice is harmless."""
    public_url = str(wanted.url) if wanted and wanted.url else service.settings.public_url
    return register_webhooks(found, public_url)


def register_webhooks(connector: Connector, public_url: str | None) -> Subscriptions:
    register = get_pull_spec(connector).subscribe
    if register is None:
        raise Invalid(f"{connector.vendor} has no API for that. Set up its postbacks by hand, as its doc page says.")
    if not (public_url and public_url.startswith("https://")):
        cause = "The vendor needs this service's public HTTPS address. Set SALESLEDGER_PUBLIC_URL to it."
        raise Invalid(cause, CommandHint(" Or give it as url (--url)."))
    address = f"{public_url.rstrip('/')}/v1/webhooks/{connector.address}"
    with open_http(connector, time.sleep) as http:
        return Subscriptions(webhook_url=address, topics=register(connector, http, address))
