import asyncio
import re
import threading
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import pytest
import yaml
from msgspec.structs import replace
from prometheus_client.parser import text_string_to_metric_families
from pydantic import SecretStr

from app.ledger.accounts import ConnectorAddress
from app.reports.health.metrics import read_samples
from app.routers.common import probes
from tests.support.brand import Brand, ok, sale
from tests.support.installation import new_database, service_on, without_jobs
from tests.support.processes import RedisServer
from tests.vendors.generic import webhook

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def own_redis(tmp_path_factory):
    with RedisServer(tmp_path_factory.mktemp("redis")) as server:
        yield server


@pytest.fixture(scope="module")
def service(runtime, own_redis):
    """Two clients. Each has a sale of each coverage, a failure, and a webhook that has waited for minutes."""
    settings = runtime.settings.model_copy(update={"redis_url": SecretStr(own_redis.url)})
    with closing(new_database(runtime)) as db, service_on(db, settings, without_jobs) as admin:
        with pytest.MonkeyPatch.context() as patch:
            # The first request fixes how long this service keeps its answers.
            patch.setattr(probes, "PROBE_SECONDS", 0)
            patch.setattr(probes, "SAMPLES_SECONDS", 0)
            ok(admin.get("/readyz"))
        sales = [sale("a", "4321.09"), sale("b", "1", customer=None), sale("c", "1", status="test"), sale("d", "x")]
        for name, minutes in [("acme", 2), ("zenith", 8)]:
            ok(Brand.create(admin, name).post(*webhook(sales)))
            admin.runtime.dispatcher.catch_up(address := ConnectorAddress(name, "generic"))
            entry = admin.runtime.store.inbox.build_row(address, {}, b"")
            admin.runtime.store.inbox.add([replace(entry, received_at=entry.received_at - timedelta(minutes=minutes))])
        yield admin


def scrape(service, authorization=None):
    reply = service.get("/metrics", headers={} if authorization is None else {"Authorization": authorization})
    assert reply.is_success, reply.text
    return {
        (sample.name.removeprefix("salesledger_"), *sorted(sample.labels.values())): sample.value
        for family in text_string_to_metric_families(reply.text)
        for sample in family.samples
    }


def test_with_the_admin_key_each_connector_has_its_lag_failures_and_coverage(service):
    found = scrape(service)
    assert 120 <= found["lag_seconds", "acme", "generic"] < 480 <= found["lag_seconds", "generic", "zenith"]
    assert [found[name, "acme", "generic"] for name in ("pending", "failed")] == [1, 1]
    assert found["connectors", "acme", "failing", "generic"] == 1
    assert found["connectors", "acme", "generic", "ok"] == 0
    assert found["recent_rows", "acme", "generic", "missing_identity", "unknown"] == 1
    assert found["recent_rows", "acme", "excluded", "generic", "test"] == 1
    assert 4321.09 not in found.values()


def test_without_a_key_there_are_only_totals_and_a_read_key_sees_only_its_client(service):
    found = scrape(service, "")
    assert [found["pending",], found["failed",], found["recent_rows", "", "classified"]] == [2, 2, 2]
    assert 480 <= found["lag_seconds",] < 600
    assert not re.search("acme|zenith|generic", str(found))
    own = str(scrape(service, f"Bearer {ok(service.post('/v1/clients/acme/keys'))['key']}"))
    assert "acme" in own
    assert "zenith" not in own
    assert service.get("/metrics", headers={"Authorization": "Bearer wrong"}).status_code == 401


def test_a_refused_webhook_is_counted(service):
    before = scrape(service)["replies_total", "401", "webhook"]
    Brand(service, "acme", "generic").post(*webhook(sale("a", "1"), key=b"another"))
    assert scrape(service)["replies_total", "401", "webhook"] == before + 1


def test_more_clients_take_no_more_queries(service, monkeypatch):
    store, asked = service.runtime.store, []
    select = store.db._select
    monkeypatch.setattr(store.db, "is_shared", True)
    monkeypatch.setattr(store.db, "_select", lambda *query, **bound: (asked.append(1), select(*query, **bound))[1])

    def count_queries():
        asked.clear()
        list(read_samples(store))
        return len(asked)

    before = count_queries()
    Brand.create(service, "third")
    assert count_queries() == before


def test_many_callers_share_one_probe(admin, runtime):
    def count_writes():
        return runtime.store.db.select_column(int, "SELECT count() FROM write_probes")[0]

    runtime.store.db.execute("SYSTEM STOP MERGES write_probes")
    before = count_writes()
    assert {admin.get("/readyz").json()["redis"] for _ in range(30)} == {"unused"}
    assert count_writes() - before < 10


def test_storage_that_answers_but_takes_no_write_is_not_ready(service):
    db = service.runtime.store.db
    db.execute("ALTER TABLE write_probes MODIFY SETTING min_free_disk_ratio_to_perform_insert = 1")
    try:
        assert [service.get(path).status_code for path in ("/healthz", "/readyz")] == [200, 503]
        found = scrape(service)
        assert (found["storage_writable",], found["storage_readable",]) == (0, 1)
    finally:
        db.execute("ALTER TABLE write_probes RESET SETTING min_free_disk_ratio_to_perform_insert")
    assert service.get("/readyz").status_code == 200


def test_storage_that_hangs_is_not_ready(service, monkeypatch):
    released = threading.Event()
    with monkeypatch.context() as patch:
        patch.setattr(probes, "TIMEOUT_SECONDS", 0.05)
        patch.setattr(service.runtime.store.db, "write", lambda *_: released.wait(60))
        assert service.get("/readyz").status_code == 503
    released.set()
    assert service.get("/readyz").status_code == 200


def test_without_redis_the_service_is_ready_and_says_so(service, own_redis):
    assert ok(service.get("/readyz")) == {"status": "ok", "redis": "ok"}
    own_redis.stop()
    assert ok(service.get("/readyz")) == {"status": "ok", "redis": "unavailable"}
    assert scrape(service)["redis_up",] == 0


def test_the_alerts_and_the_docs_name_the_metrics_and_labels_that_exist(service):
    families = list(text_string_to_metric_families(service.get("/metrics").text))
    labels = {}
    for sample in (sample for family in families for sample in family.samples):
        labels.setdefault(sample.name, set()).update(sample.labels)
    [group] = yaml.safe_load((ROOT / "alerts.yaml").read_text())["groups"]
    used = re.findall(r"(salesledger_\w+)({.*?})?", " ".join(rule["expr"] for rule in group["rules"]))
    assert len(used) >= len(group["rules"]) - 1
    for name, matchers in used:
        assert set(re.findall(r"(\w+)[=!]", matchers)) <= labels[name], name
    page = (ROOT / "docs/operations/monitoring.md").read_text()
    ours = [
        family.name.removeprefix("salesledger_")
        for family in families
        if re.match("salesledger_(?!.*_created)", family.name)
    ]
    assert [name for name in ours if f"`{name}" not in page] == []


def test_a_slow_reading_serves_the_scrape_after_it(monkeypatch):
    monkeypatch.setattr(probes, "TIMEOUT_SECONDS", 0.01)
    may_end = threading.Semaphore(0)

    async def scrape_twice():
        probe = probes.CachedProbe(lambda: may_end.acquire(timeout=60) and "figures", 0, stale_seconds=300)
        first = await probe.get()
        may_end.release()
        await probe._latest
        second = await probe.get()
        may_end.release()
        return first, second

    assert asyncio.run(scrape_twice()) == (None, "figures")
