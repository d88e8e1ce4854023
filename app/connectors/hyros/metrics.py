"""Pulling HYROS's attribution: each ad account by day, then each level below it, one day at a time."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from datetime import date, timedelta
from functools import cache, partial
from itertools import groupby

from app.connectors.base.contract import IngestSource, MetricsSpec, Outcome, Rejected
from app.connectors.base.http import HttpClient, IncompleteListing, VendorError
from app.connectors.base.replies import decode_row
from app.connectors.hyros.client import BadRequest, Denied, HyrosClient, Query, Unsupported
from app.connectors.hyros.normalize import credit
from app.connectors.hyros.options import HyrosOptions
from app.connectors.hyros.schemas import AdAccount, Credit, Page
from app.errors import Invalid
from app.ledger.ad_metrics import AdLevel, AdMetrics, AdPath, Snapshot
from app.ledger.date_ranges import DateRange

_SECOND = timedelta(seconds=1)
_CLOCK_SLACK = timedelta(minutes=1)
"""HYROS refuses a bound that is in the future by its own clock."""

Facts = tuple[AdMetrics, ...]
Parents = Callable[[str], Mapping[str, str]]


def _pull_attribution(source: IngestSource, http: HttpClient, days: DateRange) -> Iterator[Outcome]:
    options = HyrosOptions.model_validate(source.connector.options)
    if not options.attribution:
        return
    hyros = HyrosClient(source.connector, http)
    parents = cache(partial(_fetch_parents, hyros))
    errors: list[VendorError] = []
    # This comes first, so that a key which may read only sales costs one request.
    for raw in list(hyros.list_rows("/ad-accounts", {})):
        try:
            account = decode_row(raw, AdAccount, str)
            yield from _AdAccountReports(source, hyros, options, account, parents).pull_days(days)
        except Invalid as error:
            yield _reject("the list of ad accounts", error)
        except (BadRequest, Denied, IncompleteListing) as error:
            # The other accounts may well be readable.
            errors.append(error)
    if errors:
        raise errors[0]


# A routine pull's days fit in one slice, so it lists the accounts and the ads once.
ATTRIBUTION = MetricsSpec("attribution", _pull_attribution, restated_days=14, history_days=90, days_at_once=16)


class _AdAccountReports:
    """The attribution reports of one ad account."""

    def __init__(
        self, source: IngestSource, hyros: HyrosClient, options: HyrosOptions, account: AdAccount, parents: Parents
    ) -> None:
        self._hyros = hyros
        self._options = options
        self._account = account
        self._parents = parents
        self._account_path = credit.build_account_path(account)
        self._levels = credit.LEVELS.get(account.type, {})
        self._zone = hyros.choose_zone(source.zone)
        self._now = (source.received_at - _CLOCK_SLACK).astimezone(self._zone).replace(microsecond=0)
        self._sources: dict[str, AdPath] = {}

    def pull_days(self, asked: DateRange) -> Iterator[Outcome]:
        days = [day for day in asked.list_days() if day <= self._now.date()]
        if not days:
            return
        totals, rejected = self._fetch_totals(DateRange(days[0], days[-1]))
        yield from rejected
        for day, facts in totals.items():
            yield from self._build_snapshots(AdLevel.ACCOUNT, day, facts)
        active_days = {day for day, facts in totals.items() if any(map(credit.is_active, facts))}
        idle_totals = {day: facts for day, facts in totals.items() if day not in active_days}
        # HYROS's levels need not agree, so idle days are asked for too. Consecutive ones share a request.
        runs = [list(run) for _, run in groupby(days, lambda day: day if day in active_days else None)]
        for level in self._levels:
            with suppress(Unsupported):
                for run in runs:
                    yield from self._pull_level(level, run, idle_totals)

    def _fetch_totals(self, days: DateRange) -> tuple[dict[date, Facts], list[Rejected]]:
        query = {**self._build_query(days), "adLevelDateGroupingOption": "day"}
        totals: dict[date, Facts] = {}
        rejected = []
        for raw in self._hyros.get("/attribution/ad-account", query, Page).result:
            subject = f"ad account {self._account_path.account_id}"
            try:
                row = decode_row(raw, Credit, str)
                day = self._parse_day(row, days)
                if day in totals:
                    raise IncompleteListing("HYROS reported a day of an ad account twice.")
                subject += f" on {day}"
                totals[day] = credit.drop_idle([self._parse_fact(row, self._account_path)])
            except Invalid as error:
                rejected.append(_reject(subject, error))
        return totals, rejected

    def _parse_day(self, row: Credit, days: DateRange) -> date:
        start, end = credit.parse_span(row)
        day = start.date()
        if day in days:
            bounds = DateRange(day, day).get_bounds(self._zone)
            opens, closes = (at.astimezone(self._zone).replace(tzinfo=None) for at in bounds)
            if start <= opens and end <= closes:
                return day
        raise BadRequest(
            "HYROS reported an ad account by other spans than the days asked for.",
            "Set the connector's timezone to the HYROS account's, and pull again.",
        )

    def _pull_level(self, level: AdLevel, days: list[date], idle_totals: Mapping[date, Facts]) -> Iterator[Outcome]:
        """Pull one level for some days. Rows carry no date, so days can share a report only if it holds nothing."""
        idle = None
        if len(days) > 1:
            with suppress(Invalid):
                found = self._fetch_facts(level, DateRange(days[0], days[-1]))
                idle = None if any(map(credit.is_active, found)) else found
        for day in days:
            try:
                facts = self._fetch_facts(level, DateRange(day, day)) if idle is None else idle
            except Invalid as error:
                yield _reject(f"{self._levels[level]} of ad account {self._account_path.account_id} on {day}", error)
            else:
                # An empty report replaces earlier credit only if the account's total for the day is zero too.
                yield from self._build_snapshots(level, day, facts or idle_totals.get(day, ()))

    def _fetch_facts(self, level: AdLevel, days: DateRange) -> Facts:
        query = {
            **self._build_query(days, "name", "parent_name"),
            "level": self._levels[level],
            "isAdAccountId": "true",
        }
        found = [decode_row(raw, Credit, str) for raw in self._hyros.list_rows("/attribution", query)]
        # A row may come on two pages.
        by_path = {self._build_path(row, level): row for row in found}
        return credit.drop_idle(self._parse_fact(row, ad_path) for ad_path, row in by_path.items())

    def _build_path(self, row: Credit, level: AdLevel) -> AdPath:
        if level is AdLevel.AD:
            source_level = next(iter(self._levels))
            parents = self._parents(self._account.type)
            return credit.build_ad_path(row, self._account_path, source_level, parents, self._sources)
        ad_path = credit.build_source_path(row, self._account_path, level)
        self._sources[ad_path.get_id(level)] = ad_path
        return ad_path

    def _build_query(self, days: DateRange, *fields: str) -> Query:
        start, end = days.get_bounds(self._zone)
        return {
            "ids": self._account.id,
            "startDate": start.astimezone(self._zone).isoformat(),
            "endDate": min(end - _SECOND, self._now).astimezone(self._zone).isoformat(),
            "attributionModel": self._options.model,
            "sourceConfiguration": self._options.source_configuration,
            "currency": "user_currency" if self._hyros.currency else "usd",
            "fields": ",".join([credit.PURCHASES, self._options.revenue, "cost", *fields]),
        }

    def _parse_fact(self, row: Credit, ad_path: AdPath) -> AdMetrics:
        return credit.parse_metrics(row, ad_path, self._hyros.currency or "USD", self._options.revenue)

    def _build_snapshots(self, level: AdLevel, day: date, facts: Facts) -> Iterator[Snapshot]:
        if facts:
            model = self._options.model
            mode = self._options.mode
            yield Snapshot(
                account=self._account_path.account_id, level=level, day=day, model=model, mode=mode, facts=facts
            )


def _fetch_parents(hyros: HyrosClient, account_type: str) -> Mapping[str, str]:
    try:
        return credit.index_parents(hyros.list_rows("/ads", {"integrationType": account_type}))
    except Denied:
        return {}


def _reject(subject: str, error: Invalid) -> Rejected:
    return Rejected(f"HYROS's attribution could not be read for {subject}. {error} Pull those days again.")
