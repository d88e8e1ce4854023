"""Turning an ad platform's downloaded report into snapshots, without its total lines."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date
from decimal import Decimal
from typing import NamedTuple

from msgspec.structs import replace

from app.connectors.base.daily_reports import build_line_error, build_snapshots, check_daily, read_every_line
from app.errors import Invalid
from app.files import Line, ParsedTable
from app.files.values.numbers import find_sign_in_header, may_stand_for
from app.grouping import group_by_key
from app.ledger.ad_metrics import (
    LEVELS_BELOW_ACCOUNT,
    AdLevel,
    AdMetrics,
    AdPath,
    Snapshot,
    normalize_account_id,
    normalize_ad_id,
    parse_metric,
)
from app.ledger.money import ZERO, get_smallest_unit, parse_currency
from app.messages import Option


class ReportLine(NamedTuple):
    """A line of an ad platform's download."""

    line: int
    day: date | Invalid
    """The day, or why it could not be read, which matters only if the line is not a total."""
    fact: AdMetrics
    is_named: bool
    """It names a campaign, an ad set or an ad, if only by an id that a spreadsheet has rounded."""


def read_report_lines(sheet: ParsedTable, platform: str, parse_day: Callable[[Line], date]) -> list[ReportLine]:
    """Read a report whose fields are those of `AdPath` below the platform, with currency and the metrics."""
    in_header = _find_header_currency(sheet)

    def read_line(line: Line) -> ReportLine:
        written = {field: line[field] for field in AdPath.__struct_fields__[1:]}
        ids = {f"{level}_id": normalize_ad_id(written[f"{level}_id"]) for level in LEVELS_BELOW_ACCOUNT}
        currency = parse_currency(line["currency"]) if line["currency"] else in_header
        if in_header not in ("", currency):
            raise Invalid(f"The currency is {currency}, but the header says {in_header}. Correct one of them.")
        fact = AdMetrics(
            ad_path=AdPath(
                platform=platform, **written | ids | {"account_id": normalize_account_id(written["account_id"])}
            ),
            currency=currency,
            spend=parse_metric(line["spend"] or "0", "spend"),
            revenue=_parse_optional_metric(sheet, line, "revenue"),
            purchases=_parse_optional_metric(sheet, line, "purchases"),
        )
        is_named = any(text for field, text in written.items() if not field.startswith(AdLevel.ACCOUNT))
        try:
            return ReportLine(line.number, parse_day(line), fact, is_named)
        except Invalid as error:
            return ReportLine(line.number, Invalid(str(error)), fact, is_named)

    return list(read_every_line(sheet, read_line))


def build_report_snapshots(sheet: ParsedTable, entries: Sequence[ReportLine], own_account: str) -> Iterator[Snapshot]:
    """Build a report's snapshots at the deepest level that it names. `own_account` is the connector's, if any."""
    is_named = any(entry.is_named for entry in entries)
    kept = _drop_unnamed_totals(entries) if is_named else _drop_total(entries)
    # Several accounts that are known only by name cannot all be the connector's.
    accounts = {entry.fact.ad_path.get_id_and_name(AdLevel.ACCOUNT) for entry in kept}
    usual_account = normalize_account_id(own_account) if len(accounts) == 1 else ""
    currencies = {entry.fact.currency for entry in kept} - {""} or {sheet.currency}

    def complete_fact(entry: ReportLine) -> tuple[date, AdMetrics]:
        if isinstance(entry.day, Invalid):
            raise build_line_error(entry.line, str(entry.day))
        if not entry.fact.currency and len(currencies) > 1:
            raise build_line_error(entry.line, "It has no currency, and the other lines have several. Fill it in.")
        ad_path = replace(entry.fact.ad_path, account_id=entry.fact.ad_path.account_id or usual_account)
        return entry.day, replace(entry.fact, ad_path=ad_path, currency=entry.fact.currency or min(currencies))

    facts = list(map(complete_fact, kept))
    # The vendors' own column Day is never a week's first day, but one that the user mapped may be.
    if sheet.mapping.get("day", "day").casefold() != "day":
        check_daily({day for day, _ in facts}, "Export the report again, by day.")
    return build_snapshots(facts, _find_deepest_level(entry.fact.ad_path for entry in kept))


def is_sum(total: AdMetrics, parts: Sequence[AdMetrics]) -> bool:
    """Tell whether a line holds the money of some others, each of which may have been rounded."""
    slack = get_smallest_unit(total.currency or "USD") * len(parts) / 2
    spend = sum(part.spend for part in parts)
    revenue = sum(part.revenue or ZERO for part in parts)
    return bool(parts) and abs(total.spend - spend) <= slack and abs((total.revenue or ZERO) - revenue) <= slack


def _drop_unnamed_totals(entries: Sequence[ReportLine]) -> list[ReportLine]:
    """Drop the lines without a name, which must be totals: last, across several days, or all of a day's spend."""
    named = [entry for entry in entries if entry.is_named]
    days = group_by_key((entry.day, entry.fact) for entry in named)
    for entry in entries:
        if not entry.is_named and entry.line < named[-1].line and isinstance(entry.day, date):
            parts = days.get(entry.day, [])
            if not (is_sum(entry.fact, parts) or (parts and entry.fact.spend > sum(part.spend for part in parts))):
                raise build_line_error(
                    entry.line, "It has no name, and is not the total of its day. Name it, or delete it."
                )
    return named


def _drop_total(entries: Sequence[ReportLine]) -> Sequence[ReportLine]:
    """Drop the total of a report without names. It is first or last, and holds the sum of the other lines."""
    if not entries:
        return entries
    for total, rest in [(entries[0], entries[1:]), (entries[-1], entries[:-1])]:
        spans_them = isinstance(total.day, Invalid) or all(entry.day == total.day for entry in rest)
        ad_path = total.fact.ad_path
        is_anothers = any(ad_path.get_id_and_name(AdLevel.ACCOUNT)) and any(
            entry.fact.ad_path != ad_path for entry in rest
        )
        if spans_them and not is_anothers and is_sum(total.fact, [entry.fact for entry in rest]):
            return rest
    return entries


def _find_header_currency(sheet: ParsedTable) -> str:
    header = sheet.mapping["spend"]
    sign = find_sign_in_header(header.upper())
    if len(sign) == 1 and "currency" not in sheet.mapping and not may_stand_for(sign, sheet.currency):
        raise Invalid(
            f"The column {header!r} would be read as {sheet.currency}. Name its currency with ", Option("currency"), "."
        )
    return sign if sign.isalpha() else ""


def _find_deepest_level(paths: Iterable[AdPath]) -> AdLevel:
    distinct = set(paths)
    for level in reversed(LEVELS_BELOW_ACCOUNT):
        if any(path.get_id_and_name(level) != ("", "") for path in distinct):
            return level
    return AdLevel.ACCOUNT


def _parse_optional_metric(sheet: ParsedTable, line: Line, field: str) -> Decimal | None:
    """Parse a metric. A blank cell is zero, but a file without the column does not say."""
    return parse_metric(line[field] or "0", field) if field in sheet.mapping else None
