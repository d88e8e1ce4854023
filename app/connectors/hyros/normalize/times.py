"""HYROS's ways of writing a time and a zone."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from zoneinfo import ZoneInfo

from app.connectors.hyros.schemas import Click, Text
from app.errors import Invalid
from app.ledger.times import to_utc

# Java's form, such as Mon Mar 02 16:30:00 UTC 2026. `strptime` is slower, and reads months in the process's locale.
_JAVA = re.compile(r"\w{3} (\w{3}) (\d\d) (\d\d:\d\d:\d\d) (\S+) (\d{4})", re.ASCII)
_MONTH_NAMES = "Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"
_MONTHS = {name: f"{number:02}" for number, name in enumerate(_MONTH_NAMES, 1)}
_ABBREVIATIONS = {"UTC": UTC, "GMT": UTC, "ART": timezone(timedelta(hours=-3))}
_OFFSET = re.compile(r"(?:GMT|UTC)?([+-]\d\d:?\d\d)", re.ASCII)
_ISO = re.compile(r"\d{4}-\d\d-\d\d[T ]\d", re.ASCII)
_UTC = ZoneInfo("UTC")


def parse_zone(name: str) -> tzinfo | None:
    """Parse an offset or an IANA name."""
    with suppress(ValueError, LookupError, OSError):
        return _parse_offset(name) or ZoneInfo(name)
    return None


def parse_utc_time(text: str, field: str, zone: tzinfo) -> datetime:
    """Parse a time in Java's form or in ISO 8601, and convert it to UTC. `zone` is the account's."""
    return to_utc(parse_local_time(text, field, zone), _UTC, field)


def parse_local_time(text: str, field: str, zone: tzinfo) -> datetime:
    """Parse a time and keep its own offset, or put it in `zone` if it has none."""
    try:
        java = _JAVA.fullmatch(text)
        if java:
            month, day, clock, abbreviation, year = java.groups()
            wall = datetime.fromisoformat(f"{year}-{_MONTHS[month]}-{day}T{clock}")
            return _apply_abbreviation(wall, abbreviation, field, zone)
        if _ISO.match(text):
            written = datetime.fromisoformat(text)
            return written if written.tzinfo else datetime.combine(written, written.time(), zone)
    except (ValueError, KeyError):
        pass
    raise Invalid(f"{field} is not a time. Check the sale in HYROS.")


# The lines of an order share their clicks, and the first click is often the last.
@lru_cache(maxsize=64)
def try_parse_time(text: Text, zone: tzinfo) -> datetime | None:
    """Parse a time that is only evidence, so that a bad one is no reason to reject a sale."""
    try:
        return parse_utc_time(text, "A time", zone) if isinstance(text, str) else None
    except Invalid:
        return None


def parse_click_time(click: Click | None, zone: tzinfo) -> datetime | None:
    if click is None:
        return None
    # `clickDate` is the account's local time, with a Z that is false.
    return try_parse_time(click.utc_click_date, UTC) or try_parse_time(str(click.click_date).removesuffix("Z"), zone)


def _apply_abbreviation(wall: datetime, abbreviation: str, field: str, zone: tzinfo) -> datetime:
    known = _ABBREVIATIONS.get(abbreviation) or _parse_offset(abbreviation)
    if known:
        return datetime.combine(wall, wall.time(), known)
    # CST, IST and others each name several zones, so only the account's own is believed.
    for fold in (0, 1):
        local = wall.replace(tzinfo=zone, fold=fold)
        if local.tzname() == abbreviation:
            return local
    raise Invalid(f"{field} is in a zone that is not the account's. Set the connector's timezone, and pull again.")


def _parse_offset(name: str) -> tzinfo | None:
    found = _OFFSET.fullmatch(name)
    return datetime.strptime(found[1], "%z").tzinfo if found else None
