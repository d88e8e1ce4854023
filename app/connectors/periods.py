"""Refusing a file whose figures are totals of several days, which cannot be put on any one of them."""

from collections.abc import Collection
from datetime import date

from app.errors import Invalid


def check_daily(days: Collection[date], remedy: str) -> None:
    """A report by week or by month has dates too: the day on which each period starts."""
    if len(days) < 2:
        return
    if all(day.day == 1 for day in days):
        raise Invalid(f"Each date is the first of a month, so the lines seem to be monthly totals. {remedy}")
    if len({day.weekday() for day in days}) == 1:
        raise Invalid(f"The dates are whole weeks apart, so the lines seem to be weekly totals. {remedy}")
