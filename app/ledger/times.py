"""Reading times."""

import re
from datetime import UTC, date, datetime, time
from zoneinfo import ZoneInfo

from app.errors import Invalid
from app.ledger.row import Trust

# Late enough to refuse the placeholders 0001, 1900 and 1970; early enough for ClickHouse's Date.
FIRST_YEAR, LAST_YEAR = 1980, 2099
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:$|[Tt ])", re.ASCII)
_NOON = time(12)


def in_utc(moment: datetime, zone: ZoneInfo, field: str) -> datetime:
    """The moment in UTC. One without an offset is taken to be in `zone`."""
    if not FIRST_YEAR <= moment.year <= LAST_YEAR:
        raise Invalid(f"{field} is out of range. Its year must be from {FIRST_YEAR} to {LAST_YEAR}.")
    # The default fold gives a repeated local time its first occurrence and moves a skipped one forward.
    return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).astimezone(UTC)


def parse_time(text: str, field: str, zone: ZoneInfo, client_zone: ZoneInfo) -> tuple[datetime, Trust]:
    """An ISO 8601 time. A bare date is noon in the client's zone, so that it keeps its day in reports."""
    try:
        if not _ISO_DATE.match(text):
            raise ValueError
        if len(text) == len("2026-03-02"):
            noon = datetime.combine(date.fromisoformat(text), _NOON)
            return in_utc(noon, client_zone, field), Trust.UNTRUSTED
        moment = datetime.fromisoformat(text.upper().replace(" UTC", "Z"))
    except ValueError:
        raise Invalid(
            f"{field} is not a time. Write it year first, like 2026-03-02 11:30:00 or 2026-03-02T16:30:00Z."
        ) from None
    return in_utc(moment, zone, field), Trust.EXACT
