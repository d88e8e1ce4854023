"""The commands that say why a total is not the vendor's: reconcile and overlap."""

from typing import Annotated

import typer

from app.cli import views
from app.cli.api import Json, build_path, connect
from app.cli.console import print_json, print_line
from app.cli.options import AnyConnector, AnyCurrency, AsJson, ClientOption, End, Start
from app.cli.tables import print_rows
from app.reports import tables


def reconcile(
    client: ClientOption,
    start: Start = None,
    end: End = None,
    connector: AnyConnector = None,
    currency: AnyCurrency = None,
    as_json: AsJson = False,
) -> None:
    """From each vendor's totals to the ledger's, by day. Exits with 1 if an order's rows miss its total."""
    filters = {"from": start, "to": end, "connector": connector, "currency": currency}
    with connect() as api:
        report = api.call("GET", f"{build_path(client)}/reports/reconciliation", filters)
    if as_json:
        print_json(report)
    else:
        _print_reconciliation(report)
    raise typer.Exit(report["totals"]["unbalanced_orders"] > 0)


def _print_reconciliation(report: Json) -> None:
    period = views.describe_period(report)
    print_line(f"{report['client']}: {period} ({report['timezone']}), in {report['currency']}", "bold")
    print_rows(tables.BALANCE_BY_DAY, [*report["rows"], report["totals"] | {"day": "Total"}])
    orders = tables.list_unbalanced_orders(report["rows"])
    if orders:
        print_rows(tables.UNBALANCED_ORDERS, orders)
    for balance in report["by_connector"]:
        print_line(f"{balance['connector']}: {balance['explanation']}")
    for balance in report["left_out"]:
        print_line(f"{balance['connector']}, left out: {balance['meaning']} {balance['explanation']}")
    for summary in report["vendor_summaries"]:
        print_line(f"{summary['connector']}, by its own days ({summary['timezone']}): {summary['explanation']}")
        if summary["days"]:
            print_rows(tables.VENDOR_SUMMARY, tables.list_summary_days(summary))
    print_line(report["note"])
    views.print_warnings(report)


def overlap(
    client: ClientOption,
    start: Start = None,
    end: End = None,
    limit: Annotated[int, typer.Option(help="How many to list.")] = 50,
    as_json: AsJson = False,
) -> None:
    """Orders that two revenue connectors both seem to hold."""
    with connect() as api:
        page = api.call("GET", f"{build_path(client)}/reports/overlap", {"from": start, "to": end, "limit": limit})
    if as_json:
        print_json(page)
    elif not page["items"]:
        print_line("No order seems to be in two revenue connectors.")
    else:
        print_rows(tables.OVERLAP, page["items"], with_currency=True)
        if page["next_cursor"]:
            print_line("There are more: raise --limit.")
        print_line("If one connector only repeats another's orders, give it the role evidence.")
