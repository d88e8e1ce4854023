"""A column of times as people write them."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import suppress
from datetime import date, datetime, time
from enum import StrEnum
from functools import lru_cache
from zoneinfo import ZoneInfo

from app.errors import Invalid
from app.files.values import date_parts
from app.files.values.inference import Evidence, Question
from app.ledger.times import is_iso


class DateOrder(StrEnum):
    DMY = "dmy"
    MDY = "mdy"
    YMD = "ymd"


_QUESTION = Question("the order of day and month", "--date-order")
_WORDS = {DateOrder.DMY: "day first", DateOrder.MDY: "month first", DateOrder.YMD: "year first"}
_ISO = "ISO 8601"
_IN_WORDS = "month in words"
_IN_DIGITS = "digits"
_DAY = re.compile(r"(?:[A-Za-z]{3,9},? )?(\d\d?|\d{4})([-/.]) ?(\d\d?)\2 ?(\d\d?|\d{4})\.?", re.ASCII)
_LONGEST = 80
_KEPT = 100_000


class Moments:
    """One column's times. It sees them all, then decides, and then gives each as canonical text."""

    def __init__(self, field: str, header: str, zone: ZoneInfo) -> None:
        self._field = field
        self._header = header
        self._zone = zone
        self._styles: Counter[str] = Counter()
        self._iso_days: set[str] = set()
        self._days: dict[str, None] = {}
        self._order: str | None = None
        self._has_serial_clocks = False

    def see(self, values: Collection[str]) -> bool:
        """Return whether they are all canonical as they stand."""
        iso = set(filter(is_iso, values))
        self._styles += Counter({_ISO: len(iso)})
        self._iso_days.update(value[:10] for value in iso)
        others = [value for value in values if value not in iso]
        for value in (value for value in others if len(value) <= _LONGEST):
            style = date_parts.count_style(value)
            if style:
                self._styles[style] += 1
                self._has_serial_clocks |= not value.isdecimal()
            elif readings := _readings(day := date_parts.split(value).day):
                self._styles[_IN_DIGITS if None not in readings else _WORDS[DateOrder.YMD]] += 1
                if None not in readings and len(self._days) < _KEPT:
                    self._days[day] = None
            else:
                with suppress(ValueError, OverflowError):
                    date_parts.day_in_words(day)
                    self._styles[_IN_WORDS] += 1
        return not others

    @property
    def evidence(self) -> Evidence:
        orders = [DateOrder.DMY, DateOrder.MDY]
        short = [found for day in self._days if (found := _DAY.fullmatch(day)) and len(found[4]) <= 2]
        # 26/03/02 may have its year first, unless that part varies more than the last, as days do.
        if short and len({found[1] for found in short}) <= len({found[4] for found in short}):
            orders.append(DateOrder.YMD)
        evidence = Evidence(_QUESTION, orders)
        for day in self._days:
            evidence.add(day, {order: _readings(day)[order] for order in orders if order in _readings(day)})
        return evidence

    def decide(self, stated: str | None, others: Iterable[Evidence]) -> str:
        try:
            self._order = self.evidence.decide(self._header, stated, others)
        except Invalid:
            # One doubtful value among others that are not is a stray, and fails alone.
            if self._styles[_IN_DIGITS] > 1 or self._styles.total() < 3:
                raise
        if self._order and self._is_half_swapped(self._order):
            raise Invalid(
                f"The column {self._header!r} mixes dates such as {min(self._iso_days)!r} with text such as "
                f"{min(self._days)!r}. A spreadsheet seems to have swapped day and month wherever it could. "
                "Import the file as it was exported, before a spreadsheet saved it."
            )
        digits = _WORDS[DateOrder(self._order)] if self._order else ""
        styles = (digits if style == _IN_DIGITS else style for style, _ in self._styles.most_common())
        return ", ".join(dict.fromkeys(filter(None, styles))) or "no times"

    def canonical(self, value: str) -> str:
        if is_iso(value):
            return value
        with suppress(ValueError, OverflowError):
            if len(value) <= _LONGEST:
                return self._read(value).isoformat()
        raise Invalid(f"{self._field} is not a time. Write it like the rest of its column, or like 2026-03-02 11:30.")

    def _read(self, value: str) -> date:
        style = date_parts.count_style(value)
        if style:
            # Among written dates, a bare number is more likely an amount or an id in the wrong column.
            if 2 * self._styles[style] <= self._styles.total():
                raise ValueError
            found = date_parts.counted(value, style)
            is_midnight = self._has_serial_clocks and not isinstance(found, datetime)
            return datetime.combine(found, time()) if is_midnight else found
        parts = date_parts.split(value)
        readings = _readings(parts.day)
        if not readings:
            return date_parts.moment(date_parts.day_in_words(parts.day), parts, self._zone)
        day = readings.get(None) or readings.get(self._order)
        if not day:
            raise Invalid(f"{self._field} does not show its day and month as its column does. Write it year first.")
        return date_parts.moment(day, parts, self._zone)

    def _is_half_swapped(self, order: str) -> bool:
        """A spreadsheet of the other convention turns 02/03 into a wrong date, and leaves 13/03 as text."""
        texts = [day for text in self._days if (day := _readings(text).get(order))]
        dates = [date.fromisoformat(day) for day in self._iso_days] if texts else []
        if not dates or any(day.day <= 12 for day in texts) or any(day.day > 12 for day in dates):
            return False
        swapped = [date(day.year, day.day, day.month) for day in dates]
        return swapped != dates and _span([*swapped, *texts]) <= _span([*dates, *texts])


def looks_like_time(value: str) -> bool:
    with suppress(ValueError, OverflowError):
        day = date_parts.split(value[:_LONGEST]).day
        return is_iso(value) or bool(_readings(day) or date_parts.day_in_words(day))
    return False


@lru_cache(1 << 14)
def _readings(day: str) -> dict[str | None, date]:
    """What a date in digits means in each order that it allows, or under None if it starts with a whole year."""
    found = _DAY.fullmatch(day)
    if not found:
        return {}
    first, _, second, last = found.groups()
    orders: dict[str | None, tuple[str, str, str]] = {None: (first, second, last)}
    if len(first) < 4:
        orders = {
            DateOrder.DMY: (last, second, first),
            DateOrder.MDY: (last, first, second),
            DateOrder.YMD: (first, second, last),
        }
    readings = {}
    for order, (year, month, number) in orders.items():
        with suppress(ValueError):
            readings[order] = date(date_parts.full_year(year), int(month), int(number))
    return readings


def _span(days: list[date]) -> int:
    return (max(days) - min(days)).days
