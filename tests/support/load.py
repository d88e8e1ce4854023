"""Vendors that send sales, corrections and refunds, and send each again until it is acknowledged."""

import itertools
import random
import threading
import time
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import httpx

from tests.support.brand import eventually
from tests.support.reference import FIELDS, ledger_of
from tests.vendors.generic import webhook

_TIMES = ["02T10:00:00", "02T10:05:00", "03T09:00:00", "03T10:00:01", "04T09:30:00"]
_SENDERS = 3


class Load:
    def __init__(self, clients, urls, seed):
        self.acknowledged = {client: [] for client in clients}
        self.replies = Counter()
        self._urls, self._seed = urls, seed
        self._rounds, self._updates = itertools.count(), itertools.count()

    @contextmanager
    def running(self):
        """One round. When it ends, all that it sent has been acknowledged."""
        number, is_over = next(self._rounds), threading.Event()
        with httpx.Client(timeout=60) as http, ThreadPoolExecutor(_SENDERS) as pool:
            chances = [random.Random(f"{self._seed} {number} {sender}") for sender in range(_SENDERS)]
            senders = [pool.submit(self._keep_sending, http, chance, number, is_over) for chance in chances]
            try:
                yield
            finally:
                is_over.set()
        for sender in senders:
            sender.result()

    def wait_for(self, status, count=1):
        enough = self.replies[status] + count
        eventually(lambda: self.replies[status] >= enough)

    def check(self, brand):
        brand.settle()
        rows = [row | {"net_value": Decimal(row["net_value"])} for row in brand.rows()]
        expected = ledger_of(self.acknowledged[brand.name])
        assert {(row["order_id"], row["txn_id"]): tuple(row[field] for field in FIELDS) for row in rows} == expected
        assert len(rows) == len(expected) > 0
        assert brand.failures() == []

    def _keep_sending(self, http, chance, number, is_over):
        while not is_over.wait(chance.uniform(0.02, 0.15)):
            client, message_id = chance.choice(list(self.acknowledged)), uuid.uuid4().hex
            records = [self._record(chance, number, order) for order in chance.sample(range(8), 2)]
            # Later corrections could cover up the loss of those, but nothing ever covers up the loss of this one.
            records.append(self._record(chance, number, message_id) | {"customer_id": message_id})
            for _ in range(2 if chance.random() < 0.1 else 1):
                eventually(lambda: self._send(http, client, *webhook(records, message_id)), 120)  # noqa: B023
            self.acknowledged[client] += records

    def _record(self, chance, number, order):
        """Mostly of this round's few orders, so that later rounds leave most of its damage standing."""
        number = max(0, number - (chance.random() < 0.05))
        return {
            "order_id": f"{number}-{order}",
            "txn_id": "x",
            "parent_txn_id": None,
            "customer_id": f"{number}-{chance.choice('abc')}",
            "transaction_at": f"2026-03-{chance.choice(_TIMES)}Z",
            "amount": f"{chance.randrange(100)}.{chance.randrange(100):02}",
            "type": chance.choice(["sale"] * 6 + ["refund", "refund", "chargeback", "upsell", "rebill"]),
            "status": chance.choice(["paid"] * 9 + ["test"]),
            "updated_at": (datetime(2026, 4, 1, tzinfo=UTC) + timedelta(seconds=next(self._updates))).isoformat(),
        }

    def _send(self, http, client, body, headers):
        if not (urls := self._urls()):
            return False
        try:
            url = random.choice(urls).join(f"/v1/webhooks/{client}/generic")
            status = http.post(url, content=body, headers=headers).status_code
        except httpx.TransportError:
            status = "cut"
        assert status in (200, 503, "cut")
        self.replies[status] += 1
        time.sleep(0 if status == 200 else 0.1)
        return status == 200
