"""Sync Health: whether everything that was acknowledged has reached the reports."""

from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime
from typing import NamedTuple

from msgspec.structs import asdict
from pydantic import BaseModel, Field

from app.grouping import group_by_key
from app.ledger.accounts import Client, Role, get_client_address
from app.ledger.date_ranges import DateRange, find_gaps
from app.reports.common.scope import Scope
from app.reports.health.feeds import find_silences, sum_refusals
from app.reports.health.status import ConnectorSignals, Diagnosis, Health, diagnose
from app.reports.paid.stream_selection import (
    LABEL_DESCRIPTION,
    Stream,
    StreamKind,
    choose_stream,
    get_label,
    get_own_stream,
)
from app.store.clickhouse.client import Database
from app.store.clickhouse.damage import DAMAGE_CAUSE, find_damage
from app.store.clickhouse.errors import FIX_DAMAGE
from app.store.store import Store
from app.store.tables.failures import count_failures
from app.store.tables.pull_states import PullState
from app.store.tables.reread_queue import RereadCounts, count_rereads
from app.store.tables.snapshots import read_series


class Progress(BaseModel):
    done: int
    total: int | None = Field(description="Lines of an import, days of a pull, orders of a replay, or deliveries.")


class ConnectorHealth(BaseModel):
    connector: str
    vendor: str
    role: Role | None = Field(description="Null for a vendor without orders.")
    label: str | None = Field(description=LABEL_DESCRIPTION)
    stream: StreamKind
    stream_reason: str
    status: Health
    cause: str | None
    remedy: str | None
    action: str | None = Field(None, exclude=True)
    is_expected: bool = Field(False, exclude=True)
    progress: Progress | None = Field(description="Of a backfill or an import.")
    pending: int = Field(description="Deliveries, re-reads and jobs that are not finished.")
    failed: int = Field(description="Deliveries and records that could not be read, and re-reads that have failed.")
    refused: int = Field(
        description="Webhooks of the last week with a wrong secret, or too large. Anyone can send one."
    )
    old_secret: int = Field(description="Webhooks of the last week that were accepted under a replaced secret.")
    last_webhook_at: datetime | None
    last_pull_at: datetime | None
    history_from: date | None = Field(description="The earliest day that has been pulled.")
    history_to: date | None = Field(description="The latest, if only dated ranges have been pulled.")
    history_gaps: list[tuple[date, date]] = Field(
        description="The first and last day of each unread range between those."
    )
    figures_from: date | None = Field(description="The earliest day whose spend or attribution has been pulled.")
    figures_at: datetime | None = Field(description="When its newest spend or attribution was read.")


class OpenRequest(BaseModel):
    id: str
    connector: str
    received_at: datetime
    text: str


class ClientHealth(BaseModel):
    client: str
    status: Health
    pending: int
    failed: int
    attribution_stream: StreamKind
    attribution: Stream
    connectors: list[ConnectorHealth]
    requests: list[OpenRequest] = Field(description="What vendors have asked the operator to do.")
    notification_errors: list[str] = Field(description="One for each address whose last message could not be sent.")
    damage: str | None = Field(description="If stored data is damaged, the warning and the way to recover.")


class _ClientSignals(NamedTuple):
    """The parts of a client's health that no connector's status or counts include."""

    jobs: int
    requests: list[OpenRequest]
    notification_errors: list[str]


def read_health_by_client(store: Store, clients: Sequence[Client]) -> dict[str, ClientHealth]:
    """Read each client's health, by name and worst first."""
    # Work is read before its outcome: what finishes in between is then counted twice, never missed.
    backlog = store.inbox.read_backlog()
    jobs = group_by_key((job.address, job) for job in store.jobs.list_open())
    rereads = count_rereads(store.db)
    failures = count_failures(store.db)
    last_webhooks = store.inbox.read_last_received()
    pulls = store.pulls.read_all()
    series = read_series(store.db)
    connectors = store.accounts.list_connectors(clients[0].name if len(clients) == 1 else None)
    now = datetime.now(UTC)
    incidents = store.incidents.list_recent()
    silences = find_silences(store, connectors, last_webhooks, now)
    signals_by_client: dict[str, list[ConnectorSignals]] = {client.name: [] for client in clients}
    for connector in connectors:
        if connector.client not in signals_by_client:
            continue
        address = connector.address
        last_webhook = last_webhooks.get(address)
        signals = ConnectorSignals(
            connector=connector,
            backlog=backlog.get(address),
            jobs=jobs.get(address, []),
            failures=failures.get(address, 0),
            rereads=rereads.get(address, RereadCounts(0, 0, 0)),
            pulls=pulls.get(address, PullState()),
            last_webhook=last_webhook,
            series=series.get(address, []),
            refusals=sum_refusals(store, connector, incidents.get(address, []), last_webhook, now),
            silence=silences.get(address),
        )
        signals_by_client[connector.client].append(signals)

    damage = _diagnose_damage(store.db)
    requests = group_by_key((request.client, request) for request in store.requests.list_open())
    failing = store.notifications.list_failing()
    reports = []
    for client in clients:
        errors = [
            f"Notifications could not be sent to address {position} ({destination.service}). Check it, then test it."
            for position, destination in enumerate(client.notify, 1)
            if (client.name, store.notifications.hash_address(destination)) in failing
        ]
        own = _ClientSignals(
            jobs=len(jobs.get(get_client_address(client.name), [])),
            requests=[OpenRequest(**asdict(request)) for request in requests.get(client.name, [])],
            notification_errors=errors,
        )
        reports.append(_build_client_health(client, signals_by_client[client.name], damage, own))
    reports.sort(key=lambda health: _rank_status(health.status))
    return {health.client: health for health in reports}


def read_health(store: Store, client: Client) -> ClientHealth:
    return read_health_by_client(store, [client])[client.name]


def list_warnings(health: ClientHealth, scope: Scope) -> list[str]:
    """List the reasons why a report on this scope may be incomplete."""
    if health.damage:
        return [health.damage]
    if not scope.connectors:
        return ["No connector of this client has the role revenue, so nothing is counted."]
    counted = [connector for connector in health.connectors if connector.connector in scope.connectors]
    warnings = [describe_status(connector) for connector in counted if connector.status is not Health.OK]
    for connector in counted:
        warnings += _warn_of_unpulled_days(connector, scope.start or date.min, scope.end or date.max)
    return warnings


def describe_status(connector: ConnectorHealth) -> str:
    return f"{connector.connector} is {connector.status}. {connector.cause}"


def _warn_of_unpulled_days(connector: ConnectorHealth, first: date, last: date) -> Iterator[str]:
    name = connector.connector
    if connector.history_from and first < connector.history_from:
        yield f"{name} has been pulled only from {connector.history_from}. Earlier days may be incomplete."
    if connector.history_to and last > connector.history_to:
        yield f"{name} has been pulled only to {connector.history_to}. Later days may be incomplete."
    for start, end in connector.history_gaps:
        if first <= end and start <= last:
            yield f"{name} has not been pulled from {start} to {end}, which may be incomplete."


def _diagnose_damage(db: Database) -> Diagnosis | None:
    """Give the diagnosis that every connector shares while any stored data is damaged.

    Most tables mix all clients' rows in one part, so no client can be called safe.
    """
    if not find_damage(db).is_found:
        return None
    return Diagnosis(Health.FAILING, DAMAGE_CAUSE, FIX_DAMAGE)


def _build_client_health(
    client: Client,
    signals: list[ConnectorSignals],
    damage: Diagnosis | None,
    own: _ClientSignals,
) -> ClientHealth:
    connectors = [_build_connector_health(connector_signals, damage) for connector_signals in signals]
    stream = choose_stream(client, signals, datetime.now(UTC))
    return ClientHealth(
        client=client.name,
        status=min(
            (connector.status for connector in connectors),
            key=_rank_status,
            default=Health.FAILING if damage else Health.OK,
        ),
        pending=own.jobs + sum(connector.pending for connector in connectors),
        failed=sum(connector.failed for connector in connectors),
        attribution_stream=stream.kind,
        attribution=stream,
        connectors=connectors,
        requests=own.requests,
        notification_errors=own.notification_errors,
        damage=f"{damage.cause} {damage.remedy}" if damage else None,
    )


def _build_connector_health(signals: ConnectorSignals, damage: Diagnosis | None) -> ConnectorHealth:
    status, cause, remedy, action, is_expected = damage or diagnose(signals, datetime.now(UTC))
    connector = signals.connector
    backfill = signals.backfill_job
    stream, stream_reason = get_own_stream(connector)
    return ConnectorHealth(
        connector=connector.name,
        vendor=connector.vendor,
        role=connector.role,
        label=get_label(connector),
        stream=stream,
        stream_reason=stream_reason,
        status=status,
        cause=cause,
        remedy=remedy,
        action=action,
        is_expected=is_expected,
        progress=backfill and Progress(done=backfill.done, total=backfill.total),
        pending=(signals.backlog.entries if signals.backlog else 0) + len(signals.jobs) + signals.rereads.untried,
        failed=signals.failures + signals.rereads.failed,
        refused=signals.refusals.wrong_secret + signals.refusals.too_large,
        old_secret=signals.refusals.old_secret,
        last_webhook_at=signals.last_webhook,
        last_pull_at=signals.pulls.succeeded_at,
        history_from=signals.pulls.history_from,
        history_to=None if signals.pulls.cursor else signals.pulls.history_to,
        history_gaps=_find_history_gaps(signals),
        figures_from=signals.pulls.metrics_from,
        figures_at=max((series.taken_at for series in signals.series), default=None),
    )


def _find_history_gaps(signals: ConnectorSignals) -> list[tuple[date, date]]:
    days = signals.pulls.list_sales_days()
    gaps = find_gaps(DateRange(days[0].first, days[-1].last), days) if days else []
    if signals.pulls.cursor:
        # Once changes are pulled, they cover the days since the connector was made.
        gaps = [gap for gap in gaps if gap.last < signals.connector.created_at.date()]
    return [(gap.first, gap.last) for gap in gaps]


def _rank_status(status: Health) -> int:
    return list(Health).index(status)
