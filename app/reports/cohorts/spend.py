"""What was spent on ads to acquire a cohort."""

from collections.abc import Iterable
from datetime import date, timedelta
from decimal import Decimal

from dateutil.relativedelta import relativedelta

from app.grouping import group_by_key
from app.lazy import lazy
from app.ledger.accounts import Role
from app.ledger.ad_metrics import AdLevel
from app.ledger.money import ZERO, get_smallest_unit
from app.reports.cohorts.campaigns import CampaignNames
from app.reports.cohorts.history import History
from app.reports.cohorts.sql import CohortGroup
from app.reports.common.scope import Scope
from app.reports.common.types import Unavailable
from app.reports.health.report import ClientHealth
from app.reports.paid.query import PaidQuery
from app.reports.paid.snapshots import DailySpend, SourceFacts, list_ad_paths
from app.reports.paid.sources import NO_ADS, PaidSources
from app.store.clickhouse.client import Database

_LENGTHS = {"week": relativedelta(weeks=1), "month": relativedelta(months=1)}
_DAY = timedelta(days=1)


class CohortSpend:
    def __init__(self, db: Database, scope: Scope, health: ClientHealth, history: History) -> None:
        self._db = db
        self._scope = scope
        self._history = history
        self._sources = PaidSources(db, scope, health, PaidQuery())
        counted = [connector for connector in health.connectors if connector.role is Role.REVENUE]
        self._is_whole_client = len(scope.connectors) >= len(counted)

    @lazy
    def campaigns(self) -> CampaignNames:
        return CampaignNames(list_ad_paths(self._db, self._scope.client.name))

    def sum_all(self) -> Decimal | Unavailable:
        return self._sum_days(date.min, date.max)

    def sum_cohort(self, group: CohortGroup, key: str | None) -> Decimal | Unavailable:
        if group == "campaign":
            return self._sum_campaign(key)
        if group in _LENGTHS and key:
            first = date.fromisoformat(key)
            return self._sum_days(first, first + _LENGTHS[group] - _DAY)
        return Unavailable("Spend is known only by month, week and campaign.")

    def _sum_days(self, first: date, last: date) -> Decimal | Unavailable:
        spent = ((daily.currency, daily.spend) for daily in self._days if first <= daily.day <= last)
        return self._find_gap(first, last) or self._add_up(spent)

    def _sum_campaign(self, name: str | None) -> Decimal | Unavailable:
        if self._sources.platforms and name not in self.campaigns.known:
            return Unavailable("These customers are not tied to a campaign in an ad account.")
        if self._range_gap:
            return self._range_gap
        reason = self._by_campaign.missing or next(iter(self._by_campaign.warnings), None)
        if reason:
            return Unavailable(reason)
        return self._add_up(self._campaign_spend.get(name, ()))

    def _find_gap(self, first: date, last: date) -> Unavailable | None:
        """Find why the spend of some days cannot be given. Days outside the range or the history are ignored."""
        if not self._sources.platforms:
            return Unavailable(NO_ADS)
        if not self._is_whole_client:
            return Unavailable("Spend is known for the whole client, and not for one connector.")
        day = max(first, self._scope.start or first, self._history.first_sale or first)
        last = min(last, self._scope.end or last, self._history.last_sale or last)
        for start, end in sorted(self._sources.spans.values()):
            if start <= day:
                if end >= last:
                    return None
                day = max(day, end + _DAY)
        return Unavailable("The ad accounts' figures do not cover all of these days.")

    def _add_up(self, spent: Iterable[tuple[str, Decimal]]) -> Decimal | Unavailable:
        total = ZERO
        for currency, amount in spent:
            if amount and currency != self._scope.currency:
                return Unavailable(f"Some spend is in {currency}, and nothing is converted.")
            total += amount
        return total.quantize(get_smallest_unit(self._scope.currency))

    @lazy
    def _range_gap(self) -> Unavailable | None:
        return self._find_gap(date.min, date.max)

    @lazy
    def _days(self) -> list[DailySpend]:
        return self._sources.read_daily_spend()

    @lazy
    def _by_campaign(self) -> SourceFacts:
        return self._sources.read_ads([AdLevel.CAMPAIGN])

    @lazy
    def _campaign_spend(self) -> dict[str | None, list[tuple[str, Decimal]]]:
        facts = self._by_campaign.facts
        return group_by_key((self.campaigns.get_name(fact.ad_path), (fact.currency, fact.spend)) for fact in facts)
