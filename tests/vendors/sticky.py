"""A Sticky.io account: no paging, silent cuts, errors inside HTTP 200, and local times without an offset."""

import base64
import itertools
import json
from datetime import datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

from tests.vendors.simulator import PHONE, Reply, Simulator

GATEWAY_SECRET = "gateway-security-key"
GROUPS = {"chargeback", "confirmation", "fraud", "refund", "reprocess", "return", "rma", "void"}


def order(order_id="1001", time_stamp="2026-03-02 11:30:05", amount="50.00", customer=1, **fields):
    """An approved first order, as `order_view` gives it."""
    return {
        "response_code": "100",
        **dict.fromkeys(("order_id", "parent_id", "ancestor_id"), order_id),
        **dict.fromkeys(("time_stamp", "acquisition_date"), time_stamp),
        **dict.fromkeys(("child_id", "refund_amount", "refund_date", "void_amount", "void_date"), ""),
        **dict.fromkeys(("billing_cycle", "is_chargeback", "is_test_cc"), "0"),
        "chargeback_date": "",
        "customer_id": str(customer),
        "email_address": f"buyer{customer}@example.com",
        "billing_first_name": "Given",
        "billing_last_name": "Family",
        "billing_street_address": "1 Example Street",
        "customers_telephone": "555-0123",
        "employeeNotes": ["Given Family rang from 555-0123"],
        "utm_info": {"content": PHONE},
        "campaign_id": "4",
        "gateway_id": "1",
        "is_recurring": "1",
        "order_status": "2",
        "order_total": amount,
        "is_refund": "no",
        "is_void": "no",
        "amount_refunded_to_date": "0.00",
        "main_product_id": "21",
        "main_product_quantity": "2",
        "products": [{"product_id": "21", "sku": "SOAP", "name": "Soap", "price": "3.00", "engraving": "Given"}],
    } | fields


def error(code, status=200):
    return Reply({"response_code": code, "error_found": "1", "error_message": "Given Family"}, status)


class Sticky(Simulator):
    vendor = "sticky"
    page_size = 50_000

    def __init__(self):
        super().__init__()
        self.credentials = {"app_key": "soapworks", "username": "ledger-reader", "password": "sticky-pass-1"}
        self.zone = ZoneInfo("America/New_York")
        self.orders = {}
        self.changes = []
        """Each is an order's id, a group key and a local time."""
        self.gateways = {"1": "USD"}
        self.view_size = 500
        """The most orders in one reply to `order_view`."""
        self.counts_past_the_cut = True
        self.times_bound_each_day = False
        self._ids = itertools.count(1001)

    def local(self, at):
        return f"{at.astimezone(self.zone):%Y-%m-%d %H:%M:%S}"

    def sell(self, at, amount, customer=1, **fields):
        order_id = str(next(self._ids))
        self.orders[order_id] = order(order_id, self.local(at), amount, customer) | fields
        return order_id

    def change(self, order_id, group, at, **fields):
        self.orders[order_id] |= fields
        self.changes.append((order_id, group, self.local(at)))

    def refund(self, order_id, amount, at):
        sold = self.orders[order_id]
        total = Decimal(sold["amount_refunded_to_date"]) + Decimal(amount)
        marks = {"is_refund": "yes", "refund_amount": amount, "refund_date": self.local(at)}
        status = "6" if total == Decimal(sold["order_total"]) else sold["order_status"]
        self.change(order_id, "refund", at, **marks, amount_refunded_to_date=str(total), order_status=status)

    def charge_back(self, order_id, at):
        self.change(order_id, "chargeback", at, is_chargeback="1", chargeback_date=self.local(at))

    def delete(self, order_id):
        del self.orders[order_id]

    def garble(self, order_id):
        self.orders[order_id]["order_total"] = "Given Family"

    def webhook(self, order_id):
        body = f"order_id={order_id}&order_total=999.00&email=buyer@example.com&first_name=Given"
        return body.encode(), {"Content-Type": "application/x-www-form-urlencoded", "X-Webhook-Token": self.secret}

    def asked(self, method):
        return [request for request in self.requests if method in request.path.split("/")]

    def answer(self, request):
        login = base64.b64encode("{username}:{password}".format(**self.credentials).encode()).decode()
        if request.headers.get("authorization") != f"Basic {login}":
            return error("200")
        if self.fault == "refused":
            return error("668")
        folder, _, name = request.path.rpartition("/")
        if (request.method, folder) == ("GET", "/api/v2/providers/payment/profiles"):
            return self._gateway(name)
        methods = {"order_find": self._find, "order_find_updated": self._find_updated, "order_view": self._view}
        if (request.method, folder) != ("POST", "/api/v1") or name not in methods:
            return error("700")
        return methods[name](json.loads(request.body))

    def _gateway(self, gateway):
        if gateway not in self.gateways:
            return Reply({"status": "FAILURE"}, 404)
        profile = {"currency": {"code": self.gateways[gateway]}, "fields": {"security_key": GATEWAY_SECRET}}
        return Reply({"status": "SUCCESS", "data": profile})

    def _find(self, query):
        if query.get("criteria") != "all":
            return error("331")
        if not (field := {"create": "time_stamp", "chargeback": "chargeback_date"}.get(query.get("date_type"))):
            return error("384")
        return self._listing(query, [(key, order[field]) for key, order in self.orders.items() if order[field]])

    def _find_updated(self, query):
        groups = set(query.get("group_keys", ()))
        if not groups or groups - GROUPS:
            return error("331")
        changes = [(key, at) for key, group, at in self.changes if group in groups and key in self.orders]
        return self._listing(query, changes)

    def _listing(self, query, dated):
        if query.get("campaign_id") != "all":
            return error("400")
        first, last = (_moment(query[f"{end}_date"], query[f"{end}_time"]) for end in ("start", "end"))
        if first > last:
            return error("335")
        if self.times_bound_each_day:
            dated = [(key, at) for key, at in dated if first[11:] <= at[11:] <= last[11:]]
        ids = list(dict.fromkeys(key for key, at in dated if first <= at <= last or self.fault == "looping"))
        if not ids or self.fault == "empty":
            return Reply({"response_code": "333"})
        sent = ids[: self.page_size][self.fault == "truncated" :]
        total = len(ids if self.counts_past_the_cut else sent)
        return Reply({"response_code": "100", "total_orders": str(total), "order_id": sent})

    def _view(self, query):
        ids = [str(number) for number in query["order_id"]]
        if len(ids) > 500:
            return error("350")
        data = {key: self.orders.get(key, {"response_code": "350"}) for key in ids[: self.view_size]}
        if len(ids) == 1:
            return Reply(data[ids[0]])
        return Reply({"response_code": "100", "total_orders": str(len(ids)), "order_id": ids, "data": data})


def _moment(day, time):
    return f"{datetime.strptime(f'{day} {time} +0000', '%m/%d/%Y %H:%M:%S %z'):%Y-%m-%d %H:%M:%S}"
