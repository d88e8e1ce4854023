"""An ad platform's API and files, read with no service."""

from datetime import UTC, datetime

import httpx

from app.connectors import VENDORS
from app.connectors.base.contract import IngestSource
from app.connectors.base.http import HttpClient
from app.ledger.accounts import Client, Connector, Secrets
from app.ledger.date_ranges import DateRange
from app.ledger.models import Feed
from tests.support.ad_metrics import DAY
from tests.support.files import sheet

NOW = datetime(2026, 9, 1, tzinfo=UTC)
ONE_DAY = DateRange(DAY, DAY)


def source(vendor, credentials, now=NOW, **settings):
    secrets = Secrets(credentials=credentials)
    connector = Connector(client="a", name="ads", created_at=now, vendor=vendor, role=None, secrets=secrets, **settings)
    return IngestSource(Client(name="a", created_at=now), connector, b"key", Feed.PULL, "delivery", now)


def pulling(server, days=ONE_DAY, **settings):
    asking = source(server.vendor, server.credentials, base_url=server.url, **settings)
    # Loopback is plain HTTP, and loading certificates would be most of a test's time.
    with httpx.Client(base_url=server.url, verify=False) as client:
        yield from VENDORS[server.vendor].pull_spec.metrics.read(asking, HttpClient(client, lambda seconds: None), days)


def pulled(server, days=ONE_DAY, **settings):
    return list(pulling(server, days, **settings))


def imported(vendor, content, *pairs, credentials=None, **hints):
    (kind,) = VENDORS[vendor].files
    with sheet(content, kind.columns, *pairs, **hints) as read:
        return list(kind.read(source(vendor, credentials or {}), read))


def spends(snapshots):
    """Each snapshot's spend, by its level and its day of the month."""
    return {
        (snapshot.level, snapshot.day.day): f"{sum(fact.spend for fact in snapshot.facts):.2f}"
        for snapshot in snapshots
    }


def paid(brand, *columns, **query):
    """Those columns of the report's totals, or of its rows if there is a grain."""
    report = brand.get("reports/paid-acquisition", **query)
    if "grain" in query:
        return {row["name"] or row["id"]: [row[column] for column in columns] for row in report["rows"]}
    return [report["totals"][column] for column in columns]
