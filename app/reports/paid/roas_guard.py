"""When ROAS would mislead, because the revenue and the spend do not cover the same days or platforms."""

from collections.abc import Sequence
from typing import NamedTuple

from app.ledger.ad_metrics import AdMetrics
from app.messages import format_count
from app.reports.lifecycle import Lifecycle
from app.reports.paid.availability import FilteredSource, format_currencies
from app.reports.paid.sources import PaidSources

_UNKNOWN_SPEND = "There are sales on days whose spend is not known. Narrow the dates, or add those days' spend."


class RoasBlockers(NamedTuple):
    """For each revenue, why it may not be divided by spend, or None if it may."""

    crm: str | None
    commerce: str | None


class RoasGuard:
    """Finds the blockers of a report's rows and totals."""

    def __init__(self, sources: PaidSources) -> None:
        self._sources = sources
        days = sources.find_days_without_credit()
        self.uncredited = (
            f"{sources.stream.connectors[0]} has no figures for {format_count(len(days), 'day')} with spend, "
            f"from {min(days)} to {max(days)}. Pull or import them."
            if days
            else None
        )
        self._day_blocker = self.uncredited or (_UNKNOWN_SPEND if sources.has_credit_beyond_spend() else None)

    def check_row(self, ads: Sequence[AdMetrics], credit: Sequence[AdMetrics], currency: str) -> RoasBlockers:
        unconverted = _check_other_currencies(ads, currency) or _check_other_credit(credit, currency)
        return RoasBlockers(unconverted or self._day_blocker, None)

    def check_totals(
        self, ads: FilteredSource, credit: FilteredSource, currency: str, *, ledger: Lifecycle | None
    ) -> RoasBlockers:
        unspent = _check_other_currencies(ads.facts, currency)
        unknown = {fact.ad_path.platform for fact in credit.facts if fact.revenue} - (ads.platforms or set())
        if unknown:
            unspent = f"Sales are credited to {', '.join(sorted(unknown))}, whose spend is not known."
        left_out = (
            _describe_other_sales({other.currency for other in ledger.other_currencies if other.amount})
            if ledger
            else None
        )
        is_beyond = ledger is not None and self._sources.has_sales_beyond_spend
        return RoasBlockers(
            unspent
            or _check_other_credit(credit.facts, currency)
            or _check_untracked_spend(ads, credit)
            or self._day_blocker,
            unspent or left_out or (_UNKNOWN_SPEND if is_beyond else None),
        )


def _check_untracked_spend(ads: FilteredSource, credit: FilteredSource) -> str | None:
    spending = {fact.ad_path.platform for fact in ads.facts if fact.spend}
    if credit.platforms is None or spending <= credit.platforms:
        return None
    return f"Some spend is on {', '.join(sorted(spending - credit.platforms))}, for which {credit.name} has no figures."


def _check_other_currencies(ads: Sequence[AdMetrics], currency: str) -> str | None:
    others = [fact for fact in ads if fact.currency != currency and fact.spend]
    return f"Some spend is in {format_currencies(others)}, and nothing is converted." if others else None


def _check_other_credit(credit: Sequence[AdMetrics], currency: str) -> str | None:
    return _describe_other_sales({fact.currency for fact in credit if fact.revenue} - {currency})


def _describe_other_sales(currencies: set[str]) -> str | None:
    return f"Some sales are in {', '.join(sorted(currencies))}, and nothing is converted." if currencies else None
