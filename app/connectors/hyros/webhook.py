"""HYROS's webhooks: the signature, and a sale in their own shape."""

import hmac
import re
import time
from collections.abc import Iterator
from datetime import UTC, tzinfo

import msgspec
from msgspec import Raw, Struct, field
from msgspec.structs import replace

from app.connectors.base.contract import Accepted, Headers, Outcome, Reread, Source
from app.connectors.base.decoding import UNDECODABLE
from app.connectors.hyros.client import origin
from app.connectors.hyros.normalize.sales import read_sale, sale_id
from app.connectors.hyros.normalize.times import as_written, moment, moment_if_any
from app.connectors.hyros.schemas import Body, Ids, Lead, Number, Price, Product, Sale, Text
from app.errors import Invalid
from app.ledger.accounts import Secrets

EVENTS = "sale.attributed", "sale.refunded"
TOLERANCE_SECONDS = 300


class _Event(Struct):
    type: str
    body: Raw
    timestamp: Text = None


class _Lead(Body):
    email: str | None = None
    join_date: Text = None
    utc_join_date: Text = field(default=None, name="UTCJoinDate")
    tags: list[Text] | None = None


class _Product(Product):
    quantity: Number = None
    price: Price | None = None


class _Dated(Ids):
    date: str | None = None


class _Sale(_Dated):
    utc_date: str | None = field(default=None, name="UTCDate")
    refunded_date: str | None = None
    recurring: bool | None = None
    qualified: bool | None = None
    product: _Product | None = None
    lead: _Lead | None = None


_SALE = msgspec.json.Decoder(_Sale, float_hook=str)


def verify(secrets: Secrets, headers: Headers, body: bytes) -> bool:
    parts = [part.strip().partition("=") for part in headers.get("x-hyros-signature", "").split(",")]
    sent = next((value for name, _, value in parts if name == "t"), "")
    # HYROS signs each retry afresh, so an old signature is never its own.
    is_fresh = re.fullmatch("[0-9]{1,12}", sent) and abs(time.time() - int(sent)) <= TOLERANCE_SECONDS
    if not (secrets.webhook_secret and is_fresh):
        return False
    expected = hmac.digest(secrets.webhook_secret.encode(), f"{sent}.".encode() + body, "sha256").hex().encode()
    return any(hmac.compare_digest(expected, value.encode()) for name, _, value in parts if name == "v1")


def read(source: Source, headers: Headers, body: bytes) -> Iterator[Outcome]:
    try:
        event = msgspec.json.decode(body, type=_Event)
    except UNDECODABLE:
        raise Invalid("The body is not a HYROS event, which has a type and a body. Check what sent it.") from None
    if event.type not in EVENTS:
        return
    outcome, _ = read_sale(source, _zone(source, event.body), event.body, _as_listed)
    if isinstance(outcome, Accepted) and (at := moment_if_any(event.timestamp, source.zone)):
        # If HYROS's clock is ahead of ours, the event must still be older than its own re-read.
        outcome = Accepted(tuple(replace(row, triggered_at=min(at, source.received_at)) for row in outcome.state))
    yield outcome
    if sale_id(outcome) and origin(source.connector.secrets.credentials):
        yield Reread(sale_id(outcome))


def _zone(source: Source, raw: Raw) -> tzinfo:
    """Unless the connector states a zone, the offset of `date` is the account's."""
    try:
        date = None if source.connector.timezone else msgspec.json.decode(raw, type=_Dated).date
        return (as_written(date, "date", source.zone).tzinfo if date else None) or source.zone
    except (Invalid, *UNDECODABLE):
        return source.zone


def _as_listed(raw: Raw) -> Sale:
    sale = _SALE.decode(raw)
    lead = sale.lead or _Lead()
    product = sale.product or _Product()
    # Despite their names, these two may carry any offset.
    created = moment(sale.utc_date, "UTCDate", UTC).isoformat() if sale.utc_date else sale.date
    joined = moment_if_any(lead.utc_join_date, UTC)
    return Sale(
        id=sale.id,
        order_id=sale.order_id,
        creation_date=created,
        refund_date=sale.refunded_date,
        recurring=sale.recurring,
        qualified=sale.qualified,
        quantity=product.quantity,
        price=product.price,
        product=product,
        lead=Lead(email=lead.email, creation_date=joined.isoformat() if joined else lead.join_date, tags=lead.tags),
    )
