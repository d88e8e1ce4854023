"""Sends 6 kB Shopify orders to the service, and to a route that only checks their signature, in the same run."""

import argparse
import asyncio
import base64
import hmac
import json
import multiprocessing
import socket
import statistics
import sys
import time
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import uvicorn
import uvloop
from fastapi import FastAPI, Request, Response
from gauges import cpu_seconds, p99, require_same, wait_for

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from tests.support.brand import Brand
from tests.support.processes import Command
from tests.vendors import shopify

CONNECTIONS = 64
BODY_BYTES = 6_000
WARM_UP = 500
TOTAL = Decimal("80.52")
FIRST_DAY = datetime(2026, 5, 1, tzinfo=UTC)


class Run(NamedTuple):
    accepted: int
    rate: float
    p99: float
    cpu: float
    """The server's, for each order."""
    reported_rate: float = 0


def order(number):
    """Two lines with discounts and tax, and a campaign. Every fifth order is a returning customer's."""
    at = (FIRST_DAY + timedelta(seconds=number)).isoformat()
    lines = (
        shopify.line(81, "25.00", 2, discount="5.00", tax="3.60", id=number * 10 + 1),
        shopify.line(82, "30.00", discount="6.00", tax="1.92", id=number * 10 + 2),
    )
    document = shopify.order(
        str(TOTAL),
        *lines,
        id=5_000_000_000 + number,
        created_at=at,
        updated_at=at,
        email=f"buyer-{number if number % 5 else number // 2}@example.com",
        landing_site=f"/tea?utm_source=facebook&utm_medium=cpc&utm_campaign=spring-{number % 40}&utm_content={number}",
    )
    # Most of a real order is small objects that the ledger has no use for.
    unread = shopify.money_set("0.00")
    document["unread_sets"] = [unread] * ((BODY_BYTES - len(json.dumps(document))) // (len(json.dumps(unread)) + 2))
    return document


def request_for(number):
    body, headers = shopify.webhook("orders/create", order(number))
    headers |= {"Host": "127.0.0.1", "Content-Type": "application/json", "Content-Length": len(body)}
    head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    return f"POST /v1/webhooks/bench/shopify HTTP/1.1\r\n{head}\r\n".encode() + body


class Sender(asyncio.Protocol):
    """Sends ready-made bytes and barely reads the replies, since it shares the cores with the server."""

    def __init__(self, requests, waits):
        self.requests, self.waits = requests, waits
        self.closed = asyncio.get_running_loop().create_future()

    def connection_made(self, transport):
        self.transport = transport
        self.send()

    def send(self):
        self.reply, self.sent_at = b"", time.perf_counter()
        if request := next(self.requests, None):
            self.transport.write(request)
        else:
            self.transport.close()

    def data_received(self, data):
        self.reply += data
        if self.reply.endswith(b"}"):
            if self.reply.startswith(b"HTTP/1.1 200"):
                self.waits.append(time.perf_counter() - self.sent_at)
            self.send()

    def connection_lost(self, _):
        self.closed.set_result(None)


async def send(port, requests):
    """How long each request that was accepted took."""
    shared, waits, connect = iter(requests), [], asyncio.get_running_loop().create_connection
    senders = [await connect(lambda: Sender(shared, waits), "127.0.0.1", port) for _ in range(CONNECTIONS)]
    await asyncio.wait_for(asyncio.gather(*(sender.closed for _, sender in senders)), 600)
    return waits


def load(port, pid, requests, settle=lambda: None):
    uvloop.run(send(port, requests[:WARM_UP]))
    settle()
    started, cpu = time.perf_counter(), cpu_seconds(pid)
    waits = uvloop.run(send(port, requests[WARM_UP:]))
    acknowledged = time.perf_counter() - started
    settle()
    reported, count = time.perf_counter() - started, len(waits)
    return Run(count, count / acknowledged, p99(waits), (cpu_seconds(pid) - cpu) / count, count / reported)


def serve_bare(listener):
    app = FastAPI()

    @app.post("/v1/webhooks/{client}/{connector}")
    async def receive(request: Request):
        expected = base64.b64encode(hmac.digest(shopify.SECRET.encode(), await request.body(), "sha256"))
        is_signed = hmac.compare_digest(expected, request.headers["x-shopify-hmac-sha256"].encode())
        return Response(b"{}", 200 if is_signed else 401, media_type="application/json")

    uvicorn.Server(uvicorn.Config(app, access_log=False, log_level="warning")).run([listener])


def peer(requests):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        server = multiprocessing.Process(target=serve_bare, args=(listener,), daemon=True)
        server.start()
        try:
            return load(listener.getsockname()[1], server.pid, requests)
        finally:
            server.kill()


def ours(requests):
    with TemporaryDirectory() as folder, Command(Path(folder)).serve() as api:
        shop = Brand.create(api, "bench", vendor="shopify")

        def settle():
            wait_for(lambda: shop.health()["pending"] == 0, pause=0.2)
            return shop.totals("unique_orders", "net_revenue", "unknown")

        run = load(api.base_url.port, api.process.pid, requests, settle)
        require_same(settle(), [len(requests), str(len(requests) * TOTAL), 0])
        return run


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--orders", type=int, default=20_000)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    requests = [request_for(number) for number in range(WARM_UP + options.orders)]
    # The two take turns, so that a machine whose speed drifts treats both alike.
    rounds = [(peer(requests), ours(requests)) for _ in range(options.rounds)]
    require_same({run.accepted for pair in rounds for run in pair}, {options.orders})
    bare, own = (Run(*map(statistics.median, zip(*runs, strict=True))) for runs in zip(*rounds, strict=True))

    print(f"{options.orders:,} orders of {BODY_BYTES:,} bytes over {CONNECTIONS} connections")
    print(
        f"signature only {bare.rate:7,.0f} a second, p99 {bare.p99 * 1e3:.0f} ms, {bare.cpu * 1e6:.0f} µs of CPU each"
    )
    print(
        f"acknowledged   {own.rate:7,.0f} a second, p99 {own.p99 * 1e3:.0f} ms: {own.rate / bare.rate:.2f} of its rate"
    )
    print(
        f"in the report  {own.reported_rate:7,.0f} a second, {own.cpu * 1e6:.0f} µs of CPU each: "
        f"{own.reported_rate / bare.rate:.2f} of its rate"
    )


if __name__ == "__main__":
    main()
