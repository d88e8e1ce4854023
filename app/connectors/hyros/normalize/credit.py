"""A row of an attribution report as a fact, and its place in the ad hierarchy."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import datetime
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from app.connectors.base import rows
from app.connectors.base.decoding import UNDECODABLE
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

T = TypeVar("T")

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


def decoded(raw: msgspec.Raw, shape: type[T]) -> T:
    try:
        return msgspec.json.Decoder(shape, float_hook=str).decode(raw)
    except UNDECODABLE:
        raise Invalid("A row lacks a field, or has one of the wrong type.") from None


def fact_of(row: Credit, place: AdPath, currency: str, revenue_field: str) -> AdMetrics:
    given = {field: getattr(row, field) for field in ("cost", revenue_field, PURCHASES)}
    spend, revenue, purchases = (
        None if value is None else parse_metric(str(value), field) for field, value in given.items()
    )
    return AdMetrics(place=place, currency=currency, spend=spend or ZERO, revenue=revenue, purchases=purchases)


def is_active(fact: AdMetrics) -> bool:
    return bool(fact.spend or fact.revenue or fact.purchases)


def worth_keeping(facts: Iterable[AdMetrics]) -> tuple[AdMetrics, ...]:
    """An account lists every ad that it ever had. If all are idle, one zero stays, to replace what was credited."""
    stated = [fact for fact in facts if is_active(fact) or fact.revenue is not None]
    return tuple(filter(is_active, stated)) or tuple(stated[:1])


def span_of(row: Credit) -> tuple[datetime, datetime]:
    """By the account's clock."""
    try:
        start, end = (
            datetime.fromisoformat(text or "").replace(tzinfo=None) for text in (row.start_date, row.end_date)
        )
    except ValueError:
        raise Invalid("start_date or end_date is not a time.") from None
    return start, end


def account_place(account: AdAccount) -> AdPath:
    return AdPath(
        platform=normalize_platform(account.type),
        account_id=normalize_account_id(_own_id(account.id)),
        account_name=_name(account.name),
    )


def source_place(row: Credit, account: AdPath, level: AdLevel) -> AdPath:
    if level is AdLevel.CAMPAIGN:
        return _under(account, level, _own_id(row.id), row.name)
    campaign = _under(account, AdLevel.CAMPAIGN, _id(row.campaign_id), row.parent_name)
    return _under(campaign, level, _own_id(row.id), row.name)


def ad_place(
    row: Credit, account: AdPath, above: AdLevel, parents: Mapping[str, str], met: Mapping[str, AdPath]
) -> AdPath:
    """`parents` gives the id of each ad's source, and `met` the place of each source that has had a row."""
    ad_id = _own_id(row.id)
    campaign_id = _id(row.campaign_id)
    parent_id = (campaign_id if above is AdLevel.CAMPAIGN else "") or parents.get(ad_id, "")
    parent = met.get(parent_id) or _under(account, above, parent_id, row.parent_name)
    return _under(replace(parent, campaign_id=parent.campaign_id or campaign_id), AdLevel.AD, ad_id, row.name)


def parents_of(listing: Iterable[msgspec.Raw]) -> dict[str, str]:
    """The id of each ad's source. An ad that is listed under two has none."""
    parents: dict[str, str] = {}
    for raw in listing:
        # These rows hold no money, so one that cannot be read costs only an ad set's id.
        with suppress(Invalid):
            ad = decoded(raw, ListedAd)
            if ad.source.ad_source:
                ad_id = _id(ad.ad_source.ad_source_id)
                parent_id = _id(ad.source.ad_source.ad_source_id)
                parents[ad_id] = parent_id if parents.get(ad_id, parent_id) == parent_id else ""
    return parents


def _under(above: AdPath, level: AdLevel, its_id: str, name: Text) -> AdPath:
    return replace(above, **{f"{level}_id": its_id, f"{level}_name": _name(name)})


def _own_id(value: Text) -> str:
    found = _id(value)
    if not found:
        raise Invalid("A row has no usable id.")
    return found


def _id(value: Text) -> str:
    found = normalize_ad_id(str(value or ""))
    return found if len(found) <= rows.MAX_ID else ""


def _name(value: Text) -> str:
    return rows.text(value) or ""
