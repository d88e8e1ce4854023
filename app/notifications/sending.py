"""Sending each piece of news once to each of a client's destinations."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, timedelta

from pydantic import BaseModel

from app.accounts.destinations import send_message
from app.errors import Conflict
from app.grouping import group_by_key
from app.ledger.accounts import Client, Destination
from app.notifications import topics
from app.notifications.topics import QUIET, News
from app.pipeline.leases import Lease, Leases
from app.reports.all_clients import build_lifecycles, build_scopes
from app.reports.common.scope import Dates
from app.reports.health.report import ClientHealth, read_health_by_client
from app.reports.lifecycle import Lifecycle
from app.store.store import Store
from app.store.tables.notifications import DELIVERY, FAILED, Told

# Mail servers lock an account that keeps sending a wrong password.
RETRY_AFTER = timedelta(minutes=15)
_THREADS = 8


class TestResult(BaseModel):
    service: str
    sent: bool


class _Recipient:
    """One destination, and what it has been told."""

    def __init__(self, store: Store, client: Client, destination: Destination, now: datetime) -> None:
        self._notifications = store.notifications
        self._client = client
        self._destination = destination
        self._now = now
        found = store.notifications.list_told(client.name, destination)
        self._told = {(told.connector, told.topic): told for told in found}

    @property
    def is_backing_off(self) -> bool:
        last = self._told.get(("", DELIVERY))
        return last is not None and last.state == FAILED and abs(self._now - last.noted_at) < RETRY_AFTER

    def get_state(self, topic: str, connector: str = "") -> str:
        told = self._told.get((connector, topic))
        return told.state if told else QUIET

    def send(self, title: str, body: str) -> bool:
        is_sent = send_message(self._destination, title, body)
        if not is_sent or self.get_state(DELIVERY) == FAILED:
            self.note(News(DELIVERY, QUIET if is_sent else FAILED))
        return is_sent

    def note(self, news: News) -> None:
        key = news.connector, news.topic
        version = self._told[key].version + 1 if key in self._told else 1
        name = self._notifications.hash_address(self._destination)
        self._told[key] = Told(self._client.name, news.connector, name, news.topic, news.state, self._now, version)
        self._notifications.save(self._told[key])


def send_due(store: Store, leases: Leases, public_url: str | None, now: datetime) -> None:
    """Send whatever has changed since each destination last heard. Only one process does so at a time."""
    clients = [client for client in store.accounts.list_clients() if client.notify]
    if not clients:
        return
    with leases.hold("notify") as lease, ThreadPoolExecutor(_THREADS) as pool:
        if lease:
            news = _gather_news(store, clients, now)
            telling = []
            for client in clients:
                home = public_url and f"{public_url}/clients/{client.name}"
                recipients = [_Recipient(store, client, destination, now) for destination in client.notify]
                telling += [pool.submit(_tell, recipient, news[client.name], lease, home) for recipient in recipients]
            for told in telling:
                told.result()


def send_test(store: Store, client: Client) -> list[TestResult]:
    if not client.notify:
        raise Conflict(f"{client.name} has no notification address. Add one to its settings first.")

    def send(destination: Destination) -> TestResult:
        recipient = _Recipient(store, client, destination, datetime.now(UTC))
        is_sent = recipient.send(f"{client.title}: a test", "Notifications from salesledger will arrive here.")
        return TestResult(service=destination.service, sent=is_sent)

    with ThreadPoolExecutor(_THREADS) as pool:
        return list(pool.map(send, client.notify))


def _tell(recipient: _Recipient, news: Sequence[News], lease: Lease, home: str | None) -> None:
    if recipient.is_backing_off:
        return
    for item in news:
        if item.state == recipient.get_state(item.topic, item.connector):
            continue
        lease.check()
        link = f"\n{home}/{item.page}".replace("/?", "?") if home else ""
        if item.title and not recipient.send(item.title, item.body + link):
            return
        # Noted after it is sent: a crash in between repeats one message, where the other order would lose it.
        recipient.note(item)


def _gather_news(store: Store, clients: list[Client], now: datetime) -> dict[str, list[News]]:
    health = read_health_by_client(store, clients)
    news = {client.name: list(topics.list_health_news(client, health[client.name])) for client in clients}
    by_today = group_by_key((now.astimezone(client.zone).date(), client) for client in clients)
    for today, group in by_today.items():
        for client, report in _build_reports(store, group, health, today, topics.DISPUTE_DAYS):
            news[client.name].append(topics.describe_disputes(client, report))
    due = (client for client in clients if _is_summary_due(store, client, now))
    for monday, group in group_by_key((topics.find_summary_monday(client, now), client) for client in due).items():
        for client, report in _build_reports(store, group, health, monday - timedelta(days=1), 7):
            news[client.name].append(topics.describe_week(client, monday, report))
    return news


def _is_summary_due(store: Store, client: Client, now: datetime) -> bool:
    """Tell whether a summary is unsent. The first waits for a Monday, and a later one that was missed is sent late."""
    if not client.weekly_summary:
        return False
    monday = topics.find_summary_monday(client, now)
    sent = {_Recipient(store, client, destination, now).get_state(topics.SUMMARY) for destination in client.notify}
    is_that_day = now.astimezone(client.zone).date() == monday
    return bool(sent - {str(monday)} if is_that_day else sent - {str(monday), QUIET})


def _build_reports(
    store: Store, clients: list[Client], health: dict[str, ClientHealth], last: date, days: int
) -> list[tuple[Client, Lifecycle]]:
    dates = Dates.model_validate({"from": str(last - timedelta(days=days - 1)), "to": str(last)})
    return list(zip(clients, build_lifecycles(store.db, build_scopes(store, clients, dates), health), strict=True))
