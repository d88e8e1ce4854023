"""Setting up a store that other processes share, or that is replicated."""

import re
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier, Event

import pytest

from app.errors import Conflict, StorageUnavailable
from app.store.clickhouse import locks
from app.store.clickhouse.client import Database
from app.store.clickhouse.migrate import migrate
from app.store.encryption import Keyring, check_key
from app.store.store import Store
from tests.support.processes import SECRET_KEY


@pytest.fixture
def db(clickhouse_url):
    db = Database.open_remote(clickhouse_url)
    db.create()
    return db


def test_of_those_who_start_together_one_takes_the_steps(db):
    together, taken = Barrier(4), []

    def start(_):
        together.wait()
        locks.run_once(
            db,
            "test",
            lambda: "last" in taken,
            [lambda: taken.append("first"), db.read_clock, lambda: taken.append("last")],
        )
        return list(taken)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(start, range(4))) == [["first", "last"]] * 4
    assert db.select_column(str, "SHOW TABLES") == []


def test_a_holder_that_stops_is_passed_over_and_takes_no_further_step(db, monkeypatch):
    stopped, resumed, taken = Event(), Event(), []
    with ThreadPoolExecutor(1) as pool:
        steps = [stopped.set, lambda: resumed.wait(60), lambda: taken.append("holder")]
        holder = pool.submit(locks.run_once, db, "test", lambda: bool(taken), steps)
        assert stopped.wait(60)
        monkeypatch.setattr(locks, "CLAIM_SECONDS", 1)
        locks.run_once(db, "test", lambda: bool(taken), [lambda: taken.append("successor")])
        resumed.set()
    assert (holder.result(), taken, db.select_column(str, "SHOW TABLES")) == (None, ["successor"], [])


def test_a_step_that_fails_gives_up_the_claim(db):
    with pytest.raises(StorageUnavailable):
        locks.run_once(db, "test", lambda: False, [lambda: db.execute("DROP TABLE absent")])
    assert db.select_column(str, "SHOW TABLES") == []


def test_two_keys_that_start_together_are_not_both_bound(db):
    migrate(db)
    # Each row takes its time and then lingers, as on a slow disk.
    db.execute("ALTER TABLE installation ADD COLUMN slow UInt8 MATERIALIZED sleepEachRow(0.3)")
    with ThreadPoolExecutor(2) as pool:
        starts = [pool.submit(check_key, db, Keyring(key)) for key in ("one key", "another key")]
    assert {type(start.exception()) for start in starts} == {type(None), Conflict}
    assert db.select_column(int, "SELECT count() FROM installation") == [1]


def test_a_replicated_database_is_sent_replicated_engines_quorum_writes_and_sequential_reads(meddled_url):
    """The embedded engine cannot replicate, so this shows only what is sent, and that the rest of it is valid."""
    sent, is_busy = [], [True, True]

    def answer(query):
        if b"SELECT engine FROM system.databases" in query.text:
            return b"Replicated\n"
        if query.into == "installation" and is_busy and is_busy.pop():
            raise RuntimeError("Code: 286. DB::Exception: Another insert. (UNSATISFIED_QUORUM_FOR_PREVIOUS_WRITE)")
        sent.append(query)
        return query._replace(text=query.text.replace(b"ENGINE = Replicated", b"ENGINE = ")).run()

    store = Store(Database.open_remote(meddled_url(answer)), SECRET_KEY)
    tables = [query.text.decode() for query in sent if b"CREATE TABLE" in query.text]
    engines = {re.search(r"ENGINE = (\w+)", table)[1] for table in tables}
    assert engines == {"ReplicatedMergeTree", "ReplicatedReplacingMergeTree"}
    assert all("SETTINGS replicated_deduplication_window = 0, fsync_after_insert = 1" in table for table in tables)
    assert (is_busy, store.accounts.list_clients()) == ([], [])
    names = ("insert_quorum", "insert_quorum_parallel", "select_sequential_consistency")
    ours = [query for query in sent if query.into or b"JSONCompactEachRow" in query.text]
    assert {tuple(query.fields.get(name) for name in names) for query in ours} == {("auto", "0", "1")}
