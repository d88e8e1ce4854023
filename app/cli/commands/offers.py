"""The offers command."""

import json
from typing import Annotated

import typer

from app.cli import views
from app.cli.api import Json, connect, path_of
from app.cli.commands.reports import AsJson, Client, End, Start
from app.cli.console import say, table
from app.settings import load_settings


def offers(
    client: Client,
    start: Start = None,
    end: End = None,
    group_by: Annotated[str, typer.Option(help="funnel, offer or device.")] = "offer",
    as_json: AsJson = False,
) -> None:
    """Zipify's offer views and offer conversion rate, beside the ledger's take rate."""
    with connect(load_settings()) as api:
        report = api.call("GET", f"{path_of(client)}/reports/offers", {"from": start, "to": end, "group_by": group_by})
    if as_json:
        print(json.dumps(report, indent=2))
    else:
        show_offers(report)


def show_offers(report: Json) -> None:
    say(f"{report['client']}: {views.period(report)}", "bold")
    totals = report["totals"]
    parts = ["funnel", "offer"] if report["group_by"] == "offer" else [report["group_by"]]
    rows = [[*(row[part] or "(not named)" for part in parts), *_figures(row)] for row in report["rows"]]
    headers = [*map(str.capitalize, parts), "Offer views", "Accepted", "Offer conversion rate"]
    table(headers, [*rows, ["Total", *[""] * len(parts[1:]), *_figures(totals)]], len(parts))
    say(f"Take rate in the ledger: {views.rate(totals['take_rate'])}. {report['note']}")
    reasons = (reason for row in (totals, *report["rows"]) for reason in row["unavailable"].values())
    for reason in dict.fromkeys(filter(None, (report["rows_unavailable"], *reasons))):
        say(f"n/a: {reason}")
    views.warnings(report)


def _figures(row: Json) -> list[str]:
    counts = ("n/a" if row[name] is None else f"{row[name]:,}" for name in ("offer_views", "accepted_offers"))
    return [*counts, views.rate(row["offer_conversion_rate"])]
