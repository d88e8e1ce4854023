"""Turning an ad platform's listing of one level, by day, into snapshots."""

from collections.abc import Callable, Iterable, Iterator
from datetime import date, timedelta
from typing import TypeVar

import msgspec

from app.connectors.base.contract import Days, Outcome, Rejected
from app.connectors.base.daily_reports import added_up
from app.connectors.base.decoding import UNDECODABLE
from app.connectors.base.http import Incomplete
from app.errors import Invalid
from app.ledger.ad_metrics import AdLevel, AdMetrics

T = TypeVar("T")


def halves(days: Days) -> tuple[Days, Days]:
    """The later one first."""
    middle = days.first + timedelta(len(days) // 2)
    return Days(middle, days.last), Days(days.first, middle - timedelta(1))


def decoded(row: msgspec.Raw, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(row, type=shape)
    except UNDECODABLE:
        raise Invalid("A row lacks a field, or has one of the wrong kind.") from None


def whole_days(
    vendor: str,
    level: AdLevel,
    days: Days,
    rows: Iterable[msgspec.Raw],
    day_in: Callable[[msgspec.Raw], date],
    fact_in: Callable[[msgspec.Raw], AdMetrics],
) -> Iterator[Outcome]:
    """Yield nothing until the listing has ended. A row that cannot be read holds back its own day."""
    facts: dict[tuple[date, str, str], AdMetrics] = {}
    causes: dict[date, str] = {}
    for row in rows:
        try:
            day = day_in(row)
        except Invalid:
            raise Incomplete(f"{vendor} listed a row that is not of one day.") from None
        if not days.first <= day <= days.last:
            raise Incomplete(f"{vendor} listed a day that was not asked for.")
        try:
            fact = fact_in(row)
            its_id = fact.place.get_id_and_name(level)[0]
            if not its_id:
                raise Invalid(f"A row names no {level}.")
        except Invalid as error:
            causes.setdefault(day, str(error))
            continue
        # Google uses one ad in several ad groups.
        if facts.setdefault((day, fact.place.adset_id, its_id), fact) is not fact:
            raise Incomplete(f"{vendor} listed a row twice.")
    for day, cause in causes.items():
        yield Rejected(f"{vendor}'s figures by {level} for {day} could not be read. {cause} Pull that day again.")
    yield from added_up(((day, fact) for (day, *_), fact in facts.items() if day not in causes), level)
