from datetime import UTC, datetime

import pytest

from app.errors import Invalid, StorageUnavailable
from app.ledger.accounts import Client, Connector, Role
from app.pipeline.leases import LocalLeases
from app.reports.changes.report import build_changes
from app.reports.common.scope import build_scope
from app.reports.health.report import read_health_by_client
from app.reports.transactions.filters import RowFilters
from app.store.clickhouse.client import Database
from app.store.clickhouse.introspect import read_tables
from app.store.clickhouse.migrate import list_own_tables, migrate
from app.store.store import Store
from app.store.tables import audit_log
from app.store.tables.registry import TABLES
from tests.support.brand import sale
from tests.support.processes import SECRET_KEY
from tests.vendors.generic import webhook
from workers.dispatcher import Dispatcher

CLIENT = Client(name="acme", created_at=datetime(2026, 1, 1, tzinfo=UTC))
CONNECTOR = Connector(client="acme", name="cart", created_at=CLIENT.created_at, vendor="generic", role=Role.REVENUE)


@pytest.fixture
def store(clickhouse_url):
    store = Store(Database.open_remote(clickhouse_url), SECRET_KEY)
    store.accounts.save_client(CLIENT)
    store.accounts.save_connector(CONNECTOR)
    return store


def deliver(store, *sales):
    """Each call is a process of its own, which knows nothing of how the last one ended."""
    body, headers = webhook(sales)
    store.inbox.add([store.inbox.build_row(CONNECTOR.address, headers, body)] if sales else [])
    Dispatcher(store, LocalLeases(), 1 << 20).catch_up(CONNECTOR.address)


def changes_since(store, since):
    scope = build_scope(store, CLIENT, RowFilters())
    found = build_changes(store.db, scope, read_health_by_client(store, [CLIENT])["acme"], since, RowFilters())
    return found.totals.then.net_revenue, [(item.cause, item.difference) for item in found.items], found.warnings


def test_a_write_that_missed_the_log_is_logged_by_the_next_writer(store):
    deliver(store, sale("a", "10.00"))
    since = store.db.read_clock()
    store.db.execute("ALTER TABLE sales_log ADD CONSTRAINT broken CHECK removed")
    with pytest.raises(StorageUnavailable):
        deliver(store, sale("a", "15.00"))
    assert store.db.select_column(str, "SELECT net_value FROM v_sales") == ["15"]
    assert "do not add up" in changes_since(store, since)[2][0]
    store.db.execute("ALTER TABLE sales_log DROP CONSTRAINT broken")
    deliver(store)
    assert changes_since(store, since) == (10, [("amount_changed", 5)], [])


def test_rows_older_than_the_log_are_compared_from_when_it_began_and_no_earlier(store, monkeypatch):
    monkeypatch.setattr(audit_log, "_BLOCK_ROWS", 1)
    deliver(store, sale("a", "10.00"))
    deliver(store, sale("b", "20.00", customer="c2"))
    too_early = store.db.read_clock()
    for table in ("sales_logger", "sales_log", "sales_log_marks"):
        store.db.execute(f"DROP TABLE {table} SYNC")
    store.db.execute("ALTER TABLE schema_migrations DELETE WHERE number >= 8 SETTINGS mutations_sync = 2")
    migrate(store.db)
    since = store.db.read_clock()
    assert changes_since(store, since) == (30, [], [])
    deliver(store, sale("b", "25.00", customer="c2"))
    assert changes_since(store, since) == (30, [("amount_changed", 5)], [])
    with pytest.raises(Invalid, match="The earliest time to ask about is 20"):
        changes_since(store, too_early)


def columns_of(runtime):
    sql = """
        SELECT table, mapFromArrays(groupArray(name), groupArray(type)) FROM system.columns
        WHERE database = currentDatabase() AND table IN (SELECT name FROM system.tables WHERE engine LIKE '%Tree')
        GROUP BY table
    """
    return dict(runtime.store.db.select(tuple[str, dict[str, str]], sql))


def test_the_log_has_the_ledgers_types_so_that_it_can_refuse_no_row(runtime):
    tables = columns_of(runtime)
    differing = {name for name, _ in tables["sales_log"].items() - tables["marketing_sales"].items()}
    assert differing == {"logged_at"}
    assert set(tables["sales_log"]) == {"client", *audit_log.LoggedRow.__struct_fields__, "synced_at", "logged_at"}


def test_each_table_of_a_connector_is_either_cleared_or_kept_on_purpose(runtime):
    kept = {"inbox", "inbox_done", "jobs", "sales_log", "sales_log_marks", "webhook_hours", "webhook_incidents"}
    kept |= {"erased_orders", "notifications", "operator_requests"}
    cleared = {table for table, policy in TABLES.items() if policy.clear}
    assert {table for table, columns in columns_of(runtime).items() if "connector" in columns} == {*cleared, *kept}


def test_the_registry_names_every_table_that_holds_data(runtime):
    stored = {name for name, table in read_tables(runtime.store.db).items() if table.holds_rows}
    assert stored & list_own_tables() - {"schema_migrations", "write_probes"} == set(TABLES)


def test_each_table_of_a_connector_goes_when_it_is_deleted(runtime):
    assert all(TABLES[table].owned for table, columns in columns_of(runtime).items() if "connector" in columns)
