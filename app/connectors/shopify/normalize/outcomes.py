"""An order's records as outcomes, whichever feed it came by."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from msgspec.structs import replace

from app.connectors.base.contract import Accepted, Outcome, Rejected, Reread, Source
from app.connectors.shopify.normalize.orders import order_state
from app.connectors.shopify.normalize.reversals import refund_state
from app.connectors.shopify.schemas import Agreement, Order, Payment
from app.errors import Invalid
from app.ledger.models import WHOLE_ORDER, Completeness, Feed, LedgerRow
from app.ledger.record_versions import RecordVersion
from app.ledger.times import to_utc

Record = Callable[[int, str], LedgerRow]
"""Gives the blank row of a record in this delivery, from its order's id and its own."""


def order_outcomes(
    source: Source,
    record: Record,
    order: Order,
    payments: Sequence[Payment] = (),
    agreements: Sequence[Agreement] | None = None,
) -> Iterator[Outcome]:
    updated_at = order.updated_at and to_utc(order.updated_at, source.zone, "updated_at")
    whole = replace(record(order.id, WHOLE_ORDER), source_updated_at=updated_at)
    yield from outcome(whole, partial(order_state, source, whole, order, payments, agreements))
    # Only the API says what a refund in the buyer's currency came to in the shop's.
    detail = Completeness.RICH if source.feed is Feed.PULL and order.is_foreign else Completeness.PLAIN
    for refund in order.refunds:
        own = replace(record(order.id, f"refund:{refund.id}"), source_updated_at=updated_at, detail=detail)
        yield from outcome(own, partial(refund_state, source, own, refund, order))


def outcome(record: LedgerRow, state_of: Callable[[], RecordVersion]) -> Iterator[Outcome]:
    try:
        state = state_of()
        if state:
            yield Accepted(state)
    except Invalid as error:
        yield Rejected(str(error), 0, record.order_id, record.record_id, record.source_updated_at)
    except ArithmeticError:
        cause = "An amount is not a number, or is out of range. Check what sent it."
        yield Rejected(cause, 0, record.order_id, record.record_id, record.source_updated_at)


def with_reread(outcomes: Iterable[Outcome]) -> Iterator[Outcome]:
    """One order's outcomes, then a `Reread` if any of them is thin."""
    found = list(outcomes)
    yield from found
    yield from {
        Reread(one.row.order_id) for one in found if isinstance(one, Accepted) and one.row.detail is Completeness.THIN
    }
