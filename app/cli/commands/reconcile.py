"""The commands that say why a total is not the vendor's: reconcile and overlap."""

import json
from typing import Annotated

import typer

from app.cli import views
from app.cli.api import Json, connect, path_of
from app.cli.commands.reports import AnyConnector, AsJson, Client, End, Start
from app.cli.console import say, table
from app.cli.views import money
from app.settings import load_settings

_AMOUNTS = {
    "Vendor": "vendor_total",
    "Excluded": "excluded_total",
    "Other days": "other_days",
    "Ledger": "ledger",
    "Remainder": "remainder",
}


def reconcile(
    client: Client,
    start: Start = None,
    end: End = None,
    connector: AnyConnector = None,
    currency: Annotated[str | None, typer.Option(help="Default: the client's.")] = None,
    as_json: AsJson = False,
) -> None:
    """From each vendor's totals to the ledger's, by day. Exits with 1 if an order's rows miss its total."""
    filters = {"from": start, "to": end, "connector": connector, "currency": currency}
    with connect(load_settings()) as api:
        report = api.call("GET", f"{path_of(client)}/reports/reconciliation", filters)
    if as_json:
        print(json.dumps(report, indent=2))
    else:
        _show(report)
    raise typer.Exit(report["totals"]["unbalanced_orders"] > 0)


def _show(report: Json) -> None:
    say(f"{report['client']}: {views.period(report)} ({report['timezone']}), in {report['currency']}", "bold")
    rows = [_line(row["connector"], row["day"] or "undated", row) for row in report["rows"]]
    table(["Connector", "Day", "Excluded as", *_AMOUNTS], [*rows, _line("Total", "", report["totals"])], 3)
    orders = [
        (
            row["connector"],
            row["day"],
            order["order_name"] or order["order_id"],
            *(money(order[name]) for name in ("vendor_total", "rows_total", "remainder")),
        )
        for row in report["rows"]
        for order in row["orders"]
    ]
    if orders:
        table(["Connector", "Day", "Order", "Vendor", "Its rows", "Remainder"], orders, 3)
    for one in report["by_connector"]:
        say(f"{one['connector']}: {one['explanation']}")
    for one in report["left_out"]:
        say(f"{one['connector']}, left out: {one['meaning']} {one['explanation']}")
    for summary in report["vendor_summaries"]:
        _show_summary(summary)
    say(report["note"])
    views.warnings(report)


def _line(connector: str, day: str, balance: Json) -> list[str]:
    reasons = ", ".join(f"{gap['reason']} {money(gap['amount'])}" for gap in balance["excluded"])
    return [connector, day, reasons, *(money(balance[name]) for name in _AMOUNTS.values())]


def _show_summary(summary: Json) -> None:
    say(f"{summary['connector']}, by its own days ({summary['timezone']}): {summary['explanation']}")
    rows = [
        (day["day"], day["explanation"], *(money(net[name]) for name in ("vendor", "ledger", "difference")))
        for day in summary["days"]
        for net in day["figures"]
        if net["figure"] == "net"
    ]
    if rows:
        table(["Day", "", "Vendor's net", "Ledger", "Difference"], rows, 2)


def overlap(
    client: Client,
    start: Start = None,
    end: End = None,
    limit: Annotated[int, typer.Option(help="How many to list.")] = 50,
    as_json: AsJson = False,
) -> None:
    """Orders that two revenue connectors both seem to hold."""
    with connect(load_settings()) as api:
        page = api.call("GET", f"{path_of(client)}/reports/overlap", {"from": start, "to": end, "limit": limit})
    if as_json:
        print(json.dumps(page, indent=2))
    elif not page["items"]:
        say("No order seems to be in two revenue connectors.")
    else:
        rows = [
            (
                f"{one['connector']} {one['order_id']}",
                f"{one['original_connector']} {one['original_order_id']}",
                one["matched_by"].replace("_", " "),
                one["ordered_at"] and views.moment(one["ordered_at"]),
                f"{money(one['amount'])} {one['currency']}",
            )
            for one in page["items"]
        ]
        table(["Copy", "Of", "Same", "Ordered", "Amount"], rows, 4)
        if page["next_cursor"]:
            say("There are more: raise --limit.")
        say("If one connector only repeats another's orders, give it the role evidence.")
