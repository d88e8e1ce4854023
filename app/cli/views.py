"""Printing the API's replies."""

from app.cli.api import Json
from app.cli.console import print_line, print_table
from app.cli.tables import format_amount, format_rate, format_timestamp, print_rows
from app.reports import tables
from app.reports.tables import Format, TableColumn

_UPSELL_METHODS = [
    ("  marked by the vendor", "explicit_upsells", "explicit_upsell_revenue"),
    ("  within 24 hours", "inferred_upsells", "inferred_upsell_revenue"),
]
_SUMMARY = (
    TableColumn("Orders", "unique_orders", Format.COUNT),
    *tables.REVENUE,
    TableColumn("Take rate", "take_rate", Format.RATE),
)


def print_lifecycle(report: Json, group_by: str | None = None) -> None:
    totals = report["totals"]
    connectors = ", ".join(report["connectors"]) or "nothing"
    print_line(f"{report['client']}: {describe_period(report)} ({report['timezone']}), from {connectors}", "bold")
    lines = []
    for line in tables.REVENUE_CLASSES:
        lines.append((line.title, line.count_measure, line.amount_measure))
        if line is tables.UPSELLS:
            lines += _UPSELL_METHODS
    rows = [(title, f"{totals[count]:,}", format_amount(totals[amount])) for title, count, amount in lines]
    print_table(["", "Rows", report["currency"]], [*rows, ("Net revenue", "", format_amount(totals["net_revenue"]))])
    if group_by:
        groups = [group | {"title": _name_group(group)} for group in report["rows"]]
        print_rows([TableColumn(group_by.replace("_", " ").capitalize(), "title"), *_SUMMARY], groups)
    print_line(f"Orders: {totals['unique_orders']:,}. Take rate: {format_rate(totals['take_rate'])}. {report['note']}")
    print_warnings(report)


def describe_period(report: Json) -> str:
    days = f"{report['from'] or 'the start'} to {report['to'] or 'the latest sale'}"
    return days if report["from"] or report["to"] else "all time"


def print_warnings(report: Json) -> None:
    for warning in report["warnings"]:
        print_line(f"Warning: {warning}", "yellow")


def describe_stream(stream: Json) -> str:
    names = ", ".join(stream["connectors"])
    if stream["label"]:
        names += f" ({stream['label']})"
    how = ", ".join(filter(None, (stream["model"], stream["mode"])))
    read = f" Read from the vendor: {format_timestamp(stream['as_of'])}." if stream["kind"] == "direct" else ""
    return f"Attribution: {stream['kind']}, from {names or 'nothing'} ({how}).{read} {stream['cause'] or ''}".strip()


def print_coverage(report: Json) -> None:
    gaps = report["gaps"] + report["excluded"]
    if gaps:
        print_line("\nCoverage: what is unclassified, or left out of the totals", "bold")
        print_rows(tables.COVERAGE, gaps, with_currency=True)


def print_unavailable(report: Json) -> None:
    """Print, once each, the reasons for which a report has no rows or shows n/a."""
    reasons = [reason for row in (report["totals"], *report["rows"]) for reason in row["unavailable"].values()]
    for reason in dict.fromkeys(filter(None, (report["rows_unavailable"], *reasons))):
        print_line(f"n/a: {reason}")


def print_clients(reports: list[Json]) -> None:
    if not reports:
        print_line("There are no clients yet. Start with: salesledger import FILE --client NAME")
        return
    columns = [TableColumn("Client", "client", note="currency"), *_SUMMARY]
    print_rows(columns, [report | report["totals"] for report in reports])
    print_line(reports[0]["note"])
    for report in reports:
        left_out = [
            f"{format_amount(other['amount'])} {other['currency']} is not in its totals."
            for other in report["other_currencies"]
        ]
        for warning in [*report["warnings"], *left_out]:
            print_line(f"Warning for {report['client']}: {warning}", "yellow")


def print_health(clients: list[Json]) -> None:
    connectors = [connector | {"client": client["client"]} for client in clients for connector in client["connectors"]]
    if not connectors:
        print_line("There are no connectors yet.")
        return
    name, *state = tables.HEALTH
    about = [TableColumn("Client", "client"), name, TableColumn("Vendor", "vendor"), TableColumn("Stream", "stream")]
    print_rows([*about, *state], connectors)
    for client in clients:
        print_line(f"{client['client']}: {describe_stream(client['attribution'])} {client['attribution']['reason']}")
    for connector in connectors:
        if connector["cause"]:
            address = f"{connector['client']}/{connector['connector']}"
            print_line(f"{address}: {connector['cause']} {connector['remedy']}", "yellow")
    for client in clients:
        for text in [*client["notification_errors"], *(request["text"] for request in client["requests"])]:
            print_line(f"{client['client']}: {text}", "yellow")


def print_failures(page: Json) -> None:
    for failure in page["items"]:
        place = [
            f"{failure['feed']} of {format_timestamp(failure['received_at'])}",
            failure["line"] and f"line {failure['line']}",
            failure["order_id"] and f"order {failure['order_id']}",
        ]
        print_line(f"  {', '.join(filter(None, place))}: {failure['cause']}")
    if page["next_cursor"]:
        print_line("  and more: see `salesledger failures --limit`.")


def _name_group(group: Json) -> str:
    key = "(none)" if group["key"] is None else str(group["key"])
    return key if group["name"] in (None, key) else f"{group['name']} ({key})"
