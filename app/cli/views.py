"""The API's replies as tables."""

from decimal import Decimal

from app.cli.api import Json
from app.cli.console import say, table

_CLASSES = [
    ("Initial sales", "initial_sales", "initial_revenue"),
    ("Upsells", "upsells", "upsell_revenue"),
    ("  marked by the vendor", "explicit_upsells", "explicit_upsell_revenue"),
    ("  within 24 hours", "inferred_upsells", "inferred_upsell_revenue"),
    ("Rebills", "rebills", "rebill_revenue"),
    ("Refunds", "refunds", "refund_amount"),
    ("Chargebacks", "chargebacks", "chargeback_amount"),
    ("Unknown", "unknown", "unknown_revenue"),
]
_SUMMARY = {
    "Initial": "initial_revenue",
    "Upsell": "upsell_revenue",
    "Rebill": "rebill_revenue",
    "Refunds": "refund_amount",
    "Chargebacks": "chargeback_amount",
    "Unknown": "unknown_revenue",
    "Net": "net_revenue",
}
_SUMMARY_HEADERS = ["Orders", *_SUMMARY, "Take rate"]


def lifecycle(report: Json, group_by: str | None = None) -> None:
    totals = report["totals"]
    counted = ", ".join(report["connectors"]) or "nothing"
    say(f"{report['client']}: {period(report)} ({report['timezone']}), from {counted}", "bold")
    rows = [(label, f"{totals[count]:,}", money(totals[amount])) for label, count, amount in _CLASSES]
    table(["", "Rows", report["currency"]], [*rows, ("Net revenue", "", money(totals["net_revenue"]))])
    if group_by:
        groups = [[_label(row), *_summary(row)] for row in report["rows"]]
        table([group_by.replace("_", " ").capitalize(), *_SUMMARY_HEADERS], groups)
    say(f"Orders: {totals['unique_orders']:,}. Take rate: {rate(totals['take_rate'])}. {report['note']}")
    warnings(report)


def period(report: Json) -> str:
    days = f"{report['from'] or 'the start'} to {report['to'] or 'the latest sale'}"
    return days if report["from"] or report["to"] else "all time"


def warnings(report: Json) -> None:
    for warning in report["warnings"]:
        say(f"Warning: {warning}", "yellow")


def stream(served: Json) -> str:
    names = ", ".join(served["connectors"]) + (f" ({served['label']})" if served["label"] else "")
    how = ", ".join(filter(None, (served["model"], served["mode"])))
    read = f" Read from the vendor: {moment(served['as_of'])}." if served["kind"] == "direct" else ""
    return f"Attribution: {served['kind']}, from {names or 'nothing'} ({how}).{read} {served['cause'] or ''}".strip()


def coverage(report: Json) -> None:
    rows = [
        (
            gap["reason"],
            gap["meaning"],
            f"{gap['rows']:,}",
            gap["amount"] and f"{money(gap['amount'])} {gap['currency']}",
        )
        for gap in report["gaps"] + report["excluded"]
    ]
    if rows:
        table(["Coverage", "", "Rows", "Amount"], rows, text_columns=2)


def clients(reports: list[Json]) -> None:
    if not reports:
        say("There are no clients yet. Start with: salesledger import FILE --client NAME")
        return
    table(
        ["Client", "", *_SUMMARY_HEADERS],
        [[r["client"], r["currency"], *_summary(r["totals"])] for r in reports],
        2,
    )
    say(reports[0]["note"])
    for report in reports:
        others = [f"{money(o['amount'])} {o['currency']} is not in its totals." for o in report["other_currencies"]]
        for warning in [*report["warnings"], *others]:
            say(f"Warning for {report['client']}: {warning}", "yellow")


def health(everyone: list[Json]) -> None:
    found = [(client["client"], connector) for client in everyone for connector in client["connectors"]]
    if not found:
        say("There are no connectors yet.")
        return
    rows = [
        (
            client,
            c["connector"],
            c["vendor"],
            c["role"] or c["label"],
            c["stream"],
            c["status"],
            f"{c['pending']:,}",
            f"{c['failed']:,}",
            moment(c["last_webhook_at"]),
            moment(c["last_pull_at"]),
        )
        for client, c in found
    ]
    table(
        ["Client", "Connector", "Vendor", "Role", "Stream", "Status", "Pending", "Failed", "Last webhook", "Last pull"],
        rows,
        6,
    )
    for client in everyone:
        say(f"{client['client']}: {stream(client['attribution'])} {client['attribution']['reason']}")
    for client, connector in found:
        if connector["cause"]:
            say(f"{client}/{connector['connector']}: {connector['cause']} {connector['remedy']}", "yellow")


def failures(page: Json) -> None:
    for failure in page["items"]:
        place = [
            f"{failure['feed']} of {moment(failure['received_at'])}",
            failure["line"] and f"line {failure['line']}",
            failure["order_id"] and f"order {failure['order_id']}",
        ]
        say(f"  {', '.join(filter(None, place))}: {failure['cause']}")
    if page["next_cursor"]:
        say("  and more: see `salesledger failures --limit`.")


def _summary(measures: Json) -> list[str]:
    amounts = [money(measures[name]) for name in _SUMMARY.values()]
    return [f"{measures['unique_orders']:,}", *amounts, rate(measures["take_rate"])]


def _label(group: Json) -> str:
    key = "(none)" if group["key"] is None else str(group["key"])
    return key if group["name"] in (None, key) else f"{group['name']} ({key})"


def money(amount: str | None) -> str:
    return "n/a" if amount is None else f"{Decimal(amount):,}"


def rate(share: float | None) -> str:
    return "n/a" if share is None else f"{share:.2%}"


def moment(at: str | None) -> str:
    return f"{at[:10]} {at[11:16]} UTC" if at else "never"
