"""Asking for an account's figures by day: each campaign's, and each ad's."""

from collections.abc import Iterator
from functools import partial

from app.connectors.base.ad_pulls import halves, whole_days
from app.connectors.base.contract import Days, Figures, Outcome, Source
from app.connectors.base.http import Http, Incomplete
from app.connectors.google_ads import normalize
from app.connectors.google_ads.client import rows_in
from app.connectors.google_ads.options import GoogleOptions, sign_in
from app.ledger.ad_metrics import AdLevel, normalize_account_id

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


def read(source: Source, http: Http, asked: Days) -> Iterator[Outcome]:
    connector = source.connector
    account = normalize_account_id(connector.secrets.credentials["customer_id"])
    path = f"/{GoogleOptions.model_validate(connector.options).version}/customers/{account}/googleAds:searchStream"
    headers = sign_in(connector, http)

    def outcomes(level: AdLevel, days: Days) -> Iterator[Outcome]:
        query = f"{_SELECTS[level]} WHERE segments.date BETWEEN '{days.first}' AND '{days.last}'"
        try:
            found = http.post(path, rows_in, json={"query": query}, headers=headers)
        except Incomplete:
            # The reply was too large to hold.
            if len(days) == 1:
                raise
            for half in halves(days):
                yield from outcomes(level, half)
        else:
            yield from whole_days(
                "Google", level, days, found, normalize.day_in, partial(normalize.fact_in, account=account)
            )

    for level in _SELECTS:
        yield from outcomes(level, asked)


# A conversion is dated by its click, which may have been 90 days before.
FIGURES = Figures("ad figures", read, restated_days=90, days_at_once=16)
