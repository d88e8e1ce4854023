"""The commands that remove data: clear, delete and erase."""

from typing import Annotated

import typer

from app.cli import console
from app.cli.api import build_path, connect, drop_none
from app.cli.options import ClientOption, Yes
from app.errors import NeedsConfirming


def clear(
    client: ClientOption,
    connector: Annotated[str, typer.Option(help="The connector whose data is to go.")],
    yes: Yes = False,
) -> None:
    """Remove one connector's sales, figures, failures and pull state, so that an import or a pull starts afresh."""
    path = f"{build_path(client, connector)}/data"
    with connect() as api:
        contents = api.call("GET", path)
        console.print_line(contents["summary"])
        console.print_line(contents["note"])
        if not yes:
            typer.confirm("Clear it?", abort=True)
        job = api.call("DELETE", path, {"confirm": connector})
        api.wait_for_job(job, f"Clearing {connector}")
    console.print_line(f"{client}/{connector} is empty.")


def delete(
    client: ClientOption,
    connector: Annotated[str | None, typer.Option(help="Delete only this connector.")] = None,
    confirm: Annotated[str | None, typer.Option(help="Its name, so as not to be asked for it.")] = None,
) -> None:
    """Delete a client or one of its connectors, with everything that is stored for it."""
    path = build_path(client, connector)
    name = connector or client
    with connect() as api:
        try:
            job = api.call("DELETE", path, {"confirm": confirm})
        except NeedsConfirming as question:
            if confirm:
                raise
            console.print_line(str(question))
            job = api.call("DELETE", path, {"confirm": typer.prompt("Name")})
        api.wait_for_job(job, f"Deleting {name}")
    console.print_line(f"{name} is deleted. Backups from before now still hold it.")


def erase(
    client: ClientOption,
    email: Annotated[str | None, typer.Option(help="It is asked for if neither this nor an id is given.")] = None,
    customer_id: Annotated[str | None, typer.Option(help="The vendor's id for the buyer.")] = None,
    connector: Annotated[str | None, typer.Option(help="Whose id that is.")] = None,
) -> None:
    """Remove all that ties a buyer's sales to a person. The money and the classes stay."""
    if not (email or customer_id):
        email = typer.prompt("Email")
    buyer = drop_none({"email": email, "customer_id": customer_id, "connector": connector})
    with connect() as api:
        job = api.wait_for_job(api.call("POST", f"{build_path(client)}/erasures", json=buyer), "Erasing")
    console.print_line(" ".join(job["warnings"]) or "The buyer is erased. Backups from before now still hold them.")
