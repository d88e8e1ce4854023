"""GA4's files, through the import."""

import gzip
from collections import Counter
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.brand import ok, sample
from tests.vendors.ga4 import intraday, item, modern, ndjson, parquet, purchase, refund

DAY = 86_400


@pytest.fixture
def brand(new_brand):
    return new_brand(vendor="ga4")


def load(brand, content):
    job = brand.load(content)
    assert (job["error"], job["rows_rejected"]) == (None, 0)
    return job["rows_written"]


def orders(brand, **query):
    return brand.get("orders", limit=1_000, **query)["items"]


def set_options(brand, **options):
    assert ok(brand.http.put(brand.connector_path, json={"options": options}))["warnings"] == []
    brand.settle()


def total(values):
    return sum(Decimal(value or 0) for value in values)


def total_net(brand):
    return str(total(order["net_revenue"] for order in orders(brand, dedupe=True)))


@pytest.mark.parametrize("step", [1, -1], ids=["parquet", "json"])
def test_the_public_sample_gives_its_control_totals_and_its_other_form_adds_nothing(brand, step):
    first, second = ["ga4_events_sampled.snappy.parquet", "purchases.ndjson.gz"][::step]
    load(brand, sample(f"ga4/{first}").read_bytes())
    assert brand.totals("unique_orders", "net_revenue") == [618, "41233.00"]
    assert brand.coverage() == {"duplicate": (6, "296.00"), "purchase_without_amount": (49, "0.00")}

    found, deduped = orders(brand), orders(brand, dedupe=True)
    assert (len(found), total(order["revenue"] for order in found)) == (624, 41_529)
    assert (len(deduped), total(order["net_revenue"] for order in deduped)) == (618, 41_233)
    repeats = [order["order_id"] for order in found if order["duplicate_count"] == 2]
    assert repeats == ["315721", "351286", "428380", "532992", "616951", "940161"]
    assert sum(len(order["items"]) for order in found) == 1_835
    assert [total(order["item_totals"][name] for order in found) for name in ("amount", "quantity")] == [41_517, 2_994]
    running = [order["running_totals"] for order in found]
    assert Counter(totals["transactions"] for totals in running) == {1: 599, 2: 24, 3: 1}
    gaps = [totals["seconds_since_previous_purchase"] for totals in running]
    assert sum(gap is not None and gap <= DAY for gap in gaps) == 20
    assert load(brand, sample(f"ga4/{second}").read_bytes()) == 0


def test_the_worked_example(brand):
    repeats = [purchase("A", 100.0, second) for second in (10, 20, 40)]
    others = refund("A", 50.0, 30, items=[item("tea", 50.0)]), purchase("B", 30.0, 50), purchase(None, 20.0, 50)
    load(brand, ndjson([*repeats, *others]))

    def table(**query):
        return [
            (
                order["duplicate_count"],
                order["running_totals"]["transactions"],
                order["running_totals"]["revenue"],
                order["net_item_totals"]["amount"],
            )
            for order in orders(brand, **query)
        ]

    # The refund uses up no position, and only the first purchase has it.
    repeated = [(1, 1, "100.00", "50.00"), (2, 2, "200.00", "100.00"), (3, 3, "300.00", "100.00")]
    assert table() == [*repeated, (1, 4, "350.00", "30.00"), (1, 5, "350.00", "20.00")]
    assert table(dedupe=True) == [repeated[0], (1, 2, "150.00", "30.00"), (1, 3, "150.00", "20.00")]
    assert brand.totals() == total_net(brand) == "100.00"
    set_options(brand, dedupe=True)
    assert (len(table()), len(table(dedupe=False))) == (3, 5)


@pytest.mark.parametrize("step", [1, -1])
def test_a_purchase_that_fires_again_months_later_counts_once_in_either_order_of_files(brand, step):
    january = [purchase("T1", 60.0), purchase("T1", 60.0, 30), purchase(None, 10.0, 1), purchase("(not set)", 10.0, 2)]
    for file in [parquet(january), parquet([modern(purchase("T1", 60.0, 94 * DAY))])][::step]:
        load(brand, file)
    assert (brand.totals(), brand.totals(start="2026-04-01")) == ("80.00", "0.00")
    assert brand.coverage() == {"duplicate": (2, "120.00")}
    (april,) = orders(brand, start="2026-04-01")
    assert (april["duplicate_count"], april["running_totals"]["transactions"]) == (3, 5)


@pytest.mark.parametrize("step", [1, -1])
def test_an_intraday_file_and_its_daily_one_with_a_late_event_count_once(brand, step):
    early = [modern(event) for event in (purchase("A", 8.0), purchase(None, 4.0, 1), refund("A", 1.0, 2))]
    daily = [*early, modern(purchase("late", 2.0, 3)), modern(purchase("A", 64.0, event_name="add_to_cart"))]
    for file in [gzip.compress(ndjson(map(intraday, early))), parquet(daily)][::step]:
        load(brand, file)
    assert (brand.totals(), brand.rows("detail")) == ("13.00", ["rich"] * 4)


def test_a_refund_without_items_or_without_its_purchase_keeps_its_money(brand):
    load(brand, ndjson([refund("A", 4.0, DAY), refund(None, 1.0)]))
    assert [(entry["has_purchase"], entry["net_revenue"]) for entry in orders(brand)] == [
        (False, "-4.00"),
        (False, "-1.00"),
    ]
    load(brand, ndjson([purchase("A", 16.0)]))
    order, _ = orders(brand)
    assert (order["refunds"][0]["items"], order["net_item_totals"]) == ([], {"quantity": "1", "amount": "12.00"})
    assert brand.totals("initial_reversals", "other_reversals", "net_revenue") == ["-4.00", "-1.00", total_net(brand)]


def test_a_change_of_uid_takes_effect_on_the_stored_history(brand):
    devices = [purchase(name, 5.0, second, user_pseudo_id=name, user_id="ann") for second, name in enumerate("AB")]
    load(brand, parquet([devices[0], devices[1] | {"user_id": None}, purchase("C", 5.0, user_pseudo_id=None)]))
    # Only the hashes in the payload differ.
    assert load(brand, parquet(devices)) == 1

    def counts():
        return [order["running_totals"] and order["running_totals"]["transactions"] for order in orders(brand)]

    assert (counts(), brand.totals("upsells")) == ([1, 1, None], [0])
    set_options(brand, uid=["user_id", "user_pseudo_id"])
    assert (counts(), brand.totals("upsells")) == ([1, 2, None], [1])
    assert brand.replay(full=True)["rows_written"] == 0


def test_a_day_without_purchases_is_no_error_but_purchases_without_their_amounts_are(brand):
    bare = {name: value for name, value in purchase("A", 5.0).items() if name != "ecommerce"}
    assert load(brand, ndjson([bare | {"event_name": "page_view"}])) == 0
    assert "ecommerce" in brand.load(ndjson([bare]))["error"]
    assert brand.rows() == []


def test_an_unreadable_event_fails_alone_until_a_mended_file_comes(brand):
    job = brand.load(ndjson([purchase("A", 5.0), purchase("B", 2.0, params={"currency": "dollars"})]))
    assert (job["rows_rejected"], brand.totals()) == (1, "5.00")
    assert [(failure["line"], failure["order_id"]) for failure in brand.failures()] == [(2, "B")]
    load(brand, ndjson([purchase("A", 5.0), purchase("B", 2.0)]))
    assert (brand.totals(), brand.failures()) == ("7.00", [])


events = st.builds(
    lambda kind, transaction_id, amount, second, user: kind(transaction_id, amount, second, user_pseudo_id=user),
    st.sampled_from([purchase, purchase, refund]),
    st.sampled_from(["A", "B", "C", None]),
    st.sampled_from([19.99, 639.3, 0.1]),
    st.sampled_from([0, 1, 2 * DAY]),
    st.sampled_from(["1.1", "2.2", None]),
)


@pytest.mark.slow
@settings(max_examples=5)
@given(st.lists(events, min_size=12, max_size=24))
def test_the_deduped_entries_add_up_to_the_lifecycle_report(new_brand, drawn):
    brand = new_brand(vendor="ga4")
    load(brand, ndjson(drawn[:8]))
    load(brand, ndjson(drawn[4:]))
    entries = orders(brand, dedupe=True)
    sums = [total(entry[name] for entry in entries) for name in ("net_revenue", "refund_amount", "has_purchase")]
    assert sums == list(map(Decimal, brand.totals("net_revenue", "refund_amount", "unique_orders")))
