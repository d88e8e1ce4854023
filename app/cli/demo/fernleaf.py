"""An invented tea brand: a Shopify funnel, a call centre's file, and ads on Meta and Google."""

import base64
import hmac
import itertools
import json
from collections.abc import Iterator
from datetime import datetime, timedelta
from decimal import Decimal
from random import Random
from typing import Any

from app.cli.api import Json
from app.cli.demo.ads import Ad, AdAccount
from app.cli.demo.brand import DAYS, Brand, File, Product, Webhook, pick_later_time, pick_sale_time

_ZONE = "America/New_York"
_BUYERS = 800
_SHIPPING = Decimal("5.95")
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
_ADS = [
    Ad(120_111, "Winter prospecting", "Tea drinkers", "Morning ritual video", 95),
    Ad(120_112, "Winter prospecting", "Tea drinkers", "Kit unboxing", 55),
    Ad(120_121, "Winter prospecting", "Poor sleepers", "Sleep blend story", 40),
    Ad(120_211, "Retargeting", "Cart leavers", "Free infuser offer", 30),
    Ad(0, "Brand search", "", "", 25, is_google=True),
    Ad(0, "Performance Max", "", "", 45, is_google=True),
]


def build_brand(now: datetime, secret: str) -> Brand:
    def sign(topic: str, document: Json) -> Webhook:
        body = json.dumps(document).encode()
        signature = base64.b64encode(hmac.digest(secret.encode(), body, "sha256")).decode()
        return Webhook("store", body, {"X-Shopify-Topic": topic, "X-Shopify-Hmac-Sha256": signature})

    ad_account = AdAccount(_ADS, now, _ZONE)
    webhooks = [sign(*event) for event in _generate_shopify_events(now, ad_account)]
    connectors: dict[str, Json] = {
        "store": {"vendor": "shopify", "webhook_secret": secret},
        "phone": {"vendor": "generic", "role": "revenue"},
        "meta": {"vendor": "meta_ads"},
        "google": {"vendor": "google_ads"},
        "zipify": {"vendor": "zipify"},
    }
    statistics = "day=Date", "funnel=Funnel", "offer=Offer", "device=Device", "views=Views", "accepted=Accepted"
    files = [
        File("phone", _write_phone_sales(now)),
        File("meta", ad_account.write_meta_report()),
        File("google", ad_account.write_google_report()),
        File("zipify", _write_offer_statistics(now), statistics),
    ]
    return Brand("fernleaf", "Shopify and a file of phone sales, credited by UTM", _ZONE, connectors, webhooks, files)


def _generate_shopify_events(now: datetime, ad_account: AdAccount) -> Iterator[tuple[str, Json]]:
    """Yield each webhook's topic and body. They are the same on every run, except for the dates."""
    random = Random(7)
    ids = itertools.count(1001)

    def build_order(email: str | None, at: datetime, products: list[Product], **changes: Any) -> Json:
        number = next(ids)
        lines = [_build_line(number * 10 + position, product) for position, product in enumerate(products)]
        return {
            "id": number,
            "name": f"#{number}",
            "email": email,
            "created_at": at.isoformat(),
            "updated_at": at.isoformat(),
            "financial_status": "paid",
            "source_name": "web",
            "currency": "USD",
            "total_price": str(_compute_total(products)),
            "line_items": lines,
        } | changes

    for buyer in range(_BUYERS):
        at = pick_sale_time(random, now)
        email = None if random.random() < 0.02 else f"buyer{buyer}@example.com"
        if random.random() < 0.15:
            yield "orders/create", build_order(email, at, [_REFILL], source_name="subscription_contract")
            continue
        basket = [random.choice(_KITS)]
        if random.random() < 0.2:
            basket.append(_BUMP)
        site = random.choice(["/", "/?utm_source=newsletter&utm_campaign=Tea+of+the+month"])
        if random.random() < 0.75:
            site = ad_account.attribute_checkout(random, at, _compute_total(basket)).landing_site
        orders = [build_order(email, at, basket, test=random.random() < 0.01, landing_site=site)]
        for offer in _OFFERS:
            if random.random() < 0.14:
                orders.append(build_order(email, at + timedelta(minutes=len(orders)), [offer]))
        yield from (("orders/create", body) for body in orders)

        fate = random.random()
        later = pick_later_time(random, at, now).isoformat()
        disputed = random.choice(orders)
        if fate < 0.06:
            yield "refunds/create", _build_refund(next(ids), orders[-1], later)
        elif fate < 0.07:
            yield "disputes/create", _build_dispute(next(ids), disputed, later)


def _compute_total(products: list[Product]) -> Decimal:
    return sum(product.price for product in products) + _SHIPPING


def _build_line(number: int, product: Product) -> Json:
    line = {"id": number, "sku": product.sku, "title": product.title, "price": str(product.price), "quantity": 1}
    if product is _BUMP:
        line["properties"] = [{"name": "_ocu_offer_id", "value": "1"}]
    return line


def _build_dispute(number: int, order: Json, at: str) -> Json:
    return {
        "id": number,
        "order_id": order["id"],
        "type": "chargeback",
        "status": "lost",
        "amount": order["total_price"],
        "currency": "USD",
        "initiated_at": at,
    }


def _build_refund(number: int, order: Json, at: str) -> Json:
    line = order["line_items"][0]
    return {
        "id": number,
        "order_id": order["id"],
        "created_at": at,
        "refund_line_items": [{"line_item_id": line["id"], "quantity": 1, "subtotal": line["price"]}],
        "transactions": [{"kind": "refund", "status": "success", "amount": line["price"], "currency": "USD"}],
    }


def _write_phone_sales(now: datetime) -> str:
    random = Random(11)
    lines = ["order_id,customer_id,transaction_at,product_id,product_name,amount"]
    for caller in range(120):
        at = pick_sale_time(random, now)
        bought = [random.choice(_KITS)]
        if random.random() < 0.4:
            bought.append(random.choice(_OFFERS))
        for position, product in enumerate(bought):
            sold_at = at + timedelta(minutes=4 * position)
            lines.append(f'P{caller},C{caller},{sold_at.isoformat()},{product.sku},"{product.title}",{product.price}')
    return "\n".join(lines)


def _write_offer_statistics(now: datetime) -> str:
    """Write Zipify statistics. Zipify does not publish its columns, so these are invented too."""
    random = Random(13)
    lines = ["Date,Funnel,Offer,Device,Views,Accepted"]
    for back, offer, device in itertools.product(range(DAYS), _OFFERS, ("Mobile", "Desktop")):
        views = random.randrange(2, 7)
        accepted = sum(random.random() < 0.16 for _ in range(views))
        lines.append(f'{(now - timedelta(back)).date()},Tea kits,"{offer.title}",{device},{views},{accepted}')
    return "\n".join(lines)
