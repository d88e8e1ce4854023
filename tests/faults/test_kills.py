"""Real processes that fail under load. FAULT_KILLS says how many to kill, and FAULT_SEED chooses the faults."""

import os
import random
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import UTC, datetime
from decimal import Decimal

import pytest

from tests.support.brand import Brand, eventually, ok, sale
from tests.support.cluster import APIS, WORKERS, Cluster
from tests.support.load import Load
from tests.support.processes import Command, RedisServer
from tests.vendors.generic import webhook

KILLS, SEED = int(os.environ.get("FAULT_KILLS", 3)), int(os.environ.get("FAULT_SEED", 1))
CLIENTS = ("acme", "zenith")


@pytest.fixture(scope="module")
def started(tmp_path_factory, embedded):
    folder = tmp_path_factory.mktemp("cluster")
    with RedisServer(folder) as redis, Cluster(folder, embedded, redis) as cluster:
        yield cluster


@pytest.fixture
def cluster(started):
    started.revive()
    return started


def kill_at_an_insert(cluster, chance, nodes, table):
    """Between two inserts nothing is stored, so just before and just after each are all the moments there are."""
    with cluster.catching(nodes, table) as caught:
        cluster.signal(caught.node, signal.SIGKILL)
        cluster.processes[caught.node].wait()
        if chance.random() < 0.5:
            caught.query.run()
    cluster.revive()


def kill_an_api(cluster, load, chance):
    kill_at_an_insert(cluster, chance, APIS, "inbox")


def kill_a_worker(cluster, load, chance):
    kill_at_an_insert(cluster, chance, WORKERS, chance.choice(["marketing_sales", "inbox_done"]))


def kill_redis(cluster, load, chance):
    """It comes back with what it knew a while before. Meanwhile no webhook is refused."""
    cluster.redis.client.save()
    load.wait_for(200, 3)
    refused = load.replies[503]
    cluster.redis.stop()
    load.wait_for(200, 10)
    cluster.redis.start()
    assert load.replies[503] == refused


def await_successor(cluster, caught):
    """Waits until newer deliveries of the caught insert's client have been written."""
    client = next(name.encode() for name in CLIENTS if name.encode() in caught.query.text)
    seen = len(cluster.inserts)

    def turns():
        return sum(into == "marketing_sales" and client in text for _, into, text in cluster.inserts[seen:])

    eventually(lambda: turns() >= 2)


def empty_redis(cluster, load, chance):
    with cluster.catching(WORKERS, "marketing_sales", answers=True) as caught:
        cluster.redis.client.flushall()
        await_successor(cluster, caught)


def stall_a_worker(cluster, load, chance):
    with cluster.catching(WORKERS, "marketing_sales", answers=True) as caught:
        cluster.signal(caught.node, signal.SIGSTOP)
        await_successor(cluster, caught)
    cluster.signal(caught.node, signal.SIGCONT)


def take_clickhouse_away(cluster, load, chance):
    cluster.is_cut_off = True
    load.wait_for(503, chance.randint(5, 15))
    cluster.is_cut_off = False


def lose_the_replies_to_inserts(cluster, load, chance):
    for nodes, table in [(APIS, "inbox"), (WORKERS, "marketing_sales"), (WORKERS, "inbox_done")]:
        with cluster.catching(nodes, table) as caught:
            caught.query.run()


def land_an_insert_long_after_it_failed(cluster, load, chance):
    with cluster.catching(WORKERS, "marketing_sales") as caught:
        pass
    await_successor(cluster, caught)
    caught.query.run()


KILLINGS = [kill_an_api, kill_a_worker, kill_redis]
OTHERS = [
    empty_redis,
    stall_a_worker,
    take_clickhouse_away,
    lose_the_replies_to_inserts,
    land_an_insert_long_after_it_failed,
]


def faults(chance):
    """Each kind in a random order, again and again, until there have been enough kills."""
    left = KILLS
    while left > 0:
        killings = KILLINGS[:left]
        left -= len(killings)
        yield from chance.sample(killings + OTHERS, len(killings + OTHERS))


def closed_books(brand):
    brand.settle()
    return brand.report()["totals"], datetime.now(UTC).isoformat()


def assert_changes_add_up(brand, then, since):
    pages = [brand.get("changes", since=since, limit=1000)]
    while cursor := pages[-1]["next_cursor"]:
        pages.append(brand.get("changes", since=since, limit=1000, cursor=cursor))
    changes, now = pages[0], brand.report()["totals"]
    assert (changes["totals"]["then"], changes["totals"]["now"], changes["warnings"]) == (then, now, [])
    for parts in ([item for page in pages for item in page["items"]], changes["by_class"], changes["by_cause"]):
        assert sum(Decimal(part["difference"]) for part in parts) == Decimal(now["net_revenue"]) - Decimal(
            then["net_revenue"]
        )


@pytest.mark.slow
def test_processes_that_start_together_set_the_store_up_once(cluster):
    records = [(into, text) for _, into, text in cluster.inserts if into in ("schema_migrations", "installation")]
    assert len(records) == len(set(records)) > 5


@pytest.mark.slow
def test_no_fault_loses_or_doubles_an_acknowledged_sale(cluster):
    def brands():
        return [Brand(cluster.admins["api-1"], client, "generic") for client in CLIENTS]

    for client in CLIENTS:
        Brand.create(cluster.admins["api-1"], client)
    load = Load(CLIENTS, lambda: [admin.base_url for admin in list(cluster.admins.values())], SEED)
    chance = random.Random(SEED)
    plan, books = list(faults(chance)), []
    for number, fault in enumerate(plan):
        if number in (0, len(plan) // 2):
            books.append(list(map(closed_books, brands())))
        print(f"{time.strftime('%X')} fault {number + 1} of {len(plan)}: {fault.__name__}")
        with load.running():
            load.wait_for(200, chance.randint(2, 6))
            fault(cluster, load, chance)
    print(f"seed {SEED}, {KILLS} kills, replies {dict(load.replies)}")
    for brand, *closings in zip(brands(), *books, strict=True):
        load.check(brand)
        for closing in closings:
            assert_changes_add_up(brand, *closing)
    assert [process.poll() for process in cluster.processes.values()] == [None] * 4


def refuses_connections(url):
    with socket.socket() as probe:
        return probe.connect_ex((url.host, url.port)) != 0


@pytest.mark.slow
def test_sigterm_lets_a_request_and_a_write_finish(cluster):
    leaving, staying = (Brand.create(cluster.admins[node], "draining") for node in APIS)
    with ThreadPoolExecutor(1) as pool:
        replies = []

        def post(brand, order):
            return lambda: replies.append(pool.submit(brand.post, *webhook(sale(order, "10.00"))))

        with cluster.catching(APIS, "inbox", cause=post(leaving, "a"), answers=True) as api:
            cluster.signal(api.node, signal.SIGTERM)
            eventually(lambda: refuses_connections(leaving.http.base_url))
        ok(replies[0].result())
        staying.settle()
        with cluster.catching(WORKERS, "marketing_sales", cause=post(staying, "b"), answers=True) as worker:
            # Or the other might finish its work for it.
            (other,) = set(WORKERS) - {worker.node}
            for node in (worker.node, other):
                cluster.signal(node, signal.SIGTERM)
            assert cluster.processes[other].wait(60) == 0
            assert cluster.processes[worker.node].poll() is None
    assert [cluster.processes[node].wait(60) for node in (api.node, worker.node)] == [0, 0]
    assert (staying.health()["pending"], staying.totals()) == (0, "20.00")
    assert cluster.redis.client.keys("*:lease:write:draining*generic") == []


def test_killing_the_embedded_service_loses_nothing(tmp_path):
    salesledger, chance, urls = Command(tmp_path), random.Random(SEED), []
    load, kills = Load(["acme"], urls.copy, SEED), max(1, KILLS // 3)
    with ExitStack() as stack:

        def start():
            admin = stack.enter_context(salesledger.serve())
            brand = Brand.create(admin, "acme")
            urls.append(admin.base_url)
            return brand

        brand = start()
        books = closed_books(brand)
        for _ in range(kills):
            with load.running():
                load.wait_for(200, chance.randint(10, 30))
                time.sleep(chance.random() / 10)
                urls.clear()
                brand.http.process.kill()
                brand.http.process.wait()
                brand = start()
                load.wait_for(200, 3)
        load.check(brand)
        assert_changes_add_up(brand, *books)
