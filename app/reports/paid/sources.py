"""The two sources of the paid reports: the ad platforms, and the client's one attribution stream."""

from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

from app.connectors import VENDORS
from app.lazy import lazy
from app.ledger.ads import Fact, Level, Place
from app.reports.diagnosis import Health
from app.reports.health import ClientHealth, warnings_of
from app.reports.paid import utm
from app.reports.paid.query import PaidQuery
from app.reports.paid.snapshots import AD_FACTS, PLACE, Daily, Reading
from app.reports.paid.ties import Directory
from app.reports.scope import Scope
from app.store.database import Database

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
        if lacked := set(needs) - {*Level, "product"}:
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
        is_direct, start = self.stream.kind == "direct", self._scope.start
        names = {*(self.platforms if of_ads else ()), *(self.stream.connectors if is_direct else ())}
        found = [] if is_direct else warnings_of(self._health, self._utm_scope)
        for one in (one for one in self._health.connectors if one.connector in names):
            if one.status is not Health.OK:
                found.append(f"{one.connector} is {one.status}. {one.cause}")
            if one.figures_from and start and start < one.figures_from:
                found.append(f"{one.connector}'s figures have been pulled only from {one.figures_from}.")
        return found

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
    def _places(self) -> list[Place]:
        """Of all time, since a rebill can come long after its ad has stopped."""
        sql = f"SELECT {PLACE} FROM {AD_FACTS} GROUP BY {', '.join(Place.__struct_fields__)} ORDER BY max(day)"
        return self._db.column(Place, sql, **self._scope.parameters) if self.platforms else []

    @lazy
    def _utm_facts(self) -> list[Fact]:
        with ThreadPoolExecutor(1) as pool:
            credits = pool.submit(utm.credits, self._db, self._utm_scope, self._product)
            directory = Directory(self._places)
        facts = []
        for (values, currency), credit in credits.result().items():
            source, medium, campaign, content, term = values
            tied = directory.tie(values)
            place = tied or Place(platform=source or medium, campaign_name=campaign, adset_name=term, ad_name=content)
            purchases = Decimal(credit.purchases)
            facts.append(
                Fact(place=place, currency=currency, is_paid=bool(tied), revenue=credit.revenue, purchases=purchases)
            )
        return facts
