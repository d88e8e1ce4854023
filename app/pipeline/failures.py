"""Which failures a batch opens, and which it settles."""

from collections.abc import Iterable, Sequence
from datetime import datetime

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


def settled(failures: Sequence[Failure], accepted: Iterable[Accepted]) -> list[Failure]:
    """The failures whose record, or whose order on the same line of a mended file, has since been read."""
    if not failures:
        return []
    read_at: dict[tuple[str, str], datetime] = {}
    for one in accepted:
        row = one.row
        for slot in (row.record_id, _line_slot(one.line)) if row.feed is Feed.IMPORT else (row.record_id,):
            read_at[row.order_id, slot] = max(observed_at(row), read_at.get((row.order_id, slot), observed_at(row)))
    return [f for f in failures if read_at.get((f.order_id, f.slot), f.received_at) > f.received_at]


def _line_slot(line: int) -> str:
    return f"line {line}"
