"""Asking for an ad account's figures by day: its own totals, and each ad's."""

import json
from collections.abc import Iterator
from datetime import date
from functools import partial
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from msgspec import Raw, Struct

from app.connectors.base.ad_pulls import halves, whole_days
from app.connectors.base.contract import Days, Figures, Outcome, Source
from app.connectors.base.http import Busy, Http
from app.connectors.meta_ads import normalize
from app.connectors.meta_ads.client import Graph, Query, TooMuch
from app.ledger.ad_metrics import AdLevel, normalize_account_id

# Deleted ads are listed only when their status is asked for.
_STATUSES = (
    *("ACTIVE", "PAUSED", "CAMPAIGN_PAUSED", "ADSET_PAUSED", "ARCHIVED", "DELETED", "DISAPPROVED", "PREAPPROVED"),
    *("PENDING_REVIEW", "PENDING_BILLING_INFO", "IN_PROCESS", "WITH_ISSUES"),
)
_LEVELS: dict[AdLevel, Query] = {
    AdLevel.ACCOUNT: {"fields": ",".join(normalize.FIGURES)},
    AdLevel.AD: {
        "fields": ",".join((*normalize.NAMES, *normalize.FIGURES)),
        "filtering": json.dumps([{"field": "ad.effective_status", "operator": "IN", "value": _STATUSES}]),
    },
}


class _Account(Struct):
    currency: str
    timezone_name: str


def read(source: Source, http: Http, asked: Days) -> Iterator[Outcome]:
    graph = Graph(source.connector, http)
    account_id = normalize_account_id(source.connector.secrets.credentials["account_id"])
    account = graph.ask(f"act_{account_id}", {"fields": "timezone_name,currency"}, _Account)
    last = min(asked.last, _today(source, account))
    if asked.first > last:
        return
    fact_in = partial(normalize.fact_in, account=account_id, currency=account.currency)
    for level in _LEVELS:
        for days, found in _listings(graph, f"act_{account_id}/insights", level, Days(asked.first, last)):
            yield from whole_days("Meta", level, days, found, normalize.day_in, fact_in)


INSIGHTS = Figures("insights", read, restated_days=28, days_at_once=10)


def _today(source: Source, account: _Account) -> date:
    try:
        return source.received_at.astimezone(ZoneInfo(account.timezone_name)).date()
    except (ZoneInfoNotFoundError, ValueError, OSError):
        return source.received_at.astimezone(source.zone).date()


def _listings(graph: Graph, path: str, level: AdLevel, days: Days) -> Iterator[tuple[Days, list[Raw]]]:
    """Too much data is asked for in halves, and a single day of it in the background."""
    span = json.dumps({"since": str(days.first), "until": str(days.last)})
    query = {**_LEVELS[level], "level": level.value, "time_increment": 1, "time_range": span}
    try:
        found = list(graph.listing(path, query))
    except (TooMuch, Busy) as error:
        # A report that is too large may also just time out, or end in HTTP 500. One that must wait is not too large.
        if isinstance(error, Busy) and error.seconds is not None:
            raise
        if len(days) > 1:
            for half in halves(days):
                yield from _listings(graph, path, level, half)
            return
        found = list(graph.in_background(path, query))
    yield days, found
