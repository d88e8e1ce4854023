"""The parts of Shopify's records that the ledger needs, shaped as in webhooks. Whatever is not named is dropped."""

from datetime import datetime
from decimal import Decimal
from typing import Annotated, Any

from msgspec import Meta, Struct, field

from app.ledger.money import ZERO

Id = Annotated[int, Meta(ge=0, le=2**63 - 1)]
Count = Annotated[int, Meta(ge=0, le=10**9)]


class Money(Struct):
    amount: Decimal
    currency_code: str | None = None


class MoneyBag(Struct):
    shop_money: Money
    presentment_money: Money | None = None


class Allocation(Struct):
    amount: Decimal


class TaxLine(Struct):
    price: Decimal


class Priced(Struct, kw_only=True):
    price: Decimal
    quantity: Count = 1
    discount_allocations: list[Allocation] = []
    tax_lines: list[TaxLine] = []

    @property
    def discounted(self) -> Decimal:
        # `total_discount` misses order-level discounts; the allocations hold them all.
        return max(self.price * self.quantity - sum(a.amount for a in self.discount_allocations), ZERO)

    @property
    def tax(self) -> Decimal:
        return sum((line.price for line in self.tax_lines), ZERO)

    def add_tax(self, taxes_included: bool) -> Decimal:
        return self.discounted + (0 if taxes_included else self.tax)


class LineItem(Priced, kw_only=True):
    id: Id
    current_quantity: Count | None = None
    sku: str | None = None
    title: str | None = None
    gift_card: bool = False
    # A list of names and values, or in old bodies one object.
    properties: list[dict[str, Any]] | dict[str, Any] | None = None


class ShippingLine(Priced, kw_only=True):
    is_removed: bool = False


class Transaction(Struct):
    kind: str
    status: str
    amount: Decimal
    currency: str | None = None
    test: bool = False


class RefundLine(Struct):
    line_item_id: Id
    quantity: Count = 0
    subtotal: Decimal = ZERO
    total_tax: Decimal = ZERO
    subtotal_set: MoneyBag | None = None
    total_tax_set: MoneyBag | None = None


class RefundShipping(Struct):
    subtotal_amount_set: MoneyBag | None = None


class Adjustment(Struct):
    kind: str | None = None
    amount: Decimal = ZERO


class Refund(Struct):
    id: Id
    order_id: Id | None = None
    created_at: datetime | None = None
    processed_at: datetime | None = None
    transactions: list[Transaction] = []
    refund_line_items: list[RefundLine] = []
    refund_shipping_lines: list[RefundShipping] = []
    order_adjustments: list[Adjustment] = []

    @property
    def shipping(self) -> Decimal:
        """Shipping refunded, in the shop's currency. A body may list it twice, in two forms."""
        lines = [s.subtotal_amount_set for s in self.refund_shipping_lines]
        listed = sum((bag.shop_money.amount for bag in lines if bag), ZERO)
        return listed or sum((-a.amount for a in self.order_adjustments if a.kind == "shipping_refund"), ZERO)


class Customer(Struct):
    id: Id | None = None
    email: str | None = None


class Address(Struct):
    country_code: str | None = None


class DiscountCode(Struct):
    code: str


class Order(Struct):
    id: Id
    currency: str
    total_price: Decimal
    line_items: list[LineItem]
    name: str | None = None
    created_at: datetime | None = None
    updated_at: datetime | None = None
    processed_at: datetime | None = None
    cancelled_at: datetime | None = None
    edited: bool = False
    """Only the API says so."""
    test: bool = False
    financial_status: str | None = None
    source_name: str | None = None
    tags: str | None = None
    email: str | None = None
    contact_email: str | None = None
    phone: str | None = None
    customer: Customer | None = None
    billing_address: Address | None = None
    discount_codes: list[DiscountCode] = []
    total_tax: Decimal | None = None
    landing_site: str | None = None
    taxes_included: bool = False
    total_price_set: MoneyBag | None = None
    current_total_price: Decimal | None = None
    total_outstanding: Decimal | None = None
    shipping_lines: list[ShippingLine] = []
    refunds: list[Refund] = []

    @property
    def buyer_total(self) -> Money | None:
        return self.total_price_set.presentment_money if self.total_price_set else None

    @property
    def is_foreign(self) -> bool:
        """Whether the buyer pays in another currency than the shop's."""
        return self.buyer_total is not None and self.buyer_total.currency_code not in (None, self.currency)

    @property
    def tag_list(self) -> list[str]:
        return [tag.strip() for tag in (self.tags or "").split(",")]


class Payment(Struct):
    """A transaction on an order. No order webhook lists these."""

    id: Id
    kind: str
    status: str
    amount: Decimal
    buyer_amount: Decimal
    parent_id: Id | None = None


class Sale(Struct):
    id: Id
    action: str
    amount: Decimal
    """After discounts, with tax."""
    quantity: int
    line_id: Id | None
    """None unless it is the sale of a product."""


class Agreement(Struct):
    """One change to what was sold. Only the API has these."""

    id: Id
    reason: str
    happened_at: datetime
    app: str
    sales: list[Sale]


class LineChange(Struct):
    id: Id
    delta: Count


class LineChanges(Struct):
    additions: list[LineChange] = []
    removals: list[LineChange] = []


class Edit(Struct):
    id: Id
    order_id: Id
    created_at: datetime
    committed_at: datetime | None = None
    line_items: LineChanges = field(default_factory=LineChanges)


class EditNotice(Struct):
    order_edit: Edit


class Dispute(Struct):
    id: Id
    order_id: Id
    type: str
    status: str
    amount: Decimal
    currency: str
    reason: str | None = None
    initiated_at: str | None = None
    finalized_on: str | None = None


class Deletion(Struct):
    id: Id
    # Only the body is signed. These tell a real deletion from another body sent under its topic.
    line_items: Any = None
    order_id: Any = None
