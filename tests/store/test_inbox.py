"""The inbox reads only its latest entries, and must answer as if it had read them all."""

from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from msgspec.structs import replace

from app.ledger.accounts import ConnectorAddress
from app.store.clickhouse.client import Database
from app.store.store import Store
from app.store.tables.inbox import Inbox
from tests.support.processes import SECRET_KEY

QUIET, BUSY = ConnectorAddress("c", "quiet"), ConnectorAddress("c", "busy")


@pytest.fixture(scope="module")
def store(runtime):
    with closing(Database.open_embedded(runtime.settings.data_dir / "clickhouse", "inbox_tests")) as db:
        yield Store(db, SECRET_KEY)


@pytest.fixture
def new_inbox(store):
    """As each process has one of its own."""
    for table in ("inbox", "inbox_done"):
        store.db.execute(f"TRUNCATE TABLE {table}")
    return lambda: Inbox(store.db, store.keyring)


def arrive(inbox, address, body, days_ago):
    entry = replace(inbox.build_row(address, {}, body), received_at=datetime.now(UTC) - timedelta(days_ago))
    inbox.add([entry])
    return entry.received_at, entry.delivery_id


def test_old_work_is_found_even_where_a_double_mark_evens_the_count(new_inbox):
    running = new_inbox()
    done, waiting = arrive(running, BUSY, b"done", 3), arrive(running, BUSY, b"waiting", 3)
    running.mark_done(BUSY, [done, done])
    assert new_inbox().list_pending(BUSY, 10) == [waiting]
    running.rescan()
    assert running.list_pending(BUSY, 10) == [waiting]


def test_the_last_webhook_of_a_quiet_connector_is_not_forgotten(new_inbox):
    inbox = new_inbox()
    (old, _), (first, _) = arrive(inbox, QUIET, b"1", 3), arrive(inbox, BUSY, b"2", 0)
    assert inbox.read_last_received() == {QUIET: old, BUSY: first}
    second, _ = arrive(new_inbox(), BUSY, b"3", 0)
    assert inbox.read_last_received() == {QUIET: old, BUSY: second}
