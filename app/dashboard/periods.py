"""Ranges of days: the usual ones, the one before, and how a chart divides one."""

from datetime import date, timedelta
from typing import Any, Literal, NamedTuple

from dateutil.relativedelta import relativedelta

from app.dashboard import formatting

Step = Literal["day", "week", "month"]

_DAY = timedelta(days=1)
_QUIET = 7 * _DAY
"""After this long without a sale, the default period ends at the last sale instead of today."""


class Period(NamedTuple):
    start: date | None = None
    end: date | None = None

    @property
    def query(self) -> dict[str, Any]:
        return {"from": self.start, "to": self.end, "period": None if any(self) else "all"}

    @property
    def previous(self) -> "Period | None":
        """The period before: as many whole months before whole months, and otherwise as many days."""
        start, end = self
        if not (start and end and start <= end):
            return None
        try:
            if start.day == 1 and (end + _DAY).day == 1:
                return Period(start - relativedelta(end + _DAY, start), start - _DAY)
            return Period(start - (end - start) - _DAY, start - _DAY)
        except (OverflowError, ValueError):
            return None

    def covers(self, day: date | None) -> bool:
        """Tell whether a day is in the period. An undated row is only in "all time"."""
        if day is None:
            return not any(self)
        return (self.start or day) <= day <= (self.end or day)

    def __str__(self) -> str:
        start, end = self
        if start and end:
            return formatting.format_days(start, end)
        if start:
            return f"From {formatting.format_day(start)}"
        if end:
            return f"Up to {formatting.format_day(end)}"
        return "All time"


def get_last_days(days: int, end: date) -> Period:
    return Period(end - (days - 1) * _DAY, end)


def choose_default(today: date, last_sale: date | None, *, has_sales: bool) -> Period:
    """Choose the last 30 days, or the last 30 that had sales. If no sale has a date, choose all time."""
    if last_sale is None:
        return Period() if has_sales else get_last_days(30, today)
    return get_last_days(30, last_sale if last_sale < today - _QUIET else today)


def list_presets(today: date) -> dict[str, Period]:
    month = today.replace(day=1)
    return {
        **{f"{days} days": get_last_days(days, today) for days in (7, 30, 90)},
        "This month": Period(month, today),
        "Last month": Period(month - relativedelta(months=1), month - _DAY),
        "All time": Period(),
    }


def choose_step(first: date, last: date) -> Step:
    days = (last - first).days
    if days < 100:
        return "day"
    return "week" if days < 370 else "month"
