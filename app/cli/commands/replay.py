"""The replay command."""

from typing import Annotated

import typer

from app.cli import console
from app.cli.api import ApiClient, Json, build_path, connect
from app.cli.options import AnyClient, AnyConnector
from app.errors import Invalid


def replay(
    client: AnyClient = None,
    connector: AnyConnector = None,
    full: Annotated[bool, typer.Option("--full", help="Every customer, not only the last 400 days'.")] = False,
    customer: Annotated[str | None, typer.Option(help="One customer_identity_sha.")] = None,
) -> None:
    """Classify stored rows afresh, and write those that change."""
    if connector is not None and client is None:
        raise Invalid("--connector is about one client. Add --client.")
    with connect() as api:
        clients = [listed["name"] for listed in api.call("GET", "/v1/clients")["items"]] if client is None else [client]
        for client_name in clients:
            names = api.list_connector_names(client_name) if connector is None else [connector]
            for name in names:
                _replay(api, client_name, name, {"full": full, "customer": customer})


def _replay(api: ApiClient, client: str, connector: str, body: Json) -> None:
    job = api.call("POST", f"{build_path(client, connector)}/replays", json=body)
    job = api.wait_for_job(job, f"Replaying {client}/{connector}")
    orders = job["progress"]["total"] or 0
    console.print_line(f"{client}/{connector}: Orders replayed: {orders:,}. Rows written: {job['rows_written']:,}.")
