"""The fixed 24-hour window of one customer."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from datetime import datetime, timedelta
from operator import itemgetter

from app.ledger.models import Row, Trust

WINDOW = timedelta(seconds=86_400)

Moment = tuple[datetime, bool, str, int, str, Row]
"""A row behind its sort key."""

_time = itemgetter(0)


def moment(at: datetime, row: Row) -> Moment:
    """Time, then paid before free, then ids. Python orders text as its UTF-8 bytes would."""
    return at, not row.net_value, row.order_id, row.line_position, row.txn_id, row


def ambiguous(timeline: list[Moment]) -> Iterator[Moment]:
    """In a sorted timeline, the inferred times that lie within a window's length of another order's."""
    inferred = Trust.INFERRED
    for one in timeline:
        if one[-1].transaction_timestamp_trust is inferred:
            near = _between(timeline, one[0] - WINDOW, one[0] + WINDOW)
            if any(other[-1].order_id != one[-1].order_id for other in near):
                yield one


def windows(timeline: list[Moment], explicit: list[Moment]) -> Iterator[tuple[Moment, list[Moment]]]:
    """Over two sorted lists, the row that opens each window and the others in it. No explicit row opens one."""
    first = 0
    while first < len(timeline):
        opener = timeline[first]
        start = opener[0]
        end = opener[0] + WINDOW
        past = bisect_right(timeline, end, lo=first, key=_time)
        others = timeline[first + 1 : past]
        yield opener, sorted(others + _between(explicit, start, end)) if explicit else others
        first = past


def _between(timeline: list[Moment], start: datetime, end: datetime) -> list[Moment]:
    return timeline[bisect_left(timeline, start, key=_time) : bisect_right(timeline, end, key=_time)]
