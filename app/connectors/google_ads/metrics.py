"""Pulling an account's metrics by day: each campaign's, and each ad's."""

from collections.abc import Iterator
from functools import partial

from app.connectors.base.ad_pulls import read_daily_listing
from app.connectors.base.contract import IngestSource, MetricsSpec, Outcome
from app.connectors.base.http import HttpClient, IncompleteListing
from app.connectors.google_ads import normalize
from app.connectors.google_ads.client import parse_rows, sign_in
from app.connectors.google_ads.options import GoogleOptions
from app.ledger.ad_metrics import AdLevel, normalize_account_id
from app.ledger.date_ranges import DateRange

# Impressions keep a row in the answer once its cost and conversions are restated to nothing.
_FIELDS = (
    "segments.date, customer.currency_code, campaign.id, campaign.name, "
    "metrics.cost_micros, metrics.impressions, metrics.conversions, metrics.conversions_value"
)
# Performance Max has no ads, so only the campaigns hold all of the spend.
_SELECTS = {
    AdLevel.CAMPAIGN: f"SELECT {_FIELDS} FROM campaign",
    AdLevel.AD: f"SELECT {_FIELDS}, ad_group.id, ad_group.name, ad_group_ad.ad.id FROM ad_group_ad",
}


def _pull_metrics(source: IngestSource, http: HttpClient, asked: DateRange) -> Iterator[Outcome]:
    connector = source.connector
    account = normalize_account_id(connector.secrets.credentials["customer_id"])
    version = GoogleOptions.model_validate(connector.options).version
    path = f"/{version}/customers/{account}/googleAds:searchStream"
    headers = sign_in(connector, http)
    parse_row = partial(normalize.parse_row, account=account)

    def pull_level(level: AdLevel, days: DateRange) -> Iterator[Outcome]:
        query = f"{_SELECTS[level]} WHERE segments.date BETWEEN '{days.first}' AND '{days.last}'"
        try:
            found = http.post(path, parse_rows, json={"query": query}, headers=headers)
        except IncompleteListing:
            # The reply was too large to hold.
            if len(days) == 1:
                raise
            for half in reversed(days.split(2)):
                yield from pull_level(level, half)
        else:
            yield from read_daily_listing("Google", level, days, found, normalize.parse_row_day, parse_row)

    for level in _SELECTS:
        yield from pull_level(level, asked)


# A conversion is dated by its click, which may have been 90 days before.
METRICS = MetricsSpec("ad figures", _pull_metrics, restated_days=90, days_at_once=16)
