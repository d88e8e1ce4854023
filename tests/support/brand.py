"""One client, as a user of the API sees it."""

import json
import time
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

import httpx
import pytest

from tests.vendors import generic, shopify

SAMPLES = Path(__file__).parents[3] / "shared" / "samples"
SECRETS = {"generic": generic.SECRET, "shopify": shopify.SECRET}


def sample(name):
    if not (SAMPLES / name).exists():
        pytest.skip(f"the public sample {name} is not in ../shared/samples")
    return SAMPLES / name


def eventually(look, seconds=60):
    """Waits for `look` to return something true. The limit only keeps a broken test from hanging."""
    deadline, pause = time.monotonic() + seconds, 0.02
    while not (found := look()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(pause := min(pause * 1.2, 0.1))
    return found


def ok(reply):
    assert reply.is_success, reply.text
    return reply.json() if reply.content else None


def sale(order, amount, at="2026-03-02T10:00:00Z", customer="c1", **fields):
    """A generic record."""
    return {"order_id": order, "txn_id": "1", "amount": amount, "transaction_at": at, "customer_id": customer} | fields


@dataclass
class Brand:
    http: httpx.Client
    name: str
    connector: str

    @classmethod
    def create(cls, http, name, vendor="generic", timezone="UTC", currency="USD", **connector):
        ok(http.put(f"/v1/clients/{name}", json={"timezone": timezone, "currency": currency}))
        return cls(http, name, "").add(vendor, vendor, **connector)

    def add(self, name, vendor="generic", **settings):
        added = Brand(self.http, self.name, name)
        ok(
            self.http.put(
                added.connector_path, json={"vendor": vendor, "webhook_secret": SECRETS.get(vendor)} | settings
            )
        )
        return added

    @property
    def path(self):
        return f"/v1/clients/{self.name}"

    @property
    def connector_path(self):
        return f"{self.path}/connectors/{self.connector}"

    def post(self, body, headers):
        return self.http.post(f"/v1/webhooks/{self.name}/{self.connector}", content=body, headers=headers)

    def deliver(self, *webhooks):
        """Sends each signed webhook, and waits for it to be done before the next."""
        for body, headers in webhooks:
            ok(self.post(body, headers))
            self.settle()

    def send(self, *documents):
        self.deliver(*map(generic.webhook, documents))

    def upload(self, content, **query):
        return self.http.post(f"{self.connector_path}/imports", content=content, params=query)

    def load(self, content, **query):
        return self.finish(self.upload(content, **query))

    def replay(self, **body):
        return self.finish(self.http.post(f"{self.connector_path}/replays", json=body))

    def pull(self, start=None, end=None):
        days = {name: str(day) for name, day in [("from", start), ("to", end)] if day}
        return self.finish(self.http.post(f"{self.connector_path}/pulls", json=days))

    def retry(self):
        return self.finish(self.http.post(f"{self.connector_path}/failures/retry"))

    def finish(self, reply, seconds=60):
        assert reply.status_code == 202, reply.text

        def ended():
            job = ok(self.http.get(f"/v1/jobs/{reply.json()['id']}"))
            return job if job["status"] in ("succeeded", "failed") else None

        return eventually(ended, seconds)

    def settle(self):
        eventually(lambda: self.health()["pending"] == 0)

    def get(self, resource, start=None, end=None, **query):
        query |= {name: day for name, day in [("from", start), ("to", end)] if day}
        return ok(self.http.get(f"{self.path}/{resource}", params=query))

    def health(self):
        return self.get("sync-health")

    def report(self, **query):
        return self.get("reports/lifecycle", **query)

    def totals(self, *measures, **query):
        """The named measures, or the net revenue."""
        totals = self.report(**query)["totals"]
        return [totals[name] for name in measures] if measures else totals["net_revenue"]

    def coverage(self, **query):
        report = self.get("reports/coverage", **query)
        return {gap["reason"]: (gap["rows"], gap["amount"]) for gap in report["gaps"] + report["excluded"]}

    def rows(self, *fields, **query):
        reply = self.http.get(f"{self.path}/transactions", params=query | {"format": "ndjson"})
        assert reply.is_success, reply.text
        rows = [json.loads(line, parse_float=Decimal) for line in reply.iter_lines()]
        if len(fields) == 1:
            return [row[fields[0]] for row in rows]
        return [tuple(row[field] for field in fields) for row in rows] if fields else rows

    def failures(self):
        return ok(self.http.get(f"{self.connector_path}/failures"))["items"]
