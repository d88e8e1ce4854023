"""An ad platform's download: its lines, less its totals, as snapshots."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date
from decimal import Decimal
from typing import NamedTuple

from msgspec.structs import replace

from app.connectors.base.daily_reports import added_up, check_daily, every_line, refusal
from app.errors import Invalid
from app.files import Line, Sheet
from app.files.values.numbers import may_stand_for, sign_in_header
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


class Entry(NamedTuple):
    """A line of an ad platform's download."""

    line: int
    day: date | Invalid
    """Or why it has none, which is no fault in a total."""
    fact: AdMetrics
    is_named: bool
    """It has a campaign, an ad set or an ad, if only by a ruined id."""


def entries_of(sheet: Sheet, platform: str, day_in: Callable[[Line], date]) -> list[Entry]:
    """The sheet's fields are those of `AdPath` below the platform, with currency, spend, revenue and purchases."""
    in_header = _currency_in_header(sheet)

    def entry(line: Line) -> Entry:
        written = {field: line[field] for field in AdPath.__struct_fields__[1:]}
        ids = {f"{level}_id": normalize_ad_id(written[f"{level}_id"]) for level in LEVELS_BELOW_ACCOUNT}
        currency = parse_currency(line["currency"]) if line["currency"] else in_header
        if in_header not in ("", currency):
            raise Invalid(f"The currency is {currency}, but the header says {in_header}. Correct one of them.")
        fact = AdMetrics(
            place=AdPath(
                platform=platform, **written | ids | {"account_id": normalize_account_id(written["account_id"])}
            ),
            currency=currency,
            spend=parse_metric(line["spend"] or "0", "spend"),
            revenue=_figure_in(sheet, line, "revenue"),
            purchases=_figure_in(sheet, line, "purchases"),
        )
        is_named = any(text for field, text in written.items() if not field.startswith(AdLevel.ACCOUNT))
        try:
            return Entry(line.number, day_in(line), fact, is_named)
        except Invalid as error:
            return Entry(line.number, Invalid(str(error)), fact, is_named)

    return list(every_line(sheet, entry))


def snapshots_of(sheet: Sheet, entries: Sequence[Entry], own_account: str) -> Iterator[Snapshot]:
    """A download's snapshots, at the deepest level that it names. `own_account` is the connector's, if it has one."""
    is_named = any(entry.is_named for entry in entries)
    kept = _named_only(entries) if is_named else _without_total(entries)
    # Several accounts that are known only by name cannot all be the connector's.
    accounts = {entry.fact.place.get_id_and_name(AdLevel.ACCOUNT) for entry in kept}
    usual_account = normalize_account_id(own_account) if len(accounts) == 1 else ""
    currencies = {entry.fact.currency for entry in kept} - {""} or {sheet.currency}

    def dated(entry: Entry) -> tuple[date, AdMetrics]:
        if isinstance(entry.day, Invalid):
            raise refusal(entry.line, str(entry.day))
        if not entry.fact.currency and len(currencies) > 1:
            raise refusal(entry.line, "It has no currency, and the other lines have several. Fill it in.")
        place = replace(entry.fact.place, account_id=entry.fact.place.account_id or usual_account)
        return entry.day, replace(entry.fact, place=place, currency=entry.fact.currency or min(currencies))

    facts = list(map(dated, kept))
    # The vendors' own column Day is never a week's first day, but one that the user mapped may be.
    if sheet.mapping.get("day", "day").casefold() != "day":
        check_daily({day for day, _ in facts}, "Export the report again, by day.")
    return added_up(facts, _deepest(entry.fact.place for entry in kept))


def is_sum(total: AdMetrics, parts: Sequence[AdMetrics]) -> bool:
    """Whether a line holds the money of some others, each of which may have been rounded."""
    slack = get_smallest_unit(total.currency or "USD") * len(parts) / 2
    spend = sum(part.spend for part in parts)
    revenue = sum(part.revenue or ZERO for part in parts)
    return bool(parts) and abs(total.spend - spend) <= slack and abs((total.revenue or ZERO) - revenue) <= slack


def _named_only(entries: Sequence[Entry]) -> list[Entry]:
    """Among lines with names, a total has none. It stands last, spans the days, or holds all of its day's spend."""
    named = [entry for entry in entries if entry.is_named]
    days: dict[date | Invalid, list[AdMetrics]] = {}
    for entry in named:
        days.setdefault(entry.day, []).append(entry.fact)
    for entry in entries:
        if not entry.is_named and entry.line < named[-1].line and isinstance(entry.day, date):
            parts = days.get(entry.day, [])
            if not (is_sum(entry.fact, parts) or (parts and entry.fact.spend > sum(part.spend for part in parts))):
                raise refusal(entry.line, "It has no name, and is not the total of its day. Name it, or delete it.")
    return named


def _without_total(entries: Sequence[Entry]) -> Sequence[Entry]:
    """Where no line has a name, only its sum shows a total: first or last, and not one day among others."""
    for total, rest in [(entries[0], entries[1:]), (entries[-1], entries[:-1])] if entries else ():
        spans_them = isinstance(total.day, Invalid) or all(entry.day == total.day for entry in rest)
        place = total.fact.place
        is_anothers = any(place.get_id_and_name(AdLevel.ACCOUNT)) and any(entry.fact.place != place for entry in rest)
        if spans_them and not is_anothers and is_sum(total.fact, [entry.fact for entry in rest]):
            return rest
    return entries


def _currency_in_header(sheet: Sheet) -> str:
    header = sheet.mapping["spend"]
    sign = sign_in_header(header.upper())
    if len(sign) == 1 and "currency" not in sheet.mapping and not may_stand_for(sign, sheet.currency):
        raise Invalid(f"The column {header!r} would be read as {sheet.currency}. Name its currency with --currency.")
    return sign if sign.isalpha() else ""


def _deepest(places: Iterable[AdPath]) -> AdLevel:
    distinct = set(places)
    return next(
        (level for level in LEVELS_BELOW_ACCOUNT[::-1] if any(any(one.get_id_and_name(level)) for one in distinct)),
        AdLevel.ACCOUNT,
    )


def _figure_in(sheet: Sheet, line: Line, field: str) -> Decimal | None:
    """A blank cell is zero, but a file without the column says nothing."""
    return parse_metric(line[field] or "0", field) if field in sheet.mapping else None
