"""Asking a vendor's API: its rate limit, retries, and errors that hold no secret."""

import re
import time
from collections import deque
from collections.abc import Callable
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple, TypeVar

import httpx

from app.errors import Invalid, Problem
from app.ledger.accounts import Secrets

T = TypeVar("T")

ATTEMPTS = 5
FIRST_PAUSE = 1.0
MAX_PAUSE = 60.0
"""A longer wait is left to a later turn, so that it holds no thread."""
MAX_REPLY_BYTES = 64 << 20


class VendorError(Problem):
    """Neither text may quote a reply, which can echo a password or a buyer."""

    status = 502

    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(f"{cause} {remedy}")
        self.cause = cause
        self.remedy = remedy


class Refused(VendorError):
    """Asking again will not help until somebody changes something."""


class Incomplete(VendorError):
    """A listing that cannot be proved whole: it is cut short, repeats itself, or disagrees with its count."""

    def __init__(self, cause: str) -> None:
        super().__init__(cause, "Nothing was removed. Pull again later.")


class Busy(VendorError):
    """Asking again may work, after `seconds` if the vendor said how long to wait."""

    def __init__(self, cause: str, seconds: float | None = None) -> None:
        super().__init__(cause, "This usually passes. If it does not, check the vendor's status page.")
        self.seconds = seconds
        self.is_long = seconds is not None and seconds > MAX_PAUSE


class Rate(NamedTuple):
    """A limit on requests in any span of that many seconds."""

    requests: int
    seconds: float


class Pace:
    def __init__(self, rate: Rate) -> None:
        self._span = rate.seconds
        self._sent: deque[float] = deque(maxlen=rate.requests)

    def seconds_until_next(self) -> float:
        now = time.monotonic()
        at = max(now, self._sent[0] + self._span) if len(self._sent) == self._sent.maxlen else now
        self._sent.append(at)
        return at - now


class Http:
    def __init__(self, client: httpx.Client, wait: Callable[[float], None], pace: Pace | None = None) -> None:
        self._client = client
        self.wait = wait
        """Sleeps, and raises if the process is stopping."""
        self._pace = pace

    def get(self, path: str, understand: Callable[[httpx.Response], T], **request: Any) -> T:
        return self.ask("GET", path, understand, **request)

    def post(self, path: str, understand: Callable[[httpx.Response], T], **request: Any) -> T:
        return self.ask("POST", path, understand, **request)

    def ask(self, method: str, path: str, understand: Callable[[httpx.Response], T], **request: Any) -> T:
        """What `understand` makes of the reply. It sees no 429 or 5xx, and raises `Busy` to have another try."""
        attempt = 0
        while True:
            try:
                return understand(self._send(method, path, request))
            except Busy as busy:
                pause = FIRST_PAUSE * 2**attempt if busy.seconds is None else busy.seconds
                attempt = attempt + 1
                if attempt == ATTEMPTS or busy.is_long:
                    raise
            self.wait(pause)

    def _send(self, method: str, path: str, request: dict[str, Any]) -> httpx.Response:
        self.wait(self._pace.seconds_until_next() if self._pace else 0)
        body = bytearray()
        try:
            with self._client.stream(method, path, **request) as reply:
                for block in reply.iter_bytes():
                    body += block
                    if len(body) > MAX_REPLY_BYTES:
                        raise Incomplete(f"A reply was larger than {MAX_REPLY_BYTES:,} bytes.")
        except httpx.HTTPError as error:
            raise Busy(f"The vendor did not answer ({type(error).__name__}).") from None
        if reply.status_code == httpx.codes.TOO_MANY_REQUESTS or reply.is_server_error:
            raise Busy(f"The vendor answered HTTP {reply.status_code}.", _retry_after(reply))
        return httpx.Response(reply.status_code, content=bytes(body))


def require_fit_for_headers(secrets: Secrets) -> None:
    """For a vendor whose credentials are each sent as a header."""
    for name, value in secrets.credentials.items():
        if re.search("[^!-~]", value):
            raise Invalid(f"{name} holds a space or a character that no key has. Copy it again, with nothing else.")


def _retry_after(reply: httpx.Response) -> float | None:
    given = reply.headers.get("retry-after", "")
    if given.replace(".", "", 1).isdecimal():
        return float(given)
    try:
        return max((parsedate_to_datetime(given) - datetime.now(UTC)).total_seconds(), 0)
    except (ValueError, TypeError):
        return None
