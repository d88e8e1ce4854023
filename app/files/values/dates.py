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
from app.files.values.inference import FormatEvidence, Question
from app.ledger.times import are_all_iso, is_iso


class DateOrder(StrEnum):
    DMY = "dmy"
    MDY = "mdy"
    YMD = "ymd"


_QUESTION = Question("the order of day and month", "date_order")
_WORDS = {DateOrder.DMY: "day first", DateOrder.MDY: "month first", DateOrder.YMD: "year first"}
_ISO = "ISO 8601"
_IN_WORDS = "month in words"
_IN_DIGITS = "digits"
_DAY = re.compile(r"(?:[A-Za-z]{3,9},? )?(\d\d?|\d{4})([-/.]) ?(\d\d?)\2 ?(\d\d?|\d{4})\.?", re.ASCII)
_LONGEST = 80
_KEPT = 100_000


class DateColumn:
    """One column's times. It observes them all, decides their format, and then normalizes each."""

    def __init__(self, field: str, header: str, zone: ZoneInfo) -> None:
        self._field = field
        self._header = header
        self._zone = zone
        self._styles: Counter[str] = Counter()
        self._iso_days: set[str] = set()
        self._days: dict[str, None] = {}
        self._order: str | None = None
        self._has_serial_clocks = False

    def observe(self, values: Collection[str]) -> bool:
        """Take note of some values, and return whether they are all normalized already."""
        iso = set(values if are_all_iso(values) else filter(is_iso, values))
        self._styles += Counter({_ISO: len(iso)})
        self._iso_days.update(value[:10] for value in iso)
        others = [value for value in values if value not in iso]
        for value in (value for value in others if len(value) <= _LONGEST):
            style = date_parts.find_number_style(value)
            if style:
                self._styles[style] += 1
                self._has_serial_clocks |= not value.isdecimal()
                continue
            day = date_parts.split_time(value).day
            readings = _list_readings(day)
            if readings:
                self._styles[_IN_DIGITS if None not in readings else _WORDS[DateOrder.YMD]] += 1
                if None not in readings and len(self._days) < _KEPT:
                    self._days[day] = None
            else:
                with suppress(ValueError, OverflowError):
                    date_parts.parse_day_in_words(day)
                    self._styles[_IN_WORDS] += 1
        return not others

    @property
    def evidence(self) -> FormatEvidence:
        orders = [DateOrder.DMY, DateOrder.MDY]
        short = [found for found in map(_DAY.fullmatch, self._days) if found and len(found[4]) <= 2]
        # 26/03/02 may have its year first, unless that part varies more than the last, as days do.
        if short and len({found[1] for found in short}) <= len({found[4] for found in short}):
            orders.append(DateOrder.YMD)
        evidence = FormatEvidence(_QUESTION, orders)
        for day in self._days:
            evidence.add(day, {order: _list_readings(day)[order] for order in orders if order in _list_readings(day)})
        return evidence

    def decide(self, stated: str | None, others: Iterable[FormatEvidence]) -> str:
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

    def normalize(self, value: str) -> str:
        if is_iso(value):
            return value
        with suppress(ValueError, OverflowError):
            if len(value) <= _LONGEST:
                return self._read(value).isoformat()
        raise Invalid(f"{self._field} is not a time. Write it like the rest of its column, or like 2026-03-02 11:30.")

    def _read(self, value: str) -> date:
        style = date_parts.find_number_style(value)
        if style:
            # Among written dates, a bare number is more likely an amount or an id in the wrong column.
            if 2 * self._styles[style] <= self._styles.total():
                raise ValueError
            found = date_parts.parse_number_as_time(value, style)
            is_midnight = self._has_serial_clocks and not isinstance(found, datetime)
            return datetime.combine(found, time()) if is_midnight else found
        parts = date_parts.split_time(value)
        readings = _list_readings(parts.day)
        if not readings:
            return date_parts.combine_parts(date_parts.parse_day_in_words(parts.day), parts, self._zone)
        day = readings.get(None) or readings.get(self._order)
        if not day:
            raise Invalid(f"{self._field} does not show its day and month as its column does. Write it year first.")
        return date_parts.combine_parts(day, parts, self._zone)

    def _is_half_swapped(self, order: str) -> bool:
        """Tell whether a spreadsheet has turned dates such as 02/03 into wrong ones, and left 13/03 as text."""
        texts = [readings[order] for readings in map(_list_readings, self._days) if order in readings]
        dates = [date.fromisoformat(day) for day in self._iso_days] if texts else []
        if not dates or any(day.day <= 12 for day in texts) or any(day.day > 12 for day in dates):
            return False
        swapped = [date(day.year, day.day, day.month) for day in dates]
        return swapped != dates and _measure_span([*swapped, *texts]) <= _measure_span([*dates, *texts])


def looks_like_time(value: str) -> bool:
    with suppress(ValueError, OverflowError):
        day = date_parts.split_time(value[:_LONGEST]).day
        return is_iso(value) or bool(_list_readings(day) or date_parts.parse_day_in_words(day))
    return False


@lru_cache(1 << 14)
def _list_readings(day: str) -> dict[str | None, date]:
    """List what a date in digits means in each order that it allows. The key is None if it starts with a whole year."""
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
            readings[order] = date(date_parts.parse_year(year), int(month), int(number))
    return readings


def _measure_span(days: list[date]) -> int:
    return (max(days) - min(days)).days
