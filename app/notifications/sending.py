"""Sending each notification once to each of a client's destinations."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, timedelta

from pydantic import BaseModel

from app.accounts.destinations import send_message
from app.errors import Conflict
from app.grouping import group_by_key
from app.ledger.accounts import Client, Destination
from app.notifications import topics
from app.notifications.topics import QUIET, Notification
from app.pipeline.leases import Lease, Leases
from app.reports.all_clients import build_lifecycles, build_scopes
from app.reports.common.scope import Dates
from app.reports.health.report import ClientHealth, read_health_by_client
from app.reports.lifecycle import Lifecycle
from app.store.store import Store
from app.store.tables.notifications import DELIVERY, FAILED, SentState

# Mail servers lock an account that keeps sending a wrong password.
RETRY_AFTER = timedelta(minutes=15)
_THREADS = 8


class TestResult(BaseModel):
    service: str
    sent: bool


class _Recipient:
    """One destination, and the state of each topic that was last sent to it."""

    def __init__(self, store: Store, client: Client, destination: Destination, now: datetime) -> None:
        self._notifications = store.notifications
        self._client = client
        self._destination = destination
        self._now = now
        found = store.notifications.list_sent(client.name, destination)
        self._sent = {(sent.connector, sent.topic): sent for sent in found}

    @property
    def is_backing_off(self) -> bool:
        last = self._sent.get(("", DELIVERY))
        return last is not None and last.state == FAILED and abs(self._now - last.noted_at) < RETRY_AFTER

    def get_state(self, topic: str, connector: str = "") -> str:
        sent = self._sent.get((connector, topic))
        return sent.state if sent else QUIET

    def send(self, title: str, body: str) -> bool:
        is_sent = send_message(self._destination, title, body)
        if not is_sent or self.get_state(DELIVERY) == FAILED:
            self.record(Notification(DELIVERY, QUIET if is_sent else FAILED))
        return is_sent

    def record(self, notification: Notification) -> None:
        """Store that the destination knows this state of the topic."""
        key = notification.connector, notification.topic
        version = self._sent[key].version + 1 if key in self._sent else 1
        address_hash = self._notifications.hash_address(self._destination)
        sent = SentState(
            self._client.name,
            notification.connector,
            address_hash,
            notification.topic,
            notification.state,
            self._now,
            version,
        )
        self._sent[key] = sent
        self._notifications.save(sent)


def send_due(store: Store, leases: Leases, public_url: str | None, now: datetime) -> None:
    """Send whatever has changed since each destination's last message. Only one process does so at a time."""
    clients = [client for client in store.accounts.list_clients() if client.notify]
    if not clients:
        return
    with leases.hold("notify") as lease, ThreadPoolExecutor(_THREADS) as pool:
        if lease is None:
            return
        notifications = _collect_notifications(store, clients, now)
        futures = []
        for client in clients:
            client_url = public_url and f"{public_url}/clients/{client.name}"
            for destination in client.notify:
                recipient = _Recipient(store, client, destination, now)
                futures.append(pool.submit(_send_changes, recipient, notifications[client.name], lease, client_url))
        for future in futures:
            future.result()


def send_test(store: Store, client: Client) -> list[TestResult]:
    if not client.notify:
        raise Conflict(f"{client.name} has no notification address. Add one to its settings first.")

    def send(destination: Destination) -> TestResult:
        recipient = _Recipient(store, client, destination, datetime.now(UTC))
        is_sent = recipient.send(f"{client.title}: a test", "Notifications from salesledger will arrive here.")
        return TestResult(service=destination.service, sent=is_sent)

    with ThreadPoolExecutor(_THREADS) as pool:
        return list(pool.map(send, client.notify))


def _send_changes(
    recipient: _Recipient, notifications: Sequence[Notification], lease: Lease, client_url: str | None
) -> None:
    """Send the notifications whose state the recipient does not know yet. Stop at the first that fails."""
    if recipient.is_backing_off:
        return
    for notification in notifications:
        if notification.state == recipient.get_state(notification.topic, notification.connector):
            continue
        lease.check()
        link = f"\n{client_url}/{notification.page}".replace("/?", "?") if client_url else ""
        if notification.title and not recipient.send(notification.title, notification.body + link):
            return
        # It is recorded after it is sent. A crash in between repeats one message, where the other order would lose it.
        recipient.record(notification)


def _collect_notifications(store: Store, clients: list[Client], now: datetime) -> dict[str, list[Notification]]:
    """Collect the current state of every topic, by client."""
    health = read_health_by_client(store, clients)
    notifications = {client.name: list(topics.describe_health(client, health[client.name])) for client in clients}

    by_today = group_by_key((now.astimezone(client.zone).date(), client) for client in clients)
    for today, group in by_today.items():
        for client, report in _build_reports(store, group, health, today, topics.DISPUTE_DAYS):
            notifications[client.name].append(topics.describe_disputes(client, report))

    due = [client for client in clients if _is_summary_due(store, client, now)]
    by_monday = group_by_key((topics.find_summary_monday(client, now), client) for client in due)
    for monday, group in by_monday.items():
        sunday = monday - timedelta(days=1)
        for client, report in _build_reports(store, group, health, sunday, days=7):
            notifications[client.name].append(topics.describe_week(client, monday, report))
    return notifications


def _is_summary_due(store: Store, client: Client, now: datetime) -> bool:
    """Tell whether a summary is unsent. The first waits for a Monday, and a later one that was missed is sent late."""
    if not client.weekly_summary:
        return False
    monday = topics.find_summary_monday(client, now)
    states = {_Recipient(store, client, destination, now).get_state(topics.SUMMARY) for destination in client.notify}
    outdated = states - {str(monday)}
    if now.astimezone(client.zone).date() != monday:
        outdated.discard(QUIET)
    return bool(outdated)


def _build_reports(
    store: Store, clients: list[Client], health: dict[str, ClientHealth], last: date, days: int
) -> list[tuple[Client, Lifecycle]]:
    """Build each client's lifecycle report for a number of days, of which `last` is the last."""
    first = last - timedelta(days=days - 1)
    dates = Dates.model_validate({"from": str(first), "to": str(last)})
    reports = build_lifecycles(store.db, build_scopes(store, clients, dates), health)
    return list(zip(clients, reports, strict=True))
