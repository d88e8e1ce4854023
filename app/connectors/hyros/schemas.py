"""The parts of HYROS's replies that the ledger needs. Whatever is not named here is dropped."""

from typing import Any

from msgspec import Raw, Struct, field

Text = str | int | None
Number = Any
"""The decoder leaves a JSON fraction as it was spelt."""


class Body(Struct, rename="camel", gc=False):
    pass


class Page(Struct, rename="camel"):
    result: list[Raw]
    """Not yet decoded, so that a row that cannot be read fails alone."""
    next_page_id: str | None = None


class Profile(Body):
    timezone: str | None = None


class User(Body):
    user_profile: Profile | None = None
    true_tracking_data: Any = None
    """The account's settings, whose shape is not promised."""


class UserInfo(Body):
    result: User


class Price(Body):
    price: Number = None
    discount: Number = None
    hard_cost: Number = None
    refunded: Number = None
    currency: str | None = None


class Product(Body):
    name: Text = None
    sku: Text = None
    tag: Text = None


class OriginLead(Body):
    id: Text = None


class Lead(Body):
    id: Text = None
    email: str | None = None
    creation_date: Text = None
    tags: list[Text] | None = None
    origin_lead: OriginLead | None = None


class AdSource(Body):
    ad_source_id: Text = None
    """An ad set, an ad group or a campaign, by platform. Never the ad."""
    ad_account_id: Text = None
    platform: Text = None


class Ad(Body):
    ad_source_id: Text = None
    name: Text = None


class Click(Body):
    """What HYROS calls a source."""

    name: Text = None
    organic: bool | None = None
    click_date: Text = None
    utc_click_date: Text = field(default=None, name="UTCClickDate")
    ad_source: AdSource | None = None
    source_link_ad: Ad | None = None


class Ids(Body):
    id: Text = None
    order_id: Text = None


class Sale(Ids):
    """One line of an order."""

    creation_date: str | None = None
    refund_date: str | None = None
    recurring: bool | None = None
    qualified: bool | None = None
    quantity: Number = None
    price: Price | None = None
    product: Product | None = None
    lead: Lead | None = None
    first_source: Click | None = None
    last_source: Click | None = None


class AdAccount(Body):
    id: str | int
    type: str
    name: Text = None


class ListedAd(Body):
    ad_source: AdSource
    """Here its id is the ad's."""
    source: Click


class Credit(Struct, gc=False):
    """A row of either attribution report. Unlike the rest, these are spelt in snake case."""

    id: Text = None
    name: Text = None
    parent_name: Text = None
    campaign_id: Text = None
    start_date: str | None = None
    end_date: str | None = None
    cost: Number = None
    revenue: Number = None
    total_revenue: Number = None
    unique_sales: Number = None
