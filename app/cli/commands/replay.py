"""The replay command, and how any job's rejections are shown."""

from typing import Annotated

import typer

from app.cli import console, views
from app.cli.api import ApiClient, Json, build_path, connect
from app.cli.commands.reports import AnyClient, AnyConnector, list_connector_names
from app.errors import Invalid
from app.settings import load_settings


def show_rejected(api: ApiClient, job: Json) -> None:
    if job["rows_rejected"]:
        path = f"{build_path(job['client'], job['connector'])}/failures"
        views.print_failures(api.call("GET", path, {"delivery_id": job["id"], "limit": 10}))
    console.print_line()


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
            for name in list_connector_names(api, owner, connector):
                job = api.call("POST", f"{build_path(owner, name)}/replays", json={"full": full, "customer": customer})
                job = api.wait_for_job(job, f"Replaying {owner}/{name}")
                orders = job["progress"]["total"] or 0
                console.print_line(
                    f"{owner}/{name}: Orders replayed: {orders:,}. Rows written: {job['rows_written']:,}."
                )
