"""Sync Health: each connector's state, what could not be read, and the jobs that mend it."""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import partial
from itertools import count
from typing import Any, NamedTuple

from fastapi import Request, Response

from app.connectors import can_pull
from app.dashboard import formatting
from app.dashboard.links import Links
from app.dashboard.page_context import PageFilters, asked
from app.dashboard.rendering import render
from app.dashboard.routes import go_to, pages
from app.dashboard.sessions import ADMIN_ONLY, OWN_FORM, Form, ShownClient, TheVisitor, Visitor
from app.dashboard.widgets import tables
from app.dashboard.widgets.tables import Cell, Table
from app.ledger.accounts import Client, Connector, ConnectorAddress
from app.pipeline.pulls.plans import plan_confirmation, plan_pull
from app.reports.health.report import ConnectorHealth, health_of
from app.routers.jobs import reply_of, start
from app.store.store import Store
from app.store.tables.jobs import RetryTask, Task
from app.store.tables.pull_states import HeldRemoval

router = pages()

_HEADERS = "Connector", "State", "Used for", "Last webhook", "Last pull", "Waiting", "Failed", "Refused"
_USES: dict[Any, str] = {"revenue": "Revenue", "evidence": "Evidence only", "attribution-only": "Attribution only"}
_SHOWN = 20
_DOWNLOADED_AT_ONCE = 10_000
_ACTION: dict[str, Any] = {"dependencies": [ADMIN_ONLY, OWN_FORM]}


class Trouble(NamedTuple):
    health: ConnectorHealth
    failures: Table
    hold: HeldRemoval | None
    held_rows: Table
    can_pull: bool


@router.get("/health")
def sync_health(request: Request, visitor: TheVisitor, owner: ShownClient) -> Response:
    query = asked(request, PageFilters)
    store = visitor.service.store
    if query.csv in ("failures", "held"):
        connector = store.accounts.get_connector(ConnectorAddress(owner.name, query.connector or ""))
        read_page = partial(_failures if query.csv == "failures" else _list_held_rows, store, owner, connector)
        return tables.download(_read_every_page(read_page), query.csv, f"{owner.name}-{query.csv}")
    health = health_of(store, [owner])[owner.name]
    table = Table("connectors", _HEADERS, [_row(owner, one) for one in health.connectors])
    if query.csv:
        return tables.download([table], query.csv, f"{owner.name}-sync-health")
    troubles = [
        Trouble(
            one,
            _failures(store, owner, found, 0, _SHOWN),
            store.pulls.get(found.address).hold,
            _list_held_rows(store, owner, found, 0, _SHOWN),
            can_pull(found),
        )
        for one in health.connectors
        if one.cause
        for found in [store.accounts.get_connector(ConnectorAddress(owner.name, one.connector))]
    ]
    links = Links(owner.name, query.chosen.query if query.chosen else {})
    return render(request, "health", health=health, table=table, troubles=troubles, links=links)


@router.post("/connectors/{connector}/retry", **_ACTION)
def retry(visitor: TheVisitor, owner: ShownClient, connector: str) -> Response:
    return _follow(visitor, _connector(visitor, owner, connector), RetryTask())


@router.post("/connectors/{connector}/dismiss", **_ACTION)
def dismiss(visitor: TheVisitor, owner: ShownClient, connector: str) -> Response:
    visitor.service.store.failures(_connector(visitor, owner, connector).address).dismiss()
    return go_to(Links(owner.name).to("health"))


@router.post("/connectors/{connector}/pull", **_ACTION)
def pull(visitor: TheVisitor, owner: ShownClient, connector: str) -> Response:
    found = _connector(visitor, owner, connector)
    return _follow(visitor, found, plan_pull(visitor.service.store, found, datetime.now(UTC), None, None))


@router.post("/connectors/{connector}/confirm", **_ACTION)
def confirm(visitor: TheVisitor, owner: ShownClient, connector: str, form: Form) -> Response:
    found = _connector(visitor, owner, connector)
    return _follow(visitor, found, plan_confirmation(visitor.service.store, found, form.get("seen", "")))


@router.get("/jobs/{id}")
def job(request: Request, visitor: TheVisitor, owner: ShownClient, id: str) -> Response:
    return render(request, "job", job=reply_of(visitor.service.store.jobs.get(id, owner.name)))


def _connector(visitor: Visitor, owner: Client, name: str) -> Connector:
    return visitor.service.store.accounts.get_connector(ConnectorAddress(owner.name, name))


def _follow(visitor: Visitor, connector: Connector, task: Task) -> Response:
    return go_to(Links(connector.client).to(f"jobs/{start(visitor.service, connector, task).id}"))


def _row(client: Client, one: ConnectorHealth) -> list[Cell]:
    details = f"#of-{one.connector}" if one.cause else None
    return [
        tables.text(one.connector, note=formatting.label(one.vendor)),
        tables.text(formatting.label(one.status), details, tone=one.status),
        tables.text(_USES.get(one.role or one.label, "Offer statistics" if one.vendor == "zipify" else "Ad spend")),
        tables.moment(one.last_webhook_at, client.zone, formatting.DASH),
        tables.moment(one.last_pull_at, client.zone, formatting.DASH),
        tables.number(one.pending),
        tables.number(one.failed, details),
        tables.number(one.refused, details),
    ]


def _read_every_page(read_page: Callable[[int, int], Table]) -> Iterator[Table]:
    for offset in count(0, _DOWNLOADED_AT_ONCE):
        table = read_page(offset, _DOWNLOADED_AT_ONCE)
        yield table
        if len(table.rows) < _DOWNLOADED_AT_ONCE:
            return


def _failures(store: Store, client: Client, connector: Connector, offset: int, limit: int) -> Table:
    rows = [
        [
            tables.moment(one.received_at, client.zone),
            tables.text(formatting.label(one.feed) + (f", line {one.line}" if one.line else "")),
            tables.text(one.order_id),
            tables.text(one.cause),
        ]
        for one in store.failures(connector.address).list_page(offset, limit)
    ]
    return Table("failures", ("Received", "From", "Order", "Why it could not be read"), rows)


def _list_held_rows(store: Store, client: Client, connector: Connector, offset: int, limit: int) -> Table:
    """List a page of the rows that confirming the connector's held removal would remove."""
    hold = store.pulls.get(connector.address).hold
    held = store.missing_records(connector.address).list_held_rows(hold.id, offset, limit) if hold else []
    rows = [
        [
            tables.moment(row.transaction_at, client.zone),
            tables.text(row.order_name or row.order_id),
            tables.text(row.txn_id),
            tables.text(formatting.label(row.excluded_as or row.transaction_class)),
            tables.money(row.net_value, row.currency),
        ]
        for row in held
    ]
    return Table("held", ("Time", "Order", "Transaction", "Class", "Amount"), rows)
