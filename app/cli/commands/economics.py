"""The commands on what checkouts and customers are worth: funnels, upsell-paths, cohorts and risk."""

from collections.abc import Callable
from decimal import Decimal
from typing import Annotated

import typer

from app.cli import views
from app.cli.api import Json, build_path, connect
from app.cli.console import print_json, print_line
from app.cli.options import AnyConnector, AnyCurrency, AsJson, ClientOption, End, Start
from app.cli.tables import format_amount, format_rate, print_rows
from app.reports import tables
from app.reports.tables import Format, TableColumn

AsCsv = Annotated[bool, typer.Option("--csv", help="Print every row as CSV.")]
Limit = Annotated[int, typer.Option(help="How many rows to show.")]

_UNKNOWN = "(unknown)"
_SHOWN_CYCLES = 6


def funnels(
    client: ClientOption,
    start: Start = None,
    end: End = None,
    connector: AnyConnector = None,
    currency: AnyCurrency = None,
    group_by: Annotated[
        list[str] | None,
        typer.Option(
            help="product (the default), funnel, affiliate, coupon, country, a utm_ value, customer, hour, day, week "
            "or month. Give it twice to group by two."
        ),
    ] = None,
    limit: Limit = 100,
    as_json: AsJson = False,
    as_csv: AsCsv = False,
) -> None:
    """Take rate and order value for each checkout: before upsells, with them, and after reversals."""
    query: Json = {"from": start, "to": end, "connector": connector, "currency": currency}
    query |= {"group_by": group_by or ["product"], "limit": limit}
    _print_report(client, "funnels", query, _print_funnels, as_json=as_json, as_csv=as_csv)


def upsell_paths(
    client: ClientOption,
    start: Start = None,
    end: End = None,
    connector: AnyConnector = None,
    currency: AnyCurrency = None,
    limit: Limit = 100,
    as_json: AsJson = False,
    as_csv: AsCsv = False,
) -> None:
    """Which offer follows which front-end product, at each step."""
    query: Json = {"from": start, "to": end, "connector": connector, "currency": currency, "limit": limit}
    _print_report(client, "upsell-paths", query, _print_paths, as_json=as_json, as_csv=as_csv)


def cohorts(
    client: ClientOption,
    start: Start = None,
    end: End = None,
    connector: AnyConnector = None,
    currency: AnyCurrency = None,
    group_by: Annotated[
        str, typer.Option(help="month, week, product, funnel, affiliate, utm_source or campaign.")
    ] = "month",
    cycle_days: Annotated[int | None, typer.Option(help="After how many days a rebill is due. Default: 35.")] = None,
    limit: Limit = 100,
    as_json: AsJson = False,
    as_csv: AsCsv = False,
) -> None:
    """Revenue for each customer as they age, cost and payback, and rebill retention."""
    query: Json = {"from": start, "to": end, "connector": connector, "currency": currency}
    query |= {"group_by": group_by, "cycle_days": cycle_days, "limit": limit}
    _print_report(client, "cohorts", query, _print_cohorts, as_json=as_json, as_csv=as_csv)


def risk(
    client: ClientOption,
    start: Start = None,
    end: End = None,
    connector: AnyConnector = None,
    currency: AnyCurrency = None,
    as_json: AsJson = False,
    as_csv: AsCsv = False,
) -> None:
    """The dispute rate by month and card brand, against the client's threshold."""
    query: Json = {"from": start, "to": end, "connector": connector, "currency": currency}
    _print_report(client, "risk", query, _print_risk, as_json=as_json, as_csv=as_csv)


def _print_report(
    client: str, name: str, query: Json, print_tables: Callable[[Json], None], *, as_json: bool, as_csv: bool
) -> None:
    path = f"{build_path(client)}/reports/{name}"
    with connect() as api:
        if as_csv:
            api.download(path, query | {"format": "csv"}, typer.get_binary_stream("stdout"))
            return
        report = api.call("GET", path, query)
    if as_json:
        print_json(report)
        return

    print_line(f"{client}: {views.describe_period(report)}, in {report['currency']}", "bold")
    print_tables(report)
    if report.get("next_cursor"):
        print_line(f"These are the first {len(report['rows']):,} of {report['groups']:,}. --csv gives them all.")
    views.print_warnings(report)


def _print_funnels(report: Json) -> None:
    groups = report["group_by"]
    keys = [TableColumn(_name_group(group), group, blank=_UNKNOWN) for group in groups]
    rows = [row | dict(zip(groups, row["keys"], strict=True)) for row in report["rows"]]
    rows = [row | {"product": row["name"]} if row["name"] else row for row in rows]
    total = report["totals"] | dict.fromkeys(groups, "") | {groups[0]: "All"}
    checkouts, take_rate, *others = tables.FUNNELS
    interval = TableColumn("Low", "take_rate_low", Format.RATE), TableColumn("High", "take_rate_high", Format.RATE)
    print_rows([*keys, checkouts, take_rate, *interval, *others], [*rows, total])
    print_line("Amounts are for one checkout. Low and High are the take rate's 95% interval.")
    if Decimal(report["revenue_outside_checkouts"]):
        outside = format_amount(report["revenue_outside_checkouts"])
        print_line(f"{outside} of sales are in no checkout, mostly for lack of a customer or a time.")
    _print_history(report)


def _print_paths(report: Json) -> None:
    print_rows(tables.UPSELL_PATHS, report["rows"])


def _print_cohorts(report: Json) -> None:
    cohorts = [*report["rows"], report["totals"] | {"key": "All"}]
    name = TableColumn(_name_group(report["group_by"]), "name", fallback="key", blank=_UNKNOWN)
    ages = [TableColumn(f"Day {age['days']}", str(age["days"]), Format.MONEY) for age in report["totals"]["ltv"]]
    costs = tables.COHORT_COSTS if any(row["spend"] for row in report["rows"]) else ()
    values = [row | {str(age["days"]): age["per_customer"] for age in row["ltv"]} for row in cohorts]
    print_rows([name, TableColumn("Customers", "customers", Format.COUNT), *ages, *costs], values)
    print_line("Revenue for each customer, after reversals. An age that nobody has reached is n/a.")
    for reason in dict.fromkeys(reason for row in report["rows"] for reason in row["unavailable"].values()):
        print_line(f"Cost and payback: {reason}")

    billed = [cycle["cycle"] for cycle in report["totals"]["rebills"] if cycle["billed"]][:_SHOWN_CYCLES]
    if billed:
        print_line("\nRebill retention: the share billed, of those who were due", "bold")
        rates = [row | {str(cycle["cycle"]): cycle["rate"] for cycle in row["rebills"]} for row in cohorts]
        print_rows([name, *(TableColumn(f"Cycle {cycle}", str(cycle), Format.RATE) for cycle in billed)], rates)
    anonymous = format_amount(report["revenue_without_customer"])
    print_line(
        f"Revenue without a customer: {anonymous}. Customers first seen at a rebill: {report['earlier_customers']:,}."
    )
    _print_history(report)


def _print_risk(report: Json) -> None:
    rows = [row | {"card_brand": "All"} for row in report["months"]]
    if any(row["card_brand"] for row in report["rows"]):
        rows += report["rows"]
    flagged = [row | {"flag": "at or over" if row["reaches_threshold"] else ""} for row in rows]
    flag = TableColumn(f"Threshold {format_rate(report['threshold'])}", "flag")
    print_rows([*tables.RISK[:2], flag, *tables.DISPUTES], sorted(flagged, key=lambda row: row["month"] or ""))
    print_line(report["note"])


def _print_history(report: Json) -> None:
    if report["history_starts"]:
        print_line(f"History starts on {report['history_starts']}, so anyone who last bought before then looks new.")


def _name_group(group: str) -> str:
    return group.replace("_", " ").capitalize().replace("Utm", "UTM")
