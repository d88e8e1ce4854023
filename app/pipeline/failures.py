"""Which failures a batch opens, and which it settles."""

from collections.abc import Iterable, Sequence

from app.connectors.contract import Accepted, Rejected, Source
from app.ledger.records import observed_at
from app.ledger.row import Feed
from app.store.failures import Failure


def failure_of(source: Source, rejected: Rejected, content_id: str) -> Failure:
    """`content_id` is the same when the same bytes come again, so that they fail only once."""
    if rejected.record_id:
        slot = rejected.record_id
    elif rejected.order_id and source.feed is Feed.IMPORT:
        slot = _line_slot(rejected.line)
    else:
        slot = f"{content_id}:{rejected.line}"
    return Failure(
        rejected.order_id,
        slot,
        source.feed,
        source.delivery_id,
        source.received_at,
        rejected.line,
        rejected.cause,
    )


def settled(failures: Sequence[Failure], accepted: Iterable[Accepted]) -> set[Failure]:
    """The failures whose record, or whose order on the same line of a mended file, has since been read."""
    waiting = {(failure.order_id, failure.slot): failure for failure in failures}
    return {
        failure
        for one in (accepted if waiting else ())
        for slot in (one.row.record_id, _line_slot(one.line) if one.row.feed is Feed.IMPORT else None)
        if slot and (failure := waiting.get((one.row.order_id, slot))) and observed_at(one.row) > failure.received_at
    }


def _line_slot(line: int) -> str:
    return f"line {line}"
