"""The parts of a `transactions/query` reply that the ledger needs. Whatever is not named here is dropped."""

from typing import Annotated, Any

from msgspec import Meta, Raw, Struct, field

Text = str | int | None
Number = Any
"""Usually a string. The decoder leaves a JSON fraction as it was spelt."""


class Item(Struct, rename="camel", omit_defaults=True, gc=False):
    product_id: Text = None
    product: Text = None
    product_type: str | None = None
    purchase_id: Text = None
    price: Number = None
    shipping: Number = None
    sales_tax: Number = None
    quantity: Number = None

    @property
    def is_upsell(self) -> bool:
        return self.product_type == "UPSALE"


class Ids(Struct, rename="camel", gc=False):
    transaction_id: Text = None
    order_id: Text = None
    client_order_id: Text = None


class Transaction(Ids, rename="camel", gc=False):
    parent_txn_id: Text = None
    merchant_txn_id: Text = None
    date_created: str | None = None
    date_updated: str | None = None
    txn_type: str | None = None
    response_type: str | None = None
    order_type: str | None = None
    billing_cycle_number: Text = None
    total_amount: Number = None
    currency_code: str | None = None
    currency_symbol: str | None = None
    is_chargedback: bool | Text = None
    chargeback_amount: Number = None
    chargeback_date: str | None = None
    chargeback_reason_code: Text = None
    customer_id: Text = None
    email_address: str | None = None
    campaign_id: Text = None
    campaign_name: Text = None
    aff_id: Text = None
    country: Text = None
    pay_source: str | None = None
    card_type: str | None = None
    utm_source: Text = field(default=None, name="UTMSource")
    utm_medium: Text = field(default=None, name="UTMMedium")
    utm_campaign: Text = field(default=None, name="UTMCampaign")
    utm_content: Text = field(default=None, name="UTMContent")
    utm_term: Text = field(default=None, name="UTMTerm")
    items: list[Item] | None = None


class Page(Struct, rename="camel"):
    total_results: Annotated[int, Meta(ge=0)]
    data: list[Raw]
    """Not yet decoded, so that a transaction that cannot be read fails alone."""


class Envelope(Struct):
    result: str
    message: Raw = Raw(b"null")
