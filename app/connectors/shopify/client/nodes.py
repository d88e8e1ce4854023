"""Converting GraphQL nodes, with their connections read whole, to the structs that webhooks are decoded into."""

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
def reject_malformed(what: str) -> Iterator[None]:
    """Turn a node of the wrong shape into `Invalid`."""
    try:
        yield
    except (ValidationError, LookupError, TypeError, AttributeError, ArithmeticError) as error:
        # msgspec names the path and the type that it expected, never the value.
        detail = error if isinstance(error, ValidationError) else "a field is missing or malformed"
        raise Invalid(f"Shopify sent {what} that cannot be read ({detail}). Check it in Shopify's admin.") from None


def parse_gid(node: Node) -> int:
    """Parse the numeric id, which webhooks use, from a node's global id."""
    match = _GID.fullmatch(node["id"])
    if not match:
        raise LookupError
    return int(match[1])


def convert_order(node: Node) -> Order:
    total = node["totalPriceSet"]
    body = {
        "id": parse_gid(node),
        "name": node["name"],
        "created_at": node["createdAt"],
        "updated_at": node["updatedAt"],
        "processed_at": node["processedAt"],
        "cancelled_at": node["cancelledAt"],
        "edited": node["edited"],
        "customer": node.get("customer") and {"id": parse_gid(node["customer"])},
        "discount_codes": [{"code": code} for code in node["discountCodes"]],
        "total_tax": node["totalTaxSet"] and _get_shop_amount(node["totalTaxSet"]),
        "test": node["test"],
        "financial_status": node["displayFinancialStatus"] and node["displayFinancialStatus"].lower(),
        "source_name": node["sourceName"],
        "tags": ",".join(node["tags"]),
        "email": node["email"],
        "landing_site": _build_landing_site(node["customerJourneySummary"]),
        "currency": node["currencyCode"],
        "taxes_included": node["taxesIncluded"],
        "total_price": _get_shop_amount(total),
        "total_price_set": {
            "shop_money": _convert_money(total["shopMoney"]),
            "presentment_money": _convert_money(total["presentmentMoney"]),
        },
        "current_total_price": _get_shop_amount(node["currentTotalPriceSet"]),
        "total_outstanding": _get_shop_amount(node["totalOutstandingSet"]),
        "line_items": [_convert_line(line) for line in node["lineItems"]],
        "shipping_lines": [
            _convert_price(line, "originalPriceSet") | {"is_removed": line["isRemoved"]}
            for line in node["shippingLines"]
        ],
        "refunds": [_convert_refund(refund, node["currencyCode"]) for refund in node["refunds"]],
    }
    return convert(body, Order)


def convert_payments(node: Node) -> list[Payment]:
    bodies = [
        _convert_transaction(item)
        | {
            "id": parse_gid(item),
            "parent_id": item["parentTransaction"] and parse_gid(item["parentTransaction"]),
            "buyer_amount": item["amountSet"]["presentmentMoney"]["amount"],
        }
        for item in node["transactions"]
    ]
    return sorted(convert(bodies, list[Payment]), key=lambda payment: payment.id)


def convert_agreement(node: Node) -> Agreement:
    body = {
        "id": parse_gid(node),
        "reason": node["reason"].lower(),
        "happened_at": node["happenedAt"],
        "app": node["app"]["title"] if node["app"] else "",
        "sales": [
            {
                "id": parse_gid(sale),
                "action": sale["actionType"].lower(),
                "amount": _get_shop_amount(sale["totalAmount"]),
                "quantity": sale["quantity"] or 0,
                "line_id": parse_gid(sale["lineItem"]) if "lineItem" in sale else None,
            }
            for sale in node["sales"]
        ],
    }
    return convert(body, Agreement)


def convert_dispute(node: Node, order_id: int) -> Dispute:
    body = {
        "id": parse_gid(node),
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


def _build_landing_site(journey: Node | None) -> Any:
    visit = (journey or {}).get("lastVisit") or {}
    given = {f"utm_{name}": value for name, value in (visit.get("utmParameters") or {}).items() if value}
    return f"?{urlencode(given)}" if given else visit.get("landingPage")


def _convert_line(node: Node) -> Node:
    return _convert_price(node, "originalUnitPriceSet") | {
        "id": parse_gid(node),
        "sku": node["sku"],
        "title": node["title"],
        "gift_card": node["isGiftCard"],
        "quantity": node["quantity"],
        "current_quantity": node["currentQuantity"],
        "properties": [{"name": item["key"], "value": item["value"]} for item in node["customAttributes"]],
    }


def _convert_price(node: Node, price: str) -> Node:
    return {
        "price": _get_shop_amount(node[price]),
        "discount_allocations": [
            {"amount": _get_shop_amount(item["allocatedAmountSet"])} for item in node["discountAllocations"]
        ],
        "tax_lines": [{"price": _get_shop_amount(item["priceSet"])} for item in node["taxLines"]],
    }


def _convert_refund(node: Node, currency: str) -> Node:
    """Convert a refund, in the shop's currency whichever it was paid in."""
    return {
        "id": parse_gid(node),
        "created_at": node["createdAt"],
        "processed_at": node["processedAt"],
        "transactions": [
            _convert_transaction(item) | {"currency": currency, "test": item["test"]} for item in node["transactions"]
        ],
        "refund_line_items": [
            {
                "line_item_id": parse_gid(line["lineItem"]),
                "quantity": line["quantity"],
                "subtotal": _get_shop_amount(line["subtotalSet"]),
                "total_tax": _get_shop_amount(line["totalTaxSet"]),
            }
            for line in node["refundLineItems"]
        ],
        "refund_shipping_lines": [
            {"subtotal_amount_set": {"shop_money": {"amount": _get_shop_amount(line["subtotalAmountSet"])}}}
            for line in node["refundShippingLines"]
        ],
        # The API lists shipping apart, so every adjustment is a discrepancy.
        "order_adjustments": [
            {"kind": "refund_discrepancy", "amount": _get_shop_amount(item["amountSet"])}
            for item in node["orderAdjustments"]
        ],
    }


def _convert_transaction(node: Node) -> Node:
    return {
        "kind": node["kind"].lower(),
        "status": node["status"].lower(),
        "amount": _get_shop_amount(node["amountSet"]),
    }


def _get_shop_amount(bag: Node) -> Any:
    return bag["shopMoney"]["amount"]


def _convert_money(money: Node) -> Node:
    return {"amount": money["amount"], "currency_code": money["currencyCode"]}
