"""Shopify's GraphQL Admin API. It runs each query against Shopify's real schema, over orders kept as webhook bodies."""

import gzip
import itertools
import json
import math
import re
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from functools import cache
from urllib.parse import parse_qsl

import graphql

from tests.support.brand import sample
from tests.vendors import shopify
from tests.vendors.simulator import Reply, Simulator

DISPUTES = "read_shopify_payments_disputes"
APP = {"shop": "tea.myshopify.com", "client_id": "an-app-id", "client_secret": shopify.SECRET}
_TERM = re.compile(r"(\w+):(>=|<)'([^']+)'")
_API_ONLY = ("payments", "agreements", "journey", "rate")


@cache
def _schema():
    document = json.loads(gzip.decompress(sample("shopify/schema/admin_2026-10.json.gz").read_bytes()))
    return graphql.build_client_schema(document["data"], assume_valid=True)


@cache
def _parsed(query):
    document = graphql.parse(query)
    return document, graphql.validate(_schema(), document)


def payment(payment_id, amount, kind="SALE", status="SUCCESS", parent=None):
    return {"id": payment_id, "amount": amount, "kind": kind, "status": status, "parent": parent}


def agreement(at, *sales, app="One Click Upsell", reason="ORDER_EDIT"):
    """Each sale is its line's id (None for shipping), its amount with tax, and optionally its action."""
    return {"at": at, "sales": sales, "app": app, "reason": reason}


class ShopifyAdmin(Simulator):
    vendor = "shopify"
    secret = shopify.SECRET
    page_size = 250

    def __init__(self):
        super().__init__()
        _schema()
        self.credentials = {"shop": "tea.myshopify.com", "access_token": "shpat_simulated"}
        self.scopes = {"read_orders", "read_all_orders", DISPUTES}
        self.orders, self.disputes, self.subscriptions = {}, {}, set()
        self.agreements_readable = self.email_approved = True
        self.max_cost = 1000
        self.bucket = None
        """The points available, or None for plenty. Only `rest` refills it."""
        self.throttled = 0
        self._ids = itertools.count(9001)

    def put(self, body, **api_only):
        """`payments`, `agreements`, `journey`, and `rate`: the euros that the buyer pays for a dollar."""
        self.orders[str(body["id"])] = body | api_only
        return str(body["id"])

    def sell(self, at, amount, customer=1):
        made = {"created_at": at.isoformat(), "updated_at": at.isoformat(), "email": f"buyer{customer}@example.com"}
        site = "/tea?utm_source=facebook&utm_campaign=spring+sale&utm_content=202-555-0123"
        body = shopify.order(amount, id=next(self._ids), landing_site=site, **made)
        return self.put(body, payments=[payment(1, amount)])

    def refund(self, order_id, amount, at):
        order = self.orders[order_id]
        order["refunds"].append(shopify.refund(amount, id=next(self._ids), created_at=at.isoformat()))
        order |= {"updated_at": at.isoformat(), "financial_status": "partially_refunded"}

    def delete(self, order_id):
        del self.orders[order_id]

    def garble(self, order_id):
        self.orders[order_id]["total_price"] = "lots"

    def webhook(self, order_id):
        return shopify.webhook("orders/updated", {k: v for k, v in self.orders[order_id].items() if k not in _API_ONLY})

    def rest(self, seconds):
        if self.bucket is not None:
            self.bucket = min(self.bucket + math.ceil(seconds * 100), 2000)

    def answer(self, request):
        if request.path == "/admin/oauth/access_token":
            form = dict(parse_qsl(request.body.decode())) | {"shop": APP["shop"]}
            if form != APP | {"grant_type": "client_credentials"}:
                return Reply({"error": "invalid_client"}, 400)
            return Reply({"access_token": "granted", "scope": ",".join(self.scopes), "expires_in": 86399})
        if request.path != "/admin/api/2026-10/graphql.json":
            return Reply({"errors": "Not Found"}, 404)
        if request.headers.get("x-shopify-access-token") not in ("shpat_simulated", "granted"):
            return Reply({"errors": "Invalid API key or access token"}, 401)
        asked = json.loads(request.body)
        return Reply(self._run(asked["query"], asked["variables"]))

    def _run(self, query, variables):
        document, invalid = _parsed(query)
        if invalid:
            return {"errors": [error.formatted for error in invalid]}
        operation = document.definitions[0]
        cost = _cost(operation.selection_set, _schema().get_root_type(operation.operation), variables)
        if cost > self.max_cost:
            extensions = {"code": "MAX_COST_EXCEEDED", "cost": cost, "maxCost": self.max_cost}
            return {"errors": [{"message": "Query cost is too high", "extensions": extensions}]}
        if self.bucket is not None and cost > self.bucket:
            self.throttled += 1
            reply = {"errors": [{"message": "Throttled", "extensions": {"code": "THROTTLED"}}]}
        else:
            self.bucket = self.bucket and self.bucket - cost
            reply = graphql.execute_sync(_schema(), document, self._root(), variable_values=variables).formatted
        available = 2000 if self.bucket is None else self.bucket
        status = {"maximumAvailable": 2000.0, "currentlyAvailable": available, "restoreRate": 100.0}
        return reply | {"extensions": {"cost": {"requestedQueryCost": cost, "throttleStatus": status}}}

    def _root(self):
        return {
            "currentAppInstallation": {"accessScopes": [{"handle": scope} for scope in self.scopes]},
            "orders": self._list_orders,
            "ordersCount": self._count,
            "order": self._node,
            "node": self._node,
            "disputes": self._list_disputes,
            "dispute": self._one_dispute,
            "webhookSubscriptionCreate": self._subscribe,
        }

    def _need(self, scope, value=None):
        if scope not in self.scopes:
            raise graphql.GraphQLError("Access denied", extensions={"code": "ACCESS_DENIED", "requiredAccess": scope})
        return value

    def _visible(self):
        self._need("read_orders")
        wall = datetime.now(UTC) - timedelta(days=100_000 if "read_all_orders" in self.scopes else 60)
        return [order for order in self.orders.values() if _time(order["created_at"]) > wall]

    def _matching(self, query):
        if self.fault == "refused":
            self._need("a_scope_that_was_taken_away")
        return [] if self.fault == "empty" else _search(self._visible(), "" if self.fault == "unfiltered" else query)

    def _count(self, _, query, limit):
        count = len(self._matching(query))
        return {"count": min(count, limit), "precision": "AT_LEAST" if count > limit else "EXACT"}

    def _list_orders(self, _, query, first, after=None, **more):
        found = sorted(self._matching(query), key=lambda order: _time(order[more["sortKey"].lower()]))
        page = self._page(found[:-1] if self.fault == "truncated" else found, first, after)
        if self.fault == "looping":
            page = self._page(found, first, None) | {"pageInfo": {"hasNextPage": True, "endCursor": "1"}}
        return page | {"nodes": [self._order(order) for order in page["nodes"]]}

    def _node(self, _, id):
        for order in self._visible():
            if id == _gid("Order", order["id"]):
                return self._order(order)
            for refund in order["refunds"]:
                if id == _gid("Refund", refund["id"]):
                    return self._refund(refund, order)
        return None

    def _page(self, items, first, after):
        start = int(after or 0)
        end = start + min(first, self.page_size)
        return {"nodes": items[start:end], "pageInfo": {"hasNextPage": end < len(items), "endCursor": str(end)}}

    def _connection(self, items):
        return lambda _, first, after=None, **more: self._page(items, first, after)

    def _order(self, order):
        customer = order.get("customer")
        site = order.get("landing_site")
        visit = site and {"landingPage": f"https://tea.example{site}", "utmParameters": None}
        shipping = [
            _priced(line) | {"originalPriceSet": _bag(line["price"]), "isRemoved": line.get("is_removed", False)}
            for line in order.get("shipping_lines", [])
        ]
        return {
            "__typename": "Order",
            "id": _gid("Order", order["id"]),
            "name": order["name"],
            "createdAt": _utc(order["created_at"]),
            "updatedAt": _utc(order["updated_at"]),
            "processedAt": _utc(order.get("processed_at") or order["created_at"]),
            "cancelledAt": _utc(order["cancelled_at"]),
            "edited": bool(order.get("agreements")),
            "discountCodes": [code["code"] for code in order.get("discount_codes") or []],
            "customer": lambda _: self._need("read_customers", customer and {"id": _gid("Customer", customer["id"])}),
            "totalTaxSet": order.get("total_tax") and _bag(order["total_tax"]),
            "test": order["test"],
            "email": lambda _: self._email(order),
            "tags": [tag.strip() for tag in order["tags"].split(",") if tag],
            "sourceName": order["source_name"],
            "taxesIncluded": order["taxes_included"],
            "currencyCode": order["currency"],
            "displayFinancialStatus": order["financial_status"] and order["financial_status"].upper(),
            "totalPriceSet": _bag(order["total_price"], order),
            "currentTotalPriceSet": _bag(order["current_total_price"]),
            "totalOutstandingSet": _bag(order["total_outstanding"]),
            "customerJourneySummary": order.get("journey", {"ready": True, "lastVisit": visit}),
            "lineItems": self._connection([self._line(line) for line in order["line_items"]]),
            "shippingLines": self._connection(shipping),
            "transactions": [
                payment
                | {
                    "id": _gid("OrderTransaction", payment["id"]),
                    "parentTransaction": payment["parent"] and {"id": _gid("OrderTransaction", payment["parent"])},
                    "amountSet": _bag(payment["amount"], order) | payment.get("converted", {}),
                }
                for payment in order.get("payments", [])
            ],
            "refunds": [self._refund(refund, order) for refund in order["refunds"]],
            "disputes": [
                self._dispute(dispute)
                | {"id": _gid("OrderDisputeSummary", dispute["id"]), "initiatedAs": dispute["type"].upper()}
                for dispute in self.disputes.values()
                if dispute["order_id"] == order["id"]
            ],
            "agreements": lambda _, first, after=None, **more: self._page(self._agreements(order), first, after),
        }

    def _email(self, order):
        if not self.email_approved:
            raise graphql.GraphQLError("This app is not approved to use the email field.")
        return order["email"]

    def _line(self, line):
        return _priced(line) | {
            "id": _gid("LineItem", line["id"]),
            "sku": line["sku"],
            "title": line["title"],
            "isGiftCard": line.get("gift_card", False),
            "quantity": line["quantity"],
            "currentQuantity": line["current_quantity"],
            "customAttributes": [{"key": entry["name"], "value": entry["value"]} for entry in line["properties"]],
            "product": lambda _: self._need("read_products", {"id": _gid("Product", line["product_id"])}),
            "originalUnitPriceSet": _bag(line["price"]),
        }

    def _refund(self, refund, order):
        transactions = [
            {
                "kind": transaction["kind"].upper(),
                "status": transaction["status"].upper(),
                "test": False,
                "amountSet": _bag(str(Decimal(transaction["amount"]) / Decimal(order.get("rate", 1))), order),
            }
            for transaction in refund["transactions"]
        ]
        lines = [
            {
                "lineItem": {"id": _gid("LineItem", line["line_item_id"])},
                "quantity": line["quantity"],
                "subtotalSet": _bag(str(line["subtotal"])),
                "totalTaxSet": _bag(str(line["total_tax"])),
            }
            for line in refund["refund_line_items"]
        ]
        return {
            "__typename": "Refund",
            "id": _gid("Refund", refund["id"]),
            "createdAt": _utc(refund["created_at"]),
            "processedAt": _utc(refund["created_at"]),
            "transactions": self._connection(transactions),
            "refundLineItems": self._connection(lines),
            "refundShippingLines": self._connection([]),
            "orderAdjustments": self._connection(
                [{"amountSet": _bag(a["amount"])} for a in refund["order_adjustments"]]
            ),
        }

    def _agreements(self, order):
        if not self.agreements_readable:
            raise graphql.GraphQLError("Internal error", extensions={"code": "INTERNAL_SERVER_ERROR"})
        checkout = agreement(order["created_at"], (81, "48.60"), app="Online Store", reason="ORDER")
        return [
            {
                "__typename": agreement["reason"].title().replace("_", "") + "Agreement",
                "id": _gid("SalesAgreement", number),
                "reason": agreement["reason"],
                "happenedAt": _utc(agreement["at"]),
                "app": agreement["app"] and {"title": agreement["app"]},
                "sales": self._connection(
                    [_sale(number * 100 + i, *sale) for i, sale in enumerate(agreement["sales"])]
                ),
            }
            for number, agreement in enumerate([checkout, *order.get("agreements", [])], 1)
        ]

    def _list_disputes(self, _, query, first, after=None, **more):
        found = _search(self._need(DISPUTES, self.disputes.values()), query)
        return self._page([self._dispute(node) for node in found], first, after)

    def _one_dispute(self, _, id):
        found = map(self._dispute, self._need(DISPUTES, self.disputes.values()))
        return next((node for node in found if node["id"] == id), None)

    def _dispute(self, dispute):
        visible = any(order["id"] == dispute["order_id"] for order in self._visible())
        return {
            "id": _gid("ShopifyPaymentsDispute", dispute["id"]),
            "type": dispute["type"].upper(),
            "status": dispute["status"].upper(),
            "initiatedAt": _utc(dispute["initiated_at"]),
            "amount": {"amount": dispute["amount"], "currencyCode": dispute["currency"]},
            "reasonDetails": {"reason": "FRAUDULENT"},
            "order": {"id": _gid("Order", dispute["order_id"])} if visible else None,
        }

    def _subscribe(self, _, topic, **more):
        if topic.startswith("DISPUTES"):
            self._need(DISPUTES)
        subscription = topic, more["webhookSubscription"]["uri"]
        taken = subscription in self.subscriptions
        self.subscriptions.add(subscription)
        return {"userErrors": [{"message": "Address for this topic has already been taken"}] * taken}


def _cost(selections, parent, variables):
    """The requested cost: an object is 1, a money bag 0, and a connection grows with the logarithm of its size."""
    total = 0
    for field in selections.selections:
        if isinstance(field, graphql.InlineFragmentNode):
            total += _cost(field.selection_set, _schema().type_map[field.type_condition.name.value], variables)
        elif field.selection_set:
            kind = graphql.get_named_type(parent.fields[field.name.value].type)
            if kind.name.endswith("Connection"):
                [first] = (a.value for a in field.arguments if a.name.value == "first")
                size = variables[first.name.value] if isinstance(first, graphql.VariableNode) else int(first.value)
                total += 2 + _cost(field.selection_set, kind, variables) * int(2 * math.log(max(2, size)))
            elif kind.name not in ("MoneyBag", "PageInfo"):
                total += 1 + _cost(field.selection_set, kind, variables)
    return total


def _search(records, query):
    terms = _TERM.findall(query)
    return [r for r in records if all((_time(r[name]) >= _time(at)) == (sign == ">=") for name, sign, at in terms)]


def _sale(sale_id, line_id, amount, action="ORDER"):
    return {
        "__typename": "ProductSale" if line_id else "ShippingLineSale",
        "id": _gid("Sale", sale_id),
        "actionType": action,
        "quantity": {"ORDER": 1, "RETURN": -1}.get(action),
        "totalAmount": _bag(amount),
        "lineItem": {"id": _gid("LineItem", line_id)},
    }


def _priced(line):
    return {
        "discountAllocations": [{"allocatedAmountSet": _bag(a["amount"])} for a in line["discount_allocations"]],
        "taxLines": [{"priceSet": _bag(tax["price"])} for tax in line["tax_lines"]],
    }


def _bag(amount, order=()):
    """Amounts come unpadded."""
    shop = buyer = {"amount": re.sub(r"(\.\d)0+$", r"\1", amount), "currencyCode": "USD"}
    if "rate" in order:
        buyer = {"amount": str(Decimal(amount) * Decimal(order["rate"])), "currencyCode": "EUR"}
    return {"shopMoney": shop, "presentmentMoney": buyer}


def _gid(kind, number):
    return f"gid://shopify/{kind}/{number}"


def _time(text):
    return datetime.fromisoformat(text)


def _utc(text):
    return text and f"{_time(text).astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
