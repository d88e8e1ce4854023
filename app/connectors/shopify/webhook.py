"""Shopify's webhooks: the signature, the topics, and the records that each holds."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from decimal import Decimal
from functools import partial
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from app.connectors.base import rows
from app.connectors.base.contract import Accepted, Headers, IngestSource, Outcome, Reread
from app.connectors.base.replies import UNDECODABLE, describe_decode_error
from app.connectors.base.signatures import is_base64_signed
from app.connectors.shopify import privacy
from app.connectors.shopify.normalize.edits import EDIT_PREFIX, build_edit_note
from app.connectors.shopify.normalize.outcomes import BuildBaseRow, accept_or_reject, add_reread, normalize_order
from app.connectors.shopify.normalize.reversals import build_dispute_version, build_refund_version
from app.connectors.shopify.options import get_origin
from app.connectors.shopify.schemas import Deletion, Dispute, EditNotice, Order, Refund
from app.errors import Invalid
from app.ledger.accounts import Secrets
from app.ledger.models import WHOLE_ORDER, LedgerRow, Status
from app.ledger.times import parse_time, to_utc

T = TypeVar("T")


def verify(secrets: Secrets, headers: Headers, body: bytes) -> bool:
    key = secrets.webhook_secret or secrets.credentials.get("client_secret")
    # One app signs for every store that installs it, so the signature alone does not name the store.
    shop = secrets.credentials.get("shop")
    sender = _get_header(headers, "shop-domain")
    if shop and sender and sender.lower() != shop.lower():
        return False
    return is_base64_signed(key, _get_header(headers, "hmac-sha256"), body)


def select_headers(headers: Headers) -> Headers | None:
    topic = _get_header(headers, "topic")
    if topic and topic not in (*TOPICS, *privacy.TOPICS):
        return None
    return {name: _get_header(headers, name) for name in ("topic", "webhook-id", "triggered-at", "test")}


def read(source: IngestSource, headers: Headers, body: bytes) -> Iterator[Outcome]:
    if not headers["topic"]:
        raise Invalid("The X-Shopify-Topic header is missing. Check that no proxy strips it.")
    if headers["topic"] in privacy.TOPICS:
        return privacy.read(source, body)
    stamp = headers["triggered-at"]
    triggered_at = parse_time(stamp, "X-Shopify-Triggered-At", source.zone, source.zone)[0] if stamp else None
    status = Status.TEST if headers["test"].lower() == "true" else Status.PAID

    def build_base_row(order_id: int, record_id: str) -> LedgerRow:
        return replace(rows.build_base_row(source, str(order_id), record_id), triggered_at=triggered_at, status=status)

    outcomes = TOPICS[headers["topic"]](source, build_base_row, body)
    return add_reread(outcomes) if get_origin(source.connector.secrets.credentials) else outcomes


def _read_order(source: IngestSource, build_base_row: BuildBaseRow, body: bytes) -> Iterator[Outcome]:
    return normalize_order(source, build_base_row, _decode(body, Order))


def _read_edit(source: IngestSource, build_base_row: BuildBaseRow, body: bytes) -> Iterator[Outcome]:
    edit = _decode(body, EditNotice).order_edit
    yield Accepted(build_edit_note(build_base_row(edit.order_id, f"{EDIT_PREFIX}{edit.id}"), edit, source.zone))
    if get_origin(source.connector.secrets.credentials):
        yield Reread(str(edit.order_id))


def _read_refund(source: IngestSource, build_base_row: BuildBaseRow, body: bytes) -> Iterator[Outcome]:
    refund = _decode(body, Refund)
    if refund.order_id is None:
        raise Invalid("The refund names no order_id. Check what sent it.")
    own = build_base_row(refund.order_id, f"refund:{refund.id}")
    if refund.created_at:
        # This is the refund as it was made. An order that lists it knows more, even within that second.
        made = to_utc(refund.created_at, source.zone, "created_at")
        own = replace(own, source_updated_at=made - timedelta(microseconds=1))
    return accept_or_reject(own, partial(build_refund_version, source, own, refund, None))


def _read_dispute(source: IngestSource, build_base_row: BuildBaseRow, body: bytes) -> Iterator[Outcome]:
    dispute = _decode(body, Dispute)
    own = build_base_row(dispute.order_id, f"chargeback:{dispute.id}")
    # A dispute has no update time. Its trigger time stands in, as a removal's does, so a later loss undoes a win.
    own = replace(own, source_updated_at=own.triggered_at)
    return accept_or_reject(own, partial(build_dispute_version, source, own, dispute))


def _read_deletion(source: IngestSource, build_base_row: BuildBaseRow, body: bytes) -> Iterator[Outcome]:
    deletion = _decode(body, Deletion)
    if deletion.line_items is not None or deletion.order_id is not None:
        raise Invalid("The topic is orders/delete, but the body is not a deletion. Check what sent it.")
    yield Accepted(rows.build_removal(build_base_row(deletion.id, WHOLE_ORDER)))


def _decode(body: bytes, shape: type[T]) -> T:
    try:
        with suppress(msgspec.ValidationError):
            return msgspec.json.decode(body, type=shape)
        # A point-of-sale order may have null for a list. Few bodies do, and this way is slower.
        return msgspec.convert(_drop_nulls(msgspec.json.Decoder(float_hook=Decimal).decode(body)), shape)
    except UNDECODABLE as error:
        detail = describe_decode_error(error)
        raise Invalid(
            f"The body is not a Shopify {shape.__name__.lower()} ({detail}). "
            "Subscribe to the topic in JSON format, with all of its fields."
        ) from None


def _drop_nulls(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_drop_nulls, value))
    if not isinstance(value, dict):
        return value
    kept = {name: _drop_nulls(item) for name, item in value.items() if item is not None}
    return {"line_items": []} | kept if "line_items" in value and "total_price" in value else kept


def _get_header(headers: Headers, name: str) -> str:
    return headers.get(f"x-shopify-{name}") or headers.get(f"shopify-{name}") or ""


TOPICS = {
    "orders/create": _read_order,
    "orders/updated": _read_order,
    "orders/paid": _read_order,
    "orders/cancelled": _read_order,
    "orders/edited": _read_edit,
    "orders/delete": _read_deletion,
    "refunds/create": _read_refund,
    "disputes/create": _read_dispute,
    "disputes/update": _read_dispute,
}
