"""The marks that Zipify OneClickUpsell leaves on an order."""

from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal
from typing import NamedTuple

from app.connectors.shopify.normalize.payments import list_later_charges
from app.connectors.shopify.options import matches_any
from app.connectors.shopify.schemas import Agreement, LineItem, Order, Payment, Sale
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
    return matches_any(order.tag_list, TAGS)


def list_ocu_properties(line: LineItem) -> list[str]:
    """List the names of the line's OCU properties that have a value. Other properties may be personal."""
    given = line.properties or []
    if isinstance(given, dict):
        given = [given] if "name" in given else [{"name": k, "value": v} for k, v in given.items()]
    names = (str(entry.get("name")) for entry in given if entry.get("value") not in (None, ""))
    return [name for name in names if name.startswith("_ocu_")]


def is_offer(line: LineItem) -> bool:
    found = list_ocu_properties(line)
    return bool(found) and _FREE_GIFT not in found and line.discounted > 0


def find_upsells(agreements: Sequence[Agreement], payments: Sequence[Payment], titles: Sequence[str]) -> list[Upsell]:
    """Find the upsells, oldest first and at their latest price. Removals and refunds show in the order itself."""
    found: list[Upsell] = []
    unclaimed = list_later_charges(payments)
    for edit in sorted(
        (agreement for agreement in agreements if agreement.reason == "order_edit"),
        key=lambda agreement: agreement.happened_at,
    ):
        if matches_any([edit.app], titles):
            found += _list_added(edit, unclaimed)
        for sale in edit.sales:
            of_line = [i for i, upsell in enumerate(found) if upsell.line_id == sale.line_id]
            if sale.action == "update" and of_line:
                last = found[of_line[-1]]
                found[of_line[-1]] = last._replace(amount=max(last.amount + sale.amount, ZERO))
    return found


def _list_added(edit: Agreement, unclaimed: list[Payment]) -> list[Upsell]:
    bought = [(sale.line_id, sale) for sale in edit.sales if sale.action == "order" and sale.line_id is not None]
    # One charge can cover shipping and several products.
    whole = _claim_payment(unclaimed, edit.sales) if bought else None
    return [
        Upsell(
            line,
            sale.quantity,
            max(sale.amount, ZERO),
            edit.happened_at,
            edit.id,
            sale.id,
            whole or _claim_payment(unclaimed, [sale]),
        )
        for line, sale in bought
    ]


def _claim_payment(unclaimed: list[Payment], sales: Sequence[Sale]) -> int | None:
    amount = sum(sale.amount for sale in sales)
    for payment in unclaimed:
        if payment.amount == amount:
            unclaimed.remove(payment)
            return payment.id
    return None
