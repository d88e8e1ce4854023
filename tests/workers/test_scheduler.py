from datetime import UTC, datetime, timedelta

import pytest
from msgspec.structs import replace

from app.accounts.changes import put_client, put_connector
from app.errors import StorageUnavailable
from app.ledger.accounts import ConnectorAddress
from app.pipeline.imports import contents
from app.pipeline.jobs import MAX_ATTEMPTS
from app.store.clickhouse.client import Database
from app.store.store import Store
from app.store.tables.jobs import Job, ReplayTask
from app.store.tables.sales import Sales
from tests.support.brand import sale
from tests.support.processes import SECRET_KEY
from workers import scheduler


@pytest.fixture
def store(clickhouse_url):
    store = Store(Database.open_remote(clickhouse_url), SECRET_KEY)
    put_client(store, "acme", {})
    put_connector(store, ConnectorAddress("acme", "generic"), {"vendor": "generic"})
    return store


def test_a_routine_replay_is_queued_once_a_day(store):
    queued = []
    for hours in (1, 25, 26, 50):
        scheduler.run_maintenance(store, datetime.now(UTC) + timedelta(hours=hours))
        queued.append([job.task for job in store.jobs.list_open()])
    assert queued == [[], [ReplayTask()], [ReplayTask()], [ReplayTask()] * 2]


def test_rows_of_an_older_classifier_trigger_one_full_replay(store):
    columns = ["client", "connector", "classification_version"]
    store.db.insert("marketing_sales", columns, [("acme", "generic", scheduler.VERSION - 1)])
    for _ in range(2):
        scheduler.run_maintenance(store, datetime.now(UTC))
    assert [job.task for job in store.jobs.list_open()] == [ReplayTask(full=True, new_rules=scheduler.VERSION)]


def test_a_job_that_keeps_being_interrupted_fails(brand, runtime):
    job = Job(address=ConnectorAddress(brand.name, brand.connector), task=ReplayTask())
    runtime.store.jobs.save(replace(job, attempts=MAX_ATTEMPTS))
    brand.settle()
    assert "interrupted" in runtime.store.jobs.get(job.id).error


@pytest.fixture
def failing_write(monkeypatch):
    """Makes the second write to the ledger raise."""

    def arrange(error):
        errors, write = iter([None, error]), Sales.write

        def write_or_fail(*arguments):
            if raised := next(errors, None):
                raise raised
            write(*arguments)

        monkeypatch.setattr(contents, "CHUNK_LINES", 1)
        monkeypatch.setattr(Sales, "write", write_or_fail)

    return arrange


def test_an_interrupted_import_goes_on_from_where_it_was(brand, failing_write):
    failing_write(StorageUnavailable("for a moment"))
    job = brand.load("order_id,amount\n1,1\n2,2\n3,4\n")
    assert (job["status"], job["rows_written"], brand.totals()) == ("succeeded", 3, "7.00")


def test_half_an_import_shows_in_health_until_a_retry_finishes_it(brand, failing_write):
    failing_write(RuntimeError("buyer@example.com"))
    job = brand.load("order_id,amount\n1,1\n2,2\n3,4\n")
    assert (job["status"], brand.health()["status"]) == ("failed", "failing")
    assert 0 < float(brand.totals()) < 7
    assert "example.com" not in job["error"]
    brand.retry()
    assert (brand.totals(), brand.health()["status"]) == ("7.00", "ok")


def test_the_sweep_finds_a_delivery_whose_job_was_interrupted(brand, failing_write):
    failing_write(StorageUnavailable("for a moment"))
    brand.send(sale("a", "1.00"), sale("b", "2.00"))
    assert brand.totals() == "3.00"
