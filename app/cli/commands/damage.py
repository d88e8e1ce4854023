"""The damage command."""

from typing import Annotated

import typer

from app.cli import console
from app.cli.api import connect
from app.cli.options import Yes
from app.errors import Conflict

_WAYS_TO_RECOVER = """\
To go back to a backup:
  1. Stop the service. Point SALESLEDGER_DATA_DIR at a new folder, or SALESLEDGER_CLICKHOUSE_URL at a new database.
  2. Run `salesledger restore BACKUP`, then pull or import the days since that backup.
To keep this store:
  1. Import the files again, or run `salesledger pull --from DAY`, for each connector that was hit.
     If that fails on damaged data, run `salesledger damage --accept` first.
  2. Run `salesledger replay --full`, then `salesledger damage --accept`."""


def damage(
    accept: Annotated[bool, typer.Option("--accept", help="Delete the broken parts, and end the warnings.")] = False,
    yes: Yes = False,
) -> None:
    """Check all stored data, and list what is damaged and the ways to recover. Exits with 1 if any is."""
    with connect() as api:
        with console.show_progress("Reading all stored data"):
            found = api.call("GET", "/v1/damage")
        if not found["is_checked"]:
            raise Conflict("Damage cannot be seen. Give the ClickHouse user SELECT on system.detached_parts.")
        if not found["parts"]:
            console.print_line("No damage was found.")
            return
        rows = [(part["table"], part["connector"] or "any", part["name"]) for part in found["parts"]]
        console.print_table(["Table", "Connector", "Broken part"], rows, 3)
        if not accept:
            console.print_line(_WAYS_TO_RECOVER)
            raise typer.Exit(1)
        if not yes:
            typer.confirm("Rows that were not loaded again will stay missing, with no warning. Accept?", abort=True)
        api.call("DELETE", "/v1/damage")
    console.print_line("The warnings have ended. Back up under a new name, and keep the earlier backup.")
