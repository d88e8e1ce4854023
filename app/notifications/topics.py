"""The topics of a client's notifications. A message is sent when the state of its topic changes."""

from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import NamedTuple

from app.ledger.accounts import Client
from app.messages import format_count
from app.reports.common.formatting import format_money
from app.reports.health.report import ClientHealth
from app.reports.health.status import Health
from app.reports.lifecycle import Lifecycle
from app.reports.risk import reaches_threshold
from app.reports.tables import REVENUE_CLASSES

QUIET = ""
"""The state of a topic that has never been mentioned, or with which all is well."""
DISPUTE_DAYS = 30
SUMMARY = "summary"
_SUMMARY_TIME = time(8)
_STATUS_PHRASES = {Health.FAILING: "is failing", Health.STALE: "is behind", Health.HELD: "has a removal to confirm"}


class Notification(NamedTuple):
    """A topic's current state, and the message for a destination that was last sent another state."""

    topic: str
    state: str
    title: str = ""
    """It is empty for a change that is not worth a message."""
    body: str = ""
    page: str = "health"
    connector: str = ""


def describe_health(client: Client, health: ClientHealth) -> Iterator[Notification]:
    """Describe the state of each connector's feed, and each open request."""
    for connector in health.connectors:
        name = connector.connector
        if connector.status is Health.OK:
            title = f"{client.title}: {name} works again"
            yield Notification("feed", QUIET, title, "It is up to date.", connector=name)
        elif connector.status in _STATUS_PHRASES and not connector.is_expected:
            title = f"{client.title}: {name} {_STATUS_PHRASES[connector.status]}"
            yield Notification("feed", connector.status, title, f"{connector.cause} {connector.remedy}", connector=name)
    for request in health.requests:
        title = f"{client.title}: a request through {request.connector}"
        yield Notification(f"request {request.id}", "open", title, request.text, connector=request.connector)


def describe_disputes(client: Client, report: Lifecycle) -> Notification:
    """Describe the dispute rate of the last `DISPUTE_DAYS`. Early in a month, the month's own rate says little."""
    totals = report.totals
    if not reaches_threshold(totals.disputes, totals.unique_orders, client.dispute_threshold):
        return Notification("disputes", QUIET)
    counts = f"{format_count(totals.disputes, 'dispute')} and {format_count(totals.unique_orders, 'order')}"
    body = f"The last {DISPUTE_DAYS} days had {counts}. This is an estimate, and it reads low."
    title = f"{client.title}: the dispute rate has reached {client.dispute_threshold:.2%}"
    return Notification("disputes", "over", title, body, "risk")


def find_summary_monday(client: Client, now: datetime) -> date:
    """Find the latest Monday whose summary is due."""
    local = now.astimezone(client.zone)
    monday = local.date() - timedelta(days=local.weekday())
    return monday if local >= datetime.combine(monday, _SUMMARY_TIME, client.zone) else monday - timedelta(weeks=1)


def describe_week(client: Client, monday: date, report: Lifecycle) -> Notification:
    totals = report.totals

    def format_line(title: str, amount: Decimal) -> str:
        return f"{title}: {format_money(amount, report.currency)}"

    lines = [
        format_line("Net revenue", totals.net_revenue),
        *(format_line(line.title, getattr(totals, line.amount_measure)) for line in REVENUE_CLASSES),
        f"{totals.upsold_checkouts:,} of {format_count(totals.checkouts, 'checkout')} took an upsell.",
        *(f"Besides: {format_money(other.amount, other.currency)}" for other in report.other_currencies),
        *report.warnings,
    ]
    title = f"{client.title}: {report.start} to {report.end}"
    return Notification(SUMMARY, str(monday), title, "\n".join(lines), f"?from={report.start}&to={report.end}")
