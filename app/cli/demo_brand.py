"""An invented tea brand's last month: a Shopify funnel, and a call centre's file."""

import random
from collections.abc import Iterator
from datetime import datetime, timedelta
from decimal import Decimal
from itertools import count
from typing import Any, NamedTuple

Json = dict[str, Any]

CLIENT = "fernleaf"
ZONE = "America/New_York"
_BUYERS = 600
_SHIPPING = Decimal("5.95")


class Product(NamedTuple):
    sku: str
    title: str
    price: Decimal


_KITS = [
    Product("KIT-1", "Starter tea kit", Decimal("39.00")),
    Product("KIT-3", "Three-month tea kit", Decimal("89.00")),
]
_BUMP = Product("INFUSER", "Steel infuser", Decimal("12.50"))
_OFFERS = [
    Product("TEAPOT", "Glass teapot", Decimal("34.00")),
    Product("SLEEP-6", "Sleep blend, six tins", Decimal("59.00")),
]
_REFILL = Product("REFILL", "Monthly refill", Decimal("29.00"))


def shopify_webhooks(now: datetime) -> Iterator[tuple[str, Json]]:
    """Each topic and body. The same on every run, but for the dates."""
    chance, ids = random.Random(7), count(1001)

    def order(email: str | None, at: datetime, products: list[Product], **changes: Any) -> Json:
        number = next(ids)
        lines = [
            {
                "id": number * 10 + i,
                "sku": p.sku,
                "title": p.title,
                "price": str(p.price),
                "quantity": 1,
            }
            | ({"properties": [{"name": "_ocu_offer_id", "value": "1"}]} if p is _BUMP else {})
            for i, p in enumerate(products)
        ]
        return {
            "id": number,
            "name": f"#{number}",
            "email": email,
            "created_at": at.isoformat(),
            "updated_at": at.isoformat(),
            "financial_status": "paid",
            "source_name": "web",
            "currency": "USD",
            "total_price": str(sum(p.price for p in products) + _SHIPPING),
            "landing_site": f"/?utm_source={chance.choice(['facebook', 'google'])}&utm_campaign=winter",
            "line_items": lines,
        } | changes

    for buyer in range(_BUYERS):
        at = now - timedelta(days=1, seconds=chance.randrange(29 * 86_400))
        email = None if chance.random() < 0.02 else f"buyer{buyer}@example.com"
        if chance.random() < 0.15:
            yield "orders/create", order(email, at, [_REFILL], source_name="subscription_contract")
            continue
        basket = [chance.choice(_KITS), *([_BUMP] if chance.random() < 0.2 else [])]
        orders = [order(email, at, basket, test=chance.random() < 0.01)]
        for offer in _OFFERS:
            if chance.random() < 0.14:
                orders.append(order(email, at + timedelta(minutes=len(orders)), [offer]))
        yield from (("orders/create", body) for body in orders)

        fate, later = chance.random(), min(at + timedelta(days=chance.randrange(1, 9)), now).isoformat()
        reversed_order = chance.choice(orders)
        if fate < 0.06:
            yield "refunds/create", _refund(next(ids), reversed_order, later)
        elif fate < 0.07:
            dispute = {
                "id": next(ids),
                "order_id": reversed_order["id"],
                "type": "chargeback",
                "status": "lost",
            }
            yield (
                "disputes/create",
                dispute | {"amount": reversed_order["total_price"], "currency": "USD", "initiated_at": later},
            )


def _refund(number: int, order: Json, at: str) -> Json:
    line = order["line_items"][0]
    return {
        "id": number,
        "order_id": order["id"],
        "created_at": at,
        "refund_line_items": [{"line_item_id": line["id"], "quantity": 1, "subtotal": line["price"]}],
        "transactions": [{"kind": "refund", "status": "success", "amount": line["price"], "currency": "USD"}],
    }


def phone_sales(now: datetime) -> bytes:
    chance = random.Random(11)
    lines = ["order_id,customer_id,transaction_at,product_id,product_name,amount"]
    for caller in range(80):
        at = now - timedelta(days=1, seconds=chance.randrange(29 * 86_400))
        bought = [chance.choice(_KITS), *([chance.choice(_OFFERS)] if chance.random() < 0.4 else [])]
        lines += [
            f'P{caller},C{caller},{(at + timedelta(minutes=4 * i)).isoformat()},{p.sku},"{p.title}",{p.price}'
            for i, p in enumerate(bought)
        ]
    return "\n".join(lines).encode()
