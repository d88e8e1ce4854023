"""When each connector has had webhooks and sales, from which Sync Health learns how long a silence is usual."""

import time
from collections.abc import Collection
from datetime import datetime

from app.ledger.accounts import ConnectorAddress
from app.store.clickhouse.client import TIME, Database

REMEMBER_SECONDS = 3_600
_HOURS_KEPT = 720

WEBHOOK_TIMES = """(
    SELECT client, connector, received_at FROM inbox UNION ALL SELECT client, connector, received_at FROM webhook_hours
)"""
_WEBHOOKS = f"(SELECT client, connector, received_at AS at FROM {WEBHOOK_TIMES})"
# Replaced versions of a row are read too. They are evidence of activity all the same, and FINAL is slow.
_SALES = """(
    SELECT client, connector, assumeNotNull(transaction_at) AS at FROM marketing_sales
    WHERE transaction_at <= now64(6) AND has({connectors:Array(String)}, concat(client, '/', connector))
)"""

ActiveHours = list[datetime]
"""The last moment of each hour in which something happened, earliest first."""


class Activity:
    """Every report asks, and a feed's habits change slowly, so the history is read once an hour."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._remembered: dict[tuple[str, tuple[str, ...]], tuple[float, dict[ConnectorAddress, ActiveHours]]] = {}

    def list_webhook_moments(self) -> dict[ConnectorAddress, ActiveHours]:
        return self._read_cached(_WEBHOOKS, ())

    def list_sale_moments(self, addresses: Collection[ConnectorAddress]) -> dict[ConnectorAddress, ActiveHours]:
        return self._read_cached(_SALES, tuple(sorted(map(str, addresses)))) if addresses else {}

    def find_last_sales(self, since: dict[ConnectorAddress, datetime]) -> dict[ConnectorAddress, datetime]:
        """Find each connector's latest sale as of now, given the latest that is already known."""
        if not since:
            return {}
        sql = f"""
            SELECT client, connector, max(transaction_at) FROM marketing_sales
            WHERE transaction_at > {{since:{TIME}}} AND transaction_at <= now64(6)
                AND has(splitByChar(' ', {{connectors:String}}), concat(client, '/', connector))
            GROUP BY client, connector
        """
        names = " ".join(map(str, since))
        found = self._db.cached_select(
            "marketing_sales", tuple[str, str, datetime], sql, since=min(since.values()), connectors=names
        )
        return since | {ConnectorAddress(client, connector): latest for client, connector, latest in found}

    def forget(self) -> None:
        self._remembered = {}

    def _read_cached(self, source: str, connectors: tuple[str, ...]) -> dict[ConnectorAddress, ActiveHours]:
        now = time.monotonic()
        remembered = {key: kept for key, kept in self._remembered.items() if now - kept[0] < REMEMBER_SECONDS}
        if (source, connectors) not in remembered:
            remembered[source, connectors] = now, self._read(source, connectors)
            self._remembered = remembered
        return remembered[source, connectors][1]

    def _read(self, source: str, connectors: tuple[str, ...]) -> dict[ConnectorAddress, ActiveHours]:
        sql = f"""
            SELECT client, connector, arraySlice(arraySort(groupArray(latest)), -least(count(), {_HOURS_KEPT})::Int32)
            FROM (
                SELECT client, connector, max(at) AS latest FROM {source} GROUP BY client, connector, toStartOfHour(at)
            )
            GROUP BY client, connector
        """
        found = self._db.select(tuple[str, str, ActiveHours], sql, connectors=list(connectors))
        return {ConnectorAddress(client, connector): moments for client, connector, moments in found}


def keep_webhook_hours(db: Database, before: datetime) -> None:
    """Note when webhooks came, for the hours whose bodies are about to expire."""
    sql = f"""
        INSERT INTO webhook_hours SELECT client, connector, max(received_at) FROM inbox
        WHERE received_at < {{before:{TIME}}} GROUP BY client, connector, toStartOfHour(received_at)
    """
    db.execute(sql, before=before)
