"""Reaching a ClickHouse server and Redis: TLS, versions, grants, errors and replicas."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from threading import Barrier

import pytest

from app.errors import Conflict, Invalid, StorageUnavailable
from app.settings import load_settings
from app.store.clickhouse.client import Database
from app.store.clickhouse.introspect import read_tables
from app.store.store import Store
from tests.support.brand import Brand, eventually, ok, sale
from tests.support.clickhouse_http import start_front
from tests.support.processes import KEYS, SECRET_KEY, free_port, in_threads
from tests.support.tls import issue_certificate
from tests.vendors.generic import webhook
from workers.connection import build_arq_settings, ping_redis


def pretend_engine(engine, sent):
    """The embedded engine cannot replicate, so these tests show what is sent, and that the rest of it is valid."""

    def answer(query):
        if b"SELECT engine FROM system.databases" in query.text:
            return f"{engine}\n".encode()
        sent.append(query)
        return query._replace(text=query.text.replace(b"ENGINE = Replicated", b"ENGINE = ")).run()

    return answer


def test_an_https_url_uses_tls_on_any_port(embedded, tmp_path):
    certificate, tls = issue_certificate(tmp_path)
    with start_front(embedded, tls=tls) as front:
        db = Database.open_remote(f"{front.url}/default?ca_cert={certificate}")
        assert db.select_column(int, "SELECT 7") == [7]


def test_an_https_url_never_falls_back_to_plain_http(meddled_url):
    received = []
    url = meddled_url(lambda query: received.append(query) or query.run())
    with pytest.raises(StorageUnavailable):
        Database.open_remote(url.replace("http://", "https://user:hunter2@")).create()
    assert received == []


def test_an_unknown_certificate_is_refused_with_the_remedy(embedded, tmp_path):
    _, tls = issue_certificate(tmp_path)
    with start_front(embedded, tls=tls) as front, pytest.raises(StorageUnavailable, match="ca_cert="):
        Database.open_remote(front.url).create()


def test_redis_must_present_a_certificate_for_its_own_address(tmp_path, stack):
    certificate, _ = issue_certificate(tmp_path, "127.0.0.2")
    port = free_port()
    tls = ["--tls-port", str(port), "--tls-cert-file", certificate, "--tls-key-file", certificate]
    command = ["redis-server", "--bind", "127.0.0.1", "--port", "0", *tls, "--tls-auth-clients", "no", "--save", ""]
    server = stack.enter_context(subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.DEVNULL))
    stack.callback(server.kill)
    url = f"rediss://127.0.0.1:{port}/0?ssl_ca_certs={certificate}"
    eventually(lambda: server.poll() is not None or ping_redis(f"{url}&ssl_check_hostname=no"))
    if server.poll() is not None:
        pytest.skip("this redis-server was built without TLS")
    assert not ping_redis(url)


def test_arq_gets_the_user_and_the_password_decoded():
    settings = build_arq_settings("redis://ops%40acme:hunter%2F2@127.0.0.1:9/0")
    assert (settings.username, settings.password) == ("ops@acme", "hunter/2")


@pytest.mark.parametrize("password", ["hunter/2", "12/hunter", "12?hunter", "12#hunter", "[hunter]"])
@pytest.mark.parametrize(("name", "scheme"), [("CLICKHOUSE_URL", "https"), ("REDIS_URL", "redis")])
def test_a_password_that_breaks_its_url_is_refused_and_not_shown(name, scheme, password, monkeypatch):
    for key, value in (KEYS | {name: f"{scheme}://user:{password}@127.0.0.1:9/0"}).items():
        monkeypatch.setenv(f"SALESLEDGER_{key.upper()}", value)
    with pytest.raises(Invalid, match="%2F") as refusal:
        load_settings()
    assert "hunter" not in str(refusal.value)


def test_many_threads_keep_their_connections(embedded):
    together = Barrier(12)

    def answer(query):
        if b"'together'" in query.text:
            together.wait(60)
        return query.run()

    with start_front(embedded, answer) as front, closing(Database.open_remote(f"{front.url}/default")) as db:

        def ask_together():
            with ThreadPoolExecutor(12) as pool:
                list(pool.map(lambda _: db.select_column(str, "SELECT 'together'"), range(12)))
            return front.connections

        assert ask_together() == ask_together()


def test_an_old_server_is_refused_by_its_version_before_anything_is_written(meddled_url):
    statements = []

    def answer(query):
        if "deduplicate_insert" in query.fields:
            raise RuntimeError("Code: 115. DB::Exception: Unknown setting. (UNKNOWN_SETTING)")
        statements.append(query.text.split()[0])
        return query._replace(text=query.text.replace(b"version()", b"'25.8.4.13'")).run()

    with pytest.raises(Conflict, match=r"is 25\.8\.4\.13, and salesledger needs 26\.3 or later"):
        Store(Database.open_remote(meddled_url(answer)), SECRET_KEY)
    assert set(statements) == {b"SELECT"}


def test_a_missing_grant_is_named_at_start(meddled_url):
    def answer(query):
        return b"0\n" if query.text.startswith(b"CHECK GRANT") and b"DELETE" in query.text else query.run()

    with pytest.raises(Conflict, match="GRANT ALTER DELETE ON `salesledger_test"):
        Store(Database.open_remote(meddled_url(answer)), SECRET_KEY)


def test_only_an_error_that_may_pass_is_worth_a_retry(meddled_url, redis, stack):
    errors = []

    def answer(query):
        if errors and (b"v_sales" in query.text or query.into == "inbox"):
            raise RuntimeError(f"Code: 1. DB::Exception: Cannot read 'buyer@example.com'. ({errors[-1]})")
        return query.run()

    admin = stack.enter_context(in_threads(clickhouse_url=meddled_url(answer), redis_url=redis.url))
    brand = Brand.create(admin, "acme")
    for name, status, advice in [
        ("NOT_IMPLEMENTED", 500, "(NOT_IMPLEMENTED), and trying again will not help"),
        ("TOO_MANY_ARGUMENTS_FOR_FUNCTION", 500, "will not help"),
        ("ACCESS_DENIED", 500, "grants"),
        ("AUTHENTICATION_FAILED", 500, "password"),
        ("TOO_MANY_SIMULTANEOUS_QUERIES", 503, "Try again"),
        ("TABLE_IS_READ_ONLY", 503, "Try again"),
    ]:
        errors.append(name)
        reply = admin.get(f"{brand.path}/reports/lifecycle")
        assert reply.status_code == status, name
        assert advice in reply.json()["detail"]
        assert "example.com" not in reply.text
        assert brand.post(*webhook(sale("a", "1.00"))).status_code == 503
    errors.clear()
    ok(brand.post(*webhook(sale("a", "1.00"))))


def test_a_block_that_is_sent_again_after_a_deletion_lands(clickhouse_url):
    db = Database.open_remote(clickhouse_url)
    db.create()
    # What replicated and shared tables do by default.
    db.execute(
        "CREATE TABLE t (n UInt8) ENGINE = MergeTree ORDER BY n SETTINGS non_replicated_deduplication_window = 9"
    )
    db.insert("t", ["n"], [(1,)])
    db.execute("ALTER TABLE t DELETE WHERE n = 1 SETTINGS mutations_sync = 2")
    db.insert("t", ["n"], [(1,)])
    assert db.select_column(int, "SELECT n FROM t") == [1]


def test_a_shared_database_is_read_sequentially_and_given_no_quorum(meddled_url):
    sent = []
    Store(Database.open_remote(meddled_url(pretend_engine("Shared", sent))), SECRET_KEY)
    ours = [query for query in sent if query.into or b"JSONCompactEachRow" in query.text]
    assert {query.fields.get("select_sequential_consistency") for query in ours} == {"1"}
    assert {query.fields.get("deduplicate_insert") for query in ours} == {"disable"}
    assert {query.fields.get("insert_quorum") for query in ours} == {None}
    assert [query for query in sent if b"ENGINE = Replicated" in query.text] == []


def test_replicated_tables_keep_the_parts_that_a_deletion_empties(meddled_url):
    url = meddled_url(pretend_engine("Replicated", []))
    db = Store(Database.open_remote(url), SECRET_KEY).db
    # As an earlier release made it.
    db.execute("ALTER TABLE inbox RESET SETTING remove_empty_parts")
    db.execute("CREATE TABLE theirs (n UInt8) ENGINE = MergeTree ORDER BY n")
    Store(Database.open_remote(url), SECRET_KEY)
    tables = [table for table in read_tables(db).values() if table.holds_rows]
    assert [table.name for table in tables if "remove_empty_parts = 0" not in table.definition] == ["theirs"]
