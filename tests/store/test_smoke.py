"""The whole product on a server, as a user with only the documented grants.

`make check-oldest` runs this on the oldest ClickHouse that is supported.
"""

import io
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from app.runtime import act_as_worker
from app.store.backup.archive import Archive
from app.store.backup.create import stream_backup
from app.store.backup.restore import restore
from app.store.clickhouse.client import Database
from app.store.retention import delete_expired
from tests.support.brand import Brand, ok, sale
from tests.support.clickhouse_http import clickhouse_with_grants
from tests.support.processes import RedisServer, in_threads

pytestmark = pytest.mark.slow

MANUAL = (Path(__file__).parents[2] / "docs/operations/clickhouse.md").read_text()
MARCH = {"from": "2026-03-01", "to": "2026-03-31"}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    documented = re.findall(r"^(GRANT .*) TO salesledger;", MANUAL, re.MULTILINE)
    grants = [grant.replace("salesledger", name) for name in ("first", "second") for grant in documented]
    # This stands in for the administrator who creates them.
    grants += [f"GRANT CREATE DATABASE ON {name}.*" for name in ("first", "second")]
    folder = tmp_path_factory.mktemp("server")
    with clickhouse_with_grants(folder, grants) as url, RedisServer(folder) as redis:
        yield lambda name: {"clickhouse_url": f"{url}/{name}", "redis_url": redis.url}


@pytest.fixture(scope="module")
def acme(server):
    with in_threads(act_as_worker, **server("first")) as admin:
        brand = Brand.create(admin, "acme")
        brand.send([sale("a", "40.00"), sale("b", "20.00", "2026-03-02T11:00:00Z")])
        brand.since = admin.store.db.read_clock().isoformat()
        brand.send([sale("a", "35.00"), sale("a", "5.00", "2026-03-03T10:00:00Z", type="refund")])
        brand.load("order_id,customer_id,transaction_at,amount\nf,c2,2026-03-04 10:00,7.00\n")
        brand.add("second", role="evidence").send(sale("a", "35.00"))
        brand.add("tracker", "hyros", role="evidence")
        yield brand


def test_sales_are_classified(acme):
    assert acme.totals("initial_revenue", "upsell_revenue", "net_revenue") == ["42.00", "20.00", "57.00"]


def test_every_reading_route_answers(acme):
    values = {"client": "acme", "connector": "generic", "order_id": "a"}
    required = {"since": acme.since, "a": "generic", "b": "second", "ad": "1"} | values | MARCH
    failures = {}
    for template, methods in ok(acme.http.get("/openapi.json"))["paths"].items():
        if "get" not in methods or "webhooks" in template or set(re.findall(r"{(\w+)}", template)) - values.keys():
            continue
        parameters = [parameter for parameter in methods["get"].get("parameters", []) if parameter["in"] == "query"]
        names = [parameter["name"] for parameter in parameters if parameter["required"] or parameter["name"] in MARCH]
        reply = acme.http.get(template.format(**values), params={name: required[name] for name in names})
        if not reply.is_success and "No removal is held" not in reply.text:
            failures[template] = reply.text
    assert failures == {}


def test_changes_are_explained(acme):
    assert [item["difference"] for item in acme.get("changes", since=acme.since)["items"]].count("-5.00") == 2


def test_a_replay_finds_nothing_to_change(acme):
    job = acme.replay(full=True)
    assert job["status"] == "succeeded"
    assert job["rows_written"] == 0


def test_a_backup_is_restored(acme, server):
    archive = Archive(io.BytesIO(b"".join(stream_backup(acme.http.store.db))))
    restore(Database.open_remote(server("second")["clickhouse_url"]), archive)
    with in_threads(act_as_worker, **server("second")) as admin:
        restored = Brand(admin, "acme", "generic")
        assert restored.report()["totals"] == acme.report()["totals"]
        restored.send(sale("c", "1.00"))
        assert restored.totals() == "58.00"


def test_a_connector_is_cleared(acme):
    other = Brand.create(acme.http, "other")
    other.send([sale("a", "1.00"), sale("b", "not a number")])
    job = other.finish(other.http.delete(f"{other.connector_path}/data", params={"confirm": "generic"}))
    assert job["status"] == "succeeded"
    assert other.rows() == []
    assert other.failures() == []


def test_a_buyer_is_erased_and_their_client_is_deleted(acme):
    leaving = Brand.create(acme.http, "leaving")
    leaving.send([sale("a", "1.00"), sale("b", "2.00", "2026-03-02T11:00:00Z")])

    erasure = leaving.finish(leaving.http.post(f"{leaving.path}/erasures", json={"customer_id": "c1"}))
    assert erasure["error"] is None
    assert leaving.rows("customer_identity_source") == ["erased", "erased"]
    assert leaving.totals("initial_revenue", "upsell_revenue") == ["1.00", "2.00"]

    deletion = leaving.finish(leaving.http.delete(leaving.path, params={"confirm": "leaving"}))
    assert deletion["error"] is None
    assert leaving.http.get(leaving.path).status_code == 404


def test_old_bodies_expire(acme):
    db = acme.http.store.db
    delete_expired(db, datetime.now(UTC) + timedelta(days=31))
    assert db.select_column(int, "SELECT count() FROM inbox WHERE client = 'acme'") == [0]


def test_data_is_checked_as_far_as_the_grants_allow(acme):
    assert ok(acme.http.get("/v1/damage")) == {"parts": [], "is_checked": False}
