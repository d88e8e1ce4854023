"""The fixed 24-hour window of one customer."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from datetime import datetime, timedelta
from operator import itemgetter

from app.ledger.models import LedgerRow, TimestampTrust

WINDOW = timedelta(seconds=86_400)

SortedSale = tuple[datetime, bool, str, int, str, LedgerRow]
"""A sale, preceded by its sort key."""

_get_time = itemgetter(0)


def add_sort_key(at: datetime, row: LedgerRow) -> SortedSale:
    """Put a sale behind its sort key: time, then paid before free, then ids. Python sorts text like its UTF-8 bytes."""
    return at, not row.net_value, row.order_id, row.line_position, row.txn_id, row


def find_ambiguous(timeline: list[SortedSale]) -> Iterator[SortedSale]:
    """Find, in a sorted timeline, the sales with an inferred time that lie within 24 hours of another order."""
    for sale in timeline:
        row = sale[-1]
        if row.transaction_timestamp_trust is TimestampTrust.INFERRED:
            nearby = _slice_by_time(timeline, sale[0] - WINDOW, sale[0] + WINDOW)
            if any(other.order_id != row.order_id for *_, other in nearby):
                yield sale


def split_into_windows(
    timeline: list[SortedSale], explicit: list[SortedSale]
) -> Iterator[tuple[SortedSale, list[SortedSale]]]:
    """Yield the sale that opens each window, with the others in it.

    Both lists must be sorted. A sale in `explicit` can join a window, but never opens one.
    """
    first = 0
    while first < len(timeline):
        opener = timeline[first]
        start = opener[0]
        end = opener[0] + WINDOW
        past = bisect_right(timeline, end, lo=first, key=_get_time)
        others = timeline[first + 1 : past]
        yield opener, sorted(others + _slice_by_time(explicit, start, end)) if explicit else others
        first = past


def _slice_by_time(timeline: list[SortedSale], start: datetime, end: datetime) -> list[SortedSale]:
    return timeline[bisect_left(timeline, start, key=_get_time) : bisect_right(timeline, end, key=_get_time)]
