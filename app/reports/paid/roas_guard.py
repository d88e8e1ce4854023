"""When a return on spend would mislead, because the revenue and the spend are not of the same days or platforms."""

from collections.abc import Sequence
from typing import NamedTuple

from app.ledger.ad_metrics import AdMetrics
from app.reports.common.formatting import counted
from app.reports.paid.availability import Side, currencies_of
from app.reports.paid.sources import Sources

_UNKNOWN_SPEND = "There are sales on days whose spend is not known. Narrow the dates, or add those days' spend."


class Doubts(NamedTuple):
    """Why each revenue is not divided by spend."""

    crm: str | None
    commerce: str | None


class Returns:
    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        days = sources.days_without_credit()
        self.uncredited = (
            f"{sources.stream.connectors[0]} has no figures for {counted(len(days), 'day')} with spend, "
            f"from {min(days)} to {max(days)}. Pull or import them."
            if days
            else None
        )
        self._of_days = self.uncredited or (_UNKNOWN_SPEND if sources.has_credit_beyond_spend() else None)

    def of_row(self, ads: Sequence[AdMetrics], currency: str) -> Doubts:
        return Doubts(_in_other_currencies(ads, currency) or self._of_days, None)

    def of_totals(self, ads: Side, credit: Side, currency: str, *, has_commerce: bool) -> Doubts:
        unspent = _in_other_currencies(ads.facts, currency)
        unknown = {fact.ad_path.platform for fact in credit.facts if fact.revenue} - (ads.platforms or set())
        if unknown:
            unspent = f"Sales are credited to {', '.join(sorted(unknown))}, whose spend is not known."
        is_beyond = has_commerce and self._sources.has_sales_beyond_spend
        return Doubts(
            unspent or _untracked(ads, credit) or self._of_days, unspent or (_UNKNOWN_SPEND if is_beyond else None)
        )


def _untracked(ads: Side, credit: Side) -> str | None:
    spending = {fact.ad_path.platform for fact in ads.facts if fact.spend}
    if credit.platforms is None or spending <= credit.platforms:
        return None
    return f"Some spend is on {', '.join(sorted(spending - credit.platforms))}, for which {credit.name} has no figures."


def _in_other_currencies(ads: Sequence[AdMetrics], currency: str) -> str | None:
    others = [fact for fact in ads if fact.currency != currency and fact.spend]
    return f"Some spend is in {currencies_of(others)}, and nothing is converted." if others else None
