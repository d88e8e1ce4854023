"""An UltraCart account: orders that show only what is expanded, offset paging, and batches of events."""

import base64
import itertools
import json
from datetime import datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

from tests.vendors.simulator import PHONE, Reply, Simulator

EXPANSIONS = {"item": "items", "coupon": "coupons"} | {
    name: name for name in ("summary", "billing", "payment", "auto_order", "utms", "checkout", "channel_partner")
}
EVERYTHING = ",".join(EXPANSIONS)
DATES = {
    "creation": lambda order: order["creation_dts"],
    "payment": lambda order: order["payment"].get("payment_dts"),
    "refund": lambda order: order.get("refund_dts"),
}


def eastern(at):
    return at.astimezone(ZoneInfo("America/New_York")).isoformat(timespec="seconds")


def money(amount, localized=None):
    """A float here is written as the shortest text that reads back as it, which is the amount as given."""
    return {"value": float(amount), "localized": float(localized or amount), "localized_formatted": f"${amount}"}


def item(name, price, quantity=1, **fields):
    """`price` is the whole line's."""
    return {
        "merchant_item_id": name,
        "description": name.title(),
        "item_index": 0,
        "quantity": quantity,
        "cost": money(Decimal(price) / quantity),
        "total_cost_with_discount": money(price),
        "options": [{"label": "Engraving", "value": "Given Family"}],
    } | fields


def order(order_id="SOAP-1001", at="2026-03-02T11:30:05-05:00", total="50.00", customer=1, refunded=None, **fields):
    """A paid order with everything expanded. A field given as None is left out."""
    whole = {
        "merchant_id": "SOAP",
        "order_id": order_id,
        "creation_dts": at,
        "current_stage": "Completed Order",
        "billing": {
            "email": f"buyer{customer}@example.com",
            "first_name": "Given",
            "last_name": "Family",
            "address1": "1 Example Street",
            "day_phone": "555-0123",
        },
        "payment": {"payment_method": "Credit Card", "payment_status": "Processed", "payment_dts": at},
        "summary": {"total": money(total)} | ({"total_refunded": money(refunded)} if refunded else {}),
        "items": [item("SOAP", total)],
        "checkout": {"storefront_host_name": "soap.test", "custom_field1": "Given Family"},
        "utms": [{"utm_content": PHONE}],
    }
    return {name: value for name, value in (whole | fields).items() if value is not None}


def expanded(whole, expansion):
    hidden = {field for name, field in EXPANSIONS.items() if name not in expansion.split(",")}
    return {field: value for field, value in whole.items() if field not in hidden}


def batch(*events):
    return json.dumps({"events": list(events)}).encode()


def error(status):
    return Reply(
        {"error": dict.fromkeys(("developer_message", "user_message"), "Given Family"), "metadata": {}}, status
    )


def listing(orders, **result_set):
    result_set = {"count": len(orders), "next_offset": 0} | result_set
    return Reply({"orders": orders, "success": True, "metadata": {"result_set": result_set, "payload_name": "orders"}})


class UltraCart(Simulator):
    vendor = "ultracart"
    page_size = 200

    def __init__(self):
        super().__init__()
        self.credentials = {"api_key": "ultracart-simple-key-1"}
        self.orders = {}
        self.max_limit = 200
        self.max_offset = 1_000_000
        self.sortable = {"order_id"}
        self.gives_total = True
        self.includes_bounds = True
        self._ids = itertools.count(1001)

    def sell(self, at, amount, customer=1, **fields):
        order_id = f"SOAP-{next(self._ids):010}"
        self.orders[order_id] = order(order_id, eastern(at), amount, customer, **fields)
        return order_id

    def refund(self, order_id, amount, at, line=None):
        sold = self.orders[order_id]
        sold["refund_dts"] = eastern(at)
        for part in [sold["summary"], *([] if line is None else [sold["items"][line]])]:
            part["total_refunded"] = money(
                Decimal(str(part.get("total_refunded", money(0))["value"])) + Decimal(amount)
            )
        if sold["summary"]["total_refunded"]["value"] == sold["summary"]["total"]["value"]:
            sold["payment"]["payment_status"] = "Refunded"

    def delete(self, order_id):
        del self.orders[order_id]

    def garble(self, order_id):
        self.orders[order_id]["summary"]["total"]["value"] = "Given Family"

    def webhook(self, order_id, event="order_update", expansion=EVERYTHING):
        login = base64.b64encode(f"ultracart:{self.secret}".encode()).decode()
        return batch({event: expanded(self.orders[order_id], expansion)}), {"Authorization": f"Basic {login}"}

    def answer(self, request):
        if request.headers.get("x-ultracart-simple-key") != self.credentials["api_key"]:
            return error(401)
        if self.fault == "refused":
            return error(410)
        if request.headers.get("x-ultracart-api-version") != "2017-03-01":
            return error(400)
        methods = {"/rest/v2/order/orders/query": self._query, "/rest/v2/order/orders/batch": self._batch}
        if request.method != "POST" or request.path not in methods:
            return error(404)
        body, expansion = json.loads(request.body), request.query.get("_expand", "")
        if body.get("query_target") != "origin":
            expansion = ",".join(set(expansion.split(",")) - {"item"})
        return methods[request.path](body, request.query, expansion)

    def _batch(self, body, query, expansion):
        if len(body["order_ids"]) > 500:
            return error(400)
        return listing([expanded(self.orders[key], expansion) for key in body["order_ids"] if key in self.orders])

    def _query(self, body, query, expansion):
        limit, offset, sort = int(query.get("_limit", 100)), int(query.get("_offset", 0)), query.get("_sort")
        dates = [date for date in DATES if f"{date}_date_begin" in body]
        if not dates or limit > self.max_limit or offset > self.max_offset or (sort and sort not in self.sortable):
            return error(400)
        if self.fault == "empty":
            return Reply({"success": True, "metadata": {}})
        found = [order for order in self.orders.values() if all(self._matches(order, date, body) for date in dates)]
        if self.fault == "looping":
            found, offset = list(self.orders.values()), 0
        end = offset + min(limit, self.page_size)
        result_set = {"offset": offset, "limit": limit} | ({"total_records": len(found)} if self.gives_total else {})
        if end < len(found) and self.fault != "truncated":
            result_set |= {"more": True, "next_offset": end}
        return listing([expanded(order, expansion) for order in found[offset:end]], **result_set)

    def _matches(self, whole, date, body):
        if not (stamp := DATES[date](whole)):
            return False
        begin, at, end = map(datetime.fromisoformat, (body[f"{date}_date_begin"], stamp, body[f"{date}_date_end"]))
        return begin <= at <= end if self.includes_bounds else begin < at < end
