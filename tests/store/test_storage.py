"""What ClickHouse gets wrong if it is used carelessly. Merges are stopped throughout."""

from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import polars as pl

from app.ledger.frames import WHOLE_ROW
from app.store.tables import sales
from tests.support.brand import sale
from tests.vendors.generic import webhook

MARCH, APRIL = {"start": "2026-03-01", "end": "2026-03-31"}, {"start": "2026-04-01", "end": "2026-04-30"}


def test_a_corrected_time_moves_the_row(brand):
    brand.send(sale("a", "75.00", "2026-04-01T09:00:00Z"), sale("a", "75.00", "2026-03-31T09:00:00Z"))
    assert [brand.totals(**APRIL), brand.totals(**MARCH), brand.totals()] == ["0.00", "75.00", "75.00"]


def test_reports_on_a_large_ledger_under_small_writes_are_the_same(brand, runtime, monkeypatch):
    brand.send([sale(f"o{n}", "1.00", "2026-04-01T09:00:00Z", f"c{n}", utm_source="x") for n in range(40)])
    brand.send(sale("o7", "75.00", "2026-03-31T09:00:00Z", None))
    names = "lifecycle", "coverage", "attribution", "reconciliation"

    def reports():
        found = [brand.get(f"reports/{name}", **days) for name in names for days in (MARCH, APRIL)]
        return [report | {"attribution": None} for report in found]

    plain = reports()
    assert not sales.has_small_parts(runtime.store.db, brand.name)
    monkeypatch.setattr(sales, "LARGE_PART_ROWS", 40)
    assert sales.has_small_parts(runtime.store.db, brand.name)
    assert (reports(), brand.totals(**APRIL)) == (plain, "39.00")


def test_a_filter_on_class_does_not_revive_an_old_version(brand):
    brand.send(sale("b", "25.00", "2026-03-02T11:00:00Z"), sale("a", "5.00"))
    assert brand.rows("order_id", transaction_class="initial_sale") == ["a"]


def test_repeats_and_a_correction_leave_one_order(brand, runtime):
    brand.send(*[sale("a", "40.00")] * 3, sale("a", "35.00"))
    assert brand.totals() == "35.00"
    sql = "SELECT order_id, net_value FROM marketing_crm_order_events WHERE client = {client:String}"
    assert runtime.store.db.select(tuple[str, Decimal], sql, client=brand.name) == [("a", 35)]


def test_a_replay_repairs_a_damaged_row_and_writes_it_alone(brand, runtime):
    brand.send([sale("a", "10"), sale("b", "20", "2026-03-02T11:00:00Z"), sale("c", "30", customer="c2")])
    runtime.store.db.execute(
        """
        INSERT INTO marketing_sales
        SELECT * REPLACE ('rebill' AS transaction_class, now64(6) + INTERVAL 1 DAY AS synced_at)
        FROM (SELECT * FROM v_sales WHERE client = {client:String} AND order_id = 'b')
        """,
        client=brand.name,
    )
    assert brand.totals("rebills") == [1]
    [other] = brand.rows("customer_identity_sha", order_id="c")
    assert brand.replay(customer=other)["rows_written"] == 0
    assert brand.replay(full=True)["rows_written"] == 1
    assert brand.totals("rebills", "upsells") == [0, 1]
    stored = "SELECT count() FROM marketing_sales WHERE client = {client:String}"
    assert runtime.store.db.select_column(int, stored, client=brand.name) == [5]


def test_json_numbers_stay_exact_through_a_reclassification(brand):
    amounts = ["2.01", "19.99", "639.30", "999999999999.9999"]
    record = '{"order_id": "b", "txn_id": %d, "customer_id": 1, "transaction_at": "2026-03-02 11:00", "amount": %s}'
    brand.send(f"[{','.join(record % pair for pair in enumerate(amounts))}]".encode())
    assert brand.rows("net_value") == amounts
    brand.send(sale("a", 1, customer=1))
    assert brand.rows("net_value", transaction_class="upsell") == amounts


def test_a_refund_under_its_sales_id_is_a_row_of_its_own(brand):
    brand.send(sale("a", "90.00", "2026-01-30T12:00:00Z"), sale("a", "20.00", "2026-02-02T12:00:00Z", type="refund"))
    assert brand.totals(start="2026-01-01", end="2026-01-31") == "90.00"
    assert brand.totals("net_revenue", "unique_orders", start="2026-02-01", end="2026-02-28") == ["-20.00", 0]


def test_concurrent_webhooks_and_reports_keep_to_their_clients(new_brand, runtime, monkeypatch):
    busy, watched = new_brand(), new_brand()
    watched.send(sale("w", "7.00"))
    inserts, add = [], runtime.store.inbox.add
    monkeypatch.setattr(runtime.store.inbox, "add", lambda entries: (inserts.append(len(entries)), add(entries)))
    with ThreadPoolExecutor(70) as pool:
        posts = [pool.submit(busy.post, *webhook(sale(f"o{i}", "1.00", customer=f"c{i}"))) for i in range(50)]
        reports = [pool.submit(watched.totals) for _ in range(20)]
    assert [post.result().status_code for post in posts] == [200] * 50
    assert [report.result() for report in reports] == ["7.00"] * 20
    busy.settle()
    assert busy.totals() == "50.00"
    assert sum(inserts) == 50 > len(inserts)


def test_awkward_ids_survive_binding(brand):
    ids = ["it's", 'a"\\', "tab\there", "{client:String}", "nul\0", "\\N", "日本", "]\n["]
    brand.send([sale(order, "1", txn_id=order) for order in ids])
    brand.send([sale(order, "2", txn_id=order) for order in ids])
    assert brand.totals("net_revenue", "unique_orders") == ["16.00", 8]
    assert [brand.rows("order_id", order_id=order) for order in ids] == [[order] for order in ids]


def test_the_table_has_the_columns_that_the_code_writes(runtime):
    sql = "SELECT name FROM system.columns WHERE database = currentDatabase() AND table = 'marketing_sales'"
    assert runtime.store.db.select_column(str, sql) == [*WHOLE_ROW, "synced_at"]


def test_each_enum_has_the_numbers_by_which_a_frame_reads_it(runtime):
    sql = "SELECT name, type FROM system.columns WHERE database = currentDatabase() AND table = 'marketing_sales'"
    stored = dict(runtime.store.db.select(tuple[str, str], sql))
    enums = {name: dtype for name, dtype in WHOLE_ROW.items() if isinstance(dtype, pl.Enum)}
    assert enums
    for name, dtype in enums.items():
        members = ", ".join(f"'{member}' = {number}" for number, member in enumerate(dtype.categories, 1))
        assert f"Enum8({members})" in stored[name]
