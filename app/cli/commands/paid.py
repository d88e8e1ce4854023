"""The commands about ads: attribution, paid-acquisition and ad-sales."""

import json
from collections.abc import Callable
from typing import Annotated

import typer

from app.cli import views
from app.cli.api import Api, Json, connect, path_of
from app.cli.commands.offers import show_offers
from app.cli.commands.reports import AsJson, Client, End, Start, show_report
from app.cli.console import say, table
from app.cli.views import money
from app.settings import load_settings

Grain = Annotated[str | None, typer.Option(help="client, platform, account, campaign, adset, ad or creative.")]
Narrowed = Annotated[str | None, typer.Option(metavar="ID|NAME", rich_help_panel="Paid filters", show_default=False)]

_REVENUES = {
    "Spend": "spend",
    "Platform revenue": "total_revenue",
    "Attributed revenue": "crm_revenue",
    "Ledger initial": "commerce_initial_revenue",
    "Ledger upsell": "commerce_upsell_revenue",
}
_RETURNS = {"Platform ROAS": "total_roas", "Attributed ROAS": "crm_roas", "Ledger ROAS": "commerce_roas"}


def _command(route: str, show: Callable[[Json], None], description: str) -> Callable[..., None]:
    def command(
        client: Client,
        start: Start = None,
        end: End = None,
        grain: Grain = None,
        currency: Annotated[str | None, typer.Option(help="Default: the client's.")] = None,
        platform: Narrowed = None,
        account: Narrowed = None,
        funnel: Narrowed = None,
        campaign: Narrowed = None,
        product: Narrowed = None,
        adset: Narrowed = None,
        ad: Narrowed = None,
        creative: Narrowed = None,
        as_json: AsJson = False,
    ) -> None:
        query = {"from": start, "to": end, "grain": grain, "currency": currency, "funnel": funnel, "product": product}
        query |= {"platform": platform, "account": account, "campaign": campaign, "adset": adset, "ad": ad}
        with connect(load_settings()) as api:
            report = api.call("GET", f"{path_of(client)}/reports/{route}", query | {"creative": creative})
        if as_json:
            print(json.dumps(report, indent=2))
        else:
            show(report)

    command.__name__ = route
    command.__doc__ = description
    return command


def show_outcome(api: Api, client: str, fed: list[Json], filters: Json) -> None:
    """The report that shows what these connectors have just been given."""
    if any(connector["role"] for connector in fed):
        show_report(api, client, filters, {})
    elif all(connector["vendor"] == "zipify" for connector in fed):
        show_offers(api.call("GET", f"{path_of(client)}/reports/offers"))
    else:
        show_acquisition(api.call("GET", f"{path_of(client)}/reports/paid-acquisition", filters | {"connector": None}))


def show_acquisition(report: Json) -> None:
    def figures(row: Json) -> list[str]:
        returns = ("n/a" if row[name] is None else f"{row[name]:.2f}" for name in _RETURNS.values())
        return [*(money(row[name]) for name in _REVENUES.values()), *returns]

    _show(report, [*_REVENUES, *_RETURNS], figures)
    for other in report["other_currencies"]:
        say(f"Not in these totals: {money(other['spend'])} {other['currency']} of spend.")
    say(report["note"])


def _show_attribution(report: Json) -> None:
    def figures(row: Json) -> list[str]:
        return ["n/a" if row["purchases"] is None else f"{round(row['purchases'], 2):,}", money(row["revenue"])]

    _show(report, ["Purchases", "Revenue"], figures)
    for other in report["other_currencies"]:
        say(f"Not in these totals: {money(other['revenue'])} {other['currency']}.")


def _show(report: Json, headers: list[str], figures: Callable[[Json], list[str]]) -> None:
    say(f"{report['client']}: {views.period(report)}, in {report['currency']}", "bold")
    say(views.stream(report["attribution"]))
    rows = [[row["platform"], _name(row), *figures(row)] for row in report["rows"]]
    table(["", report["grain"].capitalize(), *headers], [*rows, ["", "Total", *figures(report["totals"])]], 2)
    reasons = (reason for row in (report["totals"], *report["rows"]) for reason in row["unavailable"].values())
    for reason in dict.fromkeys(filter(None, (report["rows_unavailable"], *reasons))):
        say(f"n/a: {reason}")
    views.warnings(report)


def _name(row: Json) -> str:
    name = row["name"] or row["id"] or (f"(in {above})" if (above := row["campaign_name"]) else "(not named)")
    if not (row["platform"] or row["name"]):
        return "(unattributed)"
    return name if row.get("is_paid", True) else f"{name} (no known ad)"


attribution = _command("attribution", _show_attribution, "Purchases and revenue, as the client's stream credits them.")
paid_acquisition = _command("paid-acquisition", show_acquisition, "Spend beside the three revenues, with returns.")


def ad_sales(
    client: Client,
    ad: Annotated[str, typer.Option(help="The ad's id.")],
    start: Start = None,
    end: End = None,
    touch: Annotated[str, typer.Option(help="last or first: which click was on this ad.")] = "last",
    limit: int = 100,
) -> None:
    """The HYROS sales that followed an ad."""
    with connect(load_settings()) as api:
        query = {"ad": ad, "from": start, "to": end, "touch": touch, "limit": limit}
        page = api.call("GET", f"{path_of(client)}/ad-sales", query)
    rows = [
        (
            *(row["order_id"], views.moment(row["transaction_at"]), row["product_name"], row["transaction_class"]),
            f"{money(row['net_value'])} {row['currency']}",
        )
        for row in page["items"]
    ]
    table(["Order", "Time", "Product", "Class", "Amount"], rows, 4)
    say("There are more: raise --limit." if page["next_cursor"] else "These need not add up to the ad's credit.")
