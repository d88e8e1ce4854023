"""The clear command."""

from typing import Annotated

import typer

from app.cli import console
from app.cli.api import build_path, connect
from app.cli.commands.reports import ClientOption
from app.settings import load_settings


def clear(
    client: ClientOption,
    connector: Annotated[str, typer.Option(help="The connector whose data is to go.")],
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False,
) -> None:
    """Remove one connector's sales, figures, failures and pull state, so that an import or a pull starts afresh."""
    path = f"{build_path(client, connector)}/data"
    with connect(load_settings()) as api:
        held = api.call("GET", path)
        console.print_line(held["summary"])
        console.print_line(held["note"])
        if not yes:
            typer.confirm("Clear it?", abort=True)
        api.wait_for_job(api.call("DELETE", path, {"confirm": connector}), f"Clearing {connector}")
    console.print_line(f"{client}/{connector} is empty.")
