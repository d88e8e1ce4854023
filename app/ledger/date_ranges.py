"""Sets of calendar days, kept as ranges."""

from collections.abc import Iterable
from datetime import date, timedelta

DayRange = tuple[date, date]
"""The first and the last day, both included."""

_DAY = timedelta(days=1)


def merge_ranges(ranges: Iterable[DayRange]) -> tuple[DayRange, ...]:
    """Sort the ranges, and join those that overlap or touch."""
    merged: list[DayRange] = []
    for first, last in sorted(ranges):
        if merged and first - merged[-1][1] <= _DAY:
            merged[-1] = (merged[-1][0], max(merged[-1][1], last))
        else:
            merged.append((first, last))
    return tuple(merged)


def find_gaps(wanted: DayRange, covered: Iterable[DayRange]) -> list[DayRange]:
    """List the parts of `wanted` that no range in `covered` holds, earliest first."""
    start, end = wanted
    gaps = []
    for first, last in merge_ranges(covered):
        if last < start or first > end:
            continue
        if first > start:
            gaps.append((start, first - _DAY))
        if last >= end:
            return gaps
        start = last + _DAY
    if start <= end:
        gaps.append((start, end))
    return gaps
