"""The clear command."""

from typing import Annotated

import typer

from app.cli import console
from app.cli.api import connect, path_of
from app.cli.commands.reports import Client
from app.settings import load_settings


def clear(
    client: Client,
    connector: Annotated[str, typer.Option(help="The connector whose data is to go.")],
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False,
) -> None:
    """Remove one connector's sales, figures, failures and pull state, so that an import or a pull starts afresh."""
    path = f"{path_of(client, connector)}/data"
    with connect(load_settings()) as api:
        held = api.call("GET", path)
        console.say(held["summary"])
        console.say(held["note"])
        if not yes:
            typer.confirm("Clear it?", abort=True)
        api.follow(api.call("DELETE", path, {"confirm": connector}), f"Clearing {connector}")
    console.say(f"{client}/{connector} is empty.")
