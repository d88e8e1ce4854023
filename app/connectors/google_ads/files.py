"""A report downloaded from Google Ads."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import date
from decimal import Decimal

from msgspec.structs import astuple

from app.connectors.base.ad_files import Entry, entries_of, is_sum, snapshots_of
from app.connectors.base.contract import FileKind, Outcome, Source
from app.connectors.base.daily_reports import refusal
from app.connectors.google_ads.normalize import PLATFORM
from app.errors import Invalid
from app.files import Column, Holds, Sheet
from app.files.values.date_parts import day_in_words
from app.ledger.ad_metrics import AdMetrics, parse_day
from app.ledger.money import ZERO

_COLUMNS = (
    Column("day", ("Day",), Holds.TIME),
    Column("account_id", ("Customer ID",)),
    Column("account_name", ("Account name", "Account")),
    Column("campaign_id", ("Campaign ID",)),
    Column("campaign_name", ("Campaign",)),
    Column("adset_id", ("Ad group ID",)),
    Column("adset_name", ("Ad group",)),
    Column("ad_id", ("Ad ID",)),
    Column("ad_name", ("Ad name",)),
    Column("currency", ("Currency code", "Currency")),
    Column("spend", ("Cost",), Holds.NUMBER, required=True, remedy="Add the column Cost, and download it again."),
    Column("purchases", ("Conversions",), Holds.NUMBER),
    Column("revenue", ("Conv. value",), Holds.NUMBER),
)
_MARKS = ("Campaign", "Ad group", "Impr.", "Conv. value")
_DATE = r"(?:[a-z]+\.? \d\d?,|\d\d?\.? [a-z]+\.?) \d{4}"
# Older files have the range in brackets, after the title.
_RANGE = re.compile(rf"(?:.*\()?({_DATE})(?: ?[-\u2013] ?({_DATE}))?\)?", re.IGNORECASE)
_TOTAL = re.compile(r"(?:totaa?le?|gesamt)(?P<of> ?: .+| - filtered)?", re.IGNORECASE)
_COLON = re.compile("[:\uff1a]")


def _read(source: Source, sheet: Sheet) -> Iterator[Outcome]:
    has_days = "day" in sheet.mapping
    only_day = None if has_days else _only_day(sheet.titles)
    found = entries_of(sheet, PLATFORM, lambda line: only_day or parse_day(line["day"], "day"))
    entries = [entry for entry in found if not _is_total(entry, has_days=has_days)]
    _refuse_translated_totals(entries)
    # A campaign report that lists no campaign may still have its totals, which overlap.
    if "campaign_name" in sheet.mapping and not any(entry.is_named for entry in entries):
        raise Invalid("The report lists no campaign. Check its filters and its days, and download it again.")
    return snapshots_of(sheet, entries, source.connector.secrets.credentials.get("customer_id", ""))


def _only_day(titles: Sequence[str]) -> date:
    """The range is the last title. An earlier one is the user's own name for the report, which proves nothing."""
    if titles and (found := _RANGE.fullmatch(" ".join(titles[-1].split()))):
        with suppress(ValueError, OverflowError):
            days = {day_in_words(text) for text in found.groups() if text}
            if len(days) == 1:
                return parse_day(days.pop().isoformat(), "The title's date")
    raise Invalid(
        "The report holds a period's totals, with no days. In Google Ads, choose Download, More options, and the "
        "segment Day. If a column does hold the day, name it with --map day=COLUMN."
    )


def _label(entry: Entry) -> str:
    """A total's label is in the first column of text, whichever that is, and stands alone within its account."""
    _, *names = astuple(entry.fact.place)
    texts = list(filter(None, names[2:])) or list(filter(None, names))
    return texts[0] if len(texts) == 1 else ""


def _is_total(entry: Entry, *, has_days: bool) -> bool:
    # A campaign may be called Total, and then it has a day.
    found = _TOTAL.fullmatch(_label(entry))
    return bool(found and (found["of"] or not has_days or isinstance(entry.day, Invalid)))


def _refuse_translated_totals(entries: Iterable[Entry]) -> None:
    """In any language, a day's first total has a colon in its label, and holds the sum of the lines above."""
    days: dict[date | Invalid, list[AdMetrics]] = {}
    sums: dict[date | Invalid, Decimal] = {}
    for entry in (entry for entry in entries if entry.fact.spend):
        above = days.setdefault(entry.day, [])
        spent = sums.get(entry.day, ZERO)
        # Few lines hold half of all above them, so the day is seldom added up again.
        is_large = len(above) > 1 and 2 * entry.fact.spend > spent
        if is_large and _COLON.search(_label(entry)) and is_sum(entry.fact, above):
            raise refusal(entry.line, "It seems to be the total of the lines above. Delete the report's totals.")
        above.append(entry.fact)
        sums[entry.day] = spent + entry.fact.spend


REPORT = FileKind("a Google Ads report", _COLUMNS, _read, _MARKS)
