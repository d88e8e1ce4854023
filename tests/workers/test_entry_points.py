"""The service under uvicorn's and arq's own commands."""

import pytest

from tests.support.brand import Brand, eventually, ok, sale
from tests.support.processes import KEYS, Command, admin_of, free_port, in_threads
from tests.vendors.checkout_champ import CheckoutChamp
from tests.vendors.generic import webhook

pytestmark = pytest.mark.slow


def test_uvicorn_serves_embedded_data_to_commands_too_and_logs_no_url(tmp_path):
    salesledger, port = Command(tmp_path, **KEYS), free_port()
    with salesledger.started_by("uvicorn", "app.main:app", f"--port={port}") as process:
        eventually(lambda: '"started"' in process.log.read_text())
        with admin_of(f"http://127.0.0.1:{port}") as admin:
            eventually(lambda: admin.get("/healthz").is_success)
            Brand.create(admin, "acme").send(sale("a", "12.50"))
            admin.get("/v1/webhooks/acme/generic?token=a-postback-secret")
        assert "12.50" in salesledger("report", "--client=acme").stdout
        process.terminate()
        process.wait(60)
    assert "a-postback-secret" not in process.log.read_text()


def test_arq_runs_each_named_task_without_a_sweep(tmp_path, redis, clickhouse_url):
    scaled = {"clickhouse_url": clickhouse_url, "redis_url": redis.url, "sweep_seconds": 3600}
    with (
        in_threads(**scaled) as admin,
        CheckoutChamp() as vendor,
        Command(tmp_path, **scaled, **KEYS).started_by("arq", "workers.main.WorkerSettings") as process,
    ):
        brand = Brand.create(admin, "acme")
        eventually(lambda: redis.client.keys("*:queue:health-check"))
        ok(brand.post(*webhook(sale("a", "10.00"))))
        brand.settle()
        assert brand.load("order_id,amount\nb,5\n")["rows_written"] == 1
        assert brand.replay(full=True)["status"] == "succeeded"
        access = {"base_url": vendor.url, "credentials": vendor.credentials, "role": "evidence", "pull_every": 0}
        assert brand.add("champ", vendor.vendor, **access).pull("2026-05-01", "2026-05-01")["status"] == "succeeded"
        assert brand.totals() == "15.00"
        process.terminate()
        assert process.wait(60) == 0


def test_the_queue_shows_each_task_by_its_name(redis, clickhouse_url):
    with in_threads(clickhouse_url=clickhouse_url, redis_url=redis.url) as admin:
        brand = Brand.create(admin, "acme")
        ok(brand.post(*webhook(sale("a", "10.00"))))
        brand.upload("order_id,amount\nb,5\n")
        brand.http.post(f"{brand.connector_path}/replays", json={})
        eventually(lambda: len(redis.client.keys("arq:job:*")) == 3)
        queued = b" ".join(redis.client.mget(redis.client.keys("arq:job:*")))
    assert [name for name in (b"normalize", b"run_job", b"reclassify") if name not in queued] == []
