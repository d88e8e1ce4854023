"""Sharing an order's total, and what was refunded of it, among its lines."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from msgspec.structs import replace

from app.connectors.base import rows
from app.connectors.base.fields import round_optional_amount
from app.connectors.ultracart.schemas import Item, Money
from app.errors import Invalid
from app.ledger.models import LedgerRow, TransactionClass
from app.ledger.money import ZERO, allocate, get_smallest_unit, round_amount


def parse_money(money: Money | None, field: str) -> Decimal | None:
    return round_optional_amount(money.value if money else None, field)


def build_line_rows(
    order: LedgerRow, items: Sequence[Item], refunded: Decimal, refunded_at: dict[str, Any]
) -> list[LedgerRow]:
    """Split an order, given as one sale, into its lines. They do not add up to it, so their prices are only weights."""
    lines = [item for item in items if not item.kit_component] or [Item()]
    prices = [_compute_price(line) for line in lines] if len(lines) > 1 else [order.net_value]
    shares = allocate(order.net_value, prices, order.currency)
    sales = [
        replace(
            order,
            # item_index is 0 on every line of an old order.
            txn_id=f"{order.order_id}:{position + 1}",
            line_position=position,
            explicit_class=TransactionClass.UPSELL if line.upsell else None,
            net_value=share,
            product_id=rows.clean_text(line.merchant_item_id),
            product_name=rows.clean_text(line.description),
            quantity=round_optional_amount(line.quantity, "quantity"),
        )
        for position, (line, share) in enumerate(zip(lines, shares, strict=True))
    ]
    sales = rows.spread_parts(sales, order.tax, order.shipping)

    def derive_refund(sale: LedgerRow, part: Decimal) -> list[LedgerRow]:
        return rows.derive_reversals(sale, sale.net_value, rows.NO_REVERSAL, (part, refunded_at))

    refunded = min(refunded, order.net_value)
    refunds = [
        replace(refund, quantity=round_optional_amount(line.quantity_refunded, "quantity_refunded"))
        for line, sale, part in zip(lines, sales, _attribute_refund(lines, sales, refunded), strict=True)
        for refund in derive_refund(sale, part)
    ]
    unattributed = refunded + sum(refund.net_value for refund in refunds)
    rest = derive_refund(order, unattributed)
    return [*sales, *refunds, *(replace(refund, parent_txn_id=None) for refund in rest)]


def _attribute_refund(lines: Sequence[Item], sales: Sequence[LedgerRow], refunded: Decimal) -> list[Decimal]:
    """Work out how much of the refund is known to be each line's."""
    if not refunded or len(sales) == 1 or refunded == sales[0].order_total:
        return [min(refunded, sale.net_value) for sale in sales]
    currency = sales[0].currency
    named = [min(_compute_line_refund(line, currency), sale.net_value) for line, sale in zip(lines, sales, strict=True)]
    return allocate(refunded, named, currency) if sum(named) > refunded else named


def _compute_line_refund(line: Item, currency: str) -> Decimal:
    stated = parse_money(line.total_refunded, "total_refunded")
    if stated is not None:
        return abs(stated)
    sold = round_optional_amount(line.quantity, "quantity")
    returned = round_optional_amount(line.quantity_refunded, "quantity_refunded")
    if not (sold and returned):
        return ZERO
    fraction = min(abs(returned / sold), Decimal(1))
    return (_compute_price(line) * fraction).quantize(get_smallest_unit(currency))


def _compute_price(line: Item) -> Decimal:
    price = parse_money(line.total_cost_with_discount, "total_cost_with_discount")
    if price is None:
        each = parse_money(line.unit_cost_with_discount or line.cost, "cost")
        quantity = round_optional_amount(line.quantity, "quantity")
        if each is None or quantity is None:
            raise Invalid("A line has no price, so the order's total cannot be shared. Ask UltraCart's support why.")
        price = round_amount(each * quantity, "cost times quantity")
    # A credit line takes no share. It has already lowered the total.
    return max(price, ZERO)
