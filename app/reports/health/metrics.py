"""Lag, failures and coverage as numbers for a monitor. None of them is money."""

from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from typing import NamedTuple

from app.ledger.accounts import ConnectorAddress
from app.reports.common.scope import REPORTABLE
from app.reports.health.report import read_health_by_client
from app.reports.health.status import Health
from app.store.store import Store


class Gauge(NamedTuple):
    name: str
    meaning: str
    combine: Callable[[Iterable[float]], float]
    """Combines many connectors' values into one."""
    labels: tuple[str, ...] = ()


class Sample(NamedTuple):
    gauge: Gauge
    address: ConnectorAddress
    value: float
    labels: tuple[str, ...] = ()


LAG = Gauge("lag_seconds", "How long the oldest webhook that is not yet in the reports has waited.", max)
PENDING = Gauge("pending", "Deliveries, re-reads and jobs that are not finished.", sum)
FAILED = Gauge("failed", "Deliveries and records that could not be read, and re-reads that have failed.", sum)
STATUS = Gauge("connectors", "Connectors by their status in Sync Health.", sum, ("status",))
WEBHOOK_AGE = Gauge("last_webhook_age_seconds", "The time since the last webhook.", max)
PULL_AGE = Gauge("last_pull_age_seconds", "The time since the last pull that succeeded.", max)
RECENT_ROWS = Gauge("recent_rows", "Ledger rows written in the last 24 hours.", sum, ("coverage", "reason"))
GAUGES = LAG, PENDING, FAILED, STATUS, WEBHOOK_AGE, PULL_AGE, RECENT_ROWS

# Rows are chosen by synced_at, because it has an index and an undated row has it too.
_RECENT_ROWS_SQL = f"""
    SELECT client, connector,
        multiIf(NOT ({REPORTABLE}), 'excluded', transaction_class = 'unknown', 'unknown', 'classified') AS coverage,
        if(coverage = 'classified', '', coalesce(toString(excluded_as), toString(classification_method), '')) AS reason,
        count()
    FROM v_sales WHERE synced_at > now64(6) - INTERVAL 1 DAY GROUP BY client, connector, coverage, reason
"""


def read_samples(store: Store) -> Iterator[Sample]:
    """Read every gauge of every connector. The number of queries is the same for any number of clients."""
    backlog = store.inbox.read_backlog()
    health_by_client = read_health_by_client(store, store.accounts.list_clients())
    now = datetime.now(UTC)
    for client, health in health_by_client.items():
        for connector in health.connectors:
            address = ConnectorAddress(client, connector.connector)
            oldest = backlog[address].oldest if address in backlog else now
            for gauge, since in [
                (LAG, oldest),
                (WEBHOOK_AGE, connector.last_webhook_at),
                (PULL_AGE, connector.last_pull_at),
            ]:
                if since:
                    yield Sample(gauge, address, max((now - since).total_seconds(), 0))
            yield Sample(PENDING, address, connector.pending)
            yield Sample(FAILED, address, connector.failed)
            for status in Health:
                yield Sample(STATUS, address, int(connector.status is status), (status.value,))
    for client, name, coverage, reason, rows in store.db.select(tuple[str, str, str, str, int], _RECENT_ROWS_SQL):
        yield Sample(RECENT_ROWS, ConnectorAddress(client, name), rows, (coverage, reason))
