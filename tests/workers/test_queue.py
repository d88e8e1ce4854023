"""An API and workers, with real Redis and one ClickHouse between them."""

import asyncio
from contextlib import suppress
from threading import Event

import pytest

from app.ledger.accounts import ConnectorAddress
from app.pipeline.queue import TaskCall
from app.runtime import act_as_worker, run_in_background
from app.store.clickhouse.client import Database
from app.store.store import Store
from tests.support.brand import Brand, eventually, ok, sale
from tests.support.processes import KEYS, SECRET_KEY, Command, in_threads
from tests.vendors.generic import webhook
from workers.dispatcher import Dispatcher
from workers.leases import RedisLeases


@pytest.fixture
def scaled(redis, clickhouse_url):
    return {"clickhouse_url": clickhouse_url, "redis_url": redis.url, "sweep_seconds": 0.5, "lease_seconds": 2}


@pytest.fixture
def worker(scaled):
    return lambda **settings: in_threads(act_as_worker, **scaled | settings)


@pytest.fixture
def brand(scaled):
    """Behind an API, with no worker yet."""
    with in_threads(**scaled) as admin:
        yield Brand.create(admin, "acme")


class Stalled:
    """A worker's turn that stops just before its first insert into the ledger, having checked its lease."""

    def __init__(self, clickhouse_url, redis, address):
        db, self._stalled, self._resumed = Database.open_remote(clickhouse_url), Event(), Event()
        store, write = Store(db, SECRET_KEY), db.write

        def write_late(table, *arguments):
            if table == "marketing_sales":
                self._stalled.set()
                self._resumed.wait(60)
            write(table, *arguments)

        db.write = write_late
        self._redis, self._prefix = redis, f"salesledger:{store.keyring.fingerprint[:12]}"
        self._dispatcher = Dispatcher(store, RedisLeases(redis.url, self._prefix, 600), 1 << 20)
        self._turn, self._address = self._dispatcher.submit(TaskCall("normalize", address)), address
        assert self._stalled.wait(60)

    def lapse(self):
        assert self._redis.client.delete(f"{self._prefix}:lease:write:{self._address}")

    def resume(self, before_stopping=lambda: None):
        self._resumed.set()
        self._turn.result()
        before_stopping()
        self._dispatcher.stop()


@pytest.fixture
def stall(clickhouse_url, redis):
    return lambda: Stalled(clickhouse_url, redis, ConnectorAddress("acme", "generic"))


def test_a_sale_that_arrives_during_or_just_after_a_job_needs_no_sweep(worker, brand, stall, stack):
    ok(brand.post(*webhook(sale("a", "10.00"))))
    turn = stall()
    stack.enter_context(worker(sweep_seconds=3600))
    ok(brand.post(*webhook(sale("b", "20.00"))))
    # A slow turn leaves the second sale to a task of its own, which stopping would cancel.
    turn.resume(before_stopping=brand.settle)
    brand.send(sale("c", "30.00"))
    assert brand.totals() == "60.00"


def test_emptying_redis_loses_nothing(worker, brand, redis):
    for order in "abc":
        ok(brand.post(*webhook(sale(order, "10.00"))))
    eventually(redis.client.dbsize)
    assert (brand.health()["pending"], brand.totals()) == (3, "0.00")
    redis.client.flushall()
    with worker():
        brand.settle()
    assert brand.totals() == "30.00"


def test_intake_goes_on_without_redis_and_the_worker_recovers(worker, brand, redis):
    with worker():
        brand.send(sale("a", "10.00"))
        redis.stop()
        ok(brand.post(*webhook(sale("b", "20.00"))))
        redis.start()
        brand.settle()
    assert brand.totals() == "30.00"


def test_another_worker_finishes_the_import_of_one_that_is_killed(scaled, worker, brand, tmp_path):
    store = brand.http.store
    # The ragged line is a step of its own, so the import has begun and written none of its sales.
    lines = "".join(f"o{i},c{i % 97},2026-03-02 10:{i % 60:02},1.00\n" for i in range(1000))
    store.db.execute("ALTER TABLE marketing_sales ADD COLUMN slow UInt8 MATERIALIZED sleepEachRow(0.002)")
    reply = brand.upload("order_id,customer_id,transaction_at,amount\nragged\n" + lines)
    with Command(tmp_path, **scaled, **KEYS).worker() as process:
        eventually(lambda: store.jobs.get(reply.json()["id"]).done)
        process.kill()
    assert store.jobs.get(reply.json()["id"]).status == "running"
    with worker():
        job = brand.finish(reply, seconds=60)
    assert (job["status"], job["rows_rejected"]) == ("succeeded", 1)
    assert brand.totals("net_revenue", "initial_sales") == ["1000.00", 97]


def test_a_correction_stands_against_a_stalled_worker(worker, brand, stall):
    ok(brand.post(*webhook(sale("a", "40.00"))))
    stalled = stall()
    stalled.lapse()
    with worker():
        brand.send(sale("a", "35.00"))
    stalled.resume()
    assert brand.totals() == "35.00"


def test_a_stalled_worker_cannot_change_a_row_that_its_successor_left_as_it_was(worker, brand, stall):
    with worker():
        brand.send(sale("x", "20.00", "2026-03-02T11:00:00Z"))
    ok(brand.post(*webhook(sale("a", "50.00"))))
    stalled = stall()
    ok(brand.post(*webhook(sale("a", "50.00", customer="c2"))))
    stalled.lapse()
    with worker():
        brand.settle()
    stalled.resume()
    assert brand.rows("order_id", "transaction_class") == [("a", "initial_sale"), ("x", "initial_sale")]


def test_a_redis_that_restarts_with_an_old_handover_counts_as_a_lapse(redis):
    leases = RedisLeases(redis.url, "test", 600)
    with leases.hold("write") as lease:
        lease.is_clean = True
    redis.client.save()
    with leases.hold("write") as forgotten:
        redis.stop()
        redis.start()
        with RedisLeases(redis.url, "test", 600).hold("write") as successor:
            assert (forgotten.after_lapse, forgotten.is_held(), successor.after_lapse) == (False, False, True)


def test_a_process_stops_even_if_a_chore_loses_its_cancellation():
    cancellations = []

    async def chore():
        for _ in range(2):
            with suppress(asyncio.CancelledError):
                await asyncio.sleep(10)
                return
            cancellations.append("lost")

    async def start_and_stop():
        async with run_in_background(None, lambda _: (None, [chore()])):
            await asyncio.sleep(0)

    asyncio.run(start_and_stop())
    assert cancellations == ["lost", "lost"]


def test_a_command_needs_no_worker(scaled, tmp_path):
    (tmp_path / "sales.csv").write_text("order_id,amount\n1,12.50\n")
    result = Command(tmp_path, **scaled, **KEYS)("import", "sales.csv", "--client", "acme")
    assert (result.returncode, result.stderr) == (0, "")
    assert "12.50" in result.stdout


def test_with_embedded_storage_the_service_runs_the_arq_worker(tmp_path, redis):
    with Command(tmp_path, redis_url=redis.url, sweep_seconds=3600).serve() as admin:
        brand = Brand.create(admin, "acme")
        brand.send(sale("a", "10.00"))
        assert brand.totals() == "10.00"
    assert redis.client.info("commandstats")["cmdstat_zadd"]["calls"] > 0
