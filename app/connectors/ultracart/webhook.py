"""UltraCart's webhooks: batches of events, each with as much of its order as the merchant chose to expand."""

import base64
import gzip
import io
import zlib
from collections.abc import Iterator

import msgspec
from msgspec import Raw, Struct

from app.connectors.base import rows
from app.connectors.base.contract import Accepted, Headers, IngestSource, Outcome, Rejected, Reread
from app.connectors.base.replies import UNDECODABLE
from app.connectors.ultracart.normalize.orders import MISSING_ID, normalize_order
from app.connectors.ultracart.schemas import get_order_id
from app.errors import Invalid, TooLarge
from app.ledger.models import WHOLE_ORDER

MAX_UNPACKED_BYTES = 32 << 20
MAX_EVENTS = 50_000

_DELETE = "order_delete"
_ORDER_EVENTS = {
    *(_DELETE, "order_create", "order_update", "order_payment_process", "order_payment_failed"),
    *("order_refund", "order_reject", "order_ship", "order_stage_change"),
}
_GZIP = b"\x1f\x8b"
_GZIP_IN_BASE64 = b"H4sI"


class _Batch(Struct):
    events: list[Raw] | str


def read(source: IngestSource, headers: Headers, body: bytes) -> Iterator[Outcome]:
    events = _extract_events(body)
    if len(events) > MAX_EVENTS:
        raise TooLarge(f"The webhook holds more than {MAX_EVENTS:,} events. Lower its maximum number of events.")
    for event in events:
        try:
            named = msgspec.json.decode(event, type=dict[str, Raw])
        except UNDECODABLE:
            yield MISSING_ID
            continue
        for name, order in named.items():
            if name in _ORDER_EVENTS:
                yield from _read_event(source, name, order)
            elif "chargeback" in name.lower():
                yield _reject_chargeback(order)


def _read_event(source: IngestSource, name: str, order: Raw) -> list[Outcome]:
    order_id = get_order_id(order)
    if not order_id:
        return [MISSING_ID]
    if name == _DELETE:
        return [Accepted(rows.build_removal(rows.build_base_row(source, order_id, WHOLE_ORDER)))]
    if source.connector.secrets.credentials.get("api_key"):
        return [Reread(order_id)]
    return normalize_order(source, order)


def _reject_chargeback(dispute: Raw) -> Rejected:
    """List a chargeback as a failure. UltraCart does not document these events, so their money is not guessed."""
    cause = (
        "UltraCart reported a chargeback, which this connector cannot read, so net revenue does not include it. "
        "Record it with type chargeback in a generic connector whose role is revenue, then dismiss this failure."
    )
    order_id = get_order_id(dispute)
    return Rejected(cause, order_id=order_id, record_id=f"chargeback:{order_id}" if order_id else "")


def _extract_events(body: bytes) -> list[Raw]:
    """Extract a batch's events. Compressed text may be the body, a JSON string or the value of `events`."""
    try:
        found = body if body.startswith((_GZIP, _GZIP_IN_BASE64)) else _decode_batch(body)
        if not isinstance(found, list):
            found = _decode_batch(_decompress(found))
        if isinstance(found, list):
            return found
    except (*UNDECODABLE, ValueError, gzip.BadGzipFile, zlib.error, EOFError):
        pass
    raise Invalid("The body is not a whole batch of UltraCart events. Check what sent it, or turn compression off.")


def _decode_batch(document: bytes) -> list[Raw] | str:
    found: _Batch | list[Raw] | str = msgspec.json.decode(document, type=_Batch | list[Raw] | str)
    return found.events if isinstance(found, _Batch) else found


def _decompress(packed: bytes | str) -> bytes:
    zipped = packed if isinstance(packed, bytes) and packed.startswith(_GZIP) else base64.b64decode(packed)
    with gzip.open(io.BytesIO(zipped)) as file:
        plain = file.read(MAX_UNPACKED_BYTES + 1)
    if len(plain) > MAX_UNPACKED_BYTES:
        raise TooLarge(f"The webhook unpacks to more than {MAX_UNPACKED_BYTES:,} bytes. Lower its maximum size.")
    return plain
