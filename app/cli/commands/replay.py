"""The replay command, and how any job's rejections are shown."""

from typing import Annotated

import typer

from app.cli import console, views
from app.cli.api import Api, Json, connect, path_of
from app.cli.commands.reports import AnyClient, AnyConnector, connectors_of
from app.errors import Invalid
from app.settings import load_settings


def show_rejected(api: Api, job: Json) -> None:
    if job["rows_rejected"]:
        path = f"{path_of(job['client'], job['connector'])}/failures"
        views.failures(api.call("GET", path, {"delivery_id": job["id"], "limit": 10}))
    console.say()


def replay(
    client: AnyClient = None,
    connector: AnyConnector = None,
    full: Annotated[bool, typer.Option("--full", help="Every customer, not only the last 400 days'.")] = False,
    customer: Annotated[str | None, typer.Option(help="One customer_identity_sha.")] = None,
) -> None:
    """Classify stored rows afresh, and write those that change."""
    if connector and not client:
        raise Invalid("--connector is about one client. Add --client.")
    with connect(load_settings()) as api:
        for owner in [client] if client else [found["name"] for found in api.call("GET", "/v1/clients")["items"]]:
            for name in connectors_of(api, owner, connector):
                job = api.call("POST", f"{path_of(owner, name)}/replays", json={"full": full, "customer": customer})
                job = api.follow(job, f"Replaying {owner}/{name}")
                orders = job["progress"]["total"] or 0
                console.say(f"{owner}/{name}: Orders replayed: {orders:,}. Rows written: {job['rows_written']:,}.")
