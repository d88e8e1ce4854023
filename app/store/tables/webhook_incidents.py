"""Counts of the webhooks that were refused, or were accepted only under an old secret.

Anyone can send a webhook that is refused. So each costs only an addition in memory, and nothing of it is kept.
"""

import threading
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from typing import NamedTuple

from app.ledger.accounts import ConnectorAddress
from app.store.clickhouse.client import TIME, Database

SHOWN_FOR = timedelta(days=7)


class IncidentKind(StrEnum):
    WRONG_SECRET = "wrong_secret"
    TOO_LARGE = "too_large"
    OLD_SECRET = "old_secret"
    """Accepted, under a secret that will soon be refused."""


class Incidents(NamedTuple):
    """Some deliveries of one kind, all within an hour."""

    kind: IncidentKind
    deliveries: int
    last_at: datetime


class WebhookIncidents:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._unsaved: dict[tuple[ConnectorAddress, IncidentKind], Incidents] = {}
        self._counting = threading.Lock()
        # Held while counts move from memory to the table, so that a reader finds each of them once.
        self._saving = threading.Lock()

    def count(self, address: ConnectorAddress, kind: IncidentKind) -> None:
        """Count one delivery, in memory."""
        with self._counting:
            earlier = self._unsaved.get((address, kind))
            deliveries = earlier.deliveries + 1 if earlier else 1
            self._unsaved[address, kind] = Incidents(kind, deliveries, datetime.now(UTC))

    def save(self) -> None:
        """Store what has been counted, in one insert. If that fails, the counts stay for the next call."""
        with self._saving:
            with self._counting:
                saved = dict(self._unsaved)
            records = [(address.client, address.connector, *incidents) for (address, _), incidents in saved.items()]
            self._db.insert("webhook_incidents", ["client", "connector", *Incidents._fields], records)
            with self._counting:
                for key, incidents in saved.items():
                    latest = self._unsaved.pop(key)
                    if latest.deliveries > incidents.deliveries:
                        self._unsaved[key] = latest._replace(deliveries=latest.deliveries - incidents.deliveries)

    def list_recent(self) -> dict[ConnectorAddress, list[Incidents]]:
        """List each connector's incidents of the last week, with those that this process has yet to save."""
        sql = f"""
            SELECT client, connector, kind, sum(deliveries), max(last_at) FROM webhook_incidents
            WHERE last_at >= {{since:{TIME}}} GROUP BY client, connector, kind, toStartOfHour(last_at)
        """
        # By the hour, so that the same question recurs and its answer can be remembered.
        since = datetime.now(UTC).replace(minute=0, second=0, microsecond=0) - SHOWN_FOR
        with self._saving:
            stored = self._db.cached_select(
                "webhook_incidents", tuple[str, str, IncidentKind, int, datetime], sql, since=since
            )
            with self._counting:
                unsaved = dict(self._unsaved)
        found = defaultdict(list)
        for client, connector, kind, deliveries, last_at in stored:
            found[ConnectorAddress(client, connector)].append(Incidents(kind, deliveries, last_at))
        for (address, _), incidents in unsaved.items():
            found[address].append(incidents)
        return dict(found)
