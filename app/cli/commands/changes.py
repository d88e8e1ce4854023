"""The changes command."""

from typing import Annotated

import typer

from app.cli import views
from app.cli.api import Json, build_path, connect
from app.cli.console import print_json, print_line
from app.cli.options import AnyConnector, AnyCurrency, AsJson, ClientOption, End, RefundBasis, Start
from app.cli.tables import format_difference, print_rows
from app.reports import tables


def changes(
    client: ClientOption,
    since: Annotated[str, typer.Option(help="A date or a time, in the client's zone unless it has an offset.")],
    start: Start = None,
    end: End = None,
    connector: AnyConnector = None,
    currency: AnyCurrency = None,
    refund_basis: RefundBasis = "event",
    limit: Annotated[int, typer.Option(help="How many rows to list, largest first.")] = 50,
    as_json: AsJson = False,
) -> None:
    """Why the report is not what it was: the rows added, changed and removed since a time."""
    filters = {"from": start, "to": end, "connector": connector, "currency": currency, "refund_basis": refund_basis}
    with connect() as api:
        reply = api.call("GET", f"{build_path(client)}/changes", filters | {"since": since, "limit": limit})
    if as_json:
        print_json(reply)
    else:
        _print_changes(reply)


def _print_changes(reply: Json) -> None:
    days = views.describe_period(reply)
    print_line(f"{reply['client']}: {days}, from {', '.join(reply['connectors']) or 'nothing'}", "bold")
    print_line(reply["summary"])
    if reply["items"]:
        print_rows(tables.CHANGES_BY_CLASS, tables.list_class_changes(reply["totals"]))
        print_rows(tables.CHANGES_BY_CAUSE, reply["by_cause"])
        _print_changed_rows(reply)
    print_line(reply["note"])
    views.print_warnings(reply)


def _print_changed_rows(reply: Json) -> None:
    """Print each change as a sentence, since the explanations are too long for a table."""
    changes = reply["items"]
    amounts = [format_difference(change["difference"]) for change in changes]
    width = max(map(len, amounts))
    for amount, change in zip(amounts, changes, strict=True):
        order = f"{change['connector']} {change['order_name'] or change['order_id']}"
        print_line(f"{amount:>{width}}  {order}: {change['explanation']}")
    if reply["next_cursor"]:
        total = sum(cause["rows"] for cause in reply["by_cause"])
        print_line(f"and {total - len(changes):,} more: see --limit.")
    print_line()
