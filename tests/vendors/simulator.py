"""What every vendor's simulator has in common, and what the contract suite asks of each."""

import json
import threading
from abc import ABC, abstractmethod
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

PERSONAL = ("@example.com", "Given", "Family", "555-0123", "Example Street")
"""Simulators give every buyer these details, which must reach no row, log or error."""
PHONE = "+1 202 555-0123"
"""A texting tool puts the buyer's number into a UTM value."""


class Request(NamedTuple):
    method: str
    path: str
    query: dict
    headers: dict
    body: bytes
    pairs: list
    """The query with its repeats."""


class Reply(NamedTuple):
    body: object
    """Bytes, or anything that JSON can hold."""
    status: int = 200
    headers: tuple = ()


class Server(ABC):
    """One USD account, served on loopback."""

    vendor: str
    credentials: dict
    """The only ones that it accepts."""
    secret = "a-postback-secret"
    page_size: int
    """The most records in one reply to a listing. Tests lower it, to get several pages from few sales."""

    def __init__(self):
        self.requests = []
        self.script = []
        """Replies to give first, whatever is asked."""
        self.fault = None
        """How listings go wrong, in this vendor's own way.

        empty: a well-formed reply without records. refused: an error that no retry mends, inside HTTP 200 if the
        vendor does that. truncated: fewer records than it counts, or an error after the first page. looping: the
        same records, whatever page or range is asked for.
        """
        self.before_reply = lambda request: None

    @abstractmethod
    def answer(self, request):
        """The `Reply` to a `Request`."""

    def __enter__(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.simulator = self
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


class Simulator(Server):
    """One that has orders."""

    @abstractmethod
    def sell(self, at, amount, customer=1):
        """Adds a paid order of one line, made and last changed at that aware time. Returns its ledger `order_id`."""

    @abstractmethod
    def refund(self, order_id, amount, at):
        """Refunds part of an order at that time."""

    @abstractmethod
    def delete(self, order_id):
        """Makes an order vanish from every listing."""

    @abstractmethod
    def garble(self, order_id):
        """Gives an order an amount that is not a number."""

    @abstractmethod
    def webhook(self, order_id):
        """The body and headers of the webhook or postback that the vendor sends for the order as it is now."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        simulator, url = self.server.simulator, urlsplit(self.path)
        headers = {name.lower(): value for name, value in self.headers.items()}
        body = self.rfile.read(int(headers.get("content-length", 0)))
        request = Request(self.command, url.path, dict(parse_qsl(url.query)), headers, body, parse_qsl(url.query))
        simulator.requests.append(request)
        simulator.before_reply(request)
        reply = simulator.script.pop(0) if simulator.script else simulator.answer(request)
        content = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        self.send_response(reply.status)
        for name, value in (*reply.headers, ("Content-Length", str(len(content)))):
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST  # noqa: N815

    def log_message(self, *_):
        pass
