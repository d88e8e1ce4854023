"""HYROS's webhooks: the signature, and a sale in their own shape."""

from collections.abc import Iterator
from datetime import UTC, tzinfo

import msgspec
from msgspec import Raw, Struct, field
from msgspec.structs import replace

from app.connectors.base.contract import Accepted, Headers, IngestSource, Outcome, Reread
from app.connectors.base.replies import UNDECODABLE
from app.connectors.base.signatures import is_freshly_signed
from app.connectors.hyros.client import get_origin
from app.connectors.hyros.normalize.sales import get_sale_id, normalize_sale
from app.connectors.hyros.normalize.times import parse_local_time, parse_utc_time, try_parse_time
from app.connectors.hyros.schemas import Body, Ids, Lead, Number, Price, Product, Sale, Text
from app.errors import Invalid
from app.ledger.accounts import Secrets

EVENTS = "sale.attributed", "sale.refunded"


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
    return is_freshly_signed(secrets.webhook_secret, headers.get("x-hyros-signature", ""), body)


def read(source: IngestSource, headers: Headers, body: bytes) -> Iterator[Outcome]:
    try:
        event = msgspec.json.decode(body, type=_Event)
    except UNDECODABLE:
        raise Invalid("The body is not a HYROS event, which has a type and a body. Check what sent it.") from None
    if event.type not in EVENTS:
        return
    outcome, _ = normalize_sale(source, _choose_zone(source, event.body), event.body, _convert_to_api_sale)
    at = try_parse_time(event.timestamp, source.zone)
    if isinstance(outcome, Accepted) and at:
        # If HYROS's clock is ahead of ours, the event must still be older than its own re-read.
        outcome = Accepted(tuple(replace(row, triggered_at=min(at, source.received_at)) for row in outcome.version))
    yield outcome
    sale_id = get_sale_id(outcome)
    if sale_id and get_origin(source.connector.secrets.credentials):
        yield Reread(sale_id)


def _choose_zone(source: IngestSource, raw: Raw) -> tzinfo:
    """Choose the connector's zone if it states one, and otherwise the offset of the event's `date`."""
    if source.connector.timezone:
        return source.zone
    try:
        date = msgspec.json.decode(raw, type=_Dated).date
        offset = parse_local_time(date, "date", source.zone).tzinfo if date else None
    except (Invalid, *UNDECODABLE):
        return source.zone
    return offset or source.zone


def _convert_to_api_sale(raw: Raw) -> Sale:
    sale = _SALE.decode(raw)
    lead = sale.lead or _Lead()
    product = sale.product or _Product()
    # Despite their names, these two may carry any offset.
    created = parse_utc_time(sale.utc_date, "UTCDate", UTC).isoformat() if sale.utc_date else sale.date
    joined = try_parse_time(lead.utc_join_date, UTC)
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
