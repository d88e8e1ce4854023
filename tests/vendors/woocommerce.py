"""A WooCommerce store in New York: exclusive date bounds, local time by default, and totals in a header."""

import base64
import hmac
import itertools
import json
from datetime import UTC, datetime
from decimal import Decimal
from typing import ClassVar
from zoneinfo import ZoneInfo

from tests.vendors.simulator import PHONE, Reply, Simulator

SECRET = "examplesecret"
ZONE = ZoneInfo("America/New_York")
HIDDEN = ("trash", "checkout-draft")
_ids = itertools.count(100)


def dated(name, at):
    def write(zone):
        return at and f"{at.astimezone(zone):%Y-%m-%dT%H:%M:%S}"

    return {f"date_{name}": write(ZONE), f"date_{name}_gmt": write(UTC)}


def meta(**values):
    return [{"id": next(_ids), "key": key, "value": value} for key, value in values.items()]


def line(sku, total, tax="0.00", **marks):
    product = {"name": sku.title(), "sku": sku, "product_id": 7, "variation_id": 0, "quantity": 1}
    amounts = {"subtotal": "999.00", "total": total, "total_tax": tax, "price": float(total) / 3}
    return {"id": next(_ids), "meta_data": meta(Engraving="Given Family", **marks)} | product | amounts


def sign(document, topic="order.updated", secret=SECRET):
    body = json.dumps(document, separators=(",", ":")).encode()
    signature = base64.b64encode(hmac.digest(secret.encode(), body, "sha256")).decode()
    # Every delivery of item second has the same id.
    return body, {"X-WC-Webhook-Signature": signature, "X-WC-Webhook-Topic": topic, "X-WC-Webhook-Delivery-ID": "1"}


def error(status, code="woocommerce_rest_cannot_view"):
    return Reply({"code": code, "message": "Given Family", "data": {"status": status}}, status)


class WooCommerce(Simulator):
    vendor = "woocommerce"
    secret = SECRET
    credentials: ClassVar = {"store_url": "https://shop.test", "consumer_key": "ck_1", "consumer_secret": "cs_secret"}
    page_size = 100

    def __init__(self):
        super().__init__()
        self.orders = {}
        self.refunds = {}
        self.drops_header = False
        self.unreadable = set()
        """The orders that are counted, and then dropped from their page."""

    def sell(self, at, amount, customer=1, lines=None, marks=None, **fields):
        order_id = next(_ids)
        buyer = {"email": f"buyer{customer}@example.com", "first_name": "Given", "last_name": "Family", "country": "US"}
        self.orders[str(order_id)] = {
            "id": order_id,
            "number": f"W-{order_id}",
            "status": "processing",
            "currency": "USD",
            **dated("created", at),
            **dated("modified", at),
            **dated("paid", at),
            "total": amount,
            "total_tax": "0.00",
            "shipping_total": "0.00",
            "customer_id": 0,
            "billing": buyer | {"phone": "555-0123", "address_1": "1 Example Street"},
            "customer_note": "For Given Family",
            "created_via": "checkout",
            "line_items": [line("tea", amount)] if lines is None else lines,
            "coupon_lines": [],
            "refunds": [],
            "meta_data": meta(_wc_order_attribution_utm_content=PHONE, _plugin={"name": "Given"}, **marks or {}),
        } | fields
        return str(order_id)

    def change(self, order_id, at=None, **fields):
        self.orders[order_id] |= dated("modified", at or datetime.now(UTC)) | fields

    def refund(self, order_id, amount, at, *lines, **fields):
        """Each line is one of the order's, with the amount and the tax to give back."""
        returned = [
            line(sold["sku"], f"-{total}", f"-{tax}", _refunded_item_id=str(sold["id"])) | {"quantity": -1}
            for sold, total, tax in lines
        ]
        refund = {"id": next(_ids), **dated("created", at), "amount": amount, "refunded_payment": True}
        self.refunds.setdefault(order_id, []).append(refund | {"line_items": returned} | fields)
        stub = {"id": refund["id"], "reason": "Given Family asked", "total": str(-Decimal(amount))}
        self.change(order_id, at, refunds=[stub, *self.orders[order_id]["refunds"]])

    def delete(self, order_id):
        del self.orders[order_id]

    def garble(self, order_id):
        self.orders[order_id]["total"] = "Given Family"

    def webhook(self, order_id, topic="order.updated"):
        return sign(self.orders[order_id], topic)

    def answer(self, request):
        key = self.credentials["consumer_key"], self.credentials["consumer_secret"]
        basic = f"Basic {base64.b64encode(':'.join(key).encode()).decode()}"
        by_header = not self.drops_header and request.headers.get("authorization") == basic
        by_query = (request.query.get("consumer_key"), request.query.get("consumer_secret")) == key
        if not (by_header or by_query) or self.fault == "refused":
            return error(401)
        match request.path.partition("/wp-json/wc/v3/")[2].split("/"):
            case ["orders"]:
                return self._page(self._find(request.query), request.query)
            case ["orders", order_id] if order_id in self.orders:
                return Reply(self.orders[order_id])
            case ["orders", order_id, "refunds"]:
                return self._page(self.refunds.get(order_id, []), request.query)
        return error(404, "rest_no_route")

    def _find(self, query):
        status = query.get("status", "any")
        found = [
            order
            for order in self.orders.values()
            if order["status"] == status or (status == "any" and order["status"] not in HIDDEN)
        ]
        suffix = "_gmt" if query.get("dates_are_gmt") == "true" else ""
        for prefix, field in [] if self.fault == "looping" else [("", "created"), ("modified_", "modified")]:
            after, before = query.get(f"{prefix}after", ""), query.get(f"{prefix}before", "9")
            found = [order for order in found if after < order[f"date_{field}{suffix}"] < before]
        field = {"id": "id", "modified": "date_modified_gmt"}.get(query.get("orderby"), "date_created_gmt")
        found.sort(key=lambda order: (order[field], order["id"]), reverse=query.get("order") != "asc")
        return [] if self.fault == "empty" else found

    def _page(self, found, query):
        size = int(query.get("per_page", 10))
        if size > 100:
            return error(400, "rest_invalid_param")
        start = 0 if self.fault == "looping" else int(query.get("offset", 0))
        page = [] if start and self.fault == "truncated" else found[start : start + min(size, self.page_size)]
        shown = [item for item in page if str(item["id"]) not in self.unreadable]
        return Reply(shown, headers=(("X-WP-Total", str(len(found))),))
