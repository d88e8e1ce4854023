import re
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from typing import get_args, get_type_hints

import pytest

from app.errors import Conflict
from app.ledger.accounts import ConnectorAddress
from app.ledger.models import Classification, LedgerRow
from app.store.clickhouse.client import Database
from app.store.retention import delete_expired
from app.store.store import Store
from tests.support.processes import SECRET_KEY


@pytest.fixture
def db(clickhouse_url):
    return Database.open_remote(clickhouse_url)


def test_each_enum_column_holds_the_values_that_the_code_knows(runtime):
    sql = "SELECT name, type FROM system.columns WHERE database = currentDatabase() AND table = 'marketing_sales'"
    stored = {name: re.findall(r"'(\w+)' =", kind) for name, kind in runtime.store.db.select(tuple[str, str], sql)}
    hints = {
        name: (*get_args(hint), hint)[0]
        for name, hint in (get_type_hints(LedgerRow) | get_type_hints(Classification)).items()
    }
    enums = {name: list(hint) for name, hint in hints.items() if issubclass(hint, StrEnum)}
    assert {name: values for name, values in stored.items() if values} == enums


def test_every_table_is_fsynced(runtime):
    sql = "SELECT create_table_query FROM system.tables WHERE database = currentDatabase()"
    tables = runtime.store.db.select_column(str, f"{sql} AND engine NOT LIKE '%View'")
    assert len(tables) > 5
    assert all("fsync_after_insert = 1, fsync_part_directory = 1" in table for table in tables)


def test_an_interrupted_migration_is_run_again(db):
    Store(db, SECRET_KEY)
    db.execute("TRUNCATE TABLE schema_migrations")
    db.execute("DROP TABLE jobs SYNC")
    assert Store(db, SECRET_KEY).jobs.list_open() == []


def test_data_of_a_newer_format_is_refused(db):
    Store(db, SECRET_KEY)
    db.insert("schema_migrations", ["number"], [(9999,)])
    with pytest.raises(Conflict, match="newer salesledger"):
        Store(db, SECRET_KEY)


def test_data_made_with_another_key_is_refused(db):
    Store(db, SECRET_KEY)
    with pytest.raises(Conflict, match="another secret key"):
        Store(db, "not the same key at all")


def test_an_entry_that_commits_late_is_still_found(db):
    inbox, address = Store(db, SECRET_KEY).inbox, ConnectorAddress("c", "g")
    slow, quick = inbox.build_row(address, {}, b"slow"), inbox.build_row(address, {}, b"quick")
    inbox.add([quick])
    inbox.mark_done(address, inbox.list_pending(address, 10))
    assert inbox.read_backlog() == {}
    inbox.add([slow])
    assert inbox.list_pending(address, 10) == [(slow.received_at, slow.delivery_id)]


def test_only_what_has_been_done_for_30_days_expires(db):
    store, address = Store(db, SECRET_KEY), ConnectorAddress("c", "g")
    done, failed, waiting = entries = [store.inbox.build_row(address, {}, body) for body in (b"1", b"2", b"3")]
    store.inbox.add(entries)
    store.inbox.mark_done(address, [(entry.received_at, entry.delivery_id) for entry in (done, failed)])
    db.insert(
        "failures", ["client", "delivery_id", "is_open", "noted_at"], [("c", failed.delivery_id, True, db.read_clock())]
    )
    db.insert(
        "inbox_files", ["delivery_id", "stored_at"], [(name, db.read_clock()) for name in ("old", failed.delivery_id)]
    )

    def kept(table, days):
        delete_expired(db, datetime.now(UTC) + timedelta(days))
        return set(db.select_column(str, f"SELECT delivery_id FROM {table}"))

    assert len(kept("inbox", 29)) == 3
    assert kept("inbox", 31) == {failed.delivery_id, waiting.delivery_id}
    assert kept("inbox_done", 31) == kept("inbox_files", 31) == {failed.delivery_id}
    assert store.inbox.read_backlog()[address].entries == 1
