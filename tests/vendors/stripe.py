"""A Stripe account: lists that come newest first, expansions, events kept for 30 days, and both shapes of a charge."""

import hmac
import itertools
import json
import time
from copy import deepcopy
from decimal import Decimal
from typing import ClassVar

from tests.vendors.simulator import PHONE, Reply, Simulator

SECRET = "whsec_example"
EVENTS_KEPT_SECONDS = 30 * 86_400
KINDS = {
    "charges": "charge",
    "refunds": "refund",
    "disputes": "dispute",
    "invoices": "invoice",
    "invoice_payments": "invoice_payment",
    "checkout/sessions": "checkout.session",
    "events": "event",
}
EMBEDDED_LINES = 10


def cents(amount):
    return int(Decimal(amount) * 100)


def sign(document, secret=SECRET, age=0):
    body = document if isinstance(document, bytes) else json.dumps(document).encode()
    sent = int(time.time()) - age
    signature = hmac.digest(secret.encode(), f"{sent}.".encode() + body, "sha256").hex()
    return body, {"Stripe-Signature": f"t={sent},v1={signature},v0=00"}


def event(kind, about, created=None):
    created = about["created"] if created is None else created
    return {"object": "event", "type": kind, "created": created, "livemode": True, "data": {"object": deepcopy(about)}}


def thin_event(kind, about):
    related = {"id": about["id"], "type": about["object"], "url": "/v1/never-follow-this"}
    return {
        "object": "v2.core.event",
        "type": f"v1.{kind}",
        "created": "2026-03-02T10:00:00Z",
        "related_object": related,
    }


def line(product, amount, **fields):
    return {"object": "item", "description": product.title(), "quantity": 1, "price": {"product": product}} | (
        {"amount": cents(amount)} | fields
    )


def error(status):
    return Reply({"error": {"type": "invalid_request_error", "message": "Given Family"}}, status)


class Stripe(Simulator):
    vendor = "stripe"
    secret = SECRET
    credentials: ClassVar = {"api_key": "rk_live_simulated"}
    page_size = 100

    def __init__(self):
        super().__init__()
        self.objects = {}
        self.honours_version = True
        """If not, a charge comes without `invoice` whatever version is asked for."""
        self.forbidden = set()
        self._ids = itertools.count(1)

    def add(self, prefix, kind, at, **fields):
        its_id = f"{prefix}_{next(self._ids):014}"
        created = at if isinstance(at, int) else int(at.timestamp())
        self.objects[its_id] = {"id": its_id, "object": kind, "created": created} | fields
        return self.objects[its_id]

    def change(self, its_id, kind, at=None, **fields):
        """Changes an object, and notes the event."""
        self.objects[its_id] |= fields
        created = int(at.timestamp() if at else time.time())
        noted = event(kind, self.objects[its_id])
        del noted["object"], noted["created"]
        return self.add("evt", "event", created, **noted)

    def sell(self, at, amount, customer=1, **fields):
        buyer = {"email": f"buyer{customer}@example.com", "name": "Given Family", "phone": "555-0123"}
        charge = self.add(
            "ch",
            "charge",
            at,
            amount=cents(amount),
            amount_captured=cents(amount),
            amount_refunded=0,
            currency="usd",
            status="succeeded",
            paid=True,
            captured=True,
            refunded=False,
            disputed=False,
            livemode=True,
            customer=None,
            invoice=None,
            payment_intent=f"pi_{next(self._ids)}",
            billing_details=buyer | {"address": {"country": "US", "line1": "1 Example Street"}},
            payment_method_details={"type": "card", "card": {"brand": "visa"}},
            description="For Given Family",
            metadata={"utm_content": PHONE, "note": "Given Family"},
        )
        self.change(charge["id"], "charge.succeeded", at, **fields)
        return charge["id"]

    def bill(self, at, amount, reason, *lines, customer=1, **fields):
        """Adds the charge of an invoice, whose email is on its customer alone."""
        buyer = self.objects.setdefault(
            f"cus_{customer}", {"id": f"cus_{customer}", "object": "customer", "email": f"buyer{customer}@example.com"}
        )
        details = {"billing_reason": reason, "total": cents(amount), "lines": list(lines or [line("plan", amount)])}
        invoice = self.add("in", "invoice", at, **details | fields)
        charge = self.objects[self.sell(at, amount, customer=customer, invoice=invoice["id"], billing_details={})]
        charge["customer"], invoice["charge"] = buyer["id"], charge["id"]
        payment = {"type": "payment_intent", "payment_intent": charge["payment_intent"]}
        self.add("inpay", "invoice_payment", at, invoice=invoice["id"], payment=payment, status="paid")
        return charge["id"]

    def check_out(self, charge_id, *lines, **fields):
        charge = self.objects[charge_id]
        paid = {"status": "complete", "payment_intent": charge["payment_intent"], "amount_total": charge["amount"]}
        return self.add("cs", "checkout.session", charge["created"] - 600, line_items=list(lines), **paid | fields)

    def refund(self, order_id, amount, at, **fields):
        charge = self.objects[order_id]
        about = {"charge": order_id, "amount": cents(amount), "currency": charge["currency"], "status": "succeeded"}
        refund = self.add("re", "refund", at, **about)
        self.change(refund["id"], "refund.created", at, **fields)
        self.change(order_id, "charge.refunded", at, amount_refunded=charge["amount_refunded"] + refund["amount"])
        return refund

    def dispute(self, order_id, amount, at, status="needs_response", **fields):
        about = {"charge": order_id, "amount": cents(amount), "currency": "usd", "status": status, "livemode": True}
        dispute = self.add("dp", "dispute", at, **about)
        self.objects[order_id]["disputed"] = True
        self.change(dispute["id"], "charge.dispute.created", at, **fields)
        return dispute

    def delete(self, order_id):
        del self.objects[order_id]

    def garble(self, order_id):
        self.objects[order_id]["amount"] = "Given Family"

    def webhook(self, its_id, kind="charge.succeeded", *, is_new_shape=True):
        about = self.objects[its_id]
        return sign(
            event(kind, {name: value for name, value in about.items() if name != "invoice" or not is_new_shape})
        )

    def answer(self, request):
        if request.headers.get("authorization") != f"Bearer {self.credentials['api_key']}":
            return error(401)
        path = request.path.removeprefix("/v1/")
        if self.fault == "refused" or path in self.forbidden:
            return error(403)
        is_old = self.honours_version and request.headers.get("stripe-version", "9") < "2025-03-31"
        expand = {value.removeprefix("data.") for name, value in request.pairs if name.startswith("expand[")}
        if path in KINDS:
            return self._page(
                self._find(KINDS[path], request), request, lambda found: self._show(found, expand, is_old)
            )
        parent, _, last = path.rpartition("/")
        if last in ("lines", "line_items"):
            return self._page(self._number(self.objects[parent.rpartition("/")[2]][last]), request, dict)
        found = self.objects.get(last)
        is_there = found and found["object"] == KINDS.get(parent)
        return Reply(self._show(found, expand, is_old)) if is_there else error(404)

    def _find(self, kind, request):
        query = request.query
        found = [item for item in self.objects.values() if item["object"] == kind]
        for name in query.keys() & {"charge", "payment_intent", "subscription", "status"}:
            found = [item for item in found if item.get(name) == query[name]]
        if "payment[payment_intent]" in query:
            found = [item for item in found if item["payment"]["payment_intent"] == query["payment[payment_intent]"]]
        first, end = int(query.get("created[gte]", 0)), int(query.get("created[lt]", 1 << 40))
        if kind == "event":
            types = [value for name, value in request.pairs if name.startswith("types[")]
            assert len(types) <= 20
            first = max(first, time.time() - EVENTS_KEPT_SECONDS)
            found = [item for item in found if item["type"] in types]
        if self.fault != "looping":
            found = [item for item in found if first <= item["created"] < end]
        return (
            [] if self.fault == "empty" else sorted(found, key=lambda item: (item["created"], item["id"]), reverse=True)
        )

    def _page(self, found, request, show):
        limit, after = int(request.query.get("limit", 10)), request.query.get("starting_after")
        if limit > 100 or (after and self.fault == "truncated"):
            return error(400)
        start = [item["id"] for item in found].index(after) + 1 if after and self.fault != "looping" else 0
        end = start + min(limit, self.page_size)
        data = list(map(show, found[start:end]))
        return Reply({"object": "list", "url": request.path, "data": data, "has_more": end < len(found)})

    def _show(self, found, expand, is_old):
        shown = {name: value for name, value in found.items() if name != "line_items" or name in expand}
        if shown["object"] == "charge" and not is_old:
            del shown["invoice"]
        for name in shown.keys() & {"lines", "line_items"}:
            lines = self._number(shown[name])
            shown[name] = {"object": "list", "data": lines[:EMBEDDED_LINES], "has_more": len(lines) > EMBEDDED_LINES}
        for name in expand & shown.keys():
            if isinstance(shown[name], str) and shown[name] in self.objects:
                shown[name] = self._show(self.objects[shown[name]], set(), is_old)
        return shown

    @staticmethod
    def _number(lines):
        return [item | {"id": f"li_{number}"} for number, item in enumerate(lines)]
