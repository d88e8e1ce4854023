"""Reading any report by day. A partial day would erase stored metrics, so all of a day's lines count or none do."""

from collections.abc import Callable, Collection, Iterable, Iterator
from datetime import date
from decimal import Decimal
from typing import TypeVar

from msgspec.structs import replace

from app.errors import Invalid
from app.files import Line, ParsedTable
from app.ledger.ad_metrics import AdLevel, AdMetrics, AdPath, Snapshot

T = TypeVar("T")


def build_snapshots(
    facts: Iterable[tuple[date, AdMetrics]], level: AdLevel, model: str = "", mode: str = ""
) -> Iterator[Snapshot]:
    """Build one snapshot for each account and day. Facts that a breakdown has split, as by device, are added up."""
    days: dict[tuple[str, date], dict[tuple[AdPath, str, bool], AdMetrics]] = {}
    for day, fact in facts:
        found = days.setdefault((fact.ad_path.account_id, day), {})
        key = (fact.ad_path, fact.currency, fact.is_paid)
        found[key] = _add_metrics(found[key], fact) if key in found else fact
    for (account, day), found in days.items():
        yield Snapshot(account=account, level=level, day=day, model=model, mode=mode, facts=tuple(found.values()))


def read_every_line(sheet: ParsedTable, read: Callable[[Line], T]) -> Iterator[T]:
    """Read each line with `read`. One line that cannot be read refuses the whole file."""
    if sheet.broken:
        raise build_line_error(*sheet.broken[0])
    for line in sheet.read_lines():
        try:
            yield read(line)
        except Invalid as error:
            raise build_line_error(line.number, str(error)) from None


def build_line_error(line: int, cause: str) -> Invalid:
    return Invalid(f"Line {line}: {cause} Nothing was written, since a day's figures count only when they are whole.")


def check_daily(days: Collection[date], remedy: str) -> None:
    """Refuse a report by week or by month, whose dates are the days on which its periods start."""
    if len(days) < 2:
        return
    if all(day.day == 1 for day in days):
        raise Invalid(f"Each date is the first of a month, so the lines seem to be monthly totals. {remedy}")
    if len({day.weekday() for day in days}) == 1:
        raise Invalid(f"The dates are whole weeks apart, so the lines seem to be weekly totals. {remedy}")


def _add_metrics(first: AdMetrics, second: AdMetrics) -> AdMetrics:
    return replace(
        first,
        spend=first.spend + second.spend,
        revenue=_add_if_known(first.revenue, second.revenue),
        purchases=_add_if_known(first.purchases, second.purchases),
    )


def _add_if_known(first: Decimal | None, second: Decimal | None) -> Decimal | None:
    return None if first is None or second is None else first + second
