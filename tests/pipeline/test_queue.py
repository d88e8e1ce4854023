"""Real Redis, real processes, and one ClickHouse between them."""

import signal
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from app.ledger.accounts import Address
from app.pipeline.crew import Crew
from app.store.database import Database
from app.store.store import Store
from tests.support.brand import Brand, eventually, ok, sale
from tests.support.processes import ADMIN_KEY, SECRET_KEY, Command
from tests.vendors.generic import webhook
from workers.leases import RedisLeases


@pytest.fixture
def scaled(tmp_path, redis, clickhouse_url):
    keys = {"admin_key": ADMIN_KEY, "secret_key": SECRET_KEY}
    return Command(
        tmp_path, clickhouse_url=clickhouse_url, redis_url=redis.url, sweep_seconds=0.5, lease_seconds=2, **keys
    )


@pytest.fixture
def brand(scaled):
    """Behind an API process, with no worker yet."""
    with scaled.serve() as admin:
        yield Brand.create(admin, "acme")


@pytest.fixture
def store(brand, clickhouse_url):
    return Store(Database.remote(clickhouse_url), SECRET_KEY)


class Stalled:
    """A worker's turn that stops just before its first insert into the ledger, having checked its lease."""

    def __init__(self, clickhouse_url, redis, address):
        db, self._stalled, self._resumed = Database.remote(clickhouse_url), Event(), Event()
        store, write = Store(db, SECRET_KEY), db.write

        def write_late(table, *arguments):
            if table == "marketing_sales":
                self._stalled.set()
                self._resumed.wait(60)
            write(table, *arguments)

        db.write = write_late
        self._redis, self._prefix = redis, f"salesledger:{store.vault.fingerprint[:12]}"
        self._crew = Crew(store, RedisLeases(redis.url, self._prefix, 600), 1 << 20)
        self._turn, self._address = self._crew.wake(address), address
        assert self._stalled.wait(60)

    def lapse(self):
        assert self._redis.client.delete(f"{self._prefix}:lease:write:{self._address}")

    def resume(self):
        self._resumed.set()
        self._turn.result()
        self._crew.stop()


@pytest.fixture
def stall(clickhouse_url, redis):
    return lambda: Stalled(clickhouse_url, redis, Address("acme", "generic"))


def test_a_sale_that_arrives_during_or_just_after_a_job_needs_no_sweep(scaled, brand, stall, stack):
    scaled.settings["sweep_seconds"] = 3600
    ok(brand.post(*webhook(sale("a", "10.00"))))
    running = stall()
    stack.enter_context(scaled.worker())
    ok(brand.post(*webhook(sale("b", "20.00"))))
    running.resume()
    brand.settle()
    brand.send(sale("c", "30.00"))
    assert brand.totals() == "60.00"


def test_emptying_redis_loses_nothing(scaled, brand, redis):
    for order in "abc":
        ok(brand.post(*webhook(sale(order, "10.00"))))
    eventually(redis.client.dbsize)
    assert (brand.health()["pending"], brand.totals()) == (3, "0.00")
    redis.client.flushall()
    with scaled.worker():
        brand.settle()
    assert brand.totals() == "30.00"


def test_intake_goes_on_without_redis_and_the_worker_recovers(scaled, brand, redis):
    with scaled.worker() as worker:
        brand.send(sale("a", "10.00"))
        redis.stop()
        ok(brand.post(*webhook(sale("b", "20.00"))))
        redis.start()
        brand.settle()
        worker.send_signal(signal.SIGTERM)
        assert worker.wait(30) == 0
    assert brand.totals() == "30.00"


def test_another_worker_finishes_the_import_of_one_that_is_killed(scaled, brand, store):
    # The ragged line is a step of its own, so the import has begun and written none of its sales.
    lines = "".join(f"o{i},c{i % 97},2026-03-02 10:{i % 60:02},1.00\n" for i in range(1000))
    store.db.execute("ALTER TABLE marketing_sales ADD COLUMN slow UInt8 MATERIALIZED sleepEachRow(0.002)")
    reply = brand.upload("order_id,customer_id,transaction_at,amount\nragged\n" + lines)
    with scaled.worker() as worker:
        eventually(lambda: store.jobs.get(reply.json()["id"]).done)
        worker.kill()
    assert store.jobs.get(reply.json()["id"]).status == "running"
    with scaled.worker():
        job = brand.finish(reply, seconds=60)
    assert (job["status"], job["rows_rejected"]) == ("succeeded", 1)
    assert brand.totals("net_revenue", "initial_sales") == ["1000.00", 97]


def test_a_correction_stands_against_a_stalled_worker(scaled, brand, stall):
    ok(brand.post(*webhook(sale("a", "40.00"))))
    stalled = stall()
    stalled.lapse()
    with scaled.worker():
        brand.send(sale("a", "35.00"))
    stalled.resume()
    assert brand.totals() == "35.00"


def test_a_stalled_worker_cannot_change_a_row_that_its_successor_left_as_it_was(scaled, brand, stall):
    with scaled.worker() as worker:
        brand.send(sale("x", "20.00", "2026-03-02T11:00:00Z"))
        worker.terminate()
        worker.wait()
    ok(brand.post(*webhook(sale("a", "50.00"))))
    stalled = stall()
    ok(brand.post(*webhook(sale("a", "50.00", customer="c2"))))
    stalled.lapse()
    with scaled.worker():
        brand.settle()
    stalled.resume()
    assert brand.rows("order_id", "transaction_class") == [("a", "initial_sale"), ("x", "initial_sale")]


def test_two_workers_share_a_burst(scaled, brand):
    with scaled.worker(), scaled.worker(), ThreadPoolExecutor(8) as pool:
        sales = [sale(f"o{i}", "1.00", f"2026-03-02T10:{i % 60:02}:00Z", f"c{i % 7}") for i in range(120)]
        assert {reply.status_code for reply in pool.map(lambda one: brand.post(*webhook(one)), sales)} == {200}
        brand.settle()
    assert brand.totals("net_revenue", "initial_sales") == ["120.00", 7]


def test_a_command_needs_no_worker(scaled, tmp_path):
    (tmp_path / "sales.csv").write_text("order_id,amount\n1,12.50\n")
    result = scaled("import", "sales.csv", "--client", "acme")
    assert (result.returncode, result.stderr) == (0, "")
    assert "12.50" in result.stdout


def test_with_embedded_storage_the_service_runs_the_arq_worker(tmp_path, redis):
    with Command(tmp_path, redis_url=redis.url, sweep_seconds=3600).serve() as admin:
        brand = Brand.create(admin, "acme")
        brand.send(sale("a", "10.00"))
        assert brand.totals() == "10.00"
    assert redis.client.info("commandstats")["cmdstat_zadd"]["calls"] > 0
