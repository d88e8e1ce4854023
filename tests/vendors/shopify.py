"""Shopify's webhooks, as its documentation describes them."""

import base64
import hmac
import itertools
import json
import uuid
from decimal import Decimal

SECRET = "shopify-client-secret"
OCU_TAG = "OCU Zipify Post-Purchase Upsell Bought"
_triggers = itertools.count(1)


def webhook(topic, document, triggered_at=None, secret=SECRET, **headers):
    """By default each is triggered a microsecond after the one made before it."""
    body = document if isinstance(document, bytes) else json.dumps(document).encode()
    return body, {
        "X-Shopify-Topic": topic,
        "X-Shopify-Shop-Domain": "tea.myshopify.com",
        "X-Shopify-Webhook-Id": str(uuid.uuid4()),
        "X-Shopify-Triggered-At": triggered_at or f"2026-06-01T00:00:00.{next(_triggers):06}789Z",
        "X-Shopify-Hmac-Sha256": base64.b64encode(hmac.digest(secret.encode(), body, "sha256")).decode(),
    } | headers


def line(line_id, price, quantity=1, discount=None, tax=None, **fields):
    return {
        "id": line_id,
        "product_id": line_id * 100,
        "sku": f"SKU-{line_id}",
        "title": f"Product {line_id}",
        "price": price,
        "quantity": quantity,
        "current_quantity": quantity,
        "total_discount": "0.00",
        "discount_allocations": [{"amount": discount, "discount_application_index": 0}] if discount else [],
        "tax_lines": [{"price": tax, "rate": 0.08}] if tax else [],
        "properties": [],
    } | fields


def order(total, *lines, **fields):
    return {
        "id": 7001,
        "name": "#1042",
        "test": False,
        "created_at": "2026-03-02T11:30:00-05:00",
        "updated_at": "2026-03-02T11:30:02-05:00",
        "cancelled_at": None,
        "financial_status": "paid",
        "source_name": "web",
        "email": "buyer@example.com",
        "phone": "+15555550123",
        "billing_address": {"name": "Given Family", "address1": "1 Example Street"},
        "currency": "USD",
        "taxes_included": False,
        "tags": "",
        "total_price": total,
        "current_total_price": total,
        "total_outstanding": "0.00",
        "line_items": list(lines) or [line(81, total)],
        "refunds": [],
    } | fields


def upsold(**fields):
    """A checkout of 54.60, 6.00 of it shipping, with an OCU upsell of 25.92 added to it."""
    lines = line(81, "25.00", 2, discount="5.00", tax="3.60"), line(82, "30.00", discount="6.00", tax="1.92")
    return order("80.52", *lines, tags=f"vip, {OCU_TAG}", updated_at="2026-03-02T11:31:14-05:00") | fields


def refund(cash, *lines, status="success", currency="USD", **fields):
    """Each line is its id, its subtotal and its tax. Shopify sends the last two as JSON numbers."""
    return {
        "id": 501,
        "order_id": 7001,
        "created_at": "2026-04-03T09:00:00-04:00",
        "note": "Given Family rang to complain",
        "transactions": [{"kind": "refund", "status": status, "amount": cash, "currency": currency}] if cash else [],
        "refund_line_items": [
            {"line_item_id": line_id, "quantity": 1, "subtotal": float(subtotal), "total_tax": float(tax)}
            for line_id, subtotal, tax in lines
        ],
        "order_adjustments": [],
    } | fields


def money_set(amount, presentment=None):
    buyer = {"amount": presentment, "currency_code": "EUR"} if presentment else None
    shop = {"amount": str(Decimal(amount)), "currency_code": "USD"}
    return {"shop_money": shop, "presentment_money": buyer or shop}


def dispute(amount, status="needs_response", **fields):
    return {
        "id": 601,
        "order_id": 7001,
        "type": "chargeback",
        "amount": amount,
        "currency": "USD",
        "status": status,
        "initiated_at": "2026-05-01T10:00:00-04:00",
        "finalized_on": None,
    } | fields
