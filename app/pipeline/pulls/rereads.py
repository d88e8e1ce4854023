"""Reading the orders that webhooks asked for, for as many tries as it takes."""

import uuid
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from msgspec.structs import replace

from app.connectors import get_reread_id
from app.connectors.base.contract import Accepted, IngestSource, Outcome, Rejected, Reread, RereadDone
from app.connectors.base.http import VendorError
from app.ledger.models import Feed, LedgerRow, get_rows, group_by_record
from app.logs import log_fault
from app.pipeline.jobs import INTERRUPTIONS
from app.pipeline.pulls.context import LISTING_LAG, PullContext
from app.pipeline.pulls.http_client import get_pull_spec
from app.pipeline.pulls.plans import is_backing_off
from app.store.tables.jobs import PullKind
from app.store.tables.reread_queue import RereadRequest

_BATCH = 100
_LONGEST_PAUSE = timedelta(minutes=15)


def reread_due_orders(context: PullContext) -> bool:
    """Read one batch of the orders that are due. Return whether there were any."""
    rereads = context.store.rereads(context.address)
    requests = rereads.list_due(_BATCH)
    if not requests:
        return False
    # Batches shrink with each try, so that an order which the vendor cannot give soon fails alone.
    requests = requests[: max(_BATCH >> 2 * requests[0].tries, 1)]
    failed, found = _read(context, {request.order_id for request in requests})
    unsettled = _find_unsettled(context, found)
    now = context.store.db.read_clock()
    tried = [_record_try(request, now, request.order_id in failed, request.order_id in found) for request in requests]
    rereads.save(
        [_schedule_second_read(request, now) if request.order_id in unsettled else request for request in tried]
    )
    return True


def _find_unsettled(context: PullContext, found: dict[str, str]) -> set[str]:
    """Find the records that share their order with another, which the vendor may be about to delete."""
    if not (found and get_pull_spec(context.connector).recreates_records):
        return set()
    stored = get_rows(context.store.sales(context.address).read_orders(set(found.values())))
    sizes = Counter(order_id for order_id, _ in group_by_record(row for row in stored if not row.removed))
    return {record_id for record_id, order_id in found.items() if sizes[order_id] > 1}


def _schedule_second_read(request: RereadRequest, now: datetime) -> RereadRequest:
    """Schedule one more read of a record, late enough for the API to show any deletion made by the same edit."""
    settled_at = request.asked_at + LISTING_LAG
    if request.is_open or now >= settled_at:
        return request
    return replace(request, is_open=True, due_at=settled_at)


def _read(context: PullContext, ids: set[str]) -> tuple[set[str], dict[str, str]]:
    """Read some ids again. Return those that could not be read whole, and the order of each that was found."""
    incomplete_ids: set[str] = set()
    found: dict[str, str] = {}

    def fetch_outcomes(source: IngestSource) -> Iterator[Outcome]:
        for outcome in context.api.reread(source, sorted(ids)):
            if isinstance(outcome, Reread):
                incomplete_ids.add(outcome.id)
                continue
            if isinstance(outcome, RereadDone):
                found.setdefault(outcome.id, "")
            named = outcome.row if isinstance(outcome, Accepted) else outcome
            if isinstance(named, LedgerRow | Rejected):
                found[get_reread_id(context.connector, named.order_id, named.record_id)] = named.order_id
            yield outcome

    if is_backing_off(context.store, context.connector, context.state, datetime.now(UTC)):
        return ids, found
    try:
        source = context.build_source(uuid.uuid4().hex)
        context.write(source, fetch_outcomes(source))
    except VendorError as error:
        context.record_error(error, PullKind.REREAD)
        return ids, found
    except INTERRUPTIONS:
        raise
    except Exception as fault:
        log_fault(fault, client=context.address.client, connector=context.address.connector)
        context.record_fault(
            f"Reading an order failed. salesledger has a fault ({type(fault).__name__}).", PullKind.REREAD
        )
        return ids, found
    context.record_success(PullKind.REREAD)
    _close_failures(context, {name: order_id for name, order_id in found.items() if name not in incomplete_ids}, source)
    return incomplete_ids, found


def _close_failures(context: PullContext, read: dict[str, str], source: IngestSource) -> None:
    """Close the failures of the records that were read whole. `read` maps each of their ids to its order."""
    failures = context.store.failures(context.address)
    ended = [
        failure
        for failure in failures.list_for_orders(set(read.values()) - {""})
        if failure.feed is Feed.PULL
        and failure.received_at < source.received_at
        and get_reread_id(context.connector, failure.order_id, failure.slot) in read
    ]
    failures.save(ended, is_open=False)


def _record_try(request: RereadRequest, now: datetime, has_failed: bool, was_found: bool) -> RereadRequest:
    # A postback can outrun its order. It can also name a lead that never becomes one, which is no failure.
    is_open = has_failed or (not was_found and now - request.asked_at < LISTING_LAG)
    pause = min(timedelta(seconds=2 ** min(request.tries + 1, 20)), _LONGEST_PAUSE)
    return replace(request, tries=request.tries + 1, due_at=now + pause, is_open=is_open, has_failed=has_failed)
