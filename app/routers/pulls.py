"""Pulls from a vendor's API."""

import time
from datetime import UTC, datetime

from fastapi import APIRouter
from pydantic import BaseModel, Field, HttpUrl

from app.errors import Invalid
from app.pipeline.pulls.access import http_to, pulling_of
from app.pipeline.pulls.plans import confirmation, plan
from app.reports.fields import Day
from app.routers.bodies import JsonRoute
from app.routers.jobs import JobReply, start
from app.routers.service import ADMIN, TheConnector, TheService
from app.routers.shapes import NO_QUERY, Strict

router = APIRouter(
    prefix="/v1/clients/{client}/connectors/{connector}",
    tags=["Pulls"],
    dependencies=ADMIN + NO_QUERY,
    route_class=JsonRoute,
)


class PullRequest(Strict):
    first: Day | None = Field(None, alias="from", description="The first day of a backfill, in the vendor's zone.")
    last: Day | None = Field(None, alias="to", description="Its last day. Default: today.")


class SubscriptionRequest(Strict):
    url: HttpUrl | None = Field(None, description="Where the vendor can reach this service: https://ledger.example.com")


class Subscriptions(BaseModel):
    webhook_url: str
    topics: list[str]


@router.post("/pulls", status_code=202)
def start_pull(service: TheService, found: TheConnector, wanted: PullRequest | None = None) -> JobReply:
    """With days, a backfill that replaces them. Without, the latest changes; the first time, the history."""
    first, last = (wanted.first, wanted.last) if wanted else (None, None)
    return start(service, found, plan(service.store, found, datetime.now(UTC), first, last))


@router.post("/pulls/confirm", status_code=202)
def confirm_removal(service: TheService, found: TheConnector) -> JobReply:
    """Reads a held range again, and removes what it still lacks, up to the count that Sync Health showed."""
    return start(service, found, confirmation(service.store, found))


@router.post("/subscriptions")
def subscribe(found: TheConnector, wanted: SubscriptionRequest | None = None) -> Subscriptions:
    """Registers this connector's webhooks with the vendor. Doing it twice is harmless."""
    register = pulling_of(found).subscribe
    if register is None:
        raise Invalid(f"{found.vendor} has no API for that. Set up its postbacks by hand, as its doc page says.")
    if wanted is None or wanted.url is None or wanted.url.scheme != "https":
        raise Invalid("The vendor needs this service's public HTTPS address. Give it as url (--url).")
    address = f"{str(wanted.url).rstrip('/')}/v1/webhooks/{found.address}"
    with http_to(found, time.sleep) as http:
        return Subscriptions(webhook_url=address, topics=register(found, http, address))
