"""Stripe's objects, with the fields of the shapes before and since the version `2025-03-31.basil`.

Amounts are whole numbers of minor units, and times are Unix seconds. Stripe adds values to its enums, so all are text.
"""

from typing import Annotated, Generic, TypeVar

from msgspec import UNSET, Meta, Raw, Struct, UnsetType

T = TypeVar("T")

Id = Annotated[str, Meta(pattern=r"^[a-z]+_[A-Za-z0-9_]{1,200}\Z")]
Time = Annotated[int, Meta(ge=0, le=1 << 32)]
Amount = Annotated[int, Meta(ge=0)]
Metadata = dict[str, str] | None


class Listing(Struct, Generic[T]):
    data: list[T]
    has_more: bool


class Entry(Struct):
    """As much of any object as paging needs. It is read first, so that an odd object fails alone."""

    id: Id
    created: Time | None = None


class Address(Struct):
    country: str | None = None


class Contact(Struct):
    email: str | None = None
    address: Address | None = None


class Customer(Contact, kw_only=True):
    id: str


class Adjustment(Struct):
    """A tax or a discount."""

    amount: int = 0
    inclusive: bool = False
    tax_behavior: str | None = None


class Price(Struct):
    product: str | None = None


class Pricing(Struct):
    price_details: Price | None = None


class Line(Struct):
    """A line of an invoice, or of a Checkout Session, which alone has `amount_total`."""

    description: str | None = None
    quantity: int | None = None
    amount_total: int | None = None
    amount: int = 0
    discount_amounts: list[Adjustment] | None = None
    tax_amounts: list[Adjustment] | None = None
    taxes: list[Adjustment] | None = None
    price: Price | None = None
    pricing: Pricing | None = None


class ShippingCost(Struct):
    amount_total: int = 0
    amount_tax: int = 0


class Subscription(Struct):
    subscription: str | None = None
    metadata: Metadata = None


class InvoiceParent(Struct):
    subscription_details: Subscription | None = None


class Invoice(Struct):
    id: Id
    billing_reason: str | None = None
    customer_email: str | None = None
    total: int | None = None
    total_tax_amounts: list[Adjustment] | None = None
    total_taxes: list[Adjustment] | None = None
    shipping_cost: ShippingCost | None = None
    lines: Listing[Line] | None = None
    metadata: Metadata = None
    subscription: str | None = None
    subscription_details: Subscription | None = None
    parent: InvoiceParent | None = None

    def get_subscription(self) -> Subscription:
        details = self.subscription_details or (self.parent and self.parent.subscription_details) or Subscription()
        return Subscription(self.subscription or details.subscription, details.metadata)


class SessionTotals(Struct):
    amount_tax: int | None = None


class Session(Struct):
    id: Id
    amount_total: int | None = None
    total_details: SessionTotals | None = None
    shipping_cost: ShippingCost | None = None
    customer_details: Contact | None = None
    line_items: Listing[Line] | None = None
    metadata: Metadata = None


class Card(Struct):
    brand: str | None = None


class PaymentMethod(Struct):
    card: Card | None = None


class Charge(Struct):
    id: Id
    created: Time
    amount: Amount
    currency: str
    status: str
    captured: bool
    livemode: bool
    amount_captured: Amount | None = None
    amount_refunded: Amount = 0
    refunded: bool = False
    disputed: bool = False
    customer: str | Customer | None = None
    invoice: Id | Invoice | UnsetType | None = UNSET
    """From basil on there is no such field, so its absence does not mean that there is no invoice."""
    payment_intent: Id | None = None
    billing_details: Contact | None = None
    receipt_email: str | None = None
    payment_method_details: PaymentMethod | None = None
    metadata: Metadata = None


class Refund(Struct):
    id: Id
    created: Time
    amount: Amount
    currency: str
    status: str | None = None
    charge: Id | Charge | None = None
    reason: str | None = None


class BalanceTransaction(Struct):
    amount: int


class Dispute(Struct):
    id: Id
    created: Time
    amount: Amount
    currency: str
    status: str
    charge: Id
    livemode: bool
    balance_transactions: list[BalanceTransaction] = []


class RelatedObject(Struct):
    id: Id
    type: str


class EventData(Struct):
    object: Raw


class Event(Struct):
    """A thin event has `related_object` in place of `data`, and its time as text."""

    type: str
    created: Time | str
    livemode: bool = True
    data: EventData | None = None
    related_object: RelatedObject | None = None
