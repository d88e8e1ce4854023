"""Turning a row of an attribution report into ad metrics at a path in the ad hierarchy."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import datetime

import msgspec
from msgspec.structs import replace

from app.connectors.base import rows
from app.connectors.base.fields import parse_id
from app.connectors.base.replies import decode_row
from app.connectors.hyros.schemas import AdAccount, Credit, ListedAd, Text
from app.errors import Invalid
from app.ledger.ad_metrics import (
    AdLevel,
    AdMetrics,
    AdPath,
    normalize_account_id,
    normalize_ad_id,
    normalize_platform,
    parse_metric,
)
from app.ledger.money import ZERO

LEVELS = {
    # With an account's id, `facebook_campaign` answers with no rows and no error.
    "FACEBOOK": {AdLevel.ADSET: "facebook_adset", AdLevel.AD: "facebook_ad"},
    "GOOGLE": {AdLevel.CAMPAIGN: "google_campaign", AdLevel.AD: "google_ad"},
    "GOOGLE_V2": {AdLevel.ADSET: "google_v2_adgroup"},
    "TIKTOK": {AdLevel.ADSET: "tiktok_adgroup", AdLevel.AD: "tiktok_ad"},
    "SNAPCHAT": {AdLevel.ADSET: "snapchat_adsquad", AdLevel.AD: "snapchat_ad"},
    "PINTEREST": {AdLevel.ADSET: "pinterest_adgroup", AdLevel.AD: "pinterest_ad"},
    "BING": {AdLevel.ADSET: "bing_adgroup", AdLevel.AD: "bing_ad"},
    "TWITTER": {AdLevel.ADSET: "twitter_adgroup"},
    "LINKEDIN": {AdLevel.CAMPAIGN: "linkedin_campaign"},
}
"""HYROS's names for the levels below each type of account. The first is what it calls a source: an ad's parent."""
PURCHASES = "unique_sales"
"""A sale is one line of an order, so `sales` would count a checkout once for each of its lines."""


def parse_metrics(row: Credit, ad_path: AdPath, currency: str, revenue_field: str) -> AdMetrics:
    given = {field: getattr(row, field) for field in ("cost", revenue_field, PURCHASES)}
    spend, revenue, purchases = (
        None if value is None else parse_metric(str(value), field) for field, value in given.items()
    )
    return AdMetrics(ad_path=ad_path, currency=currency, spend=spend or ZERO, revenue=revenue, purchases=purchases)


def is_active(fact: AdMetrics) -> bool:
    return bool(fact.spend or fact.revenue or fact.purchases)


def drop_idle(facts: Iterable[AdMetrics]) -> tuple[AdMetrics, ...]:
    """Drop the idle ads, since an account lists all that it ever had.

    If all are idle, one stays to replace old credit.
    """
    stated = [fact for fact in facts if is_active(fact) or fact.revenue is not None]
    return tuple(filter(is_active, stated)) or tuple(stated[:1])


def parse_span(row: Credit) -> tuple[datetime, datetime]:
    """Parse a row's start and end, on the account's clock."""
    try:
        start, end = (
            datetime.fromisoformat(text or "").replace(tzinfo=None) for text in (row.start_date, row.end_date)
        )
    except ValueError:
        raise Invalid("start_date or end_date is not a time.") from None
    return start, end


def build_account_path(account: AdAccount) -> AdPath:
    return AdPath(
        platform=normalize_platform(account.type),
        account_id=normalize_account_id(_require_id(account.id)),
        account_name=_clean_name(account.name),
    )


def build_source_path(row: Credit, account: AdPath, level: AdLevel) -> AdPath:
    if level is AdLevel.CAMPAIGN:
        return _extend_path(account, level, _require_id(row.id), row.name)
    campaign = _extend_path(account, AdLevel.CAMPAIGN, _parse_id(row.campaign_id), row.parent_name)
    return _extend_path(campaign, level, _require_id(row.id), row.name)


def build_ad_path(
    row: Credit, account: AdPath, source_level: AdLevel, parents: Mapping[str, str], sources: Mapping[str, AdPath]
) -> AdPath:
    """Build an ad's path. `parents` gives each ad's source, and `sources` the path of each source that had a row."""
    ad_id = _require_id(row.id)
    campaign_id = _parse_id(row.campaign_id)
    parent_id = campaign_id if source_level is AdLevel.CAMPAIGN and campaign_id else parents.get(ad_id, "")
    parent = sources.get(parent_id) or _extend_path(account, source_level, parent_id, row.parent_name)
    parent = replace(parent, campaign_id=parent.campaign_id or campaign_id)
    return _extend_path(parent, AdLevel.AD, ad_id, row.name)


def index_parents(listing: Iterable[msgspec.Raw]) -> dict[str, str]:
    """Map each ad's id to its source's. An ad that is listed under two sources has none."""
    parents: dict[str, str] = {}
    for raw in listing:
        # These rows hold no money, so one that cannot be read costs only an ad set's id.
        with suppress(Invalid):
            ad = decode_row(raw, ListedAd, str)
            if ad.source.ad_source:
                ad_id = _parse_id(ad.ad_source.ad_source_id)
                parent_id = _parse_id(ad.source.ad_source.ad_source_id)
                parents[ad_id] = parent_id if parents.get(ad_id, parent_id) == parent_id else ""
    return parents


def _extend_path(above: AdPath, level: AdLevel, level_id: str, name: Text) -> AdPath:
    return replace(above, **{f"{level}_id": level_id, f"{level}_name": _clean_name(name)})


def _require_id(value: Text) -> str:
    found = _parse_id(value)
    if not found:
        raise Invalid("A row has no usable id.")
    return found


def _parse_id(value: Text) -> str:
    return normalize_ad_id(parse_id(value))


def _clean_name(value: Text) -> str:
    return rows.clean_text(value) or ""
