"""Sync Health: whether everything that was acknowledged has reached the reports."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from typing import Literal

from pydantic import BaseModel, Field

from app.ledger.accounts import Client, Connector, Role
from app.reports.scope import Scope
from app.store.failures import count_failures
from app.store.inbox import Backlog
from app.store.jobs import Import, Job, JobStatus
from app.store.store import Store

PATIENCE = timedelta(minutes=5)


class Health(StrEnum):
    """Worst first."""

    FAILING = "failing"
    STALE = "stale"
    BACKFILLING = "backfilling"
    OK = "ok"


class ConnectorHealth(BaseModel):
    connector: str
    vendor: str
    role: Role
    stream: Literal["direct", "utm"]
    status: Health
    cause: str | None
    remedy: str | None
    pending: int = Field(description="Deliveries and jobs that are not finished.")
    failed: int = Field(description="Deliveries and records that could not be read.")
    last_webhook_at: datetime | None


class ClientHealth(BaseModel):
    client: str
    status: Health
    pending: int
    failed: int
    attribution_stream: Literal["direct", "utm"]
    connectors: list[ConnectorHealth]


def health_of(store: Store, clients: Sequence[Client]) -> dict[str, ClientHealth]:
    """Each client's health by name, worst first."""
    # Work is read before its outcome: what finishes in between is then counted twice, never missed.
    backlog, jobs = store.inbox.backlog(), store.jobs.open()
    failed, last = count_failures(store.db), store.inbox.last_received()
    found: dict[str, list[ConnectorHealth]] = {client.name: [] for client in clients}
    for connector in store.accounts.connectors(clients[0].name if len(clients) == 1 else None):
        if connector.client in found:
            at = connector.address
            own_jobs = [job for job in jobs if job.address == at]
            found[connector.client].append(
                _connector(connector, backlog.get(at), own_jobs, failed.get(at, 0), last.get(at))
            )
    everyone = [
        ClientHealth(
            client=name,
            status=min((c.status for c in connectors), key=_rank, default=Health.OK),
            pending=sum(c.pending for c in connectors),
            failed=sum(c.failed for c in connectors),
            attribution_stream="utm",
            connectors=connectors,
        )
        for name, connectors in found.items()
    ]
    return {health.client: health for health in sorted(everyone, key=lambda health: _rank(health.status))}


def warnings_of(health: ClientHealth, scope: Scope) -> list[str]:
    """Why a report on this scope may be incomplete."""
    if not scope.connectors:
        return ["No connector of this client has the role revenue, so nothing is counted."]
    return [
        f"{c.connector} is {c.status}. {c.cause}"
        for c in health.connectors
        if c.connector in scope.connectors and c.status is not Health.OK
    ]


def _connector(
    connector: Connector, backlog: Backlog | None, jobs: list[Job], failed: int, last_webhook: datetime | None
) -> ConnectorHealth:
    status, cause, remedy = _diagnose(connector, backlog, jobs, failed)
    return ConnectorHealth(
        connector=connector.name,
        vendor=connector.vendor,
        role=connector.role,
        stream="utm",
        status=status,
        cause=cause,
        remedy=remedy,
        pending=(backlog.entries if backlog else 0) + len(jobs),
        failed=failed,
        last_webhook_at=last_webhook,
    )


def _diagnose(
    connector: Connector, backlog: Backlog | None, jobs: list[Job], failed: int
) -> tuple[Health, str | None, str | None]:
    if failed:
        return (
            Health.FAILING,
            f"Records that could not be read, and are in no total: {failed:,}.",
            f"See why with `salesledger failures --client {connector.client} --connector {connector.name}`. "
            "Send them again mended, or add --retry or --dismiss.",
        )
    waiting_since = [backlog.oldest] if backlog else []
    if jobs and jobs[0].status is JobStatus.QUEUED:
        waiting_since.append(jobs[0].created_at)
    if waiting_since and datetime.now(UTC) - min(waiting_since) > PATIENCE:
        return (
            Health.STALE,
            f"Work has been waiting since {min(waiting_since):%Y-%m-%d %H:%M} UTC.",
            "Check that a worker is running, and that it can reach Redis and ClickHouse.",
        )
    if any(isinstance(job.task, Import) for job in jobs):
        return Health.BACKFILLING, "A file is being imported.", "Wait for it to finish."
    return Health.OK, None, None


def _rank(status: Health) -> int:
    return list(Health).index(status)
