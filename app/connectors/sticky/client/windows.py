"""Ranges of the account's wall-clock time, which is all that Sticky.io's searches understand.

It is not known whether a search's times bound its whole range or each day of it. So a window is either
whole days or a part of one day, which mean the same both ways.
"""

from datetime import date, datetime, time, timedelta, timezone
from typing import NamedTuple
from zoneinfo import ZoneInfo

_SECOND = timedelta(seconds=1)
_DAY = timedelta(days=1)
_LAST_SECOND = time(23, 59, 59)


class Window(NamedTuple):
    """Local times in whole seconds, both included."""

    first: datetime
    last: datetime

    def halves(self) -> tuple["Window", "Window"]:
        span = self.last - self.first
        unit = _DAY if span >= _DAY else _SECOND
        middle = self.first + (span // unit + 1) // 2 * unit
        return Window(self.first, middle - _SECOND), Window(middle, self.last)

    def parameters(self) -> dict[str, str]:
        return {
            "start_date": f"{self.first:%m/%d/%Y}",
            "start_time": f"{self.first:%H:%M:%S}",
            "end_date": f"{self.last:%m/%d/%Y}",
            "end_time": f"{self.last:%H:%M:%S}",
        }


def whole_days(first: date, last: date) -> Window:
    return Window(datetime.combine(first, time()), datetime.combine(last, _LAST_SECOND))


def covering(since: datetime, until: datetime, zone: ZoneInfo) -> list[Window]:
    """Windows that hold the local time of every instant between two that are at most some weeks apart."""
    # Once the clocks go back, a later instant can read earlier than `since`. So each end is read on both clocks.
    clocks = [timezone(moment.astimezone(zone).utcoffset() or timedelta()) for moment in (since, until)]
    readings = [end.astimezone(clock).replace(tzinfo=None, microsecond=0) for end in (since, until) for clock in clocks]
    first = min(readings)
    last = max(readings)
    if first.date() == last.date():
        return [Window(first, last)]
    between = whole_days(first.date() + _DAY, last.date() - _DAY)
    parts = Window(first, between.first - _SECOND), between, Window(between.last + _SECOND, last)
    return [part for part in parts if part.first <= part.last]
