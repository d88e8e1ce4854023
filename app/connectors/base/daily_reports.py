"""Any report by day. A partial day would erase figures, so all of its lines count or none."""

from collections.abc import Callable, Collection, Iterable, Iterator
from datetime import date
from typing import TypeVar

from msgspec.structs import replace

from app.errors import Invalid
from app.files import Line, Sheet
from app.ledger.ad_metrics import AdLevel, AdMetrics, AdPath, Snapshot

T = TypeVar("T")


def added_up(
    facts: Iterable[tuple[date, AdMetrics]], level: AdLevel, model: str = "", mode: str = ""
) -> Iterator[Snapshot]:
    """One snapshot for each account and day. Facts that a breakdown has split, as by age or device, become one."""
    days: dict[tuple[str, date], dict[tuple[AdPath, str, bool], AdMetrics]] = {}
    for day, fact in facts:
        found = days.setdefault((fact.place.account_id, day), {})
        key = (fact.place, fact.currency, fact.is_paid)
        found[key] = _sum(found[key], fact) if key in found else fact
    for (account, day), found in days.items():
        yield Snapshot(account=account, level=level, day=day, model=model, mode=mode, facts=tuple(found.values()))


def every_line(sheet: Sheet, read: Callable[[Line], T]) -> Iterator[T]:
    """What `read` makes of each line. One that cannot be read refuses the file."""
    if sheet.broken:
        raise refusal(*sheet.broken[0])
    for line in sheet.lines():
        try:
            yield read(line)
        except Invalid as error:
            raise refusal(line.number, str(error)) from None


def refusal(line: int, cause: str) -> Invalid:
    return Invalid(f"Line {line}: {cause} Nothing was written, since a day's figures count only when they are whole.")


def check_daily(days: Collection[date], remedy: str) -> None:
    """A report by week or by month has dates too: the day on which each period starts."""
    if len(days) < 2:
        return
    if all(day.day == 1 for day in days):
        raise Invalid(f"Each date is the first of a month, so the lines seem to be monthly totals. {remedy}")
    if len({day.weekday() for day in days}) == 1:
        raise Invalid(f"The dates are whole weeks apart, so the lines seem to be weekly totals. {remedy}")


def _sum(one: AdMetrics, other: AdMetrics) -> AdMetrics:
    revenue, purchases = (
        None if mine is None or theirs is None else mine + theirs
        for mine, theirs in [(one.revenue, other.revenue), (one.purchases, other.purchases)]
    )
    return replace(one, spend=one.spend + other.spend, revenue=revenue, purchases=purchases)
