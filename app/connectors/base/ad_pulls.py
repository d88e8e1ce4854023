"""Turning an ad platform's listing of one level, by day, into snapshots."""

from collections.abc import Callable, Iterable, Iterator
from datetime import date

import msgspec

from app.connectors.base.contract import Outcome, Rejected
from app.connectors.base.daily_reports import build_snapshots
from app.connectors.base.http import IncompleteListing
from app.errors import Invalid
from app.ledger.ad_metrics import AdLevel, AdMetrics
from app.ledger.date_ranges import DateRange


def read_daily_listing(
    vendor: str,
    level: AdLevel,
    days: DateRange,
    rows: Iterable[msgspec.Raw],
    parse_day: Callable[[msgspec.Raw], date],
    parse_fact: Callable[[msgspec.Raw], AdMetrics],
) -> Iterator[Outcome]:
    """Turn a listing into snapshots, once it has ended. A row that cannot be read holds back its own day."""
    facts: dict[tuple[date, str, str], AdMetrics] = {}
    causes: dict[date, str] = {}
    for row in rows:
        try:
            day = parse_day(row)
        except Invalid:
            raise IncompleteListing(f"{vendor} listed a row that is not of one day.") from None
        if day not in days:
            raise IncompleteListing(f"{vendor} listed a day that was not asked for.")
        try:
            fact = parse_fact(row)
            its_id = fact.ad_path.get_id(level)
            if not its_id:
                raise Invalid(f"A row names no {level}.")
        except Invalid as error:
            causes.setdefault(day, str(error))
            continue
        # Google uses one ad in several ad groups.
        if facts.setdefault((day, fact.ad_path.adset_id, its_id), fact) is not fact:
            raise IncompleteListing(f"{vendor} listed a row twice.")
    for day, cause in causes.items():
        yield Rejected(f"{vendor}'s figures by {level} for {day} could not be read. {cause} Pull that day again.")
    yield from build_snapshots(((day, fact) for (day, *_), fact in facts.items() if day not in causes), level)
