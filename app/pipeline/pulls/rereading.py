"""Reading the orders that webhooks asked for, for as many tries as it takes."""

import uuid
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from msgspec.structs import replace

from app.connectors import reread_id
from app.connectors.contract import Accepted, Outcome, Rejected, Reread, Source
from app.connectors.http import VendorError
from app.ledger.row import Feed, Row
from app.logs import log_fault
from app.pipeline.jobs import INTERRUPTIONS
from app.pipeline.pulls.plans import is_resting
from app.pipeline.pulls.session import Session
from app.pipeline.pulls.steps import OVERLAP
from app.store.jobs import Purpose
from app.store.rereads import Request

_BATCH = 100
_LONGEST_PAUSE = timedelta(minutes=15)


def reread(session: Session) -> bool:
    """Tries one batch. Returns whether any was due."""
    rereads = session.store.rereads(session.address)
    if not (requests := rereads.due(_BATCH)):
        return False
    # Batches shrink with each try, so that an order which the vendor cannot give soon fails alone.
    requests = requests[: max(_BATCH >> 2 * requests[0].tries, 1)]
    failed, found = _read(session, {request.order_id for request in requests})
    now = session.store.db.now()
    rereads.save([_tried(one, now, one.order_id in failed, one.order_id in found) for one in requests])
    return True


def _read(session: Session, orders: set[str]) -> tuple[set[str], set[str]]:
    """The orders that could not be read whole, and those of which anything was found."""
    thin: set[str] = set()
    found: dict[str, str] = {}

    def outcomes(source: Source) -> Iterator[Outcome]:
        for outcome in session.api.reread(source, sorted(orders)):
            if isinstance(outcome, Reread):
                thin.add(outcome.id)
                continue
            if isinstance(named := outcome.row if isinstance(outcome, Accepted) else outcome, Row | Rejected):
                found[reread_id(session.connector, named.order_id, named.record_id)] = named.order_id
            yield outcome

    if is_resting(session.store, session.connector, session.state, datetime.now(UTC)):
        return orders, set(found)
    try:
        session.land(source := session.source(uuid.uuid4().hex), outcomes(source))
    except VendorError as error:
        session.note_error(error, Purpose.REREAD)
        return orders, set(found)
    except INTERRUPTIONS:
        raise
    except Exception as fault:
        log_fault(fault, client=session.address.client, connector=session.address.connector)
        return orders, set(found)
    session.note_success(Purpose.REREAD)
    _end_failures(session, {name: order_id for name, order_id in found.items() if name not in thin}, source)
    return thin, set(found)


def _end_failures(session: Session, read: dict[str, str], source: Source) -> None:
    """`read` has the order of each id that was read whole. What failed again has just been noted afresh."""
    failures = session.store.failures(session.address)
    ended = [
        one
        for one in failures.of_orders(set(read.values()) - {""})
        if one.feed is Feed.PULL
        and one.received_at < source.received_at
        and reread_id(session.connector, one.order_id, one.slot) in read
    ]
    failures.note(ended, is_open=False)


def _tried(request: Request, now: datetime, has_failed: bool, was_found: bool) -> Request:
    # A postback can outrun its order. It can also name a lead that never becomes one, which is no failure.
    is_open = has_failed or (not was_found and now - request.asked_at < OVERLAP)
    pause = min(timedelta(seconds=2 ** min(request.tries + 1, 20)), _LONGEST_PAUSE)
    return replace(request, tries=request.tries + 1, due_at=now + pause, is_open=is_open, has_failed=has_failed)
