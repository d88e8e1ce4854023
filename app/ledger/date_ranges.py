"""Ranges of calendar days."""

from collections.abc import Iterable
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from itertools import pairwise

from msgspec import Struct

_DAY = timedelta(days=1)


class DateRange(Struct, frozen=True, order=True, array_like=True):
    """Whole days, from `first` to `last` inclusive. Its length is its number of days."""

    first: date
    last: date

    def __len__(self) -> int:
        return (self.last - self.first).days + 1

    def __contains__(self, day: date) -> bool:
        return self.first <= day <= self.last

    @classmethod
    def cover(cls, since: datetime, until: datetime, zone: tzinfo) -> "DateRange":
        """Make the range of the days, in a zone, on which two times fall."""
        return cls(since.astimezone(zone).date(), until.astimezone(zone).date())

    def get_bounds(self, zone: tzinfo) -> tuple[datetime, datetime]:
        """Get the first instant of the range in a zone, and the instant after its last, in UTC."""
        start = datetime.combine(self.first, time(), zone)
        end = datetime.combine(self.last + _DAY, time(), zone)
        return start.astimezone(UTC), end.astimezone(UTC)

    def list_days(self) -> list[date]:
        return [self.first + offset * _DAY for offset in range(len(self))]

    def split(self, parts: int) -> list["DateRange"]:
        """Split the range into up to this many of about equal length, earliest first."""
        parts = min(parts, len(self))
        starts = [self.first + len(self) * part // parts * _DAY for part in range(parts + 1)]
        return [DateRange(start, following - _DAY) for start, following in pairwise(starts)]

    def take_latest(self, count: int, *, skip: int) -> "DateRange":
        """Take up to `count` of the latest days, after skipping the very latest `skip`."""
        last = self.last - skip * _DAY
        return DateRange(max(last - (count - 1) * _DAY, self.first), last)


def merge_ranges(ranges: Iterable[DateRange]) -> tuple[DateRange, ...]:
    """Sort the ranges, and join those that overlap or touch."""
    merged: list[DateRange] = []
    for days in sorted(ranges):
        if merged and days.first - merged[-1].last <= _DAY:
            merged[-1] = DateRange(merged[-1].first, max(merged[-1].last, days.last))
        else:
            merged.append(days)
    return tuple(merged)


def find_gaps(wanted: DateRange, covered: Iterable[DateRange]) -> list[DateRange]:
    """List the parts of `wanted` that no range in `covered` holds, earliest first."""
    start = wanted.first
    gaps = []
    for days in merge_ranges(covered):
        if days.last < start or days.first > wanted.last:
            continue
        if days.first > start:
            gaps.append(DateRange(start, days.first - _DAY))
        if days.last >= wanted.last:
            return gaps
        start = days.last + _DAY
    if start <= wanted.last:
        gaps.append(DateRange(start, wanted.last))
    return gaps
