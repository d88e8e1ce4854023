"""Normalizing an order and its refunds, whichever feed it came by."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from msgspec.structs import replace

from app.connectors.base.contract import Accepted, IngestSource, Outcome, Rejected, Reread
from app.connectors.shopify.normalize.orders import build_order_version
from app.connectors.shopify.normalize.reversals import build_refund_version
from app.connectors.shopify.schemas import Agreement, Order, Payment
from app.errors import Invalid
from app.ledger.merging.record_versions import RecordVersion
from app.ledger.models import WHOLE_ORDER, Completeness, Feed, LedgerRow
from app.ledger.times import to_utc

BuildBaseRow = Callable[[int, str], LedgerRow]
"""Builds the base row of a record in this delivery, from its order's id and its own."""


def normalize_order(
    source: IngestSource,
    build_base_row: BuildBaseRow,
    order: Order,
    payments: Sequence[Payment] = (),
    agreements: Sequence[Agreement] | None = None,
) -> Iterator[Outcome]:
    updated_at = order.updated_at and to_utc(order.updated_at, source.zone, "updated_at")
    whole = replace(build_base_row(order.id, WHOLE_ORDER), source_updated_at=updated_at)
    yield from accept_or_reject(whole, partial(build_order_version, source, whole, order, payments, agreements))
    # Only the API says what a refund in the buyer's currency came to in the shop's.
    detail = Completeness.RICH if source.feed is Feed.PULL and order.is_foreign else Completeness.PLAIN
    for refund in order.refunds:
        own = replace(build_base_row(order.id, f"refund:{refund.id}"), source_updated_at=updated_at, detail=detail)
        yield from accept_or_reject(own, partial(build_refund_version, source, own, refund, order))


def accept_or_reject(record: LedgerRow, build_version: Callable[[], RecordVersion]) -> Iterator[Outcome]:
    try:
        version = build_version()
        if version:
            yield Accepted(version)
    except Invalid as error:
        yield Rejected(str(error), 0, record.order_id, record.record_id, record.source_updated_at)
    except ArithmeticError:
        cause = "An amount is not a number, or is out of range. Check what sent it."
        yield Rejected(cause, 0, record.order_id, record.record_id, record.source_updated_at)


def add_reread(outcomes: Iterable[Outcome]) -> Iterator[Outcome]:
    """Pass on one order's outcomes, and ask for a re-read if any of them is incomplete."""
    found = list(outcomes)
    yield from found
    yield from {
        Reread(result.row.order_id)
        for result in found
        if isinstance(result, Accepted) and result.row.detail is Completeness.THIN
    }
