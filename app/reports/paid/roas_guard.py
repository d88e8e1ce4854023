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
        self.missing_credit: str | None = None
        if days:
            self.missing_credit = (
                f"{sources.stream.connectors[0]} has no figures for {format_count(len(days), 'day')} with spend, "
                f"from {min(days)} to {max(days)}. Pull or import them."
            )
        self._day_blocker = self.missing_credit or (_UNKNOWN_SPEND if sources.has_credit_beyond_spend() else None)

    def check_row(self, ads: Sequence[AdMetrics], credit: Sequence[AdMetrics], currency: str) -> RoasBlockers:
        unconverted = _check_other_spend(ads, currency) or _check_other_credit(credit, currency)
        return RoasBlockers(crm=unconverted or self._day_blocker, commerce=None)

    def check_totals(
        self, ads: FilteredSource, credit: FilteredSource, currency: str, *, ledger: Lifecycle | None
    ) -> RoasBlockers:
        incomplete_spend = _check_unknown_spend(ads, credit) or _check_other_spend(ads.facts, currency)
        if incomplete_spend:
            return RoasBlockers(crm=incomplete_spend, commerce=incomplete_spend)
        crm = _check_other_credit(credit.facts, currency) or _check_untracked_spend(ads, credit) or self._day_blocker
        return RoasBlockers(crm=crm, commerce=self._check_ledger(ledger) if ledger else None)

    def _check_ledger(self, ledger: Lifecycle) -> str | None:
        other_currencies = {other.currency for other in ledger.other_currencies if other.amount}
        if other_currencies:
            return _describe_other_sales(other_currencies)
        return _UNKNOWN_SPEND if self._sources.has_sales_beyond_spend else None


def _check_unknown_spend(ads: FilteredSource, credit: FilteredSource) -> str | None:
    credited = {fact.ad_path.platform for fact in credit.facts if fact.revenue}
    unknown = credited - (ads.platforms or set())
    return f"Sales are credited to {', '.join(sorted(unknown))}, whose spend is not known." if unknown else None


def _check_untracked_spend(ads: FilteredSource, credit: FilteredSource) -> str | None:
    spending = {fact.ad_path.platform for fact in ads.facts if fact.spend}
    if credit.platforms is None or spending <= credit.platforms:
        return None
    return f"Some spend is on {', '.join(sorted(spending - credit.platforms))}, for which {credit.name} has no figures."


def _check_other_spend(ads: Sequence[AdMetrics], currency: str) -> str | None:
    others = [fact for fact in ads if fact.currency != currency and fact.spend]
    return f"Some spend is in {format_currencies(others)}, and nothing is converted." if others else None


def _check_other_credit(credit: Sequence[AdMetrics], currency: str) -> str | None:
    return _describe_other_sales({fact.currency for fact in credit if fact.revenue} - {currency})


def _describe_other_sales(currencies: set[str]) -> str | None:
    return f"Some sales are in {', '.join(sorted(currencies))}, and nothing is converted." if currencies else None
