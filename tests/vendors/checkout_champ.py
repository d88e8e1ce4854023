"""The `transactions/query` and `transactions/summary` endpoints and the postbacks of Checkout Champ and Konnektive."""

from collections import Counter, defaultdict
from datetime import date, timedelta
from decimal import Decimal
from itertools import count
from operator import itemgetter
from urllib.parse import parse_qsl, urlencode
from zoneinfo import ZoneInfo

import msgspec

from tests.vendors.simulator import PHONE, Reply, Simulator

NO_ROWS = "No transactions matching those parameters could be found"
NOT_LISTED = "IP must be whitelisted - 203.0.113.7"
NOT_GRANTED = "API user does not have access to this endpoint"
BAD_LOGIN = "Invalid loginId or password"
"""The real wording is not known, nor is the noun in `NO_ROWS`."""

_NULLS = """
    parentTxnId recycleNumber surcharge chargebackAmount chargebackDate chargebackReasonCode chargebackNote
    refundReason refundProductName refundItemId address2 UTMTerm affId sourceTitle sourceValue1 sourceValue2
    sourceValue3 sourceValue4 sourceValue5 custom2 custom3 custom4 custom5 customFields prepaidType achBankName
    achRoutingNumber achAccountNumber 3DTxnResult arn orderAgentName cascadeId
"""
_USUAL = dict.fromkeys(_NULLS.split()) | {
    "txnType": "SALE",
    "responseType": "SUCCESS",
    "responseText": "Charged Given Family",
    "orderType": "NEW_SALE",
    "billingCycleNumber": 1,
    "currencyCode": "USD",
    "currencySymbol": "$",
    "isChargedback": 0,
    "firstName": "Given",
    "lastName": "Family",
    "phoneNumber": "555-0123",
    "address1": "1 Example Street",
    "city": "Springfield",
    "state": "OR",
    "country": "US",
    "postalCode": "97477",
    "ipAddress": "198.51.100.23",
    "campaignId": "4",
    "campaignName": "Coffee funnel",
    "campaignCategoryName": "Coffee",
    "UTMSource": "google",
    "UTMMedium": "cpc",
    "UTMCampaign": "autumn",
    "UTMContent": PHONE,
    "custom1": "A gift for Given",
    "paySource": "CREDITCARD",
    "paySourceId": 301,
    "cardType": "VISA",
    "cardBin": "411111",
    "cardLast4": "1111",
    "cardIsPrepaid": 0,
    "cardIsDebit": 0,
    "merchant": "Main gateway",
    "merchantId": 2,
    "merchantDescriptor": "COFFEE CLUB",
    "midNumber": "700100200",
    "authCode": "A1B2C3",
    "avsResponse": "Y",
    "cvvResponse": "M",
}
_FILTERS = "orderId", "customerId", "txnType", "responseType", "isChargedback"


def item(price, kind="OFFER", **fields):
    product = {"productId": "8", "product": "Grinder"} if kind == "UPSALE" else {"productId": "7", "product": "Beans"}
    amounts = {"price": price, "shipping": "0.00", "salesTax": "0.00", "quantity": "1"}
    return product | {"productType": kind, "purchaseId": None} | amounts | fields


def error(message):
    return Reply({"result": "ERROR", "message": message})


def whole(txn):
    """A transaction at full width. Only what sets it apart is stored, so that 100,000 take little room."""
    number = txn["transactionId"]
    derived = {
        "clientOrderId": txn["orderId"],
        "actualOrderId": _numeric(txn["orderId"]),
        "clientTxnId": f"{number:010X}",
        "merchantTxnId": str(8_000_000_000 + number),
        "emailAddress": f"buyer{txn['customerId']}@example.com",
        "items": [item(txn["totalAmount"])],
    }
    return _USUAL | derived | txn


class CheckoutChamp(Simulator):
    vendor = "checkout_champ"
    credentials = {"login_id": "ledger-api-user", "password": "a p+ss=word%"}  # noqa: RUF012
    page_size = 200
    zone = ZoneInfo("America/New_York")

    def __init__(self):
        super().__init__()
        self.orders = defaultdict(list)
        self._days = {"dateCreated": defaultdict(dict), "dateUpdated": defaultdict(dict)}
        self._numbers = count(1001)
        self._last_listing = None
        self.grants_summary = True
        self.summary_requests = []
        """Kept apart, so that `requests` counts what was asked about transactions."""

    def transact(self, at, amount, order_id=None, customer=1, **fields):
        """Adds a transaction, to a new order unless one is named, and returns it. `fields` are the vendor's."""
        number, stamp = next(self._numbers), self._stamp(at)
        txn = {
            "transactionId": number,
            "orderId": order_id or f"C{number:09X}",
            "dateCreated": stamp,
            "dateUpdated": stamp,
            "totalAmount": amount,
            "customerId": customer,
        } | fields
        self.orders[txn["orderId"]].append(txn)
        self._index(txn)
        return txn

    def reverse(self, parent, amount, at, kind="REFUND", **fields):
        link = {"txnType": kind, "parentTxnId": parent["transactionId"], "items": []}
        return self.transact(at, amount, parent["orderId"], parent["customerId"], **link | fields)

    def restate(self, txn, at=None, **fields):
        """Changes a transaction in place. Without a time, `dateUpdated` does not show it."""
        self._unindex(txn)
        txn |= fields | ({"dateUpdated": self._stamp(at)} if at else {})
        self._index(txn)

    def charge_back(self, txn, amount, at, quietly=False):
        day = f"{self._stamp(at)[:10]} 00:00:00"
        self.restate(txn, None if quietly else at, isChargedback=1, chargebackAmount=amount, chargebackDate=day)

    def sell(self, at, amount, customer=1):
        return self.transact(at, amount, customer=customer)["orderId"]

    def refund(self, order_id, amount, at):
        self.reverse(self.orders[order_id][0], amount, at)

    def delete(self, order_id):
        for txn in self.orders.pop(order_id):
            self._unindex(txn)

    def garble(self, order_id):
        self.restate(self.orders[order_id][0], totalAmount="ask Given")

    def webhook(self, order_id):
        txn = whole(self.orders[order_id][-1])
        fields = {
            "orderId": txn["actualOrderId"],
            "clientOrderId": order_id,
            "transactionId": txn["merchantTxnId"],
            "actualTransactionId": txn["transactionId"],
            "orderTotal": txn["totalAmount"],
            "emailAddress": txn["emailAddress"],
        }
        headers = {"Content-Type": "application/x-www-form-urlencoded", "X-Webhook-Token": self.secret}
        return urlencode(fields).encode(), headers

    def answer(self, request):
        asked = parameters(request)
        if {"login_id": asked.get("loginId"), "password": asked.get("password")} != self.credentials:
            return error(BAD_LOGIN)
        if request.path == "/transactions/summary/":
            self.requests.remove(request)
            self.summary_requests.append(request)
            return self._summary(asked) if self.grants_summary else error(NOT_GRANTED)
        if request.path != "/transactions/query/":
            return error(NOT_GRANTED)
        if self.fault == "refused":
            return error(NOT_LISTED)
        if not (asked.keys() >= {"startDate", "endDate"} or "orderId" in asked):
            return error("startDate and endDate are required")
        page, size = int(asked.pop("page", 1)), min(int(asked.pop("resultsPerPage", 25)), self.page_size)
        found = self._listing(asked)
        start = 0 if self.fault == "looping" else (page - 1) * size
        rows = found[start : start + size]
        if self.fault == "empty" or not rows:
            return error(NO_ROWS)
        if self.fault == "truncated" and page > 1:
            return error("The query could not be completed")
        message = {
            "totalResults": len(found),
            "resultsPerPage": (size, str(size), None)[len(self.requests) % 3],
            "page": page,
            "data": list(map(whole, rows)),
            "params": None,
            "errors": None,
            "sortBy": "dateCreated",
            "sortDir": int(asked.get("sortDir", 0)),
        }
        return Reply(msgspec.json.encode({"result": "SUCCESS", "message": message}))

    def _summary(self, asked):
        if (asked.get("reportType"), asked.get("dateRangeType")) != ("date", "txnDate"):
            return error("reportType and dateRangeType are required")
        days = defaultdict(Counter)
        for txn in (_USUAL | txn for order in self.orders.values() for txn in order):
            if txn["responseType"] == "SUCCESS" and txn["cardType"] != "TESTCARD":
                sale = "rebill" if txn["billingCycleNumber"] > 1 else "newSale"
                kind = {"SALE": sale, "CAPTURE": sale, "REFUND": "refund"}.get(txn["txnType"])
                if kind and txn["totalAmount"].replace(".", "").isdecimal():
                    days[txn["dateCreated"][:10]][f"{kind}Rev"] += Decimal(txn["totalAmount"])
                if txn["isChargedback"]:
                    days[txn["chargebackDate"][:10]]["chargebackRev"] += Decimal(txn["chargebackAmount"])
        first, last = str(_day(asked["startDate"])), str(_day(asked["endDate"]))
        lines = [_summary_line(day, sums) for day, sums in sorted(days.items()) if first <= day <= last]
        return Reply({"result": "SUCCESS", "message": lines}) if lines else error(NO_ROWS)

    def _listing(self, asked):
        if self._last_listing and self._last_listing[0] == asked:
            return self._last_listing[1]
        if "orderId" in asked:
            found = self.orders.get(asked["orderId"], [])
        else:
            index = self._days[asked.get("dateRangeType", "dateCreated")]
            first, last = _day(asked["startDate"]), _day(asked["endDate"])
            days = (str(first + timedelta(n)) for n in range((last - first).days + 1))
            found = [txn for day in days for txn in index.get(day, {}).values()]
        for name in asked.keys() & _FILTERS:
            found = [txn for txn in found if str(txn.get(name, _USUAL.get(name))) == asked[name]]
        found = sorted(found, key=itemgetter("dateCreated", "transactionId"), reverse=asked.get("sortDir") != "1")
        self._last_listing = asked, found
        return found

    def _index(self, txn):
        self._last_listing = None
        for field, index in self._days.items():
            index[txn[field][:10]][txn["transactionId"]] = txn

    def _unindex(self, txn):
        self._last_listing = None
        for field, index in self._days.items():
            del index[txn[field][:10]][txn["transactionId"]]

    def _stamp(self, at):
        return at.astimezone(self.zone).isoformat(" ")[:19]


def parameters(request):
    return request.query | dict(parse_qsl(request.body.decode()))


def _summary_line(day, sums):
    """How the vendor works out its gross and net is not published."""
    sums["grossRevenue"] = sums["newSaleRev"] + sums["rebillRev"]
    sums["netRevenue"] = sums["grossRevenue"] - sums["refundRev"] - sums["chargebackRev"]
    names = "newSaleRev", "rebillRev", "refundRev", "chargebackRev", "grossRevenue", "netRevenue", "salesTax"
    return {"date": day} | {name: f"{sums[name]:.2f}" for name in names}


def _numeric(order_id):
    return int(order_id[-6:], 36)


def _day(text):
    """A time written after the date is ignored."""
    text = text.split()[0]
    if "/" not in text:
        return date.fromisoformat(text)
    month, day, year = map(int, text.split("/"))
    return date(2000 + year % 100, month, day)
