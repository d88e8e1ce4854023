"""Stored lines without ids that a file should hold, and does not. Only the user knows whether they are stale."""

from collections.abc import Generator, Iterable
from datetime import datetime

from msgspec.structs import replace

from app.connectors.contract import Accepted, Outcome, Rejected
from app.errors import Conflict
from app.ledger import derived_ids
from app.ledger.money import written
from app.ledger.records import removed_by
from app.ledger.row import Row, rows_of
from app.pipeline.writer import Writer
from app.store.jobs import Job

_LISTED = 10


def absent_lines(
    writer: Writer, job: Job, chunks: Iterable[list[Outcome]]
) -> Generator[Job, None, dict[str, list[Row]]]:
    """By order, the stored lines of a type that the file names, within its span of times, that it lacks."""
    candidates: list[Row] = []
    span: list[datetime] = []
    for chunk in chunks:
        rows = [outcome.row for outcome in chunk if type(outcome) is Accepted]
        times = [*span, *(row.transaction_at for row in rows if row.transaction_at)]
        span = [min(times), max(times)] if times else []
        # A line that cannot be read is not absent. Without its id, it may be any line of its order.
        unread = {(outcome.order_id, outcome.record_id) for outcome in chunk if type(outcome) is Rejected}
        stored = rows_of(writer.sales.of_orders({row.order_id for row in rows}))
        lacked = derived_ids.left_out(stored, rows)
        candidates += [row for row in lacked if unread.isdisjoint([(row.order_id, row.record_id), (row.order_id, "")])]
        yield job
    stale: dict[str, list[Row]] = {}
    for row in candidates:
        # Where either side has no time, nothing shows that the line lies outside the file.
        if not (span and row.transaction_at) or span[0] <= row.transaction_at <= span[1]:
            stale.setdefault(row.order_id, []).append(row)
    return stale


def undecided(rows: list[Row]) -> Conflict:
    listed = "".join(
        f"\n  order {row.order_id}: {row.transaction_type} of {written(row.net_value, row.currency)} {row.currency}, "
        f"{row.transaction_at or 'undated'}, product {row.product_id or row.product_name or 'not given'}"
        for row in rows[:_LISTED]
    )
    more = f"\n  and {len(rows) - _LISTED:,} more" if len(rows) > _LISTED else ""
    return Conflict(
        f"Nothing was written. The ledger holds lines of this file's orders that the file lacks:{listed}{more}\n"
        "If this file corrects them, import it with --absent remove (?absent=remove). "
        "If they belong to another file, use --absent keep."
    )


def removals(chunk: list[Outcome], stale: dict[str, list[Row]]) -> list[Outcome]:
    """An order's stale lines go in the same write as the lines that replace them."""
    heads = {o.row.order_id: o.row for o in chunk if type(o) is Accepted} if stale else {}
    return [
        Accepted((replace(removed_by(row, head), source_updated_at=None),))
        for order_id, head in heads.items()
        for row in stale.get(order_id, ())
    ]
