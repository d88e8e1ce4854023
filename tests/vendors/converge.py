"""Converge's events, as its BigQuery table holds them and as merchants send them to it."""

import csv
import io
import json

from tests.vendors.simulator import PHONE, Reply, Simulator


def item(sku, price, quantity=1, **fields):
    return {"product_id": "801", "sku": sku, "name": f"Product {sku}", "price": price, "quantity": quantity} | fields


def event(order_id="5501", total=20, *items, at="2026-03-02T16:30:00", profile=901, properties=(), **columns):
    """A row of the BigQuery table."""
    email = f"buyer{profile}@example.com"
    person = {"$email": email, "$first_name": "Given", "$last_name": "Family", "$phone_number": "555-0123"}
    order = {"id": order_id, "total_price": total, "currency": "USD", "$sales_channel_type": "web"}
    return {
        "id": f"order-{order_id}",
        "timestamp": at,
        "event_name": "Placed Order",
        "profile_id": profile,
        "event_properties": order | {"items": list(items) or [item("TEA", total)]} | person | dict(properties),
        "profile_properties": person,
        "session_properties": {"utm_content": PHONE},
        "source_id": "datasource_101",
    } | columns


def inbound(row):
    """The same event as its merchant sent it, before Converge gave it a profile."""
    return {
        "event_name": row["event_name"],
        "event_id": row["event_properties"]["id"],
        "properties": row["event_properties"],
        "profile_properties": {},
        "aliases": ["urn:cart:c1", f"urn:email:{row['profile_properties']['$email']}"],
        "timestamp": f"{row['timestamp']}Z",
    }


def as_text(row):
    return {name: json.dumps(value) if isinstance(value, dict) else value for name, value in row.items()}


def json_lines(rows):
    return "".join(f"{json.dumps(row)}\n" for row in rows)


def csv_of(rows):
    writer = csv.DictWriter(file := io.StringIO(), list(rows[0]))
    writer.writeheader()
    writer.writerows(map(as_text, rows))
    return file.getvalue()


def push(document):
    return json.dumps(document).encode(), {"X-Webhook-Token": Converge.secret}


class Converge(Simulator):
    vendor = "converge"

    def __init__(self):
        super().__init__()
        self.credentials = {}
        self.events = {}

    def answer(self, request):
        return Reply(b"", 404)

    def sell(self, at, amount, customer=1):
        order_id = str(5501 + len(self.events))
        self.events[order_id] = event(order_id, amount, at=at.isoformat(), profile=customer)
        return order_id

    def refund(self, order_id, amount, at):
        """Converge keeps an order as it first saw it."""

    def delete(self, order_id):
        del self.events[order_id]

    def garble(self, order_id):
        self.events[order_id]["event_properties"]["total_price"] = "ten"

    def webhook(self, order_id):
        return push(self.events[order_id])
