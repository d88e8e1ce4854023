"""An invented maker of trail guides and gear. It sells on ClickBank and UltraCart, and HYROS watches both."""

import base64
import hashlib
import hmac
import json
import os
import time
from collections.abc import Iterator
from datetime import datetime, timedelta
from decimal import Decimal
from random import Random

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.padding import PKCS7

from app.cli.api import Json
from app.cli.demo.ads import Ad, AdAccount
from app.cli.demo.brand import Brand, File, Product, Webhook, pick_later_time, pick_sale_time

_ZONE = "America/Denver"
_BUYERS = 180
_GUIDE = Product("guide", "Trail guide", Decimal("47.00"))
_MAPS = Product("maps", "Map pack", Decimal("67.00"))
_CLUB = Product("club", "Route club", Decimal("19.00"))
_PACK = Product("PACK", "Day pack", Decimal("79.00"))
_POLES = Product("POLES", "Walking poles", Decimal("45.00"))
_ADS = [
    Ad(238_111, "Trail guide", "Hikers 35+", "Ridge at dawn", 50),
    Ad(238_112, "Trail guide", "Hikers 35+", "Packing list", 30),
    Ad(238_211, "Day pack", "Site visitors", "Rain test", 35),
]


def build_brand(now: datetime, secret: str) -> Brand:
    random = Random(5)
    ad_account = AdAccount(_ADS, now, _ZONE)
    secret = secret[:16].upper()
    webhooks: list[Webhook] = []
    for buyer in range(_BUYERS):
        at = pick_sale_time(random, now)
        email = f"hiker{buyer}@example.com"
        sell, product = (_sell_guide, _GUIDE) if random.random() < 0.6 else (_sell_gear, _PACK)
        webhooks += sell(random, secret, f"R{buyer:05}", email, at, now)
        if random.random() < 0.8:
            ad_account.attribute_checkout(random, at, product.price)
    connectors: dict[str, Json] = {
        "clickbank": {"vendor": "clickbank", "webhook_secret": secret},
        "ultracart": {"vendor": "ultracart", "webhook_secret": secret, "role": "revenue"},
        "hyros": {"vendor": "hyros", "webhook_secret": secret, "role": "evidence", "options": {"attribution": False}},
        "meta": {"vendor": "meta_ads"},
        "northbeam": {"vendor": "northbeam"},
    }
    files = [File("meta", ad_account.write_meta_report()), File("northbeam", ad_account.write_northbeam_export())]
    story = "ClickBank and UltraCart, with HYROS as evidence and Northbeam's attribution"
    return Brand("ridgeway", story, _ZONE, connectors, webhooks, files)


def _sell_guide(
    random: Random, secret: str, receipt: str, email: str, at: datetime, now: datetime
) -> Iterator[Webhook]:
    def notify(kind: str, its_receipt: str, when: datetime, product: Product, line: str = "ORIGINAL") -> Webhook:
        item = {"itemNo": product.sku, "productTitle": product.title, "productPrice": float(product.price)}
        notification = {
            "transactionTime": f"{when:%Y%m%dT%H%M%S%z}",
            "receipt": its_receipt,
            "transactionType": kind,
            "vendor": "ridgeway",
            "role": "VENDOR",
            "totalOrderAmount": float(product.price),
            "currency": "USD",
            "lineItems": [item | {"quantity": 1, "lineItemType": line}],
            "customer": {"billing": {"email": email}},
            "version": 8,
        }
        return Webhook("clickbank", _encrypt(secret, notification), {})

    yield notify("SALE", receipt, at, _GUIDE)
    yield _build_hyros_webhook(secret, receipt, email, at, _GUIDE)
    if random.random() < 0.3:
        yield notify("SALE", f"{receipt}U", at + timedelta(minutes=2), _MAPS, "UPSELL")
        yield _build_hyros_webhook(secret, f"{receipt}U", email, at + timedelta(minutes=2), _MAPS)
    if random.random() < 0.25:
        yield notify("SALE", f"{receipt}C", at + timedelta(minutes=3), _CLUB, "UPSELL")
        renewed = at + timedelta(days=30)
        if renewed < now:
            yield notify("BILL", f"{receipt}C-B002", renewed, _CLUB, "STANDARD")
    if random.random() < 0.08:
        yield notify("RFND", receipt, pick_later_time(random, at, now), _GUIDE)


def _sell_gear(
    random: Random, secret: str, order_id: str, email: str, at: datetime, now: datetime
) -> Iterator[Webhook]:
    products = [_PACK, _POLES] if random.random() < 0.25 else [_PACK]
    is_paid = random.random() < 0.95
    paid = {"payment_status": "Processed", "payment_dts": at.isoformat()}
    order = {
        "order_id": f"RIDGE-{order_id}",
        "current_stage": "Completed Order" if is_paid else "Accounts Receivable",
        "creation_dts": at.isoformat(),
        "billing": {"email": email},
        "payment": paid if is_paid else {"payment_status": "Declined"},
        "summary": {"total": {"value": float(sum(product.price for product in products))}},
        "items": [
            {
                "merchant_item_id": product.sku,
                "description": product.title,
                "quantity": 1,
                "item_index": index,
                "total_cost_with_discount": {"value": float(product.price)},
                "upsell": product is _POLES,
            }
            for index, product in enumerate(products, 1)
        ],
    }
    yield Webhook("ultracart", json.dumps({"events": [{"order_create": order}]}).encode(), {"X-Webhook-Token": secret})
    if is_paid:
        for product in products:
            yield _build_hyros_webhook(secret, f"RIDGE-{order_id}", email, at, product)


def _encrypt(secret: str, notification: Json) -> bytes:
    iv = os.urandom(16)
    padder = PKCS7(algorithms.AES.block_size).padder()
    key = hashlib.sha1(secret.encode()).hexdigest()[:32].encode()
    encryptor = Cipher(algorithms.AES(key), modes.CBC(iv)).encryptor()
    sealed = encryptor.update(padder.update(json.dumps(notification).encode()) + padder.finalize())
    return json.dumps({"notification": base64.b64encode(sealed).decode(), "iv": base64.b64encode(iv).decode()}).encode()


def _build_hyros_webhook(secret: str, order_id: str, email: str, at: datetime, product: Product) -> Webhook:
    price = {"price": float(product.price), "currency": "USD"}
    sale = {
        "id": f"sle-{order_id}-{product.sku}",
        "orderId": order_id,
        "date": at.isoformat(),
        "lead": {"email": email},
        "product": {"name": product.title, "tag": f"${product.sku}", "quantity": 1, "price": price},
    }
    body = json.dumps({"type": "sale.attributed", "body": sale}).encode()
    sent = int(time.time())
    signature = hmac.digest(secret.encode(), f"{sent}.".encode() + body, "sha256").hex()
    return Webhook("hyros", body, {"X-Hyros-Signature": f"t={sent},v1={signature}"})
