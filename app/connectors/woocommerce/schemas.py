"""WooCommerce's orders and refunds, which webhooks and the API give in one shape. Amounts are text."""

from typing import Annotated, Any

from msgspec import Meta, Struct

Id = Annotated[int, Meta(ge=0)]


class MetaEntry(Struct):
    key: str | None = None
    value: Any = None


class WithMeta(Struct, kw_only=True):
    meta_data: list[MetaEntry] = []

    def read_meta(self) -> dict[str | None, str]:
        """Index the meta that has a plain value. Plugins also keep objects there."""
        return {entry.key: str(entry.value) for entry in self.meta_data if isinstance(entry.value, str | int)}


class Line(WithMeta, kw_only=True):
    """A product, or a charge for shipping. `price` is left out, since it is an unrounded float."""

    id: Id
    total: str
    total_tax: str = ""
    name: str | None = None
    sku: str | None = None
    product_id: int = 0
    variation_id: int = 0
    quantity: int | float | None = None


class Billing(Struct):
    email: str | None = None
    country: str | None = None


class Coupon(Struct):
    code: str | None = None


class RefundStub(Struct):
    """What an order says of a refund: no date, and no lines."""

    id: Id
    total: str


class Entry(Struct):
    """As much of an order as paging needs. It is read first, so that an odd order fails alone."""

    id: Id
    date_created_gmt: str | None = None
    date_modified_gmt: str | None = None


class Order(WithMeta, kw_only=True):
    id: Id
    status: str
    currency: str
    total: str
    line_items: list[Line]
    number: str | int | None = None
    date_created_gmt: str | None = None
    date_modified_gmt: str | None = None
    date_paid_gmt: str | None = None
    total_tax: str = ""
    shipping_total: str = ""
    customer_id: int = 0
    billing: Billing | None = None
    created_via: str | None = None
    payment_method: str | None = None
    transaction_id: str | None = None
    coupon_lines: list[Coupon] = []
    refunds: list[RefundStub] = []


class Refund(Struct):
    id: Id
    amount: str
    date_created_gmt: str
    refunded_payment: bool = False
    line_items: list[Line] = []
    shipping_lines: list[Line] = []
