"""The changes command."""

import json
from decimal import Decimal
from typing import Annotated

import typer

from app.cli.api import Json, connect, path_of
from app.cli.commands.reports import AnyConnector, AsJson, Client, End, Start
from app.cli.console import say, table
from app.reports.common.formatting import name_of
from app.settings import load_settings


def changes(
    client: Client,
    since: Annotated[str, typer.Option(help="A date or a time, in the client's zone unless it has an offset.")],
    start: Start = None,
    end: End = None,
    connector: AnyConnector = None,
    currency: Annotated[str | None, typer.Option(help="Default: the client's.")] = None,
    refund_basis: Annotated[str, typer.Option(help="event, or sale to date a reversal as its sale.")] = "event",
    limit: Annotated[int, typer.Option(help="How many rows to list, largest first.")] = 50,
    as_json: AsJson = False,
) -> None:
    """Why the report is not what it was: the rows added, changed and removed since a time."""
    filters = {"from": start, "to": end, "connector": connector, "currency": currency, "refund_basis": refund_basis}
    with connect(load_settings()) as api:
        reply = api.call("GET", f"{path_of(client)}/changes", filters | {"since": since, "limit": limit})
    if as_json:
        print(json.dumps(reply, indent=2))
    else:
        _show(reply)


def _show(reply: Json) -> None:
    days = f"{reply['from'] or 'the start'} to {reply['to'] or 'the latest sale'}"
    say(f"{reply['client']}: {days}, from {', '.join(reply['connectors']) or 'nothing'}", "bold")
    say(reply["summary"])
    if reply["items"]:
        classes = [(name_of(c["transaction_class"]), f"{c['rows']:+,}", _step(c)) for c in reply["by_class"]]
        table(["Class", "Rows", reply["currency"]], classes)
        causes = [(name_of(c["cause"]), f"{c['rows']:,}", _step(c)) for c in reply["by_cause"]]
        table(["Cause", "Rows", reply["currency"]], causes)
        width = max(len(_step(item)) for item in reply["items"])
        for item in reply["items"]:
            order = f"{item['connector']} {item['order_name'] or item['order_id']}"
            say(f"{_step(item):>{width}}  {order}: {item['explanation']}")
        if reply["next_cursor"]:
            say(f"and {sum(c['rows'] for c in reply['by_cause']) - len(reply['items']):,} more: see --limit.")
        say()
    say(reply["note"])
    for warning in reply["warnings"]:
        say(f"Warning: {warning}", "yellow")


def _step(part: Json) -> str:
    return f"{Decimal(part['difference']):+,}"
