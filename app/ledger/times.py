"""Parsing times."""

import re
from collections.abc import Collection
from datetime import UTC, date, datetime, time
from zoneinfo import ZoneInfo

from app.errors import Invalid
from app.ledger.models import TimestampTrust

# Late enough to refuse the placeholders 0001, 1900 and 1970; early enough for ClickHouse's Date.
FIRST_YEAR = 1980
LAST_YEAR = 2099
# Python would read 10.30 as 0.3 seconds past ten.
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:$|[Tt ](?!\d\d(?::?\d\d)?[.,]))", re.ASCII)
_NOON = time(12)


def to_utc(moment: datetime, zone: ZoneInfo, field: str) -> datetime:
    """Convert a time to UTC. One without an offset is taken to be in `zone`."""
    if not FIRST_YEAR <= moment.year <= LAST_YEAR:
        raise Invalid(f"{field} is out of range. Its year must be from {FIRST_YEAR} to {LAST_YEAR}.")
    # The default fold gives a repeated local time its first occurrence and moves a skipped one forward.
    return (moment if moment.tzinfo else datetime.combine(moment, moment.time(), zone)).astimezone(UTC)


def parse_time(text: str, field: str, zone: ZoneInfo, client_zone: ZoneInfo) -> tuple[datetime, TimestampTrust]:
    """Parse an ISO 8601 time. A bare date becomes noon in the client's zone, so that it keeps its day in reports."""
    written = _parse_iso(text, field)
    if isinstance(written, datetime):
        return to_utc(written, zone, field), TimestampTrust.EXACT
    return to_utc(datetime.combine(written, _NOON), client_zone, field), TimestampTrust.UNTRUSTED


def canonicalize_timestamp(text: str, field: str) -> str:
    """Spell a time in a way that no setting can change: in UTC if it has an offset, and otherwise as local time."""
    written = _parse_iso(text, field)
    return (written.astimezone(UTC) if isinstance(written, datetime) and written.tzinfo else written).isoformat()


def is_iso(text: str) -> bool:
    return _try_parse_iso(text) is not None


def are_all_iso(texts: Collection[str]) -> bool:
    """Tell quickly whether many texts all pass `is_iso`. It may say no of an unusual spelling that would pass."""
    try:
        return all(map(_ISO_DATE.match, texts)) and all(map(datetime.fromisoformat, texts))
    except ValueError:
        return False


def _parse_iso(text: str, field: str) -> date:
    written = _try_parse_iso(text)
    if written:
        return written
    raise Invalid(f"{field} is not a time. Write it year first, like 2026-03-02 11:30:00 or 2026-03-02T16:30:00Z.")


def _try_parse_iso(text: str) -> date | None:
    if not _ISO_DATE.match(text):
        return None
    try:
        is_date = len(text) == len("2026-03-02")
        return date.fromisoformat(text) if is_date else datetime.fromisoformat(text.upper().replace(" UTC", "Z"))
    except ValueError:
        return None
