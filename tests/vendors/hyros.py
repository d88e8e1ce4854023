"""The REST API and the webhooks of one HYROS account."""

import hashlib
import hmac
import time
from collections import defaultdict
from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal
from itertools import count

import msgspec

from tests.vendors.simulator import Reply, Simulator

ROOT = "/v1/api/v1.0"
encode = msgspec.json.Encoder(decimal_format="number").encode


def error(message, status=400):
    return Reply({"result": "ERROR", "message": [message]}, status)


def java(at):
    return f"{at.astimezone(UTC):%a %b %d %H:%M:%S} UTC {at.astimezone(UTC).year}"


def digest(text):
    return hashlib.sha256(str(text).encode()).hexdigest()


def signature(secret, body, sent=None):
    sent = int(time.time()) if sent is None else sent
    signed = hmac.new(secret.encode(), b"%d.%b" % (sent, body), "sha256")
    return {"X-Hyros-Signature": f"t={sent},v1={signed.hexdigest()}"}


class Sale(msgspec.Struct):
    """Only what sets a sale apart is stored, so that 100,000 take little room."""

    id: str
    order_id: str
    at: datetime
    price: object
    customer: int
    clicked_at: datetime
    joined_at: datetime
    recurring: bool = False
    refunded: Decimal = Decimal(0)
    refunded_at: datetime | None = None
    merged_into: int | None = None


class Hyros(Simulator):
    vendor = "hyros"
    credentials = {"api_key": "API_5d1c0a7be2"}  # noqa: RUF012
    secret = "ssk-0f3e9a"
    page_size = 250
    zone, zone_name = timezone(timedelta(hours=-5)), "-05:00"
    bounds_are_inclusive = False
    id_quote = ""
    currency = "USD"

    def __init__(self):
        super().__init__()
        self.routes = {"/sales": self._sales, "/user-info": self._user_info, "/ad-accounts": self._ad_accounts}
        """Each endpoint, as a function from a query to a `Reply`."""
        self.denied = {}
        """The reply to each endpoint whose role the key lacks."""
        self.ad_accounts = []
        self.orders = defaultdict(list)
        self._days = defaultdict(dict)
        self._numbers = count(1001)
        self._cursors = {}
        self._last_listing = None

    def add(self, at, amount, customer=1, order_id=None, **fields):
        """Adds a sale, to a new order unless one is named, and returns it."""
        number, at = next(self._numbers), at.astimezone(UTC).replace(microsecond=0)
        times = {"clicked_at": at - timedelta(minutes=9), "joined_at": at - timedelta(minutes=2)}
        sale = Sale(f"sle-{digest(number)}", order_id or f"77{number}", at, Decimal(amount), customer, **times | fields)
        self.orders[sale.order_id].append(sale)
        self._days[at.date()][sale.id] = sale
        self._last_listing = None
        return sale

    def sell(self, at, amount, customer=1):
        return self.add(at, amount, customer).order_id

    def refund(self, order_id, amount, at):
        sale = self.orders[order_id][0]
        sale.refunded, sale.refunded_at = sale.refunded + Decimal(amount), at
        self._last_listing = None

    def delete(self, order_id):
        for sale in self.orders.pop(order_id):
            del self._days[sale.at.date()][sale.id]
        self._last_listing = None

    def edit(self, order_id, amount):
        """Edits an order as HYROS does: by deleting its sale, and making a new one."""
        [old] = self.orders[order_id]
        self.delete(order_id)
        self.add(old.at, amount, old.customer, order_id)

    def garble(self, order_id):
        self.orders[order_id][0].price = "ask Given"

    def webhook(self, order_id):
        body = encode(self.event(self.orders[order_id][0]))
        return body, signature(self.secret, body)

    def event(self, sale):
        def local(at):
            return at.astimezone(self.zone).isoformat(timespec="seconds")

        listed, joined = self.listed(sale), local(sale.joined_at)
        lead = {name: fact for name, fact in listed["lead"].items() if name not in ("id", "creationDate", "originLead")}
        product = {"id": "pdt-7", "quantity": 1, "name": "beans", "tag": "$beans"}
        body = {name: listed[name] for name in ("id", "orderId", "qualified", "score", "recurring")} | {
            "type": "SALE",
            "date": local(sale.at),
            "UTCDate": local(sale.at),
            "attribution": [],
            "lead": lead | {"joinDate": joined, "UTCJoinDate": joined},
            "product": product | {"price": listed["price"], "USDPrice": listed["usdPrice"]},
        }
        return {
            "subscriptionId": "sub-7",
            "eventId": f"evt-{digest((sale.id, sale.refunded))[:32]}",
            "type": "sale.refunded" if sale.refunded else "sale.attributed",
            "timestamp": local(sale.refunded_at or sale.at),
            "body": body | ({"refundedDate": local(sale.refunded_at)} if sale.refunded_at else {}),
        }

    def listed(self, sale):
        """A sale at full width, as `/sales` gives it."""
        price = {"price": sale.price, "discount": 0, "hardCost": None, "refunded": sale.refunded, "currency": "USD"}
        source = _SOURCE | {"clickDate": f"{sale.clicked_at.astimezone(self.zone):%Y-%m-%dT%H:%M:%S}Z"}
        origin = {"originLead": _lead(sale.merged_into) | {"isOriginLead": True}} if sale.merged_into else {}
        return {
            "id": sale.id,
            "orderId": sale.order_id,
            "creationDate": java(sale.at),
            "qualified": True,
            "score": 1,
            "recurring": sale.recurring,
            "quantity": 1,
            "lead": _lead(sale.customer) | {"creationDate": java(sale.joined_at)} | origin,
            "firstSource": source,
            "lastSource": source,
            "price": price,
            "usdPrice": price,
            "product": _PRODUCT,
            "provider": {"id": sale.id, "integration": _INTEGRATION},
        } | ({"refundDate": java(sale.refunded_at)} if sale.refunded_at else {})

    def answer(self, request):
        path = request.path.removeprefix(ROOT)
        if request.headers.get("api-key") != self.credentials["api_key"]:
            return error("Api key not valid", 401)
        if request.headers.get("accessible-account-id") != self.credentials.get("account_id"):
            return error("The account is not connected", 403)
        if not request.path.startswith(ROOT) or path not in self.routes:
            return Reply(b"", 404)
        if self.fault == "refused":
            return error("Missing role GET_SALES", 403)
        return self.denied.get(path) or self.routes[path](request.query)

    def page(self, query, found, shown=lambda row: row):
        """One page of any listing. A cursor is a position, so rows repeat when newer ones arrive."""
        size, cursor, asked = int(query.get("pageSize", 50)), query.get("pageId"), query | {"pageId": None}
        if not 1 <= size <= 250:
            return error("Page size must be between 1 and 250")
        if cursor and (cursor not in self._cursors or self.fault == "truncated"):
            return error("Invalid page id")
        began_as, start = self._cursors.get(cursor, (asked, 0))
        start = start if began_as == asked and self.fault != "looping" else 0
        end, found = start + min(size, self.page_size), [] if self.fault == "empty" else found
        body = {"result": list(map(shown, found[start:end])), "request_id": digest(len(self.requests))[:32]}
        if end < len(found):
            body["nextPageId"] = digest(len(self._cursors))
            self._cursors[body["nextPageId"]] = asked, end
        return Reply(encode(body))

    def _user_info(self, query):
        profile = {"email": "owner@example.com", "timezone": self.zone_name}
        return Reply({"result": {"userProfile": profile, "trueTrackingData": {"OUTBOUND_CURRENCY": self.currency}}})

    def _ad_accounts(self, query):
        return self.page(query, self.ad_accounts)

    def _sales(self, query):
        """Any other parameter is ignored."""
        filters = [query.get(name) for name in ("fromDate", "toDate", "saleRefundedState", "ids")]
        if query.get("ids", "").count(",") >= 50:
            return error("At most 50 ids are allowed")
        if not self._last_listing or self._last_listing[0] != filters:
            try:
                self._last_listing = filters, self._matching(*filters)
            except ValueError:
                return error("Invalid date format. Please, read the API documentation")
        return self.page(query, self._last_listing[1], self.listed)

    def _matching(self, after, before, refunded, ids):
        after, before = self._bound(after or "1990-01-01"), self._bound(before or "2090-01-01")
        days = (sales for day, sales in self._days.items() if after.date() <= day <= before.date())
        found = [
            sale
            for sales in days
            for sale in sales.values()
            if (after < sale.at < before or (self.bounds_are_inclusive and sale.at in (after, before)))
            and (refunded != "REFUNDED" or sale.refunded)
            and (not ids or f"{self.id_quote}{sale.id}{self.id_quote}" in ids.split(","))
        ]
        return sorted(found, key=lambda sale: (sale.at, sale.id), reverse=True)

    def _bound(self, text):
        at = datetime.fromisoformat(text)
        return at.replace(tzinfo=at.tzinfo or self.zone).astimezone(UTC)


def _lead(customer):
    return {
        "email": f"buyer{customer}@example.com",
        "id": digest(f"lead {customer}"),
        "firstName": "Given",
        "lastName": "Family",
        "ips": ["198.51.100.23"],
        "phoneNumbers": ["555-0123"],
        "tags": ["!clicked", "@coffee-lovers", "$beans"],
    }


_INTEGRATION = {"name": "Coffee store", "id": f"exi-{digest('store')}", "type": "SHOPIFY"}
_PRODUCT = {
    "id": digest("beans")[:32],
    "name": "beans",
    "tag": "$beans",
    "sku": "BEANS-1",
    "provider": {"id": "4400017", "integration": _INTEGRATION},
    "category": {"id": digest("coffee")[:32], "name": "coffee"},
}
_SOURCE = {
    "sourceLinkId": digest("coffee lovers"),
    "name": "coffee lovers",
    "tag": "@coffee-lovers",
    "disregarded": False,
    "organic": False,
    "clickId": "click-7f21",
    "trafficSource": {"id": f"cat-{digest('facebook')[:32]}", "name": "facebook"},
    "goal": {"id": f"cat-{digest('all')[:32]}", "name": "all"},
    "category": {"id": f"cat-{digest('autumn')[:32]}", "name": "autumn"},
    "adSource": {"adSourceId": "2380000021", "adAccountId": "9100000001", "platform": "FACEBOOK"},
    "sourceLinkAd": {"name": "pour-over video", "adSourceId": "2380000031"},
}
