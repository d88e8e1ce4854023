"""A conversion's values, as `load_json` leaves them: every number is text."""

import re
from datetime import UTC, datetime, timedelta
from typing import Any

from app.connectors.contract import Source
from app.connectors.decoding import text_at
from app.connectors.rows import MAX_ID
from app.errors import Invalid
from app.ledger.row import Trust
from app.ledger.times import in_utc, parse_time

ID, DATE = "event_conversion_id", "event_conversion_date"

Conversion = dict[str, Any]

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# ASP.NET counts from the epoch in UTC. An offset after the digits only names the server's zone.
_MILLISECONDS = re.compile(r"(?:/Date\()?(\d{11,14})(?:[+-]\d{4})?(?:\)/)?", re.ASCII)
_FLAGS = {"true": True, "false": False, "": False}


def flag(conversion: Conversion, name: str) -> bool:
    if (meaning := _FLAGS.get(str(conversion.get(name) or "").lower())) is None:
        raise Invalid(f"{name} is neither true nor false. Ask CAKE's support what it means.")
    return meaning


def id_of(conversion: Conversion) -> str:
    """Empty unless it is one that a postback could name."""
    given = text_at(conversion, ID)
    return given if given.isascii() and given.isalnum() and len(given) <= MAX_ID else ""


def moment(source: Source, conversion: Conversion, *path: str) -> tuple[datetime, Trust]:
    text, field = text_at(conversion, *path), path[-1]
    if epoch := _MILLISECONDS.fullmatch(text):
        return in_utc(_EPOCH + timedelta(milliseconds=int(epoch[1])), source.zone, field), Trust.EXACT
    return parse_time(text, field, source.zone, source.client.zone)


def wall_time(source: Source, conversion: Conversion) -> datetime | None:
    """The conversion's time on the instance's clock, which the reports filter by. None if it cannot be read."""
    try:
        return moment(source, conversion, DATE)[0].astimezone(source.zone).replace(tzinfo=None)
    except Invalid:
        return None
