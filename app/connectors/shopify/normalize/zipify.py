"""The marks that Zipify OneClickUpsell leaves on an order."""

from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal
from typing import NamedTuple

from app.connectors.shopify.normalize.payments import after_checkout
from app.connectors.shopify.options import any_match
from app.connectors.shopify.schemas import Agreement, Line, Order, Payment, Sale
from app.ledger.money import ZERO

TAGS = ("OCU Zipify Post-Purchase Upsell Bought", "OCU Zipify TY Upsell Bought")
_FREE_GIFT = "_ocu_free_product_tier_id"


class Upsell(NamedTuple):
    """Units of a line that OCU added after checkout."""

    line_id: int
    quantity: int
    amount: Decimal
    at: datetime
    agreement_id: int
    sale_id: int
    payment_id: int | None


def is_tagged(order: Order) -> bool:
    return any_match(order.tag_list, TAGS)


def marks(line: Line) -> list[str]:
    """The names of the line's OCU properties that have a value. Other properties may be personal."""
    given = line.properties or []
    if isinstance(given, dict):
        given = [given] if "name" in given else [{"name": k, "value": v} for k, v in given.items()]
    names = (str(entry.get("name")) for entry in given if entry.get("value") not in (None, ""))
    return [name for name in names if name.startswith("_ocu_")]


def is_offer(line: Line) -> bool:
    found = marks(line)
    return bool(found) and _FREE_GIFT not in found and line.discounted > 0


def upsells(agreements: Sequence[Agreement], payments: Sequence[Payment], titles: Sequence[str]) -> list[Upsell]:
    """Oldest first, at their latest price. Removals and refunds are left to the order, which shows what was paid."""
    found: list[Upsell] = []
    unclaimed = after_checkout(payments)
    for edit in sorted((one for one in agreements if one.reason == "order_edit"), key=lambda one: one.happened_at):
        if any_match([edit.app], titles):
            found += _added(edit, unclaimed)
        for sale in edit.sales:
            of_line = [i for i, upsell in enumerate(found) if upsell.line_id == sale.line_id]
            if sale.action == "update" and of_line:
                last = found[of_line[-1]]
                found[of_line[-1]] = last._replace(amount=max(last.amount + sale.amount, ZERO))
    return found


def _added(edit: Agreement, unclaimed: list[Payment]) -> list[Upsell]:
    bought = [(sale.line_id, sale) for sale in edit.sales if sale.action == "order" and sale.line_id is not None]
    # One charge can cover shipping and several products.
    whole = _claim(unclaimed, edit.sales) if bought else None
    return [
        Upsell(line, s.quantity, max(s.amount, ZERO), edit.happened_at, edit.id, s.id, whole or _claim(unclaimed, [s]))
        for line, s in bought
    ]


def _claim(unclaimed: list[Payment], sales: Sequence[Sale]) -> int | None:
    amount = sum(sale.amount for sale in sales)
    for payment in unclaimed:
        if payment.amount == amount:
            unclaimed.remove(payment)
            return payment.id
    return None
