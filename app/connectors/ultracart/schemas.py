"""The parts of an UltraCart order that the ledger uses. The vendor leaves out whatever is false or null."""

from decimal import Decimal

import msgspec
from msgspec import Raw, Struct

from app.connectors.base.fields import MAX_ID
from app.connectors.base.replies import UNDECODABLE, describe_decode_error
from app.errors import Invalid

EXPANSION = "item,summary,billing,payment,auto_order,utms,checkout,channel_partner,coupon"
"""The value of `_expand` that makes UltraCart send every part below."""


class Money(Struct):
    value: Decimal | None = None
    """In the account's base currency."""
    localized: Decimal | None = None
    """In the buyer's currency."""


class Summary(Struct):
    total: Money | None = None
    total_refunded: Money | None = None
    subtotal: Money | None = None
    subtotal_discount: Money | None = None
    shipping_handling_total: Money | None = None
    shipping_handling_total_discount: Money | None = None
    tax: Money | None = None


class Item(Struct):
    merchant_item_id: str | None = None
    description: str | None = None
    quantity: Decimal | None = None
    quantity_refunded: Decimal | None = None
    cost: Money | None = None
    unit_cost_with_discount: Money | None = None
    total_cost_with_discount: Money | None = None
    total_refunded: Money | None = None
    upsell: bool | None = None
    kit_component: bool | None = None


class Payment(Struct):
    payment_status: str | None = None
    payment_dts: str | None = None
    test_order: bool | None = None


class Coupon(Struct):
    coupon_code: str | None = None


class Billing(Struct):
    email: str | None = None
    country_code: str | None = None


class AutoOrder(Struct):
    auto_order_oid: int | None = None
    original_order_id: str | None = None


class Click(Struct):
    utm_source: str | None = None
    utm_medium: str | None = None
    utm_campaign: str | None = None
    utm_content: str | None = None
    utm_term: str | None = None
    utm_id: str | None = None
    facebook_ad_id: str | None = None


class Checkout(Struct):
    storefront_host_name: str | None = None
    upsell_path_code: str | None = None


class ChannelPartner(Struct):
    channel_partner_code: str | None = None


class OrderId(Struct):
    order_id: str


class Order(OrderId):
    creation_dts: str | None = None
    refund_dts: str | None = None
    reject_dts: str | None = None
    current_stage: str | None = None
    currency_code: str | None = None
    summary: Summary | None = None
    items: list[Item] | None = None
    payment: Payment | None = None
    billing: Billing | None = None
    auto_order: AutoOrder | None = None
    utms: list[Click] | None = None
    checkout: Checkout | None = None
    coupons: list[Coupon] | None = None
    channel_partner: ChannelPartner | None = None


def is_id(text: str) -> bool:
    return 0 < len(text) <= MAX_ID and text.isprintable()


def get_order_id(raw: Raw) -> str:
    """Get an order's id. It is empty if the order has no usable one."""
    try:
        order_id = msgspec.json.decode(raw, type=OrderId).order_id
    except UNDECODABLE:
        return ""
    return order_id if is_id(order_id) else ""


def decode_order(raw: Raw) -> Order:
    try:
        return msgspec.json.decode(raw, type=Order)
    except UNDECODABLE as error:
        detail = describe_decode_error(error)
        raise Invalid(f"The order is not as UltraCart documents it ({detail}). Ask its support why.") from None
