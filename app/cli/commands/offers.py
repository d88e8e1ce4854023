"""The offers command."""

from typing import Annotated

import typer

from app.cli import views
from app.cli.api import Json, build_path, connect
from app.cli.console import print_json, print_line
from app.cli.options import AsJson, ClientOption, End, Start
from app.cli.tables import format_rate, print_rows
from app.reports import tables
from app.reports.tables import TableColumn


def offers(
    client: ClientOption,
    start: Start = None,
    end: End = None,
    group_by: Annotated[str, typer.Option(help="funnel, offer or device.")] = "offer",
    as_json: AsJson = False,
) -> None:
    """Zipify's offer views and offer conversion rate, beside the ledger's take rate."""
    query = {"from": start, "to": end, "group_by": group_by}
    with connect() as api:
        report = api.call("GET", f"{build_path(client)}/reports/offers", query)
    if as_json:
        print_json(report)
    else:
        print_offers(report)


def print_offers(report: Json) -> None:
    print_line(f"{report['client']}: {views.describe_period(report)}", "bold")
    totals = report["totals"]
    fields = ["funnel", "offer"] if report["group_by"] == "offer" else [report["group_by"]]
    names = [TableColumn(field.capitalize(), field, blank="(not named)") for field in fields]
    total = totals | dict.fromkeys(fields, "") | {fields[0]: "Total"}
    print_rows([*names, *tables.OFFERS], [*report["rows"], total])
    print_line(f"Take rate in the ledger: {format_rate(totals['take_rate'])}. {report['note']}")
    views.print_unavailable(report)
    views.print_warnings(report)
