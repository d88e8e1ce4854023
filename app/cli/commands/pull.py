"""The commands that call a vendor: pull and subscribe."""

from typing import Annotated

import typer

from app.cli import console, views
from app.cli.api import ApiClient, Json, build_path, connect, drop_none
from app.cli.options import AnyConnector, ClientOption, End, Start
from app.cli.outcomes import show_outcome, show_rejected
from app.cli.tables import format_amount, print_rows
from app.errors import Invalid, Problem
from app.reports import tables

_ROWS_AFTER_A_PULL = 20
_ROWS_IN_A_PAGE = 10_000


def pull(
    client: ClientOption,
    connector: AnyConnector = None,
    start: Start = None,
    end: End = None,
    confirm: Annotated[bool, typer.Option("--confirm", help="Make the removal that Sync Health holds.")] = False,
    held: Annotated[bool, typer.Option("--held", help="List the rows of that removal, and pull nothing.")] = False,
) -> None:
    """Read from the vendor: the history at first, then the latest changes, or with --from a range of days."""
    if confirm and (start or end or not connector):
        raise Invalid("--confirm is about the range that one connector holds. Give it --connector, and no dates.")
    if held:
        if confirm or start or end or not connector:
            raise Invalid("--held lists what one connector holds. Give it --connector, and no dates or --confirm.")
        with connect() as api:
            _show_whole_hold(api, build_path(client, connector))
        return
    days = drop_none({"from": start, "to": end})
    with connect() as api:
        connectors = api.call("GET", f"{build_path(client)}/connectors")["items"]
        with_credentials = [listed["name"] for listed in connectors if listed["has_credentials"]]
        names = with_credentials if connector is None else [connector]
        if not names:
            raise Invalid(
                f"No connector of {client} has credentials. Set them with PUT {build_path(client)}/connectors/NAME."
            )
        route = "pulls/confirm" if confirm else "pulls"
        successes = [_pull(api, client, name, route, days) for name in names]
        if any(successes):
            pulled = [listed for listed in connectors if listed["name"] in names]
            show_outcome(api, client, pulled, days | {"connector": connector})
    raise typer.Exit(not all(successes))


def _pull(api: ApiClient, client: str, name: str, route: str, days: dict[str, str]) -> bool:
    """Pull one connector and show the result. Return whether it succeeded with no record rejected."""
    try:
        job = api.wait_for_job(api.call("POST", f"{build_path(client, name)}/{route}", json=days), f"Pulling {name}")
    except Problem as problem:
        console.print_error(f"{name}: {problem}")
        return False
    console.print_line(f"{name}: Rows written: {job['rows_written']:,}. Rejected: {job['rows_rejected']:,}.")
    if job["rows_removed"]:
        amounts = " and ".join(f"{format_amount(amount)} {code}" for code, amount in job["amounts_removed"].items())
        console.print_line(f"{name}: Rows removed: {job['rows_removed']:,}. Net revenue removed: {amounts or 'none'}.")
    views.print_warnings(job)
    if job["warnings"]:
        _show_start_of_hold(api, client, name)
    show_rejected(api, job)
    return not job["rows_rejected"]


def _show_start_of_hold(api: ApiClient, client: str, name: str) -> None:
    """Show the first rows of the connector's held removal, if it has one, and the commands that come next."""
    hold = api.find(f"{build_path(client, name)}/pulls/held")
    if hold is None:
        return
    _print_held_rows(hold["items"][:_ROWS_AFTER_A_PULL])
    command = f"salesledger pull --client {client} --connector {name}"
    if hold["rows"] > _ROWS_AFTER_A_PULL:
        console.print_line(f"To list all {hold['rows']:,} rows: {command} --held")
    console.print_line(f"If they really were deleted at the vendor: {command} --confirm")


def _show_whole_hold(api: ApiClient, connector_path: str) -> None:
    path = f"{connector_path}/pulls/held"
    page = api.call("GET", path, {"limit": _ROWS_IN_A_PAGE})
    console.print_line(page["cause"])
    _print_held_rows(page["items"])
    while page["next_cursor"]:
        page = api.call("GET", path, {"limit": _ROWS_IN_A_PAGE, "cursor": page["next_cursor"]})
        _print_held_rows(page["items"])


def _print_held_rows(rows: list[Json]) -> None:
    print_rows(tables.HELD_ROWS, rows, with_currency=True)


def subscribe(
    client: ClientOption,
    connector: Annotated[str, typer.Option(help="A Shopify connector with credentials.")],
    url: Annotated[str | None, typer.Option(help="This service's address. Default: SALESLEDGER_PUBLIC_URL.")] = None,
) -> None:
    """Register a connector's webhooks with its vendor."""
    with connect() as api:
        made = api.call("POST", f"{build_path(client, connector)}/subscriptions", json={"url": url})
    console.print_line(f"These go to {made['webhook_url']}: {', '.join(made['topics'])}")
