"""Zipify's statistics file. None of its column names is published, so each must be mapped."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import date

from msgspec import Struct

from app.connectors.base.contract import DayReport, FileKind, IngestSource
from app.connectors.base.daily_reports import check_daily, read_every_line
from app.errors import Invalid
from app.files import Column, Holds, Line, Sheet
from app.ledger.ad_metrics import parse_day, parse_metric

REPORT = "offers"

_BY_DAY = "Totals of a period cannot be put on days: export the statistics again, with a line for each day."
_ALL_DEVICES = {"all", "all devices", "total", "totals"}

COLUMNS = (
    Column("day", holds=Holds.TIME, required=True, remedy=_BY_DAY),
    Column("funnel"),
    Column("offer"),
    Column("device"),
    Column("views", holds=Holds.NUMBER, required=True),
    Column("accepted", holds=Holds.NUMBER, required=True, remedy="It is a count: a rate cannot be added up."),
)


class OfferCounts(Struct, frozen=True, gc=False):
    """A day's report is a list of these. Whatever the file does not name is empty."""

    funnel: str
    offer: str
    device: str
    views: int
    accepted: int


def _read_statistics(source: IngestSource, sheet: Sheet) -> Iterator[DayReport]:
    """Read the statistics. A day replaces the stored one whole, so one unreadable line refuses the file."""
    views: dict[date, Counter[tuple[str, str, str]]] = defaultdict(Counter)
    accepted: dict[date, Counter[tuple[str, str, str]]] = defaultdict(Counter)
    for day, one in read_every_line(sheet, _parse_counts):
        views[day][one.funnel, one.offer, one.device] += one.views
        accepted[day][one.funnel, one.offer, one.device] += one.accepted
    if not views:
        raise Invalid("The file has no lines under its header. Export days on which offers were shown.")
    check_daily(views, _BY_DAY)
    devices = {device.casefold() for counts in views.values() for _, _, device in counts}
    if devices & _ALL_DEVICES and devices - _ALL_DEVICES:
        raise Invalid("The file has lines for all devices beside lines for each, which would double. Keep one kind.")
    for day, counts in sorted(views.items()):
        yield DayReport(REPORT, day, [OfferCounts(*key, counts[key], accepted[day][key]) for key in sorted(counts)])


STATISTICS = FileKind("a Zipify statistics file", COLUMNS, _read_statistics)


def _parse_counts(line: Line) -> tuple[date, OfferCounts]:
    try:
        day = parse_day(line["day"], "day")
    except Invalid:
        raise Invalid(f"day is not one date. {_BY_DAY}") from None
    names = line["funnel"], line["offer"], line["device"]
    return day, OfferCounts(*names, _parse_count(line, "views"), _parse_count(line, "accepted"))


def _parse_count(line: Line, field: str) -> int:
    text = line[field]
    if not text:
        raise Invalid(f"{field} is blank. If there were none, write 0.")
    number = parse_metric(text, field)
    if number < 0 or number % 1:
        raise Invalid(f"{field} is not a whole number of 0 or more. Map it to a column of counts.")
    return int(number)
