"""Working out how much of an order's `total_price` was paid. A webhook lists no payments, only balances."""

from collections import Counter
from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from app.connectors.shopify.schemas import Order, Payment, Refund
from app.ledger.money import ZERO, allocate, round_amount

_CASH_SIGNS = {"sale": 1, "capture": 1, "change": -1}


class Unpaid(NamedTuple):
    balance: Decimal
    """What is unpaid on lines that cannot be identified. It is negative if more than `total_price` was paid."""
    dropped: list[Decimal]
    """For each line, what an edit took off the order before it was paid. `total_price` keeps it."""


def sum_payments(order: Order, payments: Sequence[Payment]) -> Decimal | None:
    """Add up the cash received, before refunds. Return None without transactions, as for an imported order."""
    if not payments:
        return None
    moved = [(_CASH_SIGNS.get(payment.kind, 0), payment) for payment in payments if payment.status == "success"]
    # Each payment is converted on its own, so those of an order paid in full can miss its total by a little.
    if order.buyer_total and order.buyer_total.amount == sum(sign * payment.buyer_amount for sign, payment in moved):
        return order.total_price
    return round_amount(max(sum((sign * payment.amount for sign, payment in moved), ZERO), ZERO), "A payment")


def list_later_charges(payments: Sequence[Payment]) -> list[Payment]:
    """List the charges that could belong to an edit. The checkout's own may be for the very same amount."""
    good = [
        payment
        for payment in payments
        if payment.status == "success" and payment.kind in ("authorization", "sale", "capture")
    ]
    return [payment for payment in good[1:] if payment.kind != "authorization" and payment.parent_id != good[0].id]


def needs_payments(order: Order) -> bool:
    """Tell whether the balances leave any doubt about what was paid."""
    return (
        order.financial_status == "partially_paid" or bool(order.total_outstanding) or any(_value_removed_units(order))
    )


def compute_unpaid_from_payments(order: Order, received: Decimal, currency: str) -> Unpaid:
    short = order.total_price - received
    removed = _value_removed_units(order)
    off = min(short - max(order.total_outstanding or ZERO, ZERO), sum(removed) + _sum_removed_shipping(order))
    if off <= 0 or not any(removed):
        return Unpaid(short, [ZERO] * len(removed))
    return Unpaid(short - off, allocate(off, removed, currency))


def compute_unpaid_from_balances(order: Order, currency: str) -> Unpaid:
    """Estimate what is unpaid from the balances alone, for an order on which something was charged."""
    total = order.total_price
    status = order.financial_status
    refunds = [refund for refund in order.refunds if _was_for_paid_goods(refund)]
    removed = _value_removed_units(order)
    outstanding = order.total_outstanding or ZERO
    owed = ZERO if status == "paid" else max(outstanding, ZERO)
    nothing = [ZERO] * len(order.line_items)
    # Without the refunds themselves, a lower current total cannot be told from an unpaid line.
    exchanged = sum((_sum_exchanged(refund, order) for refund in refunds), ZERO)
    if not (owed or exchanged or any(removed)) or (status in ("refunded", "partially_refunded") and not refunds):
        return Unpaid(ZERO, nothing)

    goods, cash = (
        sum((part(refund, order) for refund in refunds), ZERO) for part in (_sum_refunded_goods, _sum_refunded_cash)
    )
    current = total if order.current_total_price is None else order.current_total_price
    taken_off = sum(removed, ZERO) + _sum_removed_shipping(order)
    # A refund of goods lowers the current total. Whether one of cash alone did shows in what is left to explain.
    lowered = goods + min(max(cash - goods, ZERO), max(total - current - goods - taken_off, ZERO))
    # What a return did not pay back went towards its replacement, and was not received a second time.
    lowered -= min(exchanged, current)
    if taken_off in (
        cash - goods,
        *(_sum_refunded_cash(refund, order) for refund in refunds if not refund.refund_line_items),
    ):
        # Units were taken off by an edit, and then paid back without being named.
        lowered = max(lowered, goods + taken_off)
    # Shopify does not always lower the current total of an order that it has refunded in full.
    received = max(goods, cash) if status == "refunded" else current - owed - min(outstanding, ZERO) + lowered
    short = round_amount(min(max(total - received, ZERO), total), "total_outstanding")

    balance = min(owed, short)
    # A cancellation takes every line off, and the status says that something was paid.
    if exchanged and not any(removed) and received > 0:
        return Unpaid(min(short, balance + exchanged), nothing)
    if not any(removed) or received <= 0:
        return Unpaid(balance, nothing)
    return Unpaid(balance, allocate(min(short - balance, taken_off), removed, currency))


def _was_for_paid_goods(refund: Refund) -> bool:
    # An edit that removes a line also makes a refund record, with no attempt to pay and no discrepancy.
    kept_the_cash = any(adjustment.kind == "refund_discrepancy" for adjustment in refund.order_adjustments)
    return kept_the_cash or any(attempt.kind == "refund" for attempt in refund.transactions)


def _sum_exchanged(refund: Refund, order: Order) -> Decimal:
    """Add up what returned goods were worth beyond their refund. Money that was simply kept shows as a discrepancy."""
    attempts = [attempt for attempt in refund.transactions if attempt.kind == "refund"]
    is_explained = any(adjustment.kind == "refund_discrepancy" for adjustment in refund.order_adjustments)
    if is_explained or any(attempt.currency not in (None, order.currency) for attempt in attempts):
        return ZERO
    kept = _sum_refunded_goods(refund, order) - sum(attempt.amount for attempt in attempts)
    # A refund that cannot be read fails by itself, and must not take its order with it.
    return max(kept, ZERO) if kept.is_finite() else ZERO


def _sum_refunded_cash(refund: Refund, order: Order) -> Decimal:
    moved = (
        attempt
        for attempt in refund.transactions
        if attempt.kind == "refund" and attempt.status in ("success", "pending")
    )
    return sum((attempt.amount for attempt in moved if attempt.currency in (None, order.currency)), ZERO)


def _sum_refunded_goods(refund: Refund, order: Order) -> Decimal:
    lines = refund.refund_line_items
    return refund.shipping + sum(line.subtotal + (0 if order.taxes_included else line.total_tax) for line in lines)


def _sum_removed_shipping(order: Order) -> Decimal:
    return sum((line.add_tax(order.taxes_included) for line in order.shipping_lines if line.is_removed), ZERO)


def _value_removed_units(order: Order) -> list[Decimal]:
    """Value, for each line, the units that were taken off without a refund."""
    refunded: Counter[int] = Counter()
    for refund in filter(_was_for_paid_goods, order.refunds):
        for named in refund.refund_line_items:
            refunded[named.line_item_id] += named.quantity
    worth = []
    for line in order.line_items:
        units = 0 if line.current_quantity is None else line.quantity - line.current_quantity - refunded[line.id]
        value = line.add_tax(order.taxes_included) * units / line.quantity if units > 0 else ZERO
        worth.append(round_amount(value, "A line's price"))
    return worth
