"""Zipify's statistics file. None of its column names is published, so each must be mapped."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from datetime import date

from app.connectors.base.contract import DayReport, FileKind, IngestSource
from app.connectors.base.daily_reports import check_daily, read_every_line
from app.errors import Invalid
from app.files import CellType, Column, Line, ParsedTable
from app.ledger.ad_metrics import parse_day, parse_metric
from app.ledger.vendor_reports import OFFERS_REPORT, OfferCounts

_BY_DAY = "Totals of a period cannot be put on days: export the statistics again, with a line for each day."
_TOTAL = re.compile(r"(grand |sub-?)?totals?:?|all( (devices|offers|funnels))?", re.IGNORECASE)
# A spreadsheet labels a group's subtotal "Tea Total", but a product may have such a name too.
_GROUP_TOTAL = re.compile(r"(.+) (sub-?)?totals?", re.IGNORECASE)
_Names = tuple[str, str, str]

COLUMNS = (
    Column("day", cell_type=CellType.TIME, required=True, remedy=_BY_DAY),
    Column("funnel"),
    Column("offer"),
    Column("device"),
    Column("views", cell_type=CellType.NUMBER, required=True),
    Column("accepted", cell_type=CellType.NUMBER, required=True, remedy="It is a count: a rate cannot be added up."),
)


def _read_statistics(source: IngestSource, sheet: ParsedTable) -> Iterator[DayReport]:
    """Read the statistics. A day replaces the stored one whole, so one unreadable line refuses the file."""
    views: dict[date, Counter[_Names]] = defaultdict(Counter)
    accepted: dict[date, Counter[_Names]] = defaultdict(Counter)
    for day, offer in read_every_line(sheet, _parse_counts):
        names = offer.funnel, offer.offer, offer.device
        views[day][names] += offer.views
        accepted[day][names] += offer.accepted
    if not views:
        raise Invalid("The file has no lines under its header. Export days on which offers were shown.")
    check_daily(views, _BY_DAY)
    for day, counts in sorted(views.items()):
        if any(_is_subtotal(names, counts) for names in counts):
            raise Invalid(f"The file has a total beside its parts on {day}, which would double. Delete the totals.")
        offers = [OfferCounts(*names, counts[names], accepted[day][names]) for names in sorted(counts)]
        yield DayReport(OFFERS_REPORT, day, offers)


STATISTICS = FileKind("a Zipify statistics file", COLUMNS, _read_statistics)


def _is_subtotal(names: _Names, views: Mapping[_Names, int]) -> bool:
    """Tell whether a line covers other lines of its day: by its label, or else by holding their sum."""
    groups = [_get_group(name) for name in names]
    if all(group == name for group, name in zip(groups, names, strict=True)):
        return False
    parts = [
        count
        for other, count in views.items()
        if other != names and all(group in (None, name) for group, name in zip(groups, other, strict=True))
    ]
    is_labelled = any(map(_TOTAL.fullmatch, names))
    return bool(parts) and (is_labelled or 0 < views[names] == sum(parts))


def _get_group(name: str) -> str | None:
    """Get the name of the lines that this name would cover in a total, or None if it would cover any."""
    if not name or _TOTAL.fullmatch(name):
        return None
    found = _GROUP_TOTAL.fullmatch(name)
    return found[1] if found else name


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
