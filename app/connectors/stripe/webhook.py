"""Stripe's events. With a key, each is also a reason to read its charge again."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Any

import msgspec
from msgspec.structs import replace

from app.connectors.base.contract import Accepted, Headers, IngestSource, Outcome, Rejected, Reread
from app.connectors.base.fields import get_text, is_plain_id
from app.connectors.base.replies import UNDECODABLE, load_object
from app.connectors.base.signatures import is_freshly_signed
from app.connectors.stripe.normalize.charges import build_sale
from app.connectors.stripe.normalize.fields import convert_time
from app.connectors.stripe.normalize.outcomes import read_object
from app.connectors.stripe.normalize.reversals import build_dispute, build_refund
from app.connectors.stripe.options import StripeOptions, get_origin
from app.connectors.stripe.schemas import Charge, Dispute, Event, Refund
from app.errors import Invalid
from app.ledger.accounts import Secrets
from app.ledger.models import LedgerRow, Status

PATHS = {
    "refund": "refunds",
    "dispute": "disputes",
    "invoice": "invoices",
    "invoice_payment": "invoice_payments",
    "checkout.session": "checkout/sessions",
}
"""Where to read each kind of object that leads to a charge."""
# An event's time is in whole seconds. Within one second, a later stage of an object must win.
_STAGES = {Status.PENDING: 0, Status.PAID: 1}
_LAST_STAGE = 2


def verify(secrets: Secrets, headers: Headers, body: bytes) -> bool:
    return is_freshly_signed(secrets.webhook_secret, headers.get("stripe-signature", ""), body)


def read(source: IngestSource, headers: Headers, body: bytes) -> Iterator[Outcome]:
    try:
        event = msgspec.json.decode(body, type=Event)
    except UNDECODABLE:
        raise Invalid("The body is not a Stripe event. Check what sent it.") from None
    has_key = get_origin(source.connector.secrets.credentials) is not None
    related = event.related_object
    if related and (related.type == "charge" or related.type in PATHS):
        if not has_key:
            raise Invalid("A thin event holds no amounts. Give the connector an api_key, then retry it.")
        # The event has a URL too, but only an id is ever sent back to Stripe.
        yield Reread(related.id if related.type == "charge" else f"{related.type}:{related.id}")
    elif event.data and isinstance(event.created, int):
        document = load_object(bytes(event.data.object))
        for outcome in _read_snapshot(source, event, get_text(document, "object"), event.data.object):
            yield _set_trigger_time(outcome, source, event.created) if isinstance(outcome, Accepted) else outcome
        reference = get_charge_reference(document)
        if has_key and reference:
            yield Reread(reference)


def get_charge_reference(document: dict[str, Any] | None) -> str | None:
    """Get a reference to the charge that an object is about: its id, or else `payment_intent:ID` or `invoice:ID`."""
    kind = get_text(document, "object")
    if kind != "charge" and kind not in PATHS:
        return None
    holder = document.get("payment") if document and kind == "invoice_payment" else document
    candidates = (
        ("", get_text(holder, "id" if kind == "charge" else "charge")),
        ("payment_intent:", get_text(holder, "payment_intent")),
        ("invoice:", get_text(document, "id") if kind == "invoice" else ""),
    )
    for prefix, object_id in candidates:
        if is_plain_id(object_id.replace("_", "")):
            return prefix + object_id
    return None


def _read_snapshot(source: IngestSource, event: Event, kind: str, raw: msgspec.Raw) -> Iterator[Outcome]:
    # The object says what it is. The type of the event does not: charge.refund.updated holds a refund.
    match kind:
        case "charge":
            yield from read_object(raw, Charge, lambda charge: _build_charge(source, event, charge))
        case "refund":
            yield from read_object(raw, Refund, lambda refund: build_refund(source, refund, is_live=event.livemode))
        case "dispute":
            yield from read_object(raw, Dispute, lambda dispute: build_dispute(source, dispute))
        case "":
            yield Rejected("The event's object does not say what it is. Check what sent it.")


def _build_charge(source: IngestSource, event: Event, charge: Charge) -> list[LedgerRow]:
    sales = build_sale(source, StripeOptions.model_validate(source.connector.options), charge, None)
    has_expired = event.type == "charge.expired"
    return [
        replace(row, status=Status.VOIDED) if has_expired and row.status is Status.PENDING else row for row in sales
    ]


def _set_trigger_time(outcome: Accepted, source: IngestSource, created: int) -> Accepted:
    # If Stripe's clock is ahead of ours, the event must still be older than its own re-read.
    second = min(convert_time(created), source.received_at.replace(microsecond=0))
    at = second + timedelta(microseconds=_STAGES.get(outcome.row.status, _LAST_STAGE))
    return Accepted(tuple(replace(row, triggered_at=at) for row in outcome.version))
