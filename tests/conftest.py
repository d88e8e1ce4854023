import itertools
import os
import shutil
import uuid
from contextlib import ExitStack, closing, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import pytest
from hypothesis import HealthCheck, settings
from pydantic import SecretStr

from app.cli import tune_interpreter
from app.connectors.base import http
from app.runtime import act_as_service, open_runtime
from app.server import serve_in_thread
from app.settings import Settings
from app.store.clickhouse import client as database
from app.store.clickhouse.client import Database
from tests.support.brand import Brand
from tests.support.clickhouse_http import clickhouse_over_http
from tests.support.processes import ADMIN_KEY, SECRET_KEY, RedisServer

# The service runs inside this process, so it gets the settings that its own command gives it.
tune_interpreter()
pytest.register_assert_rewrite("tests.connectors.contract", "tests.support.load")
settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
# On a few rows, starting threads and compiling expressions take a fifth of a query's time.
database._SETTINGS.update(
    dict.fromkeys(("max_threads", "max_final_threads"), 1)
    | dict.fromkeys(("compile_expressions", "compile_aggregate_expressions", "compile_sort_description"), 0)
    | dict.fromkeys(("query_profiler_real_time_period_ns", "query_profiler_cpu_time_period_ns"), 0)
    | dict.fromkeys(("output_format_parallel_formatting", "use_statistics"), 0)
)
_numbers = itertools.count()
_SERVER = os.environ.get("TEST_CLICKHOUSE_URL", "").rstrip("/")
_RUN = f"salesledger_test_{uuid.uuid4().hex[:8]}"


@pytest.fixture(scope="session")
def data_dir():
    """In memory where there is room, since every insert is fsynced."""
    memory = Path("/dev/shm")
    has_room = memory.is_dir() and shutil.disk_usage(memory).free > 4 << 30
    with TemporaryDirectory(prefix="salesledger-tests-", dir=memory if has_room else None) as folder:
        yield Path(folder)


@pytest.fixture(scope="session")
def on_server():
    """The settings that put the run on a real server, if one is given. Its databases are dropped afterwards."""
    if not _SERVER:
        yield {}
        return
    secrets = {"clickhouse_url": f"{_SERVER}/{_RUN}", "admin_key": ADMIN_KEY, "secret_key": SECRET_KEY}
    yield {name: SecretStr(value) for name, value in secrets.items()}
    with closing(Database.open_remote(f"{_SERVER}/system")) as db:
        for name in db.select_column(str, "SELECT name FROM databases WHERE startsWith(name, {run:String})", run=_RUN):
            db.execute(f"DROP DATABASE {name} SYNC")


@pytest.fixture(scope="session")
def runtime(data_dir, on_server):
    """One embedded engine for the whole run, since a process can host only one. Tests share it by client."""
    limits = {"max_webhook_bytes": 1 << 20, "max_file_bytes": 64 << 20, "sweep_seconds": 2}
    with open_runtime(Settings.model_construct(data_dir=data_dir, **limits, **on_server)) as runtime:
        # A merge would hide a query that forgets FINAL.
        runtime.store.db.execute("SYSTEM STOP MERGES marketing_sales")
        yield runtime


@pytest.fixture(scope="session")
def admin(runtime):
    headers = {"Authorization": f"Bearer {runtime.admin_key}"}
    with (
        serve_in_thread(runtime, act_as_service) as url,
        httpx.Client(base_url=url, headers=headers, timeout=60) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def tidy(runtime):
    """With merges stopped, each earlier test's parts would slow every later query."""
    yield
    for table in ("marketing_sales", "sales_log", "marketing_snapshots", "vendor_reports"):
        runtime.store.db.execute(f"TRUNCATE TABLE {table}")


@pytest.fixture
def new_brand(admin, tidy):
    return lambda **settings: Brand.create(admin, f"brand-{next(_numbers)}", **settings)


@pytest.fixture
def brand(new_brand):
    """A USD, UTC client with one generic connector."""
    return new_brand()


@pytest.fixture
def shop(new_brand):
    """A USD, UTC client with one Shopify connector."""
    return new_brand(vendor="shopify")


@pytest.fixture
def connect(new_brand, monkeypatch):
    """Makes a USD, UTC client with one connector to a running simulator, which pulls only when told to."""
    monkeypatch.setattr(http, "FIRST_PAUSE", 0.001)

    def brand_of(simulator, **settings):
        access = {"base_url": simulator.url, "credentials": simulator.credentials, "webhook_secret": simulator.secret}
        return new_brand(**{"vendor": simulator.vendor, "pull_every": 0} | access | settings)

    return brand_of


@pytest.fixture
def unpaced(monkeypatch):
    """Requests do not wait for a vendor's rate limit."""
    monkeypatch.setattr(http.RateLimiter, "reserve_next", lambda self: 0)


@pytest.fixture(scope="session")
def embedded(runtime):
    """The engine's folder, for tests that watch the engine or stand between it and its clients."""
    if _SERVER:
        pytest.skip("this needs the embedded engine, and TEST_CLICKHOUSE_URL is set")
    return runtime.settings.data_dir / "clickhouse"


@pytest.fixture(scope="session")
def clickhouse_server(runtime):
    with nullcontext(_SERVER) if _SERVER else clickhouse_over_http(runtime.settings.data_dir / "clickhouse") as url:
        yield url


@pytest.fixture
def clickhouse_url(clickhouse_server):
    """An empty database on that server."""
    return f"{clickhouse_server}/{_RUN}_{next(_numbers)}"


@pytest.fixture
def meddled_url(embedded, stack):
    """Makes the URL of an empty database, each query to which is answered by the function given."""
    return lambda answer: f"{stack.enter_context(clickhouse_over_http(embedded, answer))}/{_RUN}_{next(_numbers)}"


@pytest.fixture
def redis(tmp_path):
    assert shutil.which("redis-server"), "redis-server is not on the PATH; `make test` installs it"
    with RedisServer(tmp_path) as server:
        yield server


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


def pytest_make_parametrize_id(val, argname):
    """Packed files hold the time at which they were made, and each worker must collect the same names."""
    return argname if isinstance(val, bytes) else None


def pytest_collection_modifyitems(items):
    """Mark the tests that start a service: by a fixture, or by running the installed command."""
    for item in items:
        starts_processes = not {"Command", "SALESLEDGER"}.isdisjoint(vars(item.module))
        if starts_processes or not {"runtime", "redis"}.isdisjoint(item.fixturenames):
            item.add_marker("service")
