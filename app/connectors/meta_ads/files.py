"""A report exported from Ads Manager."""

from collections.abc import Iterator
from datetime import date
from functools import partial

from app.connectors.base.ad_files import build_report_snapshots, read_report_lines
from app.connectors.base.contract import FileKind, IngestSource, Outcome
from app.connectors.meta_ads.normalize import PLATFORM
from app.errors import Invalid
from app.files import CellType, Column, Line, ParsedTable
from app.files.columns import build_map_option
from app.ledger.ad_metrics import parse_day

_COLUMNS = (
    Column("day", ("Day",), CellType.TIME),
    Column("first_day", ("Reporting starts",), CellType.TIME),
    Column("last_day", ("Reporting ends",), CellType.TIME),
    Column("account_id", ("Account ID",)),
    Column("account_name", ("Account name",)),
    Column("campaign_id", ("Campaign ID",)),
    Column("campaign_name", ("Campaign name",)),
    Column("adset_id", ("Ad set ID",)),
    Column("adset_name", ("Ad set name",)),
    Column("ad_id", ("Ad ID",)),
    Column("ad_name", ("Ad name",)),
    Column("currency", ("Currency",)),
    Column(
        "spend",
        ("Amount spent",),
        CellType.NUMBER,
        pattern=r"amount[ _-]?spent[ _-]?\(([a-z]{3}|[$€£¥])\)",
        required=True,
        remedy="Add Amount spent to the columns in Ads Manager, and export again.",
    ),
    Column("purchases", ("Purchases",), CellType.NUMBER),
    Column("revenue", ("Purchases conversion value",), CellType.NUMBER),
)


def _read_report(source: IngestSource, sheet: ParsedTable) -> Iterator[Outcome]:
    entries = read_report_lines(sheet, PLATFORM, partial(_parse_line_day, has_days="day" in sheet.mapping))
    return build_report_snapshots(sheet, entries, source.connector.secrets.credentials.get("account_id", ""))


def _parse_line_day(line: Line, *, has_days: bool) -> date:
    if has_days:
        return parse_day(line["day"], "day")
    if line["first_day"] and line["first_day"][:10] == line["last_day"][:10]:
        return parse_day(line["first_day"], "first_day")
    raise Invalid(
        "It holds a period's totals, not one day's. In Ads Manager choose Breakdown, Time, Day, and export again. "
        "If a column does hold the day, name it with ",
        build_map_option("day", "COLUMN"),
        ".",
    )


REPORT = FileKind("a Meta Ads report", _COLUMNS, _read_report)
