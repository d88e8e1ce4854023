"""Reading one of Stripe's objects, so that one which cannot be read fails alone."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import msgspec

from app.connectors.base.contract import Accepted, Outcome, Rejected
from app.connectors.base.fields import get_text, parse_id
from app.connectors.base.replies import UNDECODABLE, describe_decode_error, load_object
from app.errors import Invalid
from app.ledger.models import WHOLE_ORDER, LedgerRow

T = TypeVar("T")

_RECORD_KINDS = {"refund": "refund", "dispute": "chargeback"}


def read_object(raw: msgspec.Raw, shape: type[T], build: Callable[[T], Sequence[LedgerRow]]) -> Iterator[Outcome]:
    """Decode an object, and build its rows."""
    decoded = decode_object(raw, shape)
    if isinstance(decoded, Rejected):
        yield decoded
    else:
        yield from normalize_object(raw, decoded, build)


def decode_object(raw: msgspec.Raw, shape: type[T]) -> T | Rejected:
    try:
        return msgspec.json.decode(raw, type=shape)
    except UNDECODABLE as error:
        return _reject(raw, f"This is not a Stripe {shape.__name__.lower()} ({describe_decode_error(error)}).")


def normalize_object(raw: msgspec.Raw, decoded: T, build: Callable[[T], Sequence[LedgerRow]]) -> Iterator[Outcome]:
    """Build a decoded object's rows, and yield nothing if it has none. `raw` gives the ids for a rejection."""
    try:
        version = tuple(build(decoded))
    except Invalid as problem:
        yield _reject(raw, str(problem))
    else:
        if version:
            yield Accepted(version)


def _reject(raw: msgspec.Raw, cause: str) -> Rejected:
    document = load_object(bytes(raw))
    object_id = parse_id(get_text(document, "id"))
    kind = _RECORD_KINDS.get(get_text(document, "object"))
    if kind is None:
        return Rejected(cause, order_id=object_id, record_id=object_id and WHOLE_ORDER)
    charge_id = parse_id(get_text(document, "charge") or get_text(document, "charge", "id"))
    return Rejected(cause, order_id=charge_id, record_id=f"{kind}:{object_id}")
