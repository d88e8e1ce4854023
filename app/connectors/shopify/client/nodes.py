"""GraphQL nodes, with their connections read whole, as the structs that webhooks are read into."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlencode

from msgspec import ValidationError, convert

from app.connectors.shopify.client.queries import Node
from app.connectors.shopify.schemas import Agreement, Dispute, Order, Payment
from app.errors import Invalid

_GID = re.compile(r"gid://shopify/\w+/(\d{1,19})", re.ASCII)


@contextmanager
def reading(what: str) -> Iterator[None]:
    """Turn a node of the wrong shape into `Invalid`."""
    try:
        yield
    except (ValidationError, LookupError, TypeError, AttributeError, ArithmeticError) as error:
        # msgspec names the path and the type that it expected, never the value.
        detail = error if isinstance(error, ValidationError) else "a field is missing or malformed"
        raise Invalid(f"Shopify sent {what} that cannot be read ({detail}). Check it in Shopify's admin.") from None


def number(node: Node) -> int:
    """The id that webhooks use."""
    match = _GID.fullmatch(node["id"])
    if not match:
        raise LookupError
    return int(match[1])


def order(node: Node) -> Order:
    total = node["totalPriceSet"]
    body = {
        "id": number(node),
        "name": node["name"],
        "created_at": node["createdAt"],
        "updated_at": node["updatedAt"],
        "cancelled_at": node["cancelledAt"],
        "test": node["test"],
        "financial_status": node["displayFinancialStatus"] and node["displayFinancialStatus"].lower(),
        "source_name": node["sourceName"],
        "tags": ",".join(node["tags"]),
        "email": node["email"],
        "landing_site": _landing_site(node["customerJourneySummary"]),
        "currency": node["currencyCode"],
        "taxes_included": node["taxesIncluded"],
        "total_price": _shop(total),
        "total_price_set": {
            "shop_money": _money(total["shopMoney"]),
            "presentment_money": _money(total["presentmentMoney"]),
        },
        "current_total_price": _shop(node["currentTotalPriceSet"]),
        "total_outstanding": _shop(node["totalOutstandingSet"]),
        "line_items": [_line(line) for line in node["lineItems"]],
        "shipping_lines": [
            _priced(line, "originalPriceSet") | {"is_removed": line["isRemoved"]} for line in node["shippingLines"]
        ],
        "refunds": [_refund(refund, node["currencyCode"]) for refund in node["refunds"]],
    }
    return convert(body, Order)


def payments(node: Node) -> list[Payment]:
    bodies = [
        _transaction(one)
        | {
            "id": number(one),
            "parent_id": one["parentTransaction"] and number(one["parentTransaction"]),
            "buyer_amount": one["amountSet"]["presentmentMoney"]["amount"],
        }
        for one in node["transactions"]
    ]
    return sorted(convert(bodies, list[Payment]), key=lambda payment: payment.id)


def agreement(node: Node) -> Agreement:
    body = {
        "id": number(node),
        "reason": node["reason"].lower(),
        "happened_at": node["happenedAt"],
        "app": node["app"]["title"] if node["app"] else "",
        "sales": [
            {
                "id": number(sale),
                "action": sale["actionType"].lower(),
                "amount": _shop(sale["totalAmount"]),
                "quantity": sale["quantity"] or 0,
                "line_id": number(sale["lineItem"]) if "lineItem" in sale else None,
            }
            for sale in node["sales"]
        ],
    }
    return convert(body, Agreement)


def dispute(node: Node, order_id: int) -> Dispute:
    body = {
        "id": number(node),
        "order_id": order_id,
        "type": node["type"].lower(),
        "status": node["status"].lower(),
        "amount": node["amount"]["amount"],
        "currency": node["amount"]["currencyCode"],
        "reason": node["reasonDetails"]["reason"].lower(),
        "initiated_at": node["initiatedAt"],
        "finalized_on": node["finalizedOn"],
    }
    return convert(body, Dispute)


def _landing_site(journey: Node | None) -> Any:
    visit = (journey or {}).get("lastVisit") or {}
    given = {f"utm_{name}": value for name, value in (visit.get("utmParameters") or {}).items() if value}
    return f"?{urlencode(given)}" if given else visit.get("landingPage")


def _line(node: Node) -> Node:
    return _priced(node, "originalUnitPriceSet") | {
        "id": number(node),
        "sku": node["sku"],
        "title": node["title"],
        "quantity": node["quantity"],
        "current_quantity": node["currentQuantity"],
        "properties": [{"name": one["key"], "value": one["value"]} for one in node["customAttributes"]],
    }


def _priced(node: Node, price: str) -> Node:
    return {
        "price": _shop(node[price]),
        "discount_allocations": [{"amount": _shop(one["allocatedAmountSet"])} for one in node["discountAllocations"]],
        "tax_lines": [{"price": _shop(one["priceSet"])} for one in node["taxLines"]],
    }


def _refund(node: Node, currency: str) -> Node:
    """In the shop's currency, whichever it was paid in."""
    return {
        "id": number(node),
        "created_at": node["createdAt"],
        "processed_at": node["processedAt"],
        "transactions": [
            _transaction(one) | {"currency": currency, "test": one["test"]} for one in node["transactions"]
        ],
        "refund_line_items": [
            {
                "line_item_id": number(line["lineItem"]),
                "quantity": line["quantity"],
                "subtotal": _shop(line["subtotalSet"]),
                "total_tax": _shop(line["totalTaxSet"]),
            }
            for line in node["refundLineItems"]
        ],
        "refund_shipping_lines": [
            {"subtotal_amount_set": {"shop_money": {"amount": _shop(line["subtotalAmountSet"])}}}
            for line in node["refundShippingLines"]
        ],
        # The API lists shipping apart, so every adjustment is a discrepancy.
        "order_adjustments": [
            {"kind": "refund_discrepancy", "amount": _shop(one["amountSet"])} for one in node["orderAdjustments"]
        ],
    }


def _transaction(node: Node) -> Node:
    return {"kind": node["kind"].lower(), "status": node["status"].lower(), "amount": _shop(node["amountSet"])}


def _shop(bag: Node) -> Any:
    return bag["shopMoney"]["amount"]


def _money(money: Node) -> Node:
    return {"amount": money["amount"], "currency_code": money["currencyCode"]}
