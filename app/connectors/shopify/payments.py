"""How much of an order's `total_price` was paid. A webhook lists no payments, only balances."""

from collections import Counter
from decimal import Decimal
from typing import NamedTuple

from app.connectors.shopify.bodies import Order, Refund
from app.ledger.money import ZERO, rounded, spread


class Unpaid(NamedTuple):
    balance: Decimal
    """Still owed, on lines that are not known."""
    dropped: list[Decimal]
    """For each line, what an edit took off the order before it was paid. `total_price` keeps it."""


def unpaid(order: Order, currency: str) -> Unpaid:
    """For an order on which something was charged."""
    total, status = order.total_price, order.financial_status
    refunds = [refund for refund in order.refunds if _was_for_paid_goods(refund)]
    nothing = [ZERO] * len(order.line_items)
    if status in ("refunded", "partially_refunded") and not refunds:
        # Without the refunds themselves, a lower current total cannot be told from an unpaid line.
        return Unpaid(ZERO, nothing)

    returned = sum((_worth(refund, order) for refund in refunds), ZERO)
    outstanding = order.total_outstanding or ZERO
    owed = ZERO if status == "paid" else max(outstanding, ZERO)
    current = total if order.current_total_price is None else order.current_total_price
    # Shopify does not always lower the current total of an order that it has refunded in full.
    received = returned if status == "refunded" else current - owed - min(outstanding, ZERO) + returned
    short = rounded(min(max(total - received, ZERO), total), "total_outstanding")

    balance = min(owed, short)
    worth = _removed_without_refund(order, refunds)
    if not any(worth):
        return Unpaid(balance, nothing)
    shipping = sum(s.with_tax(order.taxes_included) for s in order.shipping_lines if s.is_removed)
    return Unpaid(balance, spread(min(short - balance, sum(worth, ZERO) + shipping), worth, currency))


def _was_for_paid_goods(refund: Refund) -> bool:
    # An edit that removes a line also makes a refund record, with neither cash nor a discrepancy.
    kept_the_cash = any(adjustment.kind == "refund_discrepancy" for adjustment in refund.order_adjustments)
    return kept_the_cash or bool(refund.transactions_that("success", "pending"))


def _worth(refund: Refund, order: Order) -> Decimal:
    """By how much a refund lowered the order's current total, in the shop's currency."""
    moved = refund.transactions_that("success", "pending")
    cash = sum((t.amount for t in moved if t.currency in (None, order.currency)), ZERO)
    goods = sum(line.subtotal + (0 if order.taxes_included else line.total_tax) for line in refund.refund_line_items)
    return max(cash, goods + refund.shipping)


def _removed_without_refund(order: Order, refunds: list[Refund]) -> list[Decimal]:
    refunded: Counter[int] = Counter()
    for refund in refunds:
        for named in refund.refund_line_items:
            refunded[named.line_item_id] += named.quantity
    worth = []
    for line in order.line_items:
        units = 0 if line.current_quantity is None else line.quantity - line.current_quantity - refunded[line.id]
        value = line.with_tax(order.taxes_included) * units / line.quantity if units > 0 else ZERO
        worth.append(rounded(value, "A line's price"))
    return worth
