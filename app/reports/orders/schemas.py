"""An entry of the transaction model, as replies spell it. The view `v_orders` works out every value."""

from datetime import datetime
from decimal import Decimal
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, ValidationInfo

from app.ledger.models import TransactionClass
from app.ledger.money import quantize_for_display
from app.reports.common.types import Money


def _round_to_currency(amount: Decimal, info: ValidationInfo) -> Decimal:
    return quantize_for_display(amount, info.context["currency"]) if info.context else amount


Amount = Annotated[Money, AfterValidator(_round_to_currency)]


class Item(BaseModel):
    txn_id: str = Field(description="The ledger row that holds it.")
    transaction_at: datetime | None
    transaction_class: TransactionClass
    product_id: str | None
    product_name: str | None
    quantity: Money | None
    amount: Amount | None = Field(description="For the whole quantity. Negative in a refund.")
    coupon: str | None


class Refund(BaseModel):
    record_id: str
    kind: Literal["refund", "chargeback"]
    transaction_at: datetime | None
    amount: Amount
    items: list[Item]


class ItemTotals(BaseModel):
    quantity: Money | None
    amount: Amount | None


class RunningTotals(BaseModel):
    """The customer's purchases through this connector, up to and including this one. Refunds lower nothing."""

    transactions: int
    revenue: Amount = Field(description="In this entry's currency alone.")
    quantity: Money | None
    seconds_since_previous_purchase: int | None
    seconds_to_next_purchase: int | None


def _drop_empty_totals(totals: Any) -> Any:
    # A tuple cannot be null in ClickHouse, only its fields.
    return None if isinstance(totals, dict) and totals["transactions"] is None else totals


class Order(BaseModel):
    """An order in one currency, or one repeat of it."""

    connector: str
    order_id: str
    order_name: str | None
    currency: str
    transaction_at: datetime | None = Field(description="Of its first sale row; without one, of its first refund.")
    customer_identity_sha: str | None
    has_purchase: bool = Field(description="False for refunds whose purchase is missing, or in another currency.")
    transaction_classes: list[TransactionClass]
    duplicate_count: int = Field(description="Its position among the purchases with this id. Only 1 is in the reports.")
    revenue: Amount
    refund_amount: Amount
    chargeback_amount: Amount
    net_revenue: Amount
    items: list[Item]
    refunds: list[Refund] = Field(description="Refunds and chargebacks, oldest first.")
    item_totals: ItemTotals
    refund_item_totals: ItemTotals = Field(description="A refund that lists no items counts by its own amount.")
    net_item_totals: ItemTotals
    running_totals: Annotated[RunningTotals | None, BeforeValidator(_drop_empty_totals)] = Field(
        description="Null without a customer, a time or a purchase."
    )


def parse_order(fields: dict[str, Any]) -> Order:
    return Order.model_validate(fields, context={"currency": fields["currency"]})
