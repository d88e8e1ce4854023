"""A service with a database of its own, for tests that need the whole of one."""

import uuid
from contextlib import contextmanager

from app.pipeline.leases import LocalLeases
from app.runtime import Runtime, act_as_service
from app.server import serve_in_thread
from app.store.clickhouse.client import Database
from app.store.store import Store
from tests.support.processes import ADMIN_KEY, SECRET_KEY, admin_of
from workers.dispatcher import Dispatcher


def new_database(runtime):
    return Database.open_embedded(runtime.settings.data_dir / "clickhouse", f"own_{uuid.uuid4().hex}")


def without_jobs(_):
    """A plan under which what arrives stays pending."""
    return lambda _: None, []


@contextmanager
def service_on(db, settings, plan=act_as_service):
    """An admin's HTTP client, whose `runtime` is the service's."""
    store = Store(db, SECRET_KEY)
    runtime = Runtime(settings, store, Dispatcher(store, LocalLeases(), settings.max_file_bytes), ADMIN_KEY)
    try:
        with serve_in_thread(runtime, plan) as url, admin_of(url) as client:
            client.runtime = runtime
            yield client
    finally:
        runtime.dispatcher.stop()
