"""Opening the HTTP client for a connector's vendor."""

import ssl
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache

import httpx

from app.connectors import VENDORS, can_pull
from app.connectors.base.contract import PullSpec
from app.connectors.base.http import FatalVendorError, HttpClient, RateLimit, RateLimiter
from app.errors import Invalid
from app.ledger.accounts import Connector, ConnectorAddress

# Sticky.io takes up to a minute over a large read.
_TIMEOUT = httpx.Timeout(120, connect=10)


def get_pull_spec(connector: Connector) -> PullSpec:
    pull_spec = VENDORS[connector.vendor].pull_spec
    if pull_spec is None:
        raise Invalid(f"A {connector.vendor} connector has no API to pull from. Send it webhooks or files.")
    if not can_pull(connector):
        raise NoCredentials(
            "The connector has no credentials to pull with.", f"Set its credentials: {pull_spec.required_credentials}."
        )
    return pull_spec


class NoCredentials(FatalVendorError):
    status = Invalid.status


@contextmanager
def open_http(connector: Connector, wait: Callable[[float], None]) -> Iterator[HttpClient]:
    pull_spec = get_pull_spec(connector)
    origin = connector.base_url or pull_spec.origin(connector.secrets.credentials) or ""
    # A proxy may stand before a vendor, but plain HTTP is only ever loopback.
    with httpx.Client(
        base_url=origin, timeout=_TIMEOUT, verify=_load_tls_context(), trust_env=origin.startswith("https:")
    ) as client:
        yield HttpClient(client, wait, _get_rate_limiter(connector.address, pull_spec.rate) if pull_spec.rate else None)


@cache
def _load_tls_context() -> ssl.SSLContext:
    """Load the certificates once, since that takes longer than most re-reads."""
    return httpx.create_ssl_context()


@cache
def _get_rate_limiter(address: ConnectorAddress, rate: RateLimit) -> RateLimiter:
    """Get the connector's one rate limiter, so that a series of short tasks keeps to the limit too."""
    return RateLimiter(rate)
