"""Calling a vendor's API, with its rate limit, retries, and errors that hold no secret."""

import re
import time
from collections import deque
from collections.abc import Callable
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from ipaddress import ip_address
from typing import Any, NamedTuple, TypeVar
from urllib.parse import urlsplit

import httpx

from app.errors import Invalid, Problem
from app.ledger.accounts import Secrets

T = TypeVar("T")

ATTEMPTS = 5
FIRST_PAUSE = 1.0
MAX_PAUSE = 60.0
"""A longer wait postpones the pull, so that it does not hold a thread."""
MAX_REPLY_BYTES = 64 << 20


class VendorError(Problem):
    """An error in a pull. Its texts never quote a reply, which can echo a password or name a buyer."""

    status = 502
    code = "vendor_error"

    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(f"{cause} {remedy}")
        self.cause = cause
        self.remedy = remedy


class FatalVendorError(VendorError):
    """Asking again will not help until somebody changes something."""


class IncompleteListing(VendorError):
    """A listing that cannot be proved whole: it is cut short, repeats itself, or disagrees with its count."""

    def __init__(self, cause: str) -> None:
        super().__init__(cause, "Nothing was removed. Pull again later.")


class RetryableVendorError(VendorError):
    """Asking again may work, after `seconds` if the vendor said how long to wait."""

    def __init__(self, cause: str, seconds: float | None = None) -> None:
        super().__init__(cause, "This usually passes. If it does not, check the vendor's status page.")
        self.seconds = seconds
        self.is_long = seconds is not None and seconds > MAX_PAUSE


class RateLimit(NamedTuple):
    """A limit on requests in any span of that many seconds."""

    requests: int
    seconds: float


class RateLimiter:
    def __init__(self, rate: RateLimit) -> None:
        self._span = rate.seconds
        self._sent: deque[float] = deque(maxlen=rate.requests)

    def reserve_next(self) -> float:
        """Reserve the next request, and return how many seconds to wait before sending it."""
        now = time.monotonic()
        at = max(now, self._sent[0] + self._span) if len(self._sent) == self._sent.maxlen else now
        self._sent.append(at)
        return at - now


class HttpClient:
    def __init__(self, client: httpx.Client, wait: Callable[[float], None], pace: RateLimiter | None = None) -> None:
        self._client = client
        self.wait = wait
        """Sleeps, and raises if the process is stopping."""
        self._pace = pace

    def get(self, path: str, parse: Callable[[httpx.Response], T], **options: Any) -> T:
        return self.request("GET", path, parse, **options)

    def post(self, path: str, parse: Callable[[httpx.Response], T], **options: Any) -> T:
        return self.request("POST", path, parse, **options)

    def request(self, method: str, path: str, parse: Callable[[httpx.Response], T], **options: Any) -> T:
        """Send a request, and return what `parse` makes of the reply.

        `parse` never sees a 429 or a 5xx, which are retried. It can raise `RetryableVendorError` for another try.
        """
        attempt = 0
        while True:
            try:
                return parse(self._send(method, path, options))
            except RetryableVendorError as error:
                pause = FIRST_PAUSE * 2**attempt if error.seconds is None else error.seconds
                attempt += 1
                if attempt == ATTEMPTS or error.is_long:
                    raise
            self.wait(pause)

    def _send(self, method: str, path: str, options: dict[str, Any]) -> httpx.Response:
        self.wait(self._pace.reserve_next() if self._pace else 0)
        body = bytearray()
        try:
            with self._client.stream(method, path, **options) as reply:
                for block in reply.iter_bytes():
                    body += block
                    if len(body) > MAX_REPLY_BYTES:
                        raise IncompleteListing(f"A reply was larger than {MAX_REPLY_BYTES:,} bytes.")
        except httpx.HTTPError as error:
            raise RetryableVendorError(f"The vendor did not answer ({type(error).__name__}).") from None
        if reply.status_code == httpx.codes.TOO_MANY_REQUESTS or reply.is_server_error:
            raise RetryableVendorError(f"The vendor answered HTTP {reply.status_code}.", _parse_retry_after(reply))
        # The body has been unpacked already.
        headers = [(name, value) for name, value in reply.headers.raw if name.lower() != b"content-encoding"]
        return httpx.Response(reply.status_code, headers=headers, content=bytes(body))


def require_header_safe(secrets: Secrets) -> None:
    """Refuse credentials that could not be sent in an HTTP header."""
    for name, value in secrets.credentials.items():
        if re.search("[^!-~]", value):
            raise Invalid(f"{name} holds a space or a character that no key has. Copy it again, with nothing else.")


def _parse_retry_after(reply: httpx.Response) -> float | None:
    given = reply.headers.get("retry-after", "")
    if given.replace(".", "", 1).isdecimal():
        return float(given)
    try:
        return max((parsedate_to_datetime(given) - datetime.now(UTC)).total_seconds(), 0)
    except (ValueError, TypeError):
        return None


def is_safe_for_credentials(url: str) -> bool:
    """Tell whether an address is HTTPS, or else on this machine."""
    parts = urlsplit(url)
    host = parts.hostname or ""
    try:
        is_loopback = host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        is_loopback = False
    return bool(host) and (parts.scheme == "https" or (parts.scheme == "http" and is_loopback))
