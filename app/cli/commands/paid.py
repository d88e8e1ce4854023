"""The commands about ads: attribution, paid-acquisition and ad-sales."""

from collections.abc import Callable, Sequence
from typing import Annotated

import typer

from app.cli import views
from app.cli.api import Json, build_path, connect
from app.cli.console import print_json, print_line
from app.cli.options import AnyCurrency, AsJson, ClientOption, End, Start
from app.cli.tables import format_amount, print_rows
from app.reports import tables
from app.reports.tables import TableColumn

Grain = Annotated[str | None, typer.Option(help="client, platform, account, campaign, adset, ad or creative.")]
PaidFilter = Annotated[str | None, typer.Option(metavar="ID|NAME", rich_help_panel="Paid filters", show_default=False)]


def _build_command(route: str, print_report: Callable[[Json], None], description: str) -> Callable[..., None]:
    def command(
        client: ClientOption,
        start: Start = None,
        end: End = None,
        grain: Grain = None,
        currency: AnyCurrency = None,
        platform: PaidFilter = None,
        account: PaidFilter = None,
        funnel: PaidFilter = None,
        campaign: PaidFilter = None,
        product: PaidFilter = None,
        adset: PaidFilter = None,
        ad: PaidFilter = None,
        creative: PaidFilter = None,
        as_json: AsJson = False,
    ) -> None:
        query = {"from": start, "to": end, "grain": grain, "currency": currency, "funnel": funnel, "product": product}
        query |= {"platform": platform, "account": account, "campaign": campaign, "adset": adset, "ad": ad}
        query |= {"creative": creative}
        with connect() as api:
            report = api.call("GET", f"{build_path(client)}/reports/{route}", query)
        if as_json:
            print_json(report)
        else:
            print_report(report)

    command.__name__ = route
    command.__doc__ = description
    return command


def print_acquisition(report: Json) -> None:
    _print_table(report, [*tables.ACQUISITION, *tables.LEDGER_REVENUE])
    for other in report["other_currencies"]:
        print_line(f"Not in these totals: {format_amount(other['spend'])} {other['currency']} of spend.")
    print_line(report["note"])


def _print_attribution(report: Json) -> None:
    _print_table(report, tables.ATTRIBUTION)
    for other in report["other_currencies"]:
        print_line(f"Not in these totals: {format_amount(other['revenue'])} {other['currency']}.")


def _print_table(report: Json, columns: Sequence[TableColumn]) -> None:
    print_line(f"{report['client']}: {views.describe_period(report)}, in {report['currency']}", "bold")
    print_line(views.describe_stream(report["attribution"]))
    names = [TableColumn("", "platform"), TableColumn(report["grain"].capitalize(), "title")]
    rows = [row | {"title": _name_row(row)} for row in report["rows"]]
    print_rows([*names, *columns], [*rows, report["totals"] | {"title": "Total"}])
    views.print_unavailable(report)
    views.print_warnings(report)


def _name_row(row: Json) -> str:
    if not (row["platform"] or row["name"]):
        return "(unattributed)"
    unnamed = f"(in {row['campaign_name']})" if row["campaign_name"] else "(not named)"
    name = row["name"] or row["id"] or unnamed
    return name if row.get("is_paid", True) else f"{name} (no known ad)"


attribution = _build_command(
    "attribution", _print_attribution, "Purchases and revenue, as the client's stream credits them."
)
paid_acquisition = _build_command(
    "paid-acquisition", print_acquisition, "Spend beside the three revenues, with returns."
)


def ad_sales(
    client: ClientOption,
    ad: Annotated[str, typer.Option(help="The ad's id.")],
    start: Start = None,
    end: End = None,
    touch: Annotated[str, typer.Option(help="last or first: which click was on this ad.")] = "last",
    limit: int = 100,
) -> None:
    """The HYROS sales that followed an ad."""
    with connect() as api:
        query = {"ad": ad, "from": start, "to": end, "touch": touch, "limit": limit}
        page = api.call("GET", f"{build_path(client)}/ad-sales", query)
    print_rows(tables.LEDGER_ROWS, page["items"], with_currency=True)
    print_line("There are more: raise --limit." if page["next_cursor"] else "These need not add up to the ad's credit.")
