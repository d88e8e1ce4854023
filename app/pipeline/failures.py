"""Which failures a batch opens, and which it settles."""

from collections.abc import Sequence
from typing import NamedTuple

from app.connectors.contract import Accepted, Outcome, Rejected, Source
from app.ledger.records import State, observed_at
from app.ledger.row import Row
from app.store.failures import Failure


class Batch(NamedTuple):
    source: Source
    content_id: str
    """The same when the same bytes come again, so that they fail only once."""
    outcomes: Sequence[Outcome]
    file_lines: int = 0


def failure_of(batch: Batch, rejected: Rejected) -> Failure:
    source, line = batch.source, rejected.line
    slot = rejected.record_id or (rejected.order_id and _place(batch, line)) or batch.content_id
    return Failure(
        order_id=rejected.order_id,
        slot=slot,
        feed=source.feed,
        delivery_id=source.delivery_id,
        received_at=source.received_at,
        updated_at=rejected.updated_at,
        line=line,
        cause=rejected.cause,
    )


def settled(failures: Sequence[Failure], batches: Sequence[Batch], refused: set[State]) -> list[Failure]:
    """The failures whose record, or whose place in a mended file, has since been read."""
    waiting: dict[tuple[str, str], list[Failure]] = {}
    for failure in failures:
        waiting.setdefault((failure.order_id, failure.slot), []).append(failure)
    return [
        failure
        for batch in (batches if failures else ())
        for one in batch.outcomes
        if type(one) is Accepted and one.state not in refused
        for slot in (one.row.record_id, _place(batch, one.line))
        for failure in waiting.get((one.row.order_id, slot), ())
        if _follows(one.row, failure)
    ]


def _follows(row: Row, failure: Failure) -> bool:
    if row.source_updated_at and failure.updated_at and row.source_updated_at != failure.updated_at:
        return row.source_updated_at > failure.updated_at
    return observed_at(row) > failure.received_at


def _place(batch: Batch, line: int) -> str:
    """A file with the same order on the same line of as many is taken for the same file, mended."""
    return f"line {line} of {batch.file_lines}" if batch.file_lines else ""
