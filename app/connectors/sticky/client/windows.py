"""Ranges of the account's wall-clock time, which is all that Sticky.io's searches understand.

It is not known whether a search's times bound its whole range or each day of it. So a span is either
whole days or a part of one day, which mean the same both ways.
"""

from datetime import date, datetime, time, timedelta, timezone
from typing import NamedTuple
from zoneinfo import ZoneInfo

_SECOND = timedelta(seconds=1)
_DAY = timedelta(days=1)
_LAST_SECOND = time(23, 59, 59)


class LocalSpan(NamedTuple):
    """Local times in whole seconds, both included."""

    first: datetime
    last: datetime

    def split_in_half(self) -> tuple["LocalSpan", "LocalSpan"]:
        span = self.last - self.first
        unit = _DAY if span >= _DAY else _SECOND
        middle = self.first + (span // unit + 1) // 2 * unit
        return LocalSpan(self.first, middle - _SECOND), LocalSpan(middle, self.last)

    def to_parameters(self) -> dict[str, str]:
        return {
            "start_date": f"{self.first:%m/%d/%Y}",
            "start_time": f"{self.first:%H:%M:%S}",
            "end_date": f"{self.last:%m/%d/%Y}",
            "end_time": f"{self.last:%H:%M:%S}",
        }


def span_days(first: date, last: date) -> LocalSpan:
    return LocalSpan(datetime.combine(first, time()), datetime.combine(last, _LAST_SECOND))


def cover_times(since: datetime, until: datetime, zone: ZoneInfo) -> list[LocalSpan]:
    """Make spans that cover the local time of every instant from `since` to `until`, at most some weeks apart."""
    # Once the clocks go back, a later instant can read earlier than `since`. So each end is read on both clocks.
    clocks = [timezone(moment.astimezone(zone).utcoffset() or timedelta()) for moment in (since, until)]
    readings = [end.astimezone(clock).replace(tzinfo=None, microsecond=0) for end in (since, until) for clock in clocks]
    first = min(readings)
    last = max(readings)
    if first.date() == last.date():
        return [LocalSpan(first, last)]
    between = span_days(first.date() + _DAY, last.date() - _DAY)
    parts = LocalSpan(first, between.first - _SECOND), between, LocalSpan(between.last + _SECOND, last)
    return [part for part in parts if part.first <= part.last]
