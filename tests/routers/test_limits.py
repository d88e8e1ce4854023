"""Requests past a limit wait or are refused, and webhooks never wait behind them."""

import socket
from concurrent.futures import ThreadPoolExecutor, as_completed
from itertools import islice
from threading import Event

import pytest

from app.routers import reports
from app.routers.api import create_app
from app.routers.common import concurrency, stalls
from app.store.clickhouse.errors import StorageRefused, describe_permanent_error
from tests.support.brand import eventually, ok, sale


@pytest.fixture
def slow_reports(monkeypatch):
    """Each report waits until the event is set."""
    release, build_scope = Event(), reports.build_scope
    monkeypatch.setattr(reports, "build_scope", lambda *given: release.wait(60) and build_scope(*given))
    yield release
    release.set()


@pytest.mark.parametrize(("is_read_key", "share", "refusal"), [(False, 1, 503), (True, 2, 429)])
def test_reports_past_the_limit_are_refused_and_intake_goes_on(brand, slow_reports, is_read_key, share, refusal):
    headers = {"Authorization": f"Bearer {ok(brand.http.post(f'{brand.path}/keys'))['key']}"} if is_read_key else {}
    admitted = sum(concurrency.LIMITS[concurrency.RequestKind.REPORT]) // share
    with ThreadPoolExecutor(admitted + 3) as pool:
        path = f"{brand.path}/reports/lifecycle"
        asked = [pool.submit(brand.http.get, path, headers=headers) for _ in range(admitted + 3)]
        refused = [future.result() for future in islice(as_completed(asked, 50), 3)]
        assert {(reply.status_code, reply.headers["Retry-After"]) for reply in refused} == {(refusal, "5")}
        brand.send(sale("A", "5.00"))
        slow_reports.set()
    assert [future.result().status_code for future in asked].count(200) == admitted


def test_an_upload_that_stalls_is_ended(brand, monkeypatch):
    monkeypatch.setattr(stalls, "STALL_SECONDS", 0.2)
    url = brand.http.base_url
    with socket.create_connection((url.host, url.port), timeout=30) as connection:
        head = f"POST {brand.path}/imports HTTP/1.1\r\nHost: {url.host}\r\nContent-Length: 100\r\n"
        connection.sendall(f"{head}Authorization: {brand.http.headers['Authorization']}\r\n\r\norder_id".encode())
        assert b" 408 " in connection.recv(100)
    eventually(lambda: brand.upload("order_id,amount\n1,5\n").status_code == 202)


def test_a_query_past_the_memory_limit_is_stopped_with_a_remedy(runtime):
    megabyte = "repeat(toString(number % 10), 1000000)"
    sql = f"SELECT length(groupArray({megabyte})) FROM numbers(3000) SETTINGS max_block_size = 100"
    with pytest.raises(StorageRefused) as refusal:
        runtime.store.db.select_column(int, sql)
    assert "fewer days" in describe_permanent_error(refusal.value)


@pytest.mark.parametrize("schema", ["ClientChanges", "ConnectorChanges"])
def test_a_generated_client_has_no_defaults_to_send_with_a_put(schema):
    fields = create_app().openapi()["components"]["schemas"][schema]["properties"]
    assert [name for name, field in fields.items() if "default" in field] == []
