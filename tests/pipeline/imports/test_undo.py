"""The history of imports, and undoing one."""

from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.errors import Conflict
from app.pipeline.imports import undo
from tests.support.brand import ok
from tests.vendors import shopify

HEADER = "order_id,txn_id,email,transaction_at,amount,status,refunded,legacy\n"
META = "Day,Campaign ID,Campaign name,Amount spent (USD)\n"

LINES = st.builds(
    "{},{},{}@example.com,2026-03-0{} 10:00:{},{},{},{},{}\n".format,
    st.integers(1, 3),
    st.sampled_from(["", "", "a"]),
    st.sampled_from(["ann", "bo"]),
    st.integers(1, 2),
    st.sampled_from(["00", "37"]),
    st.sampled_from([10, 25, -5]),
    st.sampled_from(["paid", "paid", "pending", "refunded"]),
    st.sampled_from(["", "", "4"]),
    st.sampled_from(["", "", "", "true"]),
)
FILES = st.tuples(st.lists(LINES, min_size=1, max_size=5), st.sampled_from(["remove", "keep"]))


def sale(order, amount):
    return f"{HEADER}{order},a,ann@example.com,2026-03-02 10:00:00,{amount},,,\n"


def undo_import(brand, job):
    undone = brand.finish(brand.http.delete(f"{brand.path}/imports/{job['id']}"))
    assert undone["error"] is None


def read_ledger(brand):
    rows = [{name: value for name, value in row.items() if name != "synced_at"} for row in brand.rows()]
    return sorted(rows, key=lambda row: (row["order_id"], row["txn_id"]))


@settings(max_examples=12)
@given(st.lists(FILES, min_size=1, max_size=3))
def test_undoing_each_import_in_turn_restores_each_earlier_ledger(new_brand, files):
    brand, history = new_brand(), []
    for lines, absent in files:
        before = read_ledger(brand)
        job = brand.load(HEADER + "".join(lines), absent=absent)
        if not job["error"]:
            history.append((before, job))
    for before, job in reversed(history):
        undo_import(brand, job)
        assert read_ledger(brand) == before


@pytest.mark.slow
@settings(max_examples=5)
@given(st.lists(FILES, min_size=2, max_size=3), st.randoms())
def test_undoing_every_import_in_any_order_leaves_nothing(new_brand, files, random):
    brand = new_brand()
    jobs = [brand.load(HEADER + "".join(lines), absent=absent) for lines, absent in files]
    for job in random.sample(jobs, len(jobs)):
        if not job["error"]:
            undo_import(brand, job)
    assert read_ledger(brand) == []


def test_a_record_that_something_newer_replaced_stays(brand, monkeypatch):
    monkeypatch.setattr(undo, "CHUNK_ORDERS", 1)
    job = brand.load(sale(1, 10) + sale(2, 20).removeprefix(HEADER) + sale(3, 30).removeprefix(HEADER))
    brand.send({"order_id": "2", "txn_id": "a", "amount": "21"})
    undo_import(brand, job)
    assert brand.totals() == "21.00"


def test_an_undone_file_can_be_imported_again(brand):
    undo_import(brand, brand.load(sale(1, 10)))
    brand.load(sale(1, 10))
    assert brand.totals() == "10.00"


def test_an_undone_export_does_not_stand_in_the_way_of_the_orders_webhook(shop):
    header = "Name,Id,Financial Status,Total,Created at,Lineitem quantity,Lineitem price\n"
    undo_import(shop, shop.load(f"{header}#1,7001,paid,50,2026-03-02 10:00:00 +0000,1,50\n"))
    assert shop.totals() == "0.00"
    shop.deliver(shopify.webhook("orders/create", shopify.order("50.00", shopify.line(1, "50.00"), id=7001)))
    assert shop.totals() == "50.00"


@pytest.mark.parametrize("order", [(1, 0), (0, 1)])
def test_ad_spend_is_undone_too(new_brand, order):
    meta = new_brand(vendor="meta_ads")

    def get_spend():
        return meta.get("reports/paid-acquisition")["totals"]["spend"]

    meta.load(f"{META}2026-03-02,1,Winter,100.25\n")
    jobs = [meta.load(f"{META}2026-03-02,1,Winter,{spend}\n2026-03-03,1,Winter,1\n") for spend in (200, 300)]
    undo_import(meta, jobs[order[0]])
    assert get_spend() == ("201.00" if order[0] else "301.00")
    undo_import(meta, jobs[order[1]])
    assert get_spend() == "100.25"


def test_undoing_ends_the_imports_failures_and_forgets_its_options(brand):
    content = "Slip,Takings\n1,5\n2,five\n"
    undo_import(brand, brand.load(content, map=["order_id=Slip", "amount=Takings"]))
    assert brand.failures() == []
    assert brand.upload(content).status_code == 422


def test_the_history_lists_imports_newest_first_and_says_which_can_be_undone(brand):
    first = brand.load(sale(1, 10), name="march.csv")
    brand.load(sale(2, "ten"), name="broken.csv")
    brand.load(sale(3, 30), name="april.csv")
    undo_import(brand, first)
    listed = [(past["name"], past["is_undone"], past["can_undo"]) for past in brand.get("imports")["items"]]
    assert listed == [("april.csv", False, True), ("broken.csv", False, False), ("march.csv", True, False)]
    page = brand.get("imports", limit=2)
    assert [past["id"] for past in brand.get("imports", cursor=page["next_cursor"])["items"]] == [first["id"]]
    assert brand.http.delete(f"{brand.path}/imports/{first['id']}").status_code == 409


def test_another_clients_import_cannot_be_undone(brand, new_brand):
    job = brand.load(sale(1, 10))
    assert brand.http.delete(f"{new_brand().path}/imports/{job['id']}").status_code == 404


def test_an_import_cannot_be_undone_after_thirty_days(brand, runtime):
    job = brand.load(sale(1, 10))
    with pytest.raises(Conflict, match="for 30 days"):
        undo.start_undo(runtime.store, brand.name, job["id"], datetime.now(UTC) + timedelta(days=31))
    assert ok(brand.http.get(f"/v1/jobs/{job['id']}"))["status"] == "succeeded"


def test_a_refund_beside_its_sale_counts_again_once_its_own_line_is_undone(brand):
    job = brand.load("Order No,Date,Total\n1,2026-03-05 10:00,-30\n")
    brand.load("Order No,Date,Total,Refunded Amount\n1,2026-03-01 10:00,100,30\n")
    undo_import(brand, job)
    assert brand.totals() == "70.00"
