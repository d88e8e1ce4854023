"""The two sources of the paid reports: the ad platforms, and the client's one attribution stream."""

from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from decimal import Decimal

from app.connectors import VENDORS
from app.lazy import lazy
from app.ledger.ad_metrics import AdLevel, AdMetrics, AdPath
from app.reports.common.scope import REPORTABLE, ROWS, Scope, build_local_day_sql
from app.reports.health.report import ClientHealth, describe_status, list_warnings
from app.reports.health.status import Health
from app.reports.paid import utm
from app.reports.paid.query import PaidQuery
from app.reports.paid.snapshots import AD_FACTS, DailySpend, SnapshotReader, SourceFacts, list_ad_paths
from app.reports.paid.utm_matching import AdDirectory
from app.store.clickhouse.client import Database

_NO_UTM = "These sales come from a source that carries no UTM values, such as an export. Use its webhooks or pulls."
_NO_AD_FACTS = "There are no ad facts to tie UTM values to."
NO_ADS = "No ad platform is connected. Add a Meta Ads or Google Ads connector, or import one of their reports."


class PaidSources:
    def __init__(self, db: Database, scope: Scope, health: ClientHealth, query: PaidQuery) -> None:
        self._db = db
        self._scope = scope
        self._health = health
        self._product = query.product
        self._funnel = query.funnel
        self.stream = health.attribution
        platforms = {connector.connector: VENDORS[connector.vendor].platform for connector in health.connectors}
        self.platforms = {name: platform for name, platform in platforms.items() if platform}

    def read_ads(self, dimensions: Collection[str]) -> SourceFacts:
        return self._ads.read(dimensions) if self.platforms else SourceFacts([], NO_ADS)

    def read_daily_spend(self) -> list[DailySpend]:
        return list(self._ads.read_daily_spend()) if self.platforms else []

    def read_credit(self, dimensions: Collection[str]) -> SourceFacts:
        if self.stream.kind == "direct":
            return self._direct.read(dimensions) if self.stream.as_of else SourceFacts([], self.stream.cause)
        if "funnel" in dimensions and not utm.has_funnels(self._db, self._utm_scope):
            return SourceFacts([], "None of these sales names a funnel.")
        lacked = set(dimensions) - {*AdLevel, "product", "funnel"}
        if lacked:
            return SourceFacts([], f"UTM values name no {' or '.join(sorted(lacked))}.")
        return SourceFacts(self._utm_facts)

    def read_paid_credit(self, dimensions: Collection[str]) -> SourceFacts:
        is_utm = self.stream.kind == "utm"
        if is_utm and not self.platforms:
            return SourceFacts([], _NO_AD_FACTS)
        # This comes before the check of the ad paths, because it reads them and the ledger at the same time.
        reading = self.read_credit(dimensions)
        if is_utm and not self._known_paths:
            return SourceFacts([], _NO_AD_FACTS)
        paid = [fact for fact in reading.facts if fact.is_paid]
        if is_utm and not paid and utm.is_from_untagged_sources(self._db, self._utm_scope):
            return SourceFacts([], _NO_UTM)
        return reading._replace(facts=paid)

    def list_warnings(self, *, of_ads: bool) -> list[str]:
        """List the reasons why these days may be incomplete."""
        is_direct = self.stream.kind == "direct"
        start = self._scope.start
        end = self._scope.end
        names = set(self.platforms) if of_ads else set()
        if is_direct:
            names.update(self.stream.connectors)
        warnings = [] if is_direct else list_warnings(self._health, self._utm_scope)
        for connector in self._health.connectors:
            name = connector.connector
            if name not in names:
                continue
            if connector.status is not Health.OK:
                warnings.append(describe_status(connector))
            if connector.figures_from and start and start < connector.figures_from:
                warnings.append(f"{name}'s figures have been pulled only from {connector.figures_from}.")
            elif of_ads and not connector.figures_from and name in self.spans:
                first, last = self.spans[name]
                if (start and start < first) or (end and last < end):
                    warnings.append(f"{name} has figures only from {first} to {last}.")
        return warnings

    def find_days_without_credit(self) -> set[date]:
        """Find the days with spend for which a direct stream has nothing, if it has other days."""
        if self.stream.kind == "utm" or not self.platforms or not self._direct.summaries:
            return set()
        with_spend = {summary.day for summary in self._ads.summaries if summary.spend}
        with_credit = {summary.day for summary in self._direct.summaries}
        return with_spend - with_credit

    def has_credit_beyond_spend(self) -> bool:
        """Tell whether the stream has credit on a day for which no ad connector has been pulled or imported."""
        if self.stream.kind == "utm" or not self.spans:
            return self.has_sales_beyond_spend
        days = {summary.day for summary in self._direct.summaries if not summary.is_idle}
        return any(not any(first <= day <= last for first, last in self.spans.values()) for day in days)

    @lazy
    def has_sales_beyond_spend(self) -> bool:
        """Whether the ledger has a sale on a day for which no ad connector has been pulled or imported."""
        start = self._scope.start or date.min
        end = self._scope.end or date.max
        if not self.spans or any(first <= start and end <= last for first, last in self.spans.values()):
            return False
        day = f"toString({build_local_day_sql()})"
        sql = f"""
            SELECT 1 FROM {ROWS} AND {REPORTABLE} AND {self._scope.build_range_sql()} AND net_value > 0
                AND NOT arrayExists(span -> {day} BETWEEN span[1] AND span[2], {{spans:Array(Array(String))}}) LIMIT 1
        """
        spans = [list(map(str, span)) for span in self.spans.values()]
        return bool(self._db.select_column(int, sql, spans=spans, **self._scope.parameters))

    @lazy
    def spans(self) -> dict[str, tuple[date, date]]:
        """The first and last day that each ad connector covers.

        A platform lists nothing for a day without spend, so a connector that is pulled covers every later day too.
        """
        if not self.platforms:
            return {}
        sql = f"SELECT connector, (min(day), max(day)) FROM {AD_FACTS} GROUP BY connector"
        client = self._scope.client.name
        spans = dict(self._db.cached_select("marketing_snapshots", tuple[str, tuple[date, date]], sql, client=client))
        for connector in self._health.connectors:
            name = connector.connector
            if name in self.platforms and connector.figures_from:
                first_stored, _ = spans.get(name, (date.max, date.max))
                spans[name] = min(connector.figures_from, first_stored), date.max
        return spans

    @lazy
    def _ads(self) -> SnapshotReader:
        return SnapshotReader.for_ads(self._db, self._scope, self.platforms)

    @lazy
    def _direct(self) -> SnapshotReader:
        stream = self.stream
        return SnapshotReader.for_attribution(
            self._db, self._scope, stream.connectors[0], stream.model, stream.mode or ""
        )

    @lazy
    def _utm_scope(self) -> Scope:
        return self._scope.with_connectors(self.stream.connectors)

    @lazy
    def _known_paths(self) -> Sequence[AdPath]:
        return list_ad_paths(self._db, self._scope.client.name) if self.platforms else []

    @lazy
    def _utm_facts(self) -> list[AdMetrics]:
        with ThreadPoolExecutor(1) as pool:
            credits = pool.submit(utm.sum_credit, self._db, self._utm_scope, self._product, self._funnel)
            directory = AdDirectory(self._known_paths)
        facts = []
        for (values, currency), credit in credits.result().items():
            source, medium, campaign, content, term = values
            tied = directory.match(values)
            path = tied or AdPath(platform=source or medium, campaign_name=campaign, adset_name=term, ad_name=content)
            purchases = Decimal(credit.purchases)
            facts.append(
                AdMetrics(
                    ad_path=path, currency=currency, is_paid=bool(tied), revenue=credit.revenue, purchases=purchases
                )
            )
        return facts
