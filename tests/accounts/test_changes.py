"""Changes to clients and connectors through processes that share only a ClickHouse server."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from msgspec.structs import replace

from app.accounts.changes import put_client, put_connector
from app.errors import Invalid, Problem, StorageUnavailable
from app.ledger.accounts import ConnectorAddress
from app.settings import load_settings
from app.store.clickhouse import locks
from app.store.clickhouse.client import Database
from app.store.store import Store
from tests.support.processes import KEYS, SECRET_KEY


@pytest.fixture(scope="module")
def stores(clickhouse_server, on_server):
    """Two stores that share nothing in memory, each slow between its read and its write."""
    prefix = on_server["clickhouse_url"].get_secret_value() if on_server else f"{clickhouse_server}/test"
    stores = [Store(Database.open_remote(f"{prefix}_changing"), SECRET_KEY) for _ in range(2)]
    for store in stores:

        def insert_slowly(*arguments, insert=store.db.insert):
            time.sleep(0.2)
            insert(*arguments)

        store.db.insert = insert_slowly
    return stores


def test_two_changes_at_once_are_both_kept(stores):
    changes = [{"timezone": "Europe/Paris"}, {"currency": "EUR"}]
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(put_client, stores, ["both"] * 2, changes))
    client = stores[0].accounts.get_client("both")
    assert client.timezone == "Europe/Paris"
    assert client.currency == "EUR"


def test_only_one_of_two_first_carts_is_created(stores):
    put_client(stores[0], "carts", {})
    with ThreadPoolExecutor(2) as pool:
        attempts = [
            pool.submit(put_connector, store, ConnectorAddress("carts", name), {"vendor": "shopify"})
            for store, name in zip(stores, ["first", "second"], strict=True)
        ]
    assert sum(isinstance(attempt.exception(), Problem) for attempt in attempts) == 1
    assert len(stores[0].accounts.list_connectors("carts")) == 1


def test_a_change_that_stalled_is_not_saved(stores, monkeypatch):
    store = stores[0]
    client, _ = put_client(store, "stalled", {})
    with store.accounts.lock():
        monkeypatch.setattr(locks, "CLAIM_SECONDS", 0)
        stores[1].accounts.save_client(replace(client, currency="EUR"))
        with pytest.raises(StorageUnavailable, match="too long"):
            store.accounts.save_client(client)
    assert store.accounts.get_client("stalled").currency == "EUR"


def test_a_server_without_redis_is_refused(monkeypatch):
    for name, value in (KEYS | {"clickhouse_url": "http://127.0.0.1:8123"}).items():
        monkeypatch.setenv(f"SALESLEDGER_{name.upper()}", value)
    with pytest.raises(Invalid, match="needs SALESLEDGER_REDIS_URL"):
        load_settings()
