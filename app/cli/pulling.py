"""The commands that call a vendor: pull and subscribe."""

from typing import Annotated

import typer

from app.cli import screen, views
from app.cli.api import Api, connect, given, path_of
from app.cli.paid import show_outcome
from app.cli.reading import AnyConnector, Client, End, Start
from app.cli.writing import show_rejected
from app.errors import Invalid, Problem
from app.settings import load_settings


def pull(
    client: Client,
    connector: AnyConnector = None,
    start: Start = None,
    end: End = None,
    confirm: Annotated[bool, typer.Option("--confirm", help="Make the removal that Sync Health holds.")] = False,
) -> None:
    """Reads from the vendor: the history at first, then the latest changes, or with --from a range of days."""
    if confirm and (start or end or not connector):
        raise Invalid("--confirm is about the range that one connector holds. Give it --connector, and no dates.")
    days = given({"from": start, "to": end})
    with connect(load_settings()) as api:
        found = api.call("GET", f"{path_of(client)}/connectors")["items"]
        names = [connector] if connector else [one["name"] for one in found if one["has_credentials"]]
        if not names:
            raise Invalid(
                f"No connector of {client} has credentials. Set them with PUT {path_of(client)}/connectors/NAME."
            )
        went_well = [_pull(api, client, name, "pulls/confirm" if confirm else "pulls", days) for name in names]
        if any(went_well):
            show_outcome(api, client, [one for one in found if one["name"] in names], days | {"connector": connector})
    raise typer.Exit(not all(went_well))


def _pull(api: Api, client: str, name: str, route: str, days: dict[str, str]) -> bool:
    try:
        job = api.follow(api.call("POST", f"{path_of(client, name)}/{route}", json=days), f"Pulling {name}")
    except Problem as problem:
        screen.complain(f"{name}: {problem}")
        return False
    screen.say(f"{name}: Rows written: {job['rows_written']:,}. Rejected: {job['rows_rejected']:,}.")
    views.warnings(job)
    show_rejected(api, job)
    return not job["rows_rejected"]


def subscribe(
    client: Client,
    connector: Annotated[str, typer.Option(help="A Shopify connector with credentials.")],
    url: Annotated[str, typer.Option(help="This service's public address, such as https://ledger.example.com.")],
) -> None:
    """Registers a connector's webhooks with its vendor."""
    with connect(load_settings()) as api:
        made = api.call("POST", f"{path_of(client, connector)}/subscriptions", json={"url": url})
    screen.say(f"These go to {made['webhook_url']}: {', '.join(made['topics'])}")
