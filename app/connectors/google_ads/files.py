"""A report downloaded from Google Ads."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import date
from decimal import Decimal

from msgspec.structs import astuple

from app.connectors.base.ad_files import ReportLine, build_report_snapshots, is_sum, read_report_lines
from app.connectors.base.contract import FileKind, IngestSource, Outcome
from app.connectors.base.daily_reports import build_line_error
from app.connectors.google_ads.normalize import PLATFORM
from app.errors import Invalid
from app.files import CellType, Column, ParsedTable
from app.files.columns import build_map_option
from app.files.values.date_parts import parse_day_in_words
from app.ledger.ad_metrics import AdMetrics, parse_day
from app.ledger.money import ZERO

_COLUMNS = (
    Column("day", ("Day",), CellType.TIME),
    Column("account_id", ("Customer ID",)),
    Column("account_name", ("Account name", "Account")),
    Column("campaign_id", ("Campaign ID",)),
    Column("campaign_name", ("Campaign",)),
    Column("adset_id", ("Ad group ID",)),
    Column("adset_name", ("Ad group",)),
    Column("ad_id", ("Ad ID",)),
    Column("ad_name", ("Ad name",)),
    Column("currency", ("Currency code", "Currency")),
    Column("spend", ("Cost",), CellType.NUMBER, required=True, remedy="Add the column Cost, and download it again."),
    Column("purchases", ("Conversions",), CellType.NUMBER),
    Column("revenue", ("Conv. value",), CellType.NUMBER),
)
_TELLTALE_HEADERS = ("Campaign", "Ad group", "Impr.", "Conv. value")
_DATE = r"(?:[a-z]+\.? \d\d?,|\d\d?\.? [a-z]+\.?) \d{4}"
# Older files have the range in brackets, after the title.
_RANGE = re.compile(rf"(?:.*\()?({_DATE})(?: ?[-\u2013] ?({_DATE}))?\)?", re.IGNORECASE)
_TOTAL = re.compile(r"(?:totaa?le?|gesamt)(?P<of> ?: .+| - filtered)?", re.IGNORECASE)
_KNOWN_TOTAL = re.compile(
    r".+(?:: | - )(?:account|konto|search|display|video|shopping|performance max|demand gen|smart|app|filtered.*"
    r"|all .+|campaigns.*|ad groups.*|ads.*)",
    re.IGNORECASE,
)
_COLON = re.compile("[:\uff1a]")


def _read_report(source: IngestSource, sheet: ParsedTable) -> Iterator[Outcome]:
    has_days = "day" in sheet.mapping
    only_day = None if has_days else _parse_title_day(sheet.titles)
    found = read_report_lines(sheet, PLATFORM, lambda line: only_day or parse_day(line["day"], "day"))
    entries = [entry for entry in found if not _is_total(entry, has_days=has_days)]
    _refuse_doubtful_totals(found, entries)
    _refuse_translated_totals(entries)
    # A campaign report that lists no campaign may still have its totals, which overlap.
    if "campaign_name" in sheet.mapping and not any(entry.is_named for entry in entries):
        raise Invalid("The report lists no campaign. Check its filters and its days, and download it again.")
    return build_report_snapshots(sheet, entries, source.connector.secrets.credentials.get("customer_id", ""))


def _parse_title_day(titles: Sequence[str]) -> date:
    """Parse the report's one day from its last title. An earlier title is the user's own name for it."""
    found = _RANGE.fullmatch(" ".join(titles[-1].split())) if titles else None
    if found:
        with suppress(ValueError, OverflowError):
            days = {parse_day_in_words(text) for text in found.groups() if text}
            if len(days) == 1:
                return parse_day(days.pop().isoformat(), "The title's date")
    raise Invalid(
        "The report holds a period's totals, with no days. In Google Ads, choose Download, More options, and the "
        "segment Day. If a column does hold the day, name it with ",
        build_map_option("day", "COLUMN"),
        ".",
    )


def _get_label(entry: ReportLine) -> str:
    """Get a line's only text, which is its label if it is a total. The label may be in any column."""
    _, *names = astuple(entry.fact.ad_path)
    texts = list(filter(None, names[2:])) or list(filter(None, names))
    return texts[0] if len(texts) == 1 else ""


def _is_total(entry: ReportLine, *, has_days: bool) -> bool:
    # A campaign may be called Total, and then it has a day.
    found = _TOTAL.fullmatch(_get_label(entry))
    return bool(found and (found["of"] or not has_days or isinstance(entry.day, Invalid)))


def _refuse_doubtful_totals(found: Sequence[ReportLine], entries: Sequence[ReportLine]) -> None:
    """Refuse a line that was taken for a total, and could as well be a campaign whose name starts with Total."""
    kept = {entry.line for entry in entries}
    for total in found:
        if total.line in kept or not total.is_named or isinstance(total.day, Invalid):
            continue
        parts = [entry.fact for entry in entries if entry.day == total.day]
        if not (_KNOWN_TOTAL.fullmatch(_get_label(total)) or is_sum(total.fact, parts)):
            raise build_line_error(
                total.line, "It could be a total or a campaign. Delete it, or download the report with Campaign ID."
            )


def _refuse_translated_totals(entries: Iterable[ReportLine]) -> None:
    """Refuse totals in another language, which have a colon in their label and hold the sum of the lines above."""
    days: dict[date | Invalid, list[AdMetrics]] = {}
    sums: dict[date | Invalid, Decimal] = {}
    for entry in entries:
        if not entry.fact.spend:
            continue
        above = days.setdefault(entry.day, [])
        spent = sums.get(entry.day, ZERO)
        # This cheap test comes first, so that the lines above are seldom added up again.
        is_large = len(above) > 1 and 2 * entry.fact.spend > spent
        if is_large and _COLON.search(_get_label(entry)) and is_sum(entry.fact, above):
            raise build_line_error(
                entry.line, "It seems to be the total of the lines above. Delete the report's totals."
            )
        above.append(entry.fact)
        sums[entry.day] = spent + entry.fact.spend


REPORT = FileKind("a Google Ads report", _COLUMNS, _read_report, _TELLTALE_HEADERS)
