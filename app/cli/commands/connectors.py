"""The commands on vendors and connectors: vendors, check, notify and jobs."""

from typing import Annotated

import typer

from app.cli.api import build_path, connect
from app.cli.console import print_json, print_line, print_table
from app.cli.options import AsJson, ClientOption
from app.cli.tables import format_timestamp


def vendors(as_json: AsJson = False) -> None:
    """The vendors, each with its feeds, credentials and options."""
    with connect() as api:
        reply = api.call("GET", "/v1/vendors")
    if as_json:
        print_json(reply)
        return
    rows = [
        (
            vendor["name"],
            ", ".join(vendor["feeds"]),
            ", ".join(vendor["credentials"]),
            ", ".join(vendor["options"]["properties"]),
        )
        for vendor in reply["items"]
    ]
    print_table(("Vendor", "Feeds", "Credentials", "Options"), rows, 4)


def check(client: ClientOption, connector: Annotated[str, typer.Option(help="A connector with credentials.")]) -> None:
    """Try a connector's credentials, and say what they can see. Exits with 1 if they do not work."""
    with connect() as api:
        checked = api.call("POST", f"{build_path(client, connector)}/check")
    print_line(checked["detail"])
    raise typer.Exit(not checked["works"])


def notify(client: ClientOption) -> None:
    """Send a test message to each of a client's notification addresses. Exits with 1 if one does not take it."""
    with connect() as api:
        results = api.call("POST", f"{build_path(client)}/notifications/test")["items"]
    for result in results:
        print_line(f"{result['service']}: {'sent' if result['sent'] else 'not sent. Check the address.'}")
    raise typer.Exit(not all(result["sent"] for result in results))


def jobs(
    client: ClientOption, limit: Annotated[int, typer.Option(help="How many to list.")] = 20, as_json: AsJson = False
) -> None:
    """A client's imports, pulls and other jobs, newest first."""
    with connect() as api:
        reply = api.call("GET", f"{build_path(client)}/jobs", {"limit": limit})
    if as_json:
        print_json(reply)
        return
    rows = [
        (format_timestamp(job["created_at"]), job["connector"], job["kind"], job["status"], f"{job['rows_written']:,}")
        for job in reply["items"]
    ]
    print_table(("Started", "Connector", "Kind", "Status", "Rows written"), rows, 4)
