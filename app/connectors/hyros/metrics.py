"""Asking for HYROS's own credit: each ad account by day, then each level below it, one day at a time."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from datetime import date, timedelta
from functools import cache, partial
from itertools import groupby

from app.connectors.base.contract import Days, Figures, Outcome, Rejected, Source
from app.connectors.base.http import Http, Incomplete, VendorError
from app.connectors.hyros.client import Account, BadRequest, Denied, Query, Unsupported
from app.connectors.hyros.normalize import credit
from app.connectors.hyros.options import HyrosOptions
from app.connectors.hyros.schemas import AdAccount, Credit, Page
from app.errors import Invalid
from app.ledger.ad_metrics import AdLevel, AdMetrics, AdPath, Snapshot

_DAY = timedelta(days=1)
_SECOND = timedelta(seconds=1)
_CLOCK_SLACK = timedelta(minutes=1)
"""HYROS refuses a bound that is in the future by its own clock."""

Facts = tuple[AdMetrics, ...]
Parents = Callable[[str], Mapping[str, str]]


def read(source: Source, http: Http, days: Days) -> Iterator[Outcome]:
    options = HyrosOptions.model_validate(source.connector.options)
    if not options.attribution:
        return
    hyros = Account(source.connector, http)
    parents = cache(partial(_parents, hyros))
    errors: list[VendorError] = []
    # This comes first, so that a key which may read only sales costs one request.
    for raw in list(hyros.listing("/ad-accounts", {})):
        try:
            yield from _Reports(source, hyros, options, credit.decoded(raw, AdAccount), parents).of(days)
        except Invalid as error:
            yield _rejected("the list of ad accounts", error)
        except (BadRequest, Denied, Incomplete) as error:
            # The other accounts may well be readable.
            errors.append(error)
    if errors:
        raise errors[0]


# A routine pull's days fit in one slice, so it lists the accounts and the ads once.
ATTRIBUTION = Figures("attribution", read, restated_days=14, history_days=90, days_at_once=16)


class _Reports:
    """Those of one ad account."""

    def __init__(
        self, source: Source, hyros: Account, options: HyrosOptions, account: AdAccount, parents: Parents
    ) -> None:
        self._hyros = hyros
        self._options = options
        self._account = account
        self._parents = parents
        self._place = credit.account_place(account)
        self._levels = credit.LEVELS.get(account.type, {})
        self._zone = hyros.zone(source.zone)
        self._now = (source.received_at - _CLOCK_SLACK).astimezone(self._zone).replace(microsecond=0)
        self._sources: dict[str, AdPath] = {}

    def of(self, asked: Days) -> Iterator[Outcome]:
        days = [day for i in range(len(asked)) if (day := asked.first + i * _DAY) <= self._now.date()]
        if not days:
            return
        totals, rejected = self._totals(Days(days[0], days[-1]))
        yield from rejected
        for day, facts in totals.items():
            yield from self._snapshots(AdLevel.ACCOUNT, day, facts)
        busy = {day for day, facts in totals.items() if any(map(credit.is_active, facts))}
        zeros = {day: facts for day, facts in totals.items() if day not in busy}
        # One level is no check on another, so idle days are still asked for, but those in a row at once.
        runs = [list(run) for _, run in groupby(days, lambda day: day if day in busy else None)]
        for level in self._levels:
            with suppress(Unsupported):
                for run in runs:
                    yield from self._by_day(level, run, zeros)

    def _totals(self, days: Days) -> tuple[dict[date, Facts], list[Rejected]]:
        query = {**self._query(days), "adLevelDateGroupingOption": "day"}
        totals: dict[date, Facts] = {}
        rejected = []
        for raw in self._hyros.get("/attribution/ad-account", query, Page).result:
            what = f"ad account {self._place.account_id}"
            try:
                row = credit.decoded(raw, Credit)
                day = self._day_of(row, days)
                if day in totals:
                    raise Incomplete("HYROS reported a day of an ad account twice.")
                what += f" on {day}"
                totals[day] = credit.worth_keeping([self._fact(row, self._place)])
            except Invalid as error:
                rejected.append(_rejected(what, error))
        return totals, rejected

    def _day_of(self, row: Credit, days: Days) -> date:
        start, end = credit.span_of(row)
        day = start.date()
        if days.first <= day <= days.last:
            opens, closes = (at.astimezone(self._zone).replace(tzinfo=None) for at in Days(day, day).bounds(self._zone))
            if start <= opens and end <= closes:
                return day
        raise BadRequest(
            "HYROS reported an ad account by other spans than the days asked for.",
            "Set the connector's timezone to the HYROS account's, and pull again.",
        )

    def _by_day(self, level: AdLevel, days: list[date], zeros: Mapping[date, Facts]) -> Iterator[Outcome]:
        """Rows carry no date, so several days can share a report only if it holds nothing."""
        idle = None
        if len(days) > 1:
            with suppress(Invalid):
                found = self._facts(level, Days(days[0], days[-1]))
                idle = None if any(map(credit.is_active, found)) else found
        for day in days:
            try:
                facts = self._facts(level, Days(day, day)) if idle is None else idle
            except Invalid as error:
                yield _rejected(f"{self._levels[level]} of ad account {self._place.account_id} on {day}", error)
            else:
                # No rows alone prove nothing, but beside the account's own zero they take back earlier credit.
                yield from self._snapshots(level, day, facts or zeros.get(day, ()))

    def _facts(self, level: AdLevel, days: Days) -> Facts:
        query = {**self._query(days, "name", "parent_name"), "level": self._levels[level], "isAdAccountId": "true"}
        found = [credit.decoded(raw, Credit) for raw in self._hyros.listing("/attribution", query)]
        # A row may come on two pages.
        by_place = {self._placed(row, level): row for row in found}
        return credit.worth_keeping(self._fact(row, place) for place, row in by_place.items())

    def _placed(self, row: Credit, level: AdLevel) -> AdPath:
        if level is AdLevel.AD:
            above = next(iter(self._levels))
            return credit.ad_place(row, self._place, above, self._parents(self._account.type), self._sources)
        place = credit.source_place(row, self._place, level)
        self._sources[place.get_id_and_name(level)[0]] = place
        return place

    def _query(self, days: Days, *fields: str) -> Query:
        start, end = days.bounds(self._zone)
        return {
            "ids": self._account.id,
            "startDate": start.astimezone(self._zone).isoformat(),
            "endDate": min(end - _SECOND, self._now).astimezone(self._zone).isoformat(),
            "attributionModel": self._options.model,
            "sourceConfiguration": self._options.source_configuration,
            "currency": "user_currency" if self._hyros.currency else "usd",
            "fields": ",".join([credit.PURCHASES, self._options.revenue, "cost", *fields]),
        }

    def _fact(self, row: Credit, place: AdPath) -> AdMetrics:
        return credit.fact_of(row, place, self._hyros.currency or "USD", self._options.revenue)

    def _snapshots(self, level: AdLevel, day: date, facts: Facts) -> Iterator[Snapshot]:
        if facts:
            model = self._options.model
            mode = self._options.mode
            yield Snapshot(account=self._place.account_id, level=level, day=day, model=model, mode=mode, facts=facts)


def _parents(hyros: Account, account_type: str) -> Mapping[str, str]:
    try:
        return credit.parents_of(hyros.listing("/ads", {"integrationType": account_type}))
    except Denied:
        return {}


def _rejected(what: str, error: Invalid) -> Rejected:
    return Rejected(f"HYROS's attribution could not be read for {what}. {error} Pull those days again.")
