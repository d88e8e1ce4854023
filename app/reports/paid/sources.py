"""The two sources of the paid reports: the ad platforms, and the client's one attribution stream."""

from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from decimal import Decimal
from typing import TypeVar

from app.connectors import VENDORS
from app.lazy import lazy
from app.ledger.ad_metrics import AdLevel, AdMetrics, AdPath
from app.reports.common.scope import REPORTABLE, ROWS, Scope
from app.reports.health.report import ClientHealth, warnings_of
from app.reports.health.status import Health
from app.reports.paid import utm
from app.reports.paid.query import PaidQuery
from app.reports.paid.snapshots import AD_FACTS, PLACE, Daily, Reading
from app.reports.paid.utm_matching import Directory
from app.store.clickhouse.client import Database

T = TypeVar("T")

_NO_ADS = "No ad platform is connected. Add a meta_ads or google_ads connector, or import one of their reports."


class Sources:
    def __init__(self, db: Database, scope: Scope, health: ClientHealth, query: PaidQuery) -> None:
        self._db = db
        self._scope = scope
        self._health = health
        self._product = query.product
        self.stream = health.attribution
        self.platforms = {c.connector: name for c in health.connectors if (name := VENDORS[c.vendor].platform)}

    def ads(self, needs: Collection[str]) -> Reading:
        return self._ads.read(needs) if self.platforms else Reading([], _NO_ADS)

    def credit(self, needs: Collection[str]) -> Reading:
        if self.stream.kind == "direct":
            return self._direct.read(needs) if self.stream.as_of else Reading([], self.stream.cause)
        lacked = set(needs) - {*AdLevel, "product"}
        if lacked:
            return Reading([], f"UTM values name no {' or '.join(sorted(lacked))}.")
        return Reading(self._utm_facts)

    def paid_credit(self, needs: Collection[str]) -> Reading:
        is_utm = self.stream.kind == "utm"
        reading = self.credit(needs) if self.platforms or not is_utm else None
        if reading is None or (is_utm and not self._places):
            return Reading([], "There are no ad facts to tie UTM values to.")
        return reading._replace(facts=[fact for fact in reading.facts if fact.is_paid])

    def warnings(self, *, of_ads: bool) -> list[str]:
        """Why these days may be incomplete."""
        is_direct = self.stream.kind == "direct"
        start = self._scope.start
        names = {*(self.platforms if of_ads else ()), *(self.stream.connectors if is_direct else ())}
        found = [] if is_direct else warnings_of(self._health, self._utm_scope)
        for one in (one for one in self._health.connectors if one.connector in names):
            if one.status is not Health.OK:
                found.append(f"{one.connector} is {one.status}. {one.cause}")
            if one.figures_from and start and start < one.figures_from:
                found.append(f"{one.connector}'s figures have been pulled only from {one.figures_from}.")
            elif of_ads and not one.figures_from and one.connector in self._spans:
                first, last = self._spans[one.connector]
                if (start or first) < first or last < (self._scope.end or last):
                    found.append(f"{one.connector} has figures only from {first} to {last}.")
        return found

    def days_without_credit(self) -> set[date]:
        """Those with spend, for which a direct stream that has other days has nothing."""
        if self.stream.kind == "utm" or not self.platforms or not self._direct.heads:
            return set()
        return {head.day for head in self._ads.heads if head.spend} - {head.day for head in self._direct.heads}

    def has_credit_beyond_spend(self) -> bool:
        if self.stream.kind == "utm" or not self._spans:
            return self.has_sales_beyond_spend
        days = {head.day for head in self._direct.heads if not head.is_idle}
        return any(not any(first <= day <= last for first, last in self._spans.values()) for day in days)

    @lazy
    def has_sales_beyond_spend(self) -> bool:
        """Whether the ledger has a sale on a day for which no ad connector has been pulled or imported."""
        start = self._scope.start or date.min
        end = self._scope.end or date.max
        if not self._spans or any(first <= start and end <= last for first, last in self._spans.values()):
            return False
        day = "toString(toDate(toTimeZone(transaction_at, {zone:String})))"
        sql = f"""
            SELECT 1 FROM {ROWS} AND {REPORTABLE} AND {self._scope.in_range()} AND net_value > 0
                AND NOT arrayExists(span -> {day} BETWEEN span[1] AND span[2], {{spans:Array(Array(String))}}) LIMIT 1
        """
        spans = [list(map(str, span)) for span in self._spans.values()]
        return bool(self._db.select_column(int, sql, spans=spans, **self._scope.parameters))

    def _of_all_time(self, shape: type[T], sql: str) -> Sequence[T]:
        client = self._scope.client.name
        return self._db.cached_select("marketing_snapshots", shape, sql, client=client) if self.platforms else []

    @lazy
    def _spans(self) -> dict[str, tuple[date, date]]:
        """The days that each ad connector speaks for. A platform lists nothing for a day without spend."""
        sql = f"SELECT connector, (min(day), max(day)) FROM {AD_FACTS} GROUP BY connector"
        spans = dict(self._of_all_time(tuple[str, tuple[date, date]], sql))
        for one in self._health.connectors:
            if one.connector in self.platforms and one.figures_from:
                spans[one.connector] = min((one.figures_from, *spans.get(one.connector, ()))), date.max
        return spans

    @lazy
    def _ads(self) -> Daily:
        return Daily.of_ads(self._db, self._scope, self.platforms)

    @lazy
    def _direct(self) -> Daily:
        stream = self.stream
        return Daily.of_credit(self._db, self._scope, stream.connectors[0], stream.model, stream.mode or "")

    @lazy
    def _utm_scope(self) -> Scope:
        return self._scope.over(self.stream.connectors)

    @lazy
    def _places(self) -> list[AdPath]:
        """Of all time, since a rebill can come long after its ad has stopped."""
        sql = f"SELECT {PLACE} FROM {AD_FACTS} GROUP BY {', '.join(AdPath.__struct_fields__)} ORDER BY max(day)"
        return [place for (place,) in self._of_all_time(tuple[AdPath], sql)]

    @lazy
    def _utm_facts(self) -> list[AdMetrics]:
        with ThreadPoolExecutor(1) as pool:
            credits = pool.submit(utm.credits, self._db, self._utm_scope, self._product)
            directory = Directory(self._places)
        facts = []
        for (values, currency), credit in credits.result().items():
            source, medium, campaign, content, term = values
            tied = directory.tie(values)
            place = tied or AdPath(platform=source or medium, campaign_name=campaign, adset_name=term, ad_name=content)
            purchases = Decimal(credit.purchases)
            facts.append(
                AdMetrics(
                    ad_path=place, currency=currency, is_paid=bool(tied), revenue=credit.revenue, purchases=purchases
                )
            )
        return facts
