"""Pulling an ad account's metrics by day: its own totals, and each ad's."""

import json
from collections.abc import Iterator
from datetime import date
from functools import partial
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from msgspec import Raw, Struct

from app.connectors.base.ad_pulls import read_daily_listing
from app.connectors.base.contract import IngestSource, MetricsSpec, Outcome
from app.connectors.base.http import HttpClient, RetryableVendorError
from app.connectors.meta_ads import normalize
from app.connectors.meta_ads.client import GraphClient, Query, ReportTooLarge
from app.ledger.ad_metrics import AdLevel, normalize_account_id
from app.ledger.date_ranges import DateRange

# Deleted ads are listed only when their status is asked for.
_STATUSES = (
    *("ACTIVE", "PAUSED", "CAMPAIGN_PAUSED", "ADSET_PAUSED", "ARCHIVED", "DELETED", "DISAPPROVED", "PREAPPROVED"),
    *("PENDING_REVIEW", "PENDING_BILLING_INFO", "IN_PROCESS", "WITH_ISSUES"),
)
_LEVELS: dict[AdLevel, Query] = {
    AdLevel.ACCOUNT: {"fields": ",".join(normalize.METRIC_FIELDS)},
    AdLevel.AD: {
        "fields": ",".join((*normalize.PATH_FIELDS, *normalize.METRIC_FIELDS)),
        "filtering": json.dumps([{"field": "ad.effective_status", "operator": "IN", "value": _STATUSES}]),
    },
}


class _Account(Struct):
    currency: str
    timezone_name: str


def _pull_insights(source: IngestSource, http: HttpClient, asked: DateRange) -> Iterator[Outcome]:
    graph = GraphClient(source.connector, http)
    account_id = normalize_account_id(source.connector.secrets.credentials["account_id"])
    account = graph.request(f"act_{account_id}", {"fields": "timezone_name,currency"}, _Account)
    last = min(asked.last, _get_account_date(source, account))
    if asked.first > last:
        return
    parse_row = partial(normalize.parse_row, account=account_id, currency=account.currency)
    for level in _LEVELS:
        for days, found in _list_in_parts(graph, f"act_{account_id}/insights", level, DateRange(asked.first, last)):
            yield from read_daily_listing("Meta", level, days, found, normalize.parse_row_day, parse_row)


INSIGHTS = MetricsSpec("insights", _pull_insights, restated_days=28, days_at_once=10)


def _get_account_date(source: IngestSource, account: _Account) -> date:
    try:
        return source.received_at.astimezone(ZoneInfo(account.timezone_name)).date()
    except (ZoneInfoNotFoundError, ValueError, OSError):
        return source.received_at.astimezone(source.zone).date()


def _list_in_parts(
    graph: GraphClient, path: str, level: AdLevel, days: DateRange
) -> Iterator[tuple[DateRange, list[Raw]]]:
    """List some days. If that is too much data, list them in halves, and a single day in the background."""
    span = json.dumps({"since": str(days.first), "until": str(days.last)})
    query = {**_LEVELS[level], "level": level.value, "time_increment": 1, "time_range": span}
    try:
        found = list(graph.list_rows(path, query))
    except (ReportTooLarge, RetryableVendorError) as error:
        # A report that is too large may also just time out, or end in HTTP 500. An error with a wait is a throttle.
        if isinstance(error, RetryableVendorError) and error.seconds is not None:
            raise
        if len(days) > 1:
            for half in reversed(days.split(2)):
                yield from _list_in_parts(graph, path, level, half)
            return
        found = list(graph.list_in_background(path, query))
    yield days, found
