"""The parts of a written time that need no knowledge of its column."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from dateutil import parser

from app.errors import Invalid

_CLOCK = re.compile(
    r"(?:(?<=\d)T|,? at |[ ,]+|^)"
    r"(?P<clock>\d\d?(?::\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[ap]\.?m\b\.?)?| ?[ap]\.?m\b\.?))"
    r"(?: ?(?P<zone>(?:UTC|GMT)?[+-]\d\d?(?::?\d\d)?\b|(?-i:Z|[A-Z]{1,4}T|UTC)\b|[a-z]+(?:/[a-z_-]+)+$))?"
    r"(?: \([a-z ]+\)$| UTC$)?",
    re.IGNORECASE | re.ASCII,
)
_OFFSET = re.compile(r"(?:UTC|GMT)?([+-])(\d\d?):?(\d\d)?", re.IGNORECASE)
# CST, BST and IST each name several zones, so they are known only as the file's own zone.
_HOURS = {"Z": 0, "UTC": 0, "GMT": 0, "EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
_HOURS |= {"CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13}
_COUNTS = {
    "Excel serial numbers": re.compile(r"\d{5}([.,]\d+)?", re.ASCII),
    "year first, without separators": re.compile(r"(19|20)\d{6}(T?\d{6}Z?)?", re.ASCII),
    "Unix time": re.compile(r"\d{10}(\.\d+|(\d{3}){0,3})", re.ASCII),
}
_SERIAL, _COMPACT, UNIX = _COUNTS
_UNLIKE_DAYS = (datetime(2004, 1, 1), datetime(2008, 3, 3))  # noqa: DTZ001


class DateParts(NamedTuple):
    day: str
    clock: str = ""
    zone: str = ""


def split_time(value: str) -> DateParts:
    text = " ".join(value.split())
    found = _CLOCK.search(text)
    if not found:
        return DateParts(text)
    return DateParts(f"{text[: found.start()]}{text[found.end() :]}".strip(" ,"), found["clock"], found["zone"] or "")


@lru_cache(4096)
def parse_day_in_words(text: str) -> date:
    """Parse a date that names its month. Raise `ValueError` if any part of it would be a guess."""
    numbers = re.findall(r"\d+", text)
    if len(numbers) != 2 or sorted(map(len, numbers))[1] not in (2, 4):
        raise ValueError
    # Only Excel's 02-Mar-26 and the like have a short year, and it stands last.
    whole = text if 4 in map(len, numbers) else re.sub(r"\d\d$", lambda year: str(parse_year(year[0])), text)
    first, second = (parser.parse(whole, default=default, ignoretz=True) for default in _UNLIKE_DAYS)
    if first != second or first.time() != time():
        raise ValueError
    return first.date()


def parse_year(digits: str) -> int:
    return datetime.strptime(digits, "%y" if len(digits) == 2 else "%Y").year  # noqa: DTZ007


def combine_parts(day: date, parts: DateParts, zone: ZoneInfo) -> date:
    if not parts.clock:
        return day
    local = datetime.combine(day, _parse_clock(parts.clock))
    return local.replace(tzinfo=timezone(_parse_offset(parts.zone, local, zone))) if parts.zone else local


def find_number_style(value: str) -> str | None:
    """Find the way in which a bare number could be a time, such as Unix time."""
    return next((style for style, shape in _COUNTS.items() if shape.fullmatch(value)), None)


def parse_number_as_time(value: str, style: str) -> date:
    if style == _COMPACT:
        return date.fromisoformat(value) if len(value) == 8 else parser.parse(value, yearfirst=True, dayfirst=False)
    if style == _SERIAL:
        seconds = round(Decimal(value.replace(",", ".")) * 86_400)
        local = datetime.combine(date(1899, 12, 30), time()) + timedelta(seconds=seconds)
        return local.date() if value.isdecimal() else local
    digits = value.replace(".", "")
    return datetime.fromtimestamp(int(digits[:10]), UTC).replace(microsecond=int(digits[10:16].ljust(6, "0")))


@lru_cache(1 << 15)
def _parse_clock(text: str) -> time:
    with suppress(ValueError):
        return time.fromisoformat(text)
    return parser.parse(text.lower().replace(".m.", "m").replace(".m", "m"), default=_UNLIKE_DAYS[0]).time()


def _parse_offset(name: str, local: datetime, zone: ZoneInfo) -> timedelta:
    # Not left to the library, which reads GMT+2 as two hours behind.
    found = _OFFSET.fullmatch(name)
    if found:
        return int(f"{found[1]}1") * timedelta(hours=int(found[2]), minutes=int(found[3] or 0))
    with suppress(ZoneInfoNotFoundError, OSError):
        if "/" in name:
            return local.replace(tzinfo=ZoneInfo(name)).utcoffset() or timedelta()
    for own in (local.replace(tzinfo=zone, fold=fold) for fold in (0, 1)):
        if own.tzname() == name:
            return own.utcoffset() or timedelta()
    if name not in _HOURS:
        raise Invalid(f"The time zone {name} is unknown, or has several meanings. Name the zone with --timezone.")
    return timedelta(hours=_HOURS[name])
