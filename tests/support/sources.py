"""A connector's code, run with no service."""

from contextlib import contextmanager

import httpx

from app.connectors import VENDORS
from app.connectors.base.contract import IngestSource
from app.connectors.base.http import HttpClient
from app.ledger.accounts import Client, Connector, Role, Secrets
from app.ledger.models import Feed


def source_of(vendor, at, feed=Feed.PULL, credentials=None, secret=None, client=None, **settings):
    """A delivery that came at that time. `client` and `settings` hold fields of the client and the connector."""
    secrets = Secrets(webhook_secret=secret, credentials=credentials or {})
    names = {"client": "acme", "name": vendor, "vendor": vendor, "role": Role.REVENUE}
    connector = Connector(**names, created_at=at, secrets=secrets, **settings)
    owner = Client(name="acme", created_at=at, **client or {})
    return IngestSource(owner, connector, b"key", feed, str(at), at, VENDORS[vendor].usual_zone)


@contextmanager
def http_to(simulator, wait=lambda seconds: None):
    # Loopback is plain HTTP, and loading certificates would be most of a test's time.
    with httpx.Client(base_url=simulator.url, verify=False) as client:
        yield HttpClient(client, wait)
