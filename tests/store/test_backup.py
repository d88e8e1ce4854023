import io
import random
from contextlib import closing, suppress
from types import SimpleNamespace
from zipfile import ZipFile

import pytest

from app.errors import Conflict, Invalid, NotFound, StorageUnavailable
from app.ledger.accounts import ConnectorAddress
from app.store.backup import archive as archives
from app.store.backup.archive import Archive
from app.store.backup.create import stream_backup
from app.store.backup.restore import restore
from app.store.clickhouse.client import Database
from app.store.clickhouse.introspect import read_tables
from app.store.clickhouse.migrate import list_migrations, migrate
from app.store.encryption import Keyring, check_key
from app.store.store import Store
from app.store.tables.jobs import ClearTask, Job
from tests.support import ad_metrics
from tests.support.brand import Brand, ok, sale
from tests.support.installation import new_database, service_on, without_jobs
from tests.support.processes import SECRET_KEY
from tests.vendors.generic import webhook

ACME = ConnectorAddress("acme", "generic")


def backup_of(db):
    return b"".join(stream_backup(db))


def opened(content):
    return Archive(io.BytesIO(content))


def rows_of(db):
    return {
        name: sorted(
            db.select_column(str, f"SELECT toString(tuple(*)) FROM {name} {'FINAL' * ('Repl' in table.engine)}")
        )
        for name, table in read_tables(db).items()
        if table.holds_rows and name != "schema_migrations"
    }


@pytest.fixture
def db(runtime):
    with closing(new_database(runtime)) as db:
        yield db


@pytest.fixture
def idle(runtime):
    """A client whose work is done only when the test calls `work`."""
    with closing(new_database(runtime)) as db, service_on(db, runtime.settings, without_jobs) as admin:
        yield idle_brand(admin)


def idle_brand(admin):
    brand = Brand.create(admin, "acme")
    brand.db, brand.work = admin.runtime.store.db, lambda: admin.runtime.dispatcher.catch_up(ACME)
    return brand


@pytest.fixture(scope="module")
def saved(runtime):
    """A backup with a corrected sale, a failure, a file, figures, and an upsell that is still pending."""
    with closing(new_database(runtime)) as db, service_on(db, runtime.settings, without_jobs) as admin:
        brand = idle_brand(admin)
        key = ok(admin.post(f"{brand.path}/keys"))["key"]
        ok(brand.post(*webhook([sale("a", "40.00"), sale("\\N\t\r\n'\0日本", "99999999999.9999", customer="c2")])))
        brand.work()
        since = db.read_clock().isoformat()
        ok(brand.post(*webhook(sale("a", "35.00"))))
        brand.upload("order_id,amount\nf,5.00\ng,x\n")
        brand.work()
        facts = ad_metrics.fact("1.000000000001", None, campaign="1:it's\t\\")
        ad_metrics.store(admin.runtime, brand, ad_metrics.snapshot("campaign", facts))
        ok(brand.post(*webhook(sale("b", "20.00", "2026-03-02T11:00:00Z"))))
        changes = brand.get("changes", since=since)
        yield SimpleNamespace(content=backup_of(db), rows=rows_of(db), key=key, since=since, changes=changes)


def test_every_row_comes_back_as_it_was_on_a_server(saved, clickhouse_url, monkeypatch):
    monkeypatch.setattr(archives, "_BLOCK_BYTES", 700)
    server = Database.open_remote(clickhouse_url)
    assert restore(server, opened(saved.content)) == []
    assert rows_of(server) == saved.rows
    assert len(saved.rows["sales_log"]) > len(saved.rows["marketing_sales"]) == 3
    again, first = opened(backup_of(server)), opened(saved.content)
    assert again.manifest.pieces == first.manifest.pieces


def test_a_restored_store_goes_on_from_where_it_was(saved, db, runtime):
    Store(db, "the key of a service that was never used")
    restore(db, opened(saved.content))
    with service_on(db, runtime.settings, without_jobs) as admin:
        brand = Brand(admin, "acme", "generic")
        changes = brand.get("changes", since=saved.since)
        assert [changes[part] for part in ("totals", "items")] == [saved.changes[part] for part in ("totals", "items")]
        assert sorted(item["difference"] for item in changes["items"]) == ["-5.00", "5.00"]
        ok(admin.get(brand.path, headers={"Authorization": f"Bearer {saved.key}"}))
        ok(brand.post(*webhook(sale("c", "1.00", "2026-03-02T12:00:00Z"))))
        assert [brand.health()[count] for count in ("pending", "failed")] == [2, 1]
        admin.runtime.dispatcher.catch_up(ACME)
        upsells = brand.rows("order_id", "initial_order_id", "upsell_sequence", transaction_class="upsell")
        assert upsells == [("b", "a", 1), ("c", "a", 2)]
    assert len(rows_of(db)["sales_log"]) == len(saved.rows["sales_log"]) + 3


@pytest.mark.slow
def test_work_that_is_done_between_any_two_tables_is_not_lost(idle, db, runtime, monkeypatch):
    stream, sent = idle.db.stream, []

    def work_first(*query, **parameters):
        idle.work()
        ok(idle.post(*webhook(sale(f"o{len(sent)}", "1.00", customer=f"c{len(sent)}"))))
        sent.append(parameters["table"])
        if parameters["table"] == "sales_log":
            idle.upload("order_id,amount\nlate,100.00\n")
        return stream(*query, **parameters)

    idle.upload("order_id,amount\nearly,10.00\n")
    idle.work()
    ok(idle.post(*webhook(sale("first", "1000.00"))))
    idle.work()
    monkeypatch.setattr(idle.db, "stream", work_first)
    archive = opened(backup_of(idle.db))
    assert [job.kind for job in archive.manifest.late_jobs] == ["import"]
    restore(db, archive)
    with service_on(db, runtime.settings, without_jobs) as admin:
        admin.runtime.dispatcher.catch_up(ACME)
        assert admin.runtime.store.jobs.get(archive.manifest.late_jobs[0].id).status == "succeeded"
        assert Brand(admin, "acme", "generic").totals() == f"{1110 + sent.index('inbox') + 1}.00"
    versions = "SELECT DISTINCT order_id FROM {table:Identifier} ORDER BY 1"
    assert db.select_column(str, versions, table="sales_log") == db.select_column(
        str, versions, table="marketing_sales"
    )


def test_a_cursor_is_read_before_its_rows_and_a_new_table_is_found(idle, db):
    store = idle.http.runtime.store
    store.pulls.save(ACME, store.pulls.get(ACME))
    idle.db.execute("CREATE TABLE a_new_one ENGINE = MergeTree ORDER BY n AS SELECT 1 AS n")
    archive = opened(backup_of(idle.db))
    assert [piece.table for piece in archive.manifest.pieces][:2] == ["pull_states", "a_new_one"]
    assert restore(db, archive) == ["a_new_one"]

    overtaken = stream_backup(idle.db)
    next(overtaken)
    store.jobs.save(Job(address=ACME, task=ClearTask()))
    with pytest.raises(Conflict, match="acme/generic was being cleared"):
        list(overtaken)


def test_a_cut_or_damaged_file_is_refused_or_else_reads_the_same(saved):
    def contents(archive):
        return archive.manifest, [list(archive.read_blocks(piece)) for piece in archive.manifest.pieces]

    whole, places = contents(opened(saved.content)), random.Random(0).sample(range(len(saved.content)), 300)
    for at in places:
        with pytest.raises(Invalid, match="cut short, damaged"):
            opened(saved.content[:at])
        # Some bytes of an archive, such as its dates, mean nothing.
        with suppress(Invalid):
            damaged = saved.content[:at] + bytes([saved.content[at] ^ 0x11]) + saved.content[at + 1 :]
            assert contents(opened(damaged)) == whole


def test_an_interrupted_restore_is_refused_until_it_is_run_again(saved, db, monkeypatch):
    write = db.write

    def fail_late(table, *rest):
        if table == "inbox":
            raise StorageUnavailable("the disk is full")
        write(table, *rest)

    with monkeypatch.context() as patch:
        patch.setattr(db, "write", fail_late)
        with pytest.raises(StorageUnavailable):
            restore(db, opened(saved.content))
    for use in (lambda: Store(db, SECRET_KEY), lambda: backup_of(db)):
        with pytest.raises(Conflict, match="has not finished"):
            use()
    restore(db, opened(saved.content))
    with pytest.raises(Conflict, match="not empty"):
        restore(db, opened(saved.content))
    assert rows_of(db) == saved.rows


def test_a_database_of_anothers_is_neither_backed_up_nor_emptied(saved, db):
    db.create()
    db.execute("CREATE VIEW theirs AS SELECT 1")
    with pytest.raises(NotFound, match="no data here"):
        backup_of(db)
    with pytest.raises(Conflict, match="not empty"):
        restore(db, opened(saved.content))


def test_a_backup_of_an_older_format_is_migrated(db, runtime):
    with closing(new_database(runtime)) as old:
        migrate(old, only=[1, 2, 3])
        check_key(old, Keyring(SECRET_KEY))
        old.execute("INSERT INTO marketing_sales (client, connector, order_id, net_value) VALUES ('c', 'g', 'a', 7)")
        restore(db, opened(backup_of(old)))
    assert db.select_column(int, "SELECT number FROM schema_migrations ORDER BY 1") == sorted(list_migrations())
    assert db.select(tuple[str, str], "SELECT toString(net_value), detail FROM v_sales") == [("7", "plain")]
    assert db.select_column(str, "SELECT mark FROM sales_log_marks") == ["began"]


def test_a_backup_of_a_newer_format_is_refused_whatever_else_has_changed():
    with ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("manifest.json", '{"migrations": [1, 9999], "pieces": "in another form"}')
    with pytest.raises(Conflict, match="newer salesledger"):
        Archive(file)


def test_an_error_among_a_servers_rows_fails_the_backup(runtime, monkeypatch):
    monkeypatch.setattr(runtime.store.db, "stream", lambda *_, **__: iter([b"Code: 241. DB::Exception: Memory\n"]))
    with pytest.raises(StorageUnavailable, match="cut short"):
        backup_of(runtime.store.db)
