"""Sync Health: whether everything that was acknowledged has reached the reports."""

from collections.abc import Sequence
from datetime import UTC, date, datetime

from pydantic import BaseModel, Field

from app.ledger.accounts import Client, Role
from app.ledger.date_ranges import DateRange, find_gaps
from app.reports.common.scope import Scope
from app.reports.health.damage import diagnose_damage
from app.reports.health.feeds import find_silences, sum_refusals
from app.reports.health.status import Diagnosis, Health, Signs, diagnose
from app.reports.paid.stream_selection import LABEL, Stream, StreamKind, label_of, own_stream, stream_of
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
    label: str | None = Field(description=LABEL)
    stream: StreamKind
    stream_reason: str
    status: Health
    cause: str | None
    remedy: str | None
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


class ClientHealth(BaseModel):
    client: str
    status: Health
    pending: int
    failed: int
    attribution_stream: StreamKind
    attribution: Stream
    connectors: list[ConnectorHealth]
    damage: str | None = Field(description="If stored data is damaged, the warning and the way to recover.")


def health_of(store: Store, clients: Sequence[Client]) -> dict[str, ClientHealth]:
    """Each client's health by name, worst first."""
    # Work is read before its outcome: what finishes in between is then counted twice, never missed.
    backlog = store.inbox.read_backlog()
    jobs = store.jobs.list_open()
    rereads = count_rereads(store.db)
    failed = count_failures(store.db)
    last = store.inbox.read_last_received()
    pulls = store.pulls.read_all()
    series = read_series(store.db)
    found: dict[str, list[Signs]] = {client.name: [] for client in clients}
    connectors = store.accounts.list_connectors(clients[0].name if len(clients) == 1 else None)
    now = datetime.now(UTC)
    incidents = store.incidents.list_recent()
    silences = find_silences(store, connectors, last, now)
    for connector in connectors:
        if connector.client in found:
            at = connector.address
            signs = Signs(
                connector=connector,
                backlog=backlog.get(at),
                jobs=[job for job in jobs if job.address == at],
                failures=failed.get(at, 0),
                rereads=rereads.get(at, RereadCounts(0, 0, 0)),
                pulls=pulls.get(at, PullState()),
                last_webhook=last.get(at),
                series=series.get(at, []),
                refusals=sum_refusals(store, connector, incidents.get(at, []), last.get(at), now),
                silence=silences.get(at),
            )
            found[connector.client].append(signs)
    damage = diagnose_damage(store.db)
    everyone = [_client(client, found[client.name], damage) for client in clients]
    return {health.client: health for health in sorted(everyone, key=lambda health: _rank(health.status))}


def warnings_of(health: ClientHealth, scope: Scope) -> list[str]:
    """Why a report on this scope may be incomplete."""
    if health.damage:
        return [health.damage]
    if not scope.connectors:
        return ["No connector of this client has the role revenue, so nothing is counted."]
    counted = [c for c in health.connectors if c.connector in scope.connectors]
    warnings = [f"{c.connector} is {c.status}. {c.cause}" for c in counted if c.status is not Health.OK]
    for c in counted:
        first = scope.start or date.min
        last = scope.end or date.max
        if c.history_from and first < c.history_from:
            warnings.append(
                f"{c.connector} has been pulled only from {c.history_from}. Earlier days may be incomplete."
            )
        if c.history_to and last > c.history_to:
            warnings.append(f"{c.connector} has been pulled only to {c.history_to}. Later days may be incomplete.")
        for start, end in c.history_gaps:
            if first <= end and start <= last:
                warnings.append(f"{c.connector} has not been pulled from {start} to {end}, which may be incomplete.")
    return warnings


def _client(client: Client, signs: list[Signs], damage: Diagnosis | None) -> ClientHealth:
    connectors = [_connector(one, damage) for one in signs]
    stream = stream_of(client, signs, datetime.now(UTC))
    return ClientHealth(
        client=client.name,
        status=min((c.status for c in connectors), key=_rank, default=Health.FAILING if damage else Health.OK),
        pending=sum(c.pending for c in connectors),
        failed=sum(c.failed for c in connectors),
        attribution_stream=stream.kind,
        attribution=stream,
        connectors=connectors,
        damage=f"{damage.cause} {damage.remedy}" if damage else None,
    )


def _connector(signs: Signs, damage: Diagnosis | None) -> ConnectorHealth:
    status, cause, remedy = damage or diagnose(signs, datetime.now(UTC))
    connector = signs.connector
    filling = signs.filling
    stream, stream_reason = own_stream(connector)
    return ConnectorHealth(
        connector=connector.name,
        vendor=connector.vendor,
        role=connector.role,
        label=label_of(connector),
        stream=stream,
        stream_reason=stream_reason,
        status=status,
        cause=cause,
        remedy=remedy,
        progress=filling and Progress(done=filling.done, total=filling.total),
        pending=(signs.backlog.entries if signs.backlog else 0) + len(signs.jobs) + signs.rereads.untried,
        failed=signs.failures + signs.rereads.failed,
        refused=signs.refusals.wrong_secret + signs.refusals.too_large,
        old_secret=signs.refusals.old_secret,
        last_webhook_at=signs.last_webhook,
        last_pull_at=signs.pulls.succeeded_at,
        history_from=signs.pulls.history_from,
        history_to=None if signs.pulls.cursor else signs.pulls.history_to,
        history_gaps=_find_history_gaps(signs),
        figures_from=signs.pulls.metrics_from,
        figures_at=max((one.taken_at for one in signs.series), default=None),
    )


def _find_history_gaps(signs: Signs) -> list[tuple[date, date]]:
    days = signs.pulls.list_sales_days()
    found = find_gaps(DateRange(days[0].first, days[-1].last), days) if days else []
    gaps = [(gap.first, gap.last) for gap in found]
    # Once changes are pulled, they cover the days since the connector was made.
    return [gap for gap in gaps if not signs.pulls.cursor or gap[1] < signs.connector.created_at.date()]


def _rank(status: Health) -> int:
    return list(Health).index(status)
