"""Parsing a column of ISO 8601 times. The usual spellings are read as a column, and any other one at a time."""

from contextlib import suppress
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import polars as pl

from app.errors import Invalid
from app.ledger.frames import FACTS
from app.ledger.models import TimestampTrust
from app.ledger.times import canonicalize_timestamp, parse_time, to_utc

_SCHEMA = pl.Schema(
    {"at": FACTS["transaction_at"], "trust": FACTS["transaction_timestamp_trust"], "spelt": pl.String()}
)
_USUAL = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9]{2}:[0-5][0-9](:[0-5][0-9])?(Z| ?[+-][01][0-9]:?[0-5][0-9])?$"
_LOCAL = "%Y-%m-%dT%H:%M:%S"
_TEXT = pl.col("text")


def parse_times(texts: pl.Series, zone: ZoneInfo, client_zone: ZoneInfo) -> pl.DataFrame:
    """Do to each text what `parse_time` and `canonicalize_timestamp` do, as the columns `at`, `trust` and `spelt`.

    They are null for a text that is blank or is not a time.
    """
    times = _parse_usual(texts, zone)
    unusual = texts.filter(times["at"].is_null() & (texts != "")).unique()
    if unusual.is_empty():
        return times
    parsed = pl.DataFrame([_parse_one(text, zone, client_zone) for text in unusual], _SCHEMA, orient="row")
    others = texts.to_frame("text").join(parsed.with_columns(text=unusual), "text", "left", maintain_order="left")
    return times.select(pl.coalesce(name, others[name]) for name in _SCHEMA)


def _parse_usual(texts: pl.Series, zone: ZoneInfo) -> pl.DataFrame:
    usual = pl.when(_TEXT.str.contains(_USUAL)).then(_TEXT)
    frame = texts.to_frame("text").select(usual)
    has_seconds = _TEXT.str.slice(16, 1) == ":"
    clock = pl.when(has_seconds).then(_TEXT.str.slice(11, 8)).otherwise(_TEXT.str.slice(11, 5) + ":00")
    frame = frame.select(
        local_text=_TEXT.str.head(10) + "T" + clock,
        suffix=_TEXT.str.slice(pl.when(has_seconds).then(19).otherwise(16)).str.strip_chars(),
    )
    frame = frame.with_columns(local=pl.col("local_text").str.to_datetime(_LOCAL, time_unit="us", strict=False))
    frame = frame.with_columns(day=pl.col("local").dt.date())

    # Offsets come from the same time zone database as those of single records do.
    days = frame.select("day", "suffix").drop_nulls().unique()
    offsets = pl.Series([_find_offset(day, suffix, zone) for day, suffix in days.iter_rows()], dtype=pl.Duration("us"))
    frame = frame.join(days.with_columns(offset=offsets), ["day", "suffix"], "left", maintain_order="left")
    frame = frame.with_columns(at=(pl.col("local") - pl.col("offset")).dt.replace_time_zone("UTC"))

    in_utc = pl.when(pl.col("suffix") != "").then("at").dt.to_string(f"{_LOCAL}+00:00")
    is_read = pl.col("at").is_not_null()
    return frame.select(
        "at",
        trust=pl.when(is_read).then(pl.lit(TimestampTrust.EXACT, _SCHEMA["trust"])),
        spelt=pl.when(is_read).then(pl.coalesce(in_utc, "local_text")),
    )


def _find_offset(day: date, suffix: str, zone: ZoneInfo) -> timedelta | None:
    """Find the offset that holds for a whole day, or return None if the clocks change or the day is out of range."""
    try:
        ends = [datetime.fromisoformat(f"{day}T{clock}{suffix}") for clock in (time.min, time.max)]
        first, last = (end.replace(tzinfo=None) - to_utc(end, zone, "").replace(tzinfo=None) for end in ends)
    except (Invalid, ValueError):
        return None
    return first if first == last else None


def _parse_one(text: str, zone: ZoneInfo, client_zone: ZoneInfo) -> tuple[object, object, object]:
    with suppress(Invalid):
        return *parse_time(text, "", zone, client_zone), canonicalize_timestamp(text, "")
    return None, None, None
