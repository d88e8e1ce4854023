"""Opening a connector's way to its vendor."""

import ssl
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache

import httpx

from app.connectors import VENDORS, can_pull
from app.connectors.base.contract import Pulling
from app.connectors.base.http import Http, Pace, Rate, Refused
from app.errors import Invalid
from app.ledger.accounts import Connector, ConnectorAddress

# Sticky.io takes up to a minute over a large read.
_TIMEOUT = httpx.Timeout(120, connect=10)


def pulling_of(connector: Connector) -> Pulling:
    pulling = VENDORS[connector.vendor].pulling
    if pulling is None:
        raise Invalid(f"A {connector.vendor} connector has no API to pull from. Send it webhooks or files.")
    if not can_pull(connector):
        raise NoCredentials("The connector has no credentials to pull with.", f"Set its credentials: {pulling.needs}.")
    return pulling


class NoCredentials(Refused):
    status = Invalid.status


@contextmanager
def http_to(connector: Connector, wait: Callable[[float], None]) -> Iterator[Http]:
    pulling = pulling_of(connector)
    origin = connector.base_url or pulling.origin(connector.secrets.credentials) or ""
    # A proxy may stand before a vendor, but plain HTTP is only ever loopback.
    with httpx.Client(
        base_url=origin, timeout=_TIMEOUT, verify=_tls(), trust_env=origin.startswith("https:")
    ) as client:
        yield Http(client, wait, _pace(connector.address, pulling.rate) if pulling.rate else None)


@cache
def _tls() -> ssl.SSLContext:
    """Loading the certificates takes longer than most re-reads."""
    return httpx.create_ssl_context()


@cache
def _pace(address: ConnectorAddress, rate: Rate) -> Pace:
    """One for each connector, so that a run of short turns keeps to the limit too."""
    return Pace(rate)
