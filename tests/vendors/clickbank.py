"""ClickBank's Orders API and its encrypted notifications: one transaction, in two shapes."""

import base64
import hashlib
import json
import re
from dataclasses import dataclass, field, replace
from datetime import datetime
from decimal import Decimal
from itertools import count
from zoneinfo import ZoneInfo

import msgspec
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from tests.vendors.simulator import PHONE, Reply, Simulator

NIL = {"@nil": "true"}
PACIFIC = ZoneInfo("America/Los_Angeles")
_ENCODER = msgspec.json.Encoder(decimal_format="number")


@dataclass(frozen=True)
class Line:
    paid: str
    """What the buyer paid for it, tax included."""
    item: str = "guide"
    kind: str = "ORIGINAL"
    tax: str = "0.00"
    quantity: int = 1
    payout: str = "1.00"
    notified: dict = field(default_factory=dict)
    """Fields that replace those of its notification."""


@dataclass(frozen=True)
class Txn:
    receipt: str
    at: datetime
    total: str
    lines: tuple
    kind: str = "SALE"
    customer: int | None = 1
    role: str = "VENDOR"
    currency: str = "USD"
    method: str = "VISA"

    @property
    def email(self):
        return self.customer and f"buyer{self.customer}@example.com"


def notification(txn, version=7):
    at = txn.at.astimezone(PACIFIC)
    buyer = {"firstName": "Given", "lastName": "Family", "email": txn.email or "", "phoneNumber": "555-0123"}
    return {
        "transactionTime": at.isoformat() if version == 6 else f"{at:%Y%m%dT%H%M%S%z}",
        "receipt": txn.receipt,
        "transactionType": txn.kind,
        "vendor": "beanshop",
        "role": txn.role,
        "totalAccountAmount": sum(Decimal(line.payout) for line in txn.lines),
        "paymentMethod": txn.method,
        "totalOrderAmount": Decimal(txn.total) if re.fullmatch(r"[-\d.]+", txn.total) else txn.total,
        "currency": txn.currency,
        "lineItems": [
            {
                "itemNo": line.item,
                "productTitle": line.item.title(),
                "recurring": True,
                "accountAmount": Decimal(line.payout),
                "quantity": line.quantity,
                "lineItemType": line.kind,
                "productPrice": (Decimal(line.paid) - Decimal(line.tax)) / line.quantity,
                "productDiscount": 0,
                "taxAmount": Decimal(line.tax),
                "shippingAmount": 0,
            }
            | line.notified
            for line in txn.lines
        ],
        "customer": {
            "billing": buyer | {"address": {}},
            "shipping": buyer | {"address": {"address1": "1 Example Street"}},
        },
        "upsell": {"upsellOriginalReceipt": txn.receipt, "upsellFlowId": 12},
        "vendorVariables": {"utm_source": "google", "utm_content": PHONE, "name": "Given Family"},
        "version": version if version == 8 else Decimal(f"{version}.0"),
        "attemptCount": 1,
    }


def listed(txn):
    lines = [
        {
            "itemNo": line.item,
            "productTitle": line.item.title(),
            "recurring": "false",
            "customerAmount": line.paid,
            "accountAmount": line.payout,
            "quantity": str(line.quantity),
            "lineItemType": line.kind,
            "nextPaymentDate": NIL,
        }
        for line in txn.lines
    ]
    given = {"utm_source": "google", "utm_content": PHONE, "name": "Given Family"}
    variables = [{"name": name, "value": value} for name, value in given.items()]
    return {
        "transactionTime": txn.at.astimezone(PACIFIC).isoformat(),
        "receipt": txn.receipt,
        "trackingId": NIL,
        "paytmentMethod": txn.method,
        "transactionType": txn.kind,
        "totalOrderAmount": txn.total,
        "vendor": "BEANSHOP",
        "affiliate": NIL,
        "currency": txn.currency,
        "email": txn.email or NIL,
        "fullName": "Given Family",
        "role": txn.role,
        "vendorVariables": {"item": variables},
        "lineItemData": _bare_if_alone(lines),
    }


def encoded(document):
    return _ENCODER.encode(document)


def envelope(plain, secret, iv=b"0A1B2C3D4E5F6071", encode=base64.b64encode):
    key = hashlib.sha1(secret.encode()).hexdigest()[:32].encode()
    padding = 16 - len(plain) % 16
    sealed = Cipher(algorithms.AES(key), modes.CBC(iv)).encryptor().update(plain + bytes([padding]) * padding)
    return json.dumps({"notification": encode(sealed).decode(), "iv": encode(iv).decode()}).encode()


class ClickBank(Simulator):
    vendor = "clickbank"
    credentials = {"api_key": "API-0123456789ABCDEFGHIJ"}  # noqa: RUF012
    secret = "BEANSHOPSECRET01"
    page_size = 100
    filter_zone = PACIFIC
    """The real one is not known."""

    def __init__(self):
        super().__init__()
        self.transactions = []
        self._numbers = count(1)

    def transact(self, at, amount, *lines, receipt=None, **fields):
        txn = Txn(receipt or f"R{next(self._numbers):07}", at, amount, lines or (Line(amount),), **fields)
        self.transactions.append(txn)
        return txn

    def reverse(self, sale, amount, at, *lines, kind="RFND"):
        lines = lines or (replace(sale.lines[0], paid=amount),)
        self.transactions.append(txn := replace(sale, kind=kind, at=at, total=amount, lines=lines))
        return txn

    def notify(self, txn, version=7):
        """ClickBank calls it a form, though it is JSON."""
        body = envelope(encoded(notification(txn, version)), self.secret)
        return body, {"Content-Type": "application/x-www-form-urlencoded"}

    def sell(self, at, amount, customer=1):
        return self.transact(at, amount, customer=customer).receipt

    def refund(self, order_id, amount, at):
        self.reverse(self._of(order_id)[0], amount, at)

    def delete(self, order_id):
        self.transactions = [txn for txn in self.transactions if txn.receipt != order_id]

    def garble(self, order_id):
        sale = self._of(order_id)[0]
        self.transactions[self.transactions.index(sale)] = replace(sale, total="ask Given")

    def webhook(self, order_id):
        return self.notify(self._of(order_id)[-1])

    def answer(self, request):
        if request.headers.get("authorization") != self.credentials["api_key"] or self.fault == "refused":
            return Reply(b"Access denied", 403)
        if request.headers.get("accept") != "application/json":
            return Reply(b"<orderList/>")
        route = request.path.removeprefix("/rest/1.3/orders2/")
        if route == "count":
            return Reply(len(self._listing(request.query)))
        if route == "list":
            return self._page(self._listing(request.query), int(request.headers.get("page", 1)))
        if not (found := self._of(route)):
            return Reply(b"No such receipt", 404)
        return Reply(b"sku is required", 400) if len(found[0].lines) > 1 else self._page(found, 1)

    def _page(self, found, number):
        start = 0 if self.fault == "looping" else (number - 1) * self.page_size
        end = start + self.page_size
        status = 206 if end < len(found) and self.fault != "truncated" else 200
        return Reply({"orderData": _bare_if_alone(list(map(listed, found[start:end])))} if found else b"", status)

    def _listing(self, query):
        def matches(txn):
            day = str(txn.at.astimezone(self.filter_zone).date())
            return query["startDate"] <= day <= query["endDate"] and self.fault != "empty"

        return sorted(filter(matches, self.transactions), key=lambda txn: txn.at, reverse=True)

    def _of(self, receipt):
        return [txn for txn in self.transactions if txn.receipt == receipt]


def _bare_if_alone(items):
    return items[0] if len(items) == 1 else items
