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
from app.ledger.ad_metrics import Fact, Level, Place, account_of, figure, id_of, platform_of
from app.ledger.money import ZERO

T = TypeVar("T")

LEVELS = {
    # With an account's id, `facebook_campaign` answers with no rows and no error.
    "FACEBOOK": {Level.ADSET: "facebook_adset", Level.AD: "facebook_ad"},
    "GOOGLE": {Level.CAMPAIGN: "google_campaign", Level.AD: "google_ad"},
    "GOOGLE_V2": {Level.ADSET: "google_v2_adgroup"},
    "TIKTOK": {Level.ADSET: "tiktok_adgroup", Level.AD: "tiktok_ad"},
    "SNAPCHAT": {Level.ADSET: "snapchat_adsquad", Level.AD: "snapchat_ad"},
    "PINTEREST": {Level.ADSET: "pinterest_adgroup", Level.AD: "pinterest_ad"},
    "BING": {Level.ADSET: "bing_adgroup", Level.AD: "bing_ad"},
    "TWITTER": {Level.ADSET: "twitter_adgroup"},
    "LINKEDIN": {Level.CAMPAIGN: "linkedin_campaign"},
}
"""HYROS's names for the levels below each type of account. The first is what it calls a source: an ad's parent."""
PURCHASES = "unique_sales"
"""A sale is one line of an order, so `sales` would count a checkout once for each of its lines."""


def decoded(raw: msgspec.Raw, shape: type[T]) -> T:
    try:
        return msgspec.json.Decoder(shape, float_hook=str).decode(raw)
    except UNDECODABLE:
        raise Invalid("A row lacks a field, or has one of the wrong type.") from None


def fact_of(row: Credit, place: Place, currency: str, revenue_field: str) -> Fact:
    given = {field: getattr(row, field) for field in ("cost", revenue_field, PURCHASES)}
    spend, revenue, purchases = (None if value is None else figure(str(value), field) for field, value in given.items())
    return Fact(place=place, currency=currency, spend=spend or ZERO, revenue=revenue, purchases=purchases)


def is_active(fact: Fact) -> bool:
    return bool(fact.spend or fact.revenue or fact.purchases)


def worth_keeping(facts: Iterable[Fact]) -> tuple[Fact, ...]:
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


def account_place(account: AdAccount) -> Place:
    return Place(
        platform=platform_of(account.type), account_id=account_of(_own_id(account.id)), account_name=_name(account.name)
    )


def source_place(row: Credit, account: Place, level: Level) -> Place:
    if level is Level.CAMPAIGN:
        return _under(account, level, _own_id(row.id), row.name)
    campaign = _under(account, Level.CAMPAIGN, _id(row.campaign_id), row.parent_name)
    return _under(campaign, level, _own_id(row.id), row.name)


def ad_place(row: Credit, account: Place, above: Level, parents: Mapping[str, str], met: Mapping[str, Place]) -> Place:
    """`parents` gives the id of each ad's source, and `met` the place of each source that has had a row."""
    ad_id = _own_id(row.id)
    campaign_id = _id(row.campaign_id)
    parent_id = (campaign_id if above is Level.CAMPAIGN else "") or parents.get(ad_id, "")
    parent = met.get(parent_id) or _under(account, above, parent_id, row.parent_name)
    return _under(replace(parent, campaign_id=parent.campaign_id or campaign_id), Level.AD, ad_id, row.name)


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


def _under(above: Place, level: Level, its_id: str, name: Text) -> Place:
    return replace(above, **{f"{level}_id": its_id, f"{level}_name": _name(name)})


def _own_id(value: Text) -> str:
    found = _id(value)
    if not found:
        raise Invalid("A row has no usable id.")
    return found


def _id(value: Text) -> str:
    found = id_of(str(value or ""))
    return found if len(found) <= rows.MAX_ID else ""


def _name(value: Text) -> str:
    return rows.text(value) or ""
