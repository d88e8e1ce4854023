from collections import Counter
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.reports.orders import report
from tests.support.brand import Brand, sale

MEASURES = ("net_revenue", "refund_amount", "chargeback_amount")


@pytest.fixture(scope="module")
def books(admin):
    """One customer's orders 8 to 11, and then the odd ones. Each amount is a power of two."""
    brand = Brand.create(admin, "order-books", timezone="America/New_York")
    brand.send(
        [
            sale("8", "1024", "2026-03-01 10:00:00.9", product_id="kit", quantity="2"),
            sale("8", "512", "2026-03-01 10:05", txn_id="2", product_id="pot", quantity="1", type="upsell"),
            sale("8", "256", "2026-04-02 09:00", txn_id="r", type="refund", product_id="kit", quantity="-1"),
            sale("8", "128", "2026-04-03 09:00", txn_id="c", type="chargeback"),
            sale("9", "64", "2026-03-01 11:00:00.1", txn_id="nine", currency="EUR", quantity="4"),
            sale("10", "0", None, "c9", txn_id="0"),
            sale("10", "32", "2026-03-31 23:30", txn_id="ten"),
            sale("11", "16", "2026-04-01 00:30"),
            sale("credit", "8", "2026-05-01 09:00", "c2", type="refund", parent_txn_id="ten"),
            sale("orphan", "4", "2026-04-05 09:00", type="refund", legacy=True),
            sale("undated", "2", None),
            sale("visitor", "1", customer=None),
            sale("declined", "2048", "2026-02-01 09:00", status="declined"),
        ]
    )
    brand.add("tracker", role="evidence").send(sale("8", "5000", "2026-01-01 09:00"))
    return brand


def listed(brand, **query):
    return {order["order_id"]: order for order in brand.get("orders", **query)["items"]}


def paged(brand, limit, **query):
    found, cursor = [], {}
    for _ in range(50):
        page = brand.get("orders", limit=limit, **query, **cursor)
        found += page["items"]
        if not page["next_cursor"]:
            return found
        cursor = {"cursor": page["next_cursor"]}
    pytest.fail("the pages did not end")


def test_an_order_nests_its_items_refunds_and_chargebacks(books):
    order = listed(books)["8"]
    assert [(i["product_id"], i["transaction_class"], i["quantity"], i["amount"]) for i in order["items"]] == [
        ("kit", "initial_sale", "2", "1024.00"),
        ("pot", "upsell", "1", "512.00"),
    ]
    assert [(r["kind"], r["amount"], [i["product_id"] for i in r["items"]]) for r in order["refunds"]] == [
        ("refund", "-256.00", ["kit"]),
        ("chargeback", "-128.00", []),
    ]
    assert [order[name] for name in ("revenue", *MEASURES)] == ["1536.00", "1152.00", "-256.00", "-128.00"]
    assert order["item_totals"] == {"quantity": "3", "amount": "1536.00"}
    assert order["refund_item_totals"] == {"quantity": "1", "amount": "-384.00"}
    assert order["net_item_totals"] == {"quantity": "2", "amount": "1152.00"}


def test_running_totals_keep_currencies_apart_and_need_a_customer_a_time_and_a_purchase(books):
    running = {name: order["running_totals"] for name, order in listed(books).items()}
    assert {name: totals and tuple(totals.values()) for name, totals in running.items()} == {
        "8": (1, "1536.00", "3", None, 3599),
        "9": (2, "64.00", "7", 3599, 2_633_399),
        "10": (3, "1568.00", "7", 2_633_399, 3600),
        "11": (4, "1584.00", "7", 3600, None),
        "orphan": None,
        "undated": None,
        "visitor": None,
    }


def test_a_refund_joins_the_order_of_its_sale_and_is_kept_without_one(books):
    found = listed(books)
    assert (found["10"]["net_revenue"], found["10"]["has_purchase"]) == ("24.00", True)
    assert (found["orphan"]["net_revenue"], found["orphan"]["has_purchase"]) == ("-4.00", False)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ({"start": "2026-04-01"}, ["11", "orphan"]),
        ({"start": "2026-03-31", "end": "2026-03-31"}, ["10"]),
        ({"currency": "EUR"}, ["9"]),
        ({"order_id": "10"}, ["10"]),
        ({"order_id": "credit"}, ["10"]),
        ({"transaction_class": "refund"}, ["8", "10"]),
        ({"transaction_class": "chargeback", "end": "2026-03-31"}, ["8"]),
    ],
)
def test_filters_narrow_the_list_and_never_the_history(books, query, expected):
    whole = listed(books)
    assert paged(books, 2, **query) == [whole[name] for name in expected]


def test_the_view_gives_what_the_route_does(books, runtime):
    sql = """
        SELECT order_id, net_revenue, running_totals.transactions
        FROM v_orders(client = 'order-books', connector = 'generic', dedupe = true, orders = [])
        ORDER BY length(order_id), order_id
    """
    assert runtime.store.db.select(tuple[str, Decimal, int | None], sql) == [
        (name, Decimal(order["net_revenue"]), (order["running_totals"] or {}).get("transactions"))
        for name, order in listed(books).items()
    ]


def test_each_connector_has_its_own_history_and_pages_run_across_them(brand):
    brand.send([sale("a", "1"), sale("a", "2", txn_id="2", currency="JPY"), sale("b", "4", "2026-03-04")])
    brand.add("other", role="revenue").send(sale("a", "8"))
    found = paged(brand, 1)
    assert [(o["connector"], o["order_id"], o["revenue"], o["running_totals"]["transactions"]) for o in found] == [
        ("generic", "a", "2", 1),
        ("generic", "a", "1.00", 1),
        ("generic", "b", "4.00", 2),
        ("other", "a", "8.00", 1),
    ]
    assert found[2]["running_totals"]["seconds_since_previous_purchase"] is None, "a date has no time of day"


def test_orders_that_give_no_entry_do_not_end_the_list(brand):
    declined = [sale("1", "1", txn_id=str(line), status="declined") for line in range(70)]
    brand.send([*declined, *(sale(str(n), "1", status="test") for n in range(2, 12)), sale("12", "1")])
    assert list(listed(brand, limit=1)) == ["12"]


@pytest.mark.parametrize("query", [{"cursor": "nonsense"}, {"dedupe": "perhaps"}, {"format": "csv"}])
def test_a_bad_query_is_refused(books, query):
    assert books.http.get(f"{books.path}/orders", params=query).status_code == 422


def test_a_page_reads_only_its_customers(brand, runtime):
    db, rows = runtime.store.db, 120_000
    db.execute(
        f"""
        INSERT INTO marketing_sales (client, connector, order_id, customer_identity_sha, transaction_at, currency)
        SELECT {{client:String}}, 'generic', toString(number), toString(intDiv(number, 3)), now(), 'USD'
        FROM numbers({rows})
        """,
        client=brand.name,
    )
    sql = f"SELECT running_totals.transactions FROM {report._ORDERS_VIEW} SETTINGS max_rows_to_read = {rows // 2}"
    try:
        assert db.select_column(int, sql, client=brand.name, connector="generic", dedupe=False, orders=["50000"]) == [3]
    finally:
        db.execute("ALTER TABLE marketing_sales DROP PARTITION ({client:String}, 'generic')", client=brand.name)


records = st.fixed_dictionaries(
    {
        "order_id": st.sampled_from(["9", "10", "a", "é", "it's"]),
        "customer_id": st.sampled_from(["c1", "c1", "c2", None]),
        "transaction_at": st.sampled_from(["2026-03-02T10:00:00Z", "2026-03-04T10:00:00Z", "2026-03-02", None]),
        "amount": st.sampled_from(["19.99", "639.30", "0.0001", "0"]),
        "currency": st.sampled_from(["USD", "USD", "EUR"]),
        "type": st.sampled_from(["sale"] * 3 + ["upsell", "rebill", "refund", "refund", "chargeback"]),
        "status": st.sampled_from(["paid"] * 5 + ["test"]),
        "parent_txn_id": st.sampled_from([None, *"0123"]),
    }
)


@settings(max_examples=6)
@given(st.lists(records, min_size=8, max_size=20))
def test_the_entries_add_up_to_the_lifecycle_report(new_brand, drawn):
    brand = new_brand()
    brand.send([record | {"txn_id": str(number)} for number, record in enumerate(drawn)])
    entries = paged(brand, 4, dedupe=True)
    for currency in ("USD", "EUR"):
        sums = Counter()
        for entry in (entry for entry in entries if entry["currency"] == currency):
            sums.update({name: Decimal(entry[name]) for name in MEASURES} | {"unique_orders": entry["has_purchase"]})
        totals = brand.totals(*MEASURES, "unique_orders", currency=currency)
        assert [sums[name] for name in (*MEASURES, "unique_orders")] == list(map(Decimal, totals))
