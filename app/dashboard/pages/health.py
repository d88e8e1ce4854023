"""Sync Health: each connector's state, what could not be read, and the jobs that mend it."""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import partial
from itertools import count
from typing import Any, NamedTuple

from fastapi import Request, Response
from msgspec.structs import asdict

from app.connectors import can_pull
from app.dashboard import formatting
from app.dashboard.forms import validate_form
from app.dashboard.links import Links
from app.dashboard.page_context import PageFilters, parse_query
from app.dashboard.rendering import render
from app.dashboard.routes import create_page_router, redirect, redirect_to_job
from app.dashboard.sessions import ADMIN_ONLY, OWN_FORM, Form, PageClientDep, PageConnectorDep, User, UserDep
from app.dashboard.widgets import tables
from app.dashboard.widgets.tables import Cell, Table, build_cells, build_table
from app.ledger.accounts import Client, Connector, ConnectorAddress
from app.pipeline.pulls.plans import plan_confirmation, plan_pull
from app.reports.common.scope import Dates
from app.reports.health.report import ConnectorHealth, read_health
from app.reports.offers import gives_offers
from app.reports.tables import HEALTH, HELD_ROWS
from app.routers.jobs import build_job_reply, start_job
from app.store.store import Store
from app.store.tables.jobs import RetryTask, Task
from app.store.tables.pull_states import HeldRemoval

router = create_page_router()

_USES: dict[Any, str] = {"revenue": "Revenue", "evidence": "Evidence only", "attribution-only": "Attribution only"}
_SHOWN = 20
_DOWNLOADED_AT_ONCE = 10_000
_ACTION: dict[str, Any] = {"dependencies": [ADMIN_ONLY, OWN_FORM]}


class ConnectorProblem(NamedTuple):
    health: ConnectorHealth
    failures: Table
    hold: HeldRemoval | None
    held_rows: Table
    can_pull: bool


@router.get("/health")
def show_health(request: Request, user: UserDep, client_account: PageClientDep) -> Response:
    query = parse_query(request, PageFilters)
    store = user.service.store
    if query.csv in ("failures", "held"):
        connector = store.accounts.get_connector(ConnectorAddress(client_account.name, query.connector or ""))
        list_rows = _list_failures if query.csv == "failures" else _list_held_rows
        read_page = partial(list_rows, store, client_account, connector)
        return tables.download(_read_every_page(read_page), query.csv, f"{client_account.name}-{query.csv}")
    health = read_health(store, client_account)
    rows = [_build_row(client_account, connector) for connector in health.connectors]
    table = build_table("connectors", HEALTH, rows)
    if query.csv:
        return tables.download([table], query.csv, f"{client_account.name}-sync-health")
    problems = [
        _describe_problem(store, client_account, connector) for connector in health.connectors if connector.cause
    ]
    links = Links(client_account.name, query.period_query)
    return render(request, "health", health=health, table=table, problems=problems, links=links)


@router.post("/connectors/{connector}/retry", **_ACTION)
def retry(user: UserDep, found: PageConnectorDep) -> Response:
    return _start_and_show_job(user, found, RetryTask())


@router.post("/connectors/{connector}/dismiss", **_ACTION)
def dismiss(user: UserDep, found: PageConnectorDep) -> Response:
    user.service.store.failures(found.address).dismiss()
    return redirect(Links(found.client).to("health"))


@router.post("/connectors/{connector}/pull", **_ACTION)
def pull(user: UserDep, found: PageConnectorDep, form: Form) -> Response:
    """Pull the latest changes, or the form's one day."""
    day = validate_form(Dates, {"from": form.get("day")}).start
    return _start_and_show_job(user, found, plan_pull(user.service.store, found, datetime.now(UTC), day, day))


@router.post("/requests/{id}/done", **_ACTION)
def close_request(user: UserDep, client_account: PageClientDep, id: str) -> Response:
    user.service.store.requests.close(client_account.name, id)
    return redirect(Links(client_account.name).to("health"))


@router.post("/connectors/{connector}/confirm", **_ACTION)
def confirm(user: UserDep, found: PageConnectorDep, form: Form) -> Response:
    return _start_and_show_job(user, found, plan_confirmation(user.service.store, found, form.get("seen", "")))


@router.get("/jobs/{id}")
def show_job(request: Request, user: UserDep, client_account: PageClientDep, id: str) -> Response:
    job = user.service.store.jobs.get(id, client_account.name)
    return render(request, "job", job=build_job_reply(job), error=job.error, warnings=job.warnings)


def _start_and_show_job(user: User, connector: Connector, task: Task) -> Response:
    job = start_job(user.service, connector, task)
    return redirect_to_job(connector.client, job.id)


def _build_row(client: Client, health: ConnectorHealth) -> dict[str, Cell]:
    details = f"#of-{health.connector}" if health.cause else None
    cells = build_cells(HEALTH, dict(health), client.zone, status=details, failed=details, refused=details)
    other_use = "Offer statistics" if gives_offers(health.vendor) else "Ad spend"
    return cells | {
        "connector": cells["connector"].with_changes(note=formatting.get_label(health.vendor)),
        "status": cells["status"].with_changes(tone=health.status),
        "role": tables.build_text_cell(_USES.get(health.role or health.label, other_use)),
    }


def _describe_problem(store: Store, client: Client, health: ConnectorHealth) -> ConnectorProblem:
    connector = store.accounts.get_connector(ConnectorAddress(client.name, health.connector))
    return ConnectorProblem(
        health=health,
        failures=_list_failures(store, client, connector, 0, _SHOWN),
        hold=store.pulls.get(connector.address).hold,
        held_rows=_list_held_rows(store, client, connector, 0, _SHOWN),
        can_pull=can_pull(connector),
    )


def _read_every_page(read_page: Callable[[int, int], Table]) -> Iterator[Table]:
    for offset in count(0, _DOWNLOADED_AT_ONCE):
        table = read_page(offset, _DOWNLOADED_AT_ONCE)
        yield table
        if len(table.rows) < _DOWNLOADED_AT_ONCE:
            return


def _list_failures(store: Store, client: Client, connector: Connector, offset: int, limit: int) -> Table:
    rows = [
        [
            tables.build_time_cell(failure.received_at, client.zone),
            tables.build_text_cell(
                formatting.get_label(failure.feed) + (f", line {failure.line}" if failure.line else "")
            ),
            tables.build_text_cell(failure.order_id),
            tables.build_text_cell(failure.cause),
        ]
        for failure in store.failures(connector.address).list_page(offset, limit)
    ]
    return Table("failures", ("Received", "From", "Order", "Why it could not be read"), rows)


def _list_held_rows(store: Store, client: Client, connector: Connector, offset: int, limit: int) -> Table:
    """List a page of the rows that confirming the connector's held removal would remove."""
    hold = store.pulls.get(connector.address).hold
    held = store.missing_records(connector.address).list_held_rows(hold.id, offset, limit) if hold else []
    return build_table("held", HELD_ROWS, [build_cells(HELD_ROWS, asdict(row), client.zone) for row in held])
