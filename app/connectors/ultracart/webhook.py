"""UltraCart's webhooks: batches of events, each with as much of its order as the merchant chose to expand."""

import base64
import gzip
import io
import zlib
from collections.abc import Iterator

import msgspec
from msgspec import Raw, Struct

from app.connectors.base import rows
from app.connectors.base.contract import Accepted, Headers, Outcome, Rejected, Reread, Source
from app.connectors.base.decoding import UNDECODABLE
from app.connectors.ultracart.normalize.orders import NAMELESS, outcomes_of
from app.connectors.ultracart.schemas import id_of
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


def read(source: Source, headers: Headers, body: bytes) -> Iterator[Outcome]:
    events = _events(body)
    if len(events) > MAX_EVENTS:
        raise TooLarge(f"The webhook holds more than {MAX_EVENTS:,} events. Lower its maximum number of events.")
    for event in events:
        try:
            named = msgspec.json.decode(event, type=dict[str, Raw])
        except UNDECODABLE:
            yield NAMELESS
            continue
        for name, order in named.items():
            if name in _ORDER_EVENTS:
                yield from _event(source, name, order)
            elif "chargeback" in name.lower():
                yield _reject_chargeback(order)


def _event(source: Source, name: str, order: Raw) -> list[Outcome]:
    order_id = id_of(order)
    if not order_id:
        return [NAMELESS]
    if name == _DELETE:
        return [Accepted(rows.removal(rows.blank(source, order_id, WHOLE_ORDER)))]
    if source.connector.secrets.credentials.get("api_key"):
        return [Reread(order_id)]
    return outcomes_of(source, order)


def _reject_chargeback(dispute: Raw) -> Rejected:
    """List a chargeback as a failure. UltraCart does not document these events, so their money is not guessed."""
    cause = (
        "UltraCart reported a chargeback, which this connector cannot read, so net revenue does not include it. "
        "Record it with type chargeback in a generic connector whose role is revenue, then dismiss this failure."
    )
    order_id = id_of(dispute)
    return Rejected(cause, order_id=order_id, record_id=f"chargeback:{order_id}" if order_id else "")


def _events(body: bytes) -> list[Raw]:
    """Where compressed text goes is undocumented. It may be the body, a JSON string, or the value of `events`."""
    try:
        found = body if body.startswith((_GZIP, _GZIP_IN_BASE64)) else _held(body)
        if not isinstance(found, list):
            found = _held(_unpacked(found))
        if isinstance(found, list):
            return found
    except (*UNDECODABLE, ValueError, gzip.BadGzipFile, zlib.error, EOFError):
        pass
    raise Invalid("The body is not a whole batch of UltraCart events. Check what sent it, or turn compression off.")


def _held(document: bytes) -> list[Raw] | str:
    found: _Batch | list[Raw] | str = msgspec.json.decode(document, type=_Batch | list[Raw] | str)
    return found.events if isinstance(found, _Batch) else found


def _unpacked(packed: bytes | str) -> bytes:
    zipped = packed if isinstance(packed, bytes) and packed.startswith(_GZIP) else base64.b64decode(packed)
    with gzip.open(io.BytesIO(zipped)) as file:
        plain = file.read(MAX_UNPACKED_BYTES + 1)
    if len(plain) > MAX_UNPACKED_BYTES:
        raise TooLarge(f"The webhook unpacks to more than {MAX_UNPACKED_BYTES:,} bytes. Lower its maximum size.")
    return plain
