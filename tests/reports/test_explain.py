from pathlib import Path
from urllib.parse import quote

from app.ledger.models import ClassificationMethod
from app.reports.explain import report
from app.reports.explain.row_evidence import RULES
from tests.support.brand import sale
from tests.vendors.shopify import order, webhook


def explain(brand, name, **query):
    return brand.get(f"orders/{quote(name, safe='')}/explanation", **query)["orders"]


def only_row(brand, name):
    [found] = explain(brand, name)
    [row] = [row for timeline in found["timelines"] for row in timeline["rows"] if row["in_order"]]
    return row


def test_each_rule_is_in_the_words_of_the_manual():
    manual = (Path(__file__).parents[2] / "docs/concepts/classification.md").read_text()
    with_cases = {"fixed_24h", "not_reportable", "vendor_lifecycle", "vendor_explicit"}
    assert set(RULES) == set(ClassificationMethod) - with_cases
    assert [rule for rule in RULES.values() if f"| {rule}" not in manual] == []


def test_an_order_is_shown_on_its_customers_timeline_with_its_evidence(brand):
    brand.send(
        [
            sale("first", "50.00", "2026-03-02T11:30:00Z"),
            sale("a/b", "20.00", "2026-03-03T10:15:00Z", txn_id="bump"),
            sale("next", "5.00", "2026-03-03T11:31:00Z"),
            sale("back", "-2.00", "2026-03-09T00:00:00Z", None, parent_txn_id="bump"),
            sale("stranger", "9.00", customer="c2"),
        ]
    )
    [timeline] = explain(brand, "a/b")[0]["timelines"]
    assert [(row["order_id"], row["label"], row["in_order"]) for row in timeline["rows"]] == [
        ("first", "initial sale", False),
        ("a/b", "upsell 1", True),
        ("next", "initial sale", False),
        ("back", "refund", False),
    ]
    assert [(window["started_at"], window["ends_at"]) for window in timeline["windows"]] == [
        ("2026-03-02T11:30:00Z", "2026-03-03T11:30:00Z"),
        ("2026-03-03T11:31:00Z", "2026-03-04T11:31:00Z"),
    ]
    _, upsell, _, refund = timeline["rows"]
    assert upsell["evidence"]["seconds_since_opener"] == 81_900
    assert upsell["evidence"]["sentences"] == [
        "Its customer is known by customer_id.",
        "Its time comes from transaction_at, and is exact.",
        "Its status is paid, its type is sale, and it has no vendor flag.",
        "Order first opened its window 22 hours 45 minutes earlier.",
    ]
    assert refund["evidence"]["vendor_flags"] == ["refund"]
    assert refund["evidence"]["sentences"][-1] == "It reverses transaction bump of order a/b, whose class is upsell."
    origin = upsell["origin"]
    assert [(origin["feed"], origin["delivery_id"])] == brand.rows("feed", "delivery_id", order_id="a/b")


def test_an_order_without_a_customer_an_excluded_one_and_an_unknown_one(brand):
    job = brand.load("order_id,customer_id,status,amount\nguest,,paid,1\nother guest,,paid,2\ntried,c1,declined,3\n")
    [timeline] = explain(brand, "guest")[0]["timelines"]
    [row] = timeline["rows"]
    assert (timeline["customer_identity_sha"], row["rule"]) == (None, "The row has no customer.")
    assert f"the import {job['id']}" in row["origin"]["sentence"]
    assert only_row(brand, "tried")["label"] == "excluded as declined"
    reply = brand.http.get(f"{brand.path}/orders/nope/explanation")
    assert (reply.status_code, "There is no order 'nope'" in reply.json()["detail"]) == (404, True)


def test_a_name_finds_each_connectors_order_even_once_it_is_removed(shop):
    copy = shop.add("copy", "shopify", role="evidence")
    for owner in (shop, copy):
        owner.deliver(webhook("orders/create", order("20.00", name="#1042")))
    shop.deliver(webhook("orders/delete", {"id": 7001}))
    evidence, removed = explain(shop, "#1042")
    assert evidence["summary"] == "Order #1042 of copy has 1 row worth 20.00 USD."
    assert "not in the client's totals" in evidence["notes"][0]
    assert removed["summary"] == "Order #1042 of shopify was removed, and is in no total."
    assert [(row["label"], row["net_value"]) for t in removed["timelines"] for row in t["rows"]] == [
        ("removed", "20.00")
    ]
    assert explain(shop, "7001", connector="copy") == [evidence]


def test_a_long_history_is_cut_to_the_opener_and_the_nearest_rows_and_says_so(brand, monkeypatch):
    monkeypatch.setattr(report, "MAX_OTHER_ROWS", 3)
    monkeypatch.setattr(report, "MAX_OWN_ROWS", 1)
    sales = [sale(f"o{minute}", "1.00", f"2026-03-02T10:{minute:02}:00Z") for minute in range(20)]
    brand.send([*sales, sales[10] | {"txn_id": "2"}])
    [found] = explain(brand, "o10")
    assert [row["order_id"] for row in found["timelines"][0]["rows"]] == ["o0", "o9", "o10", "o11"]
    assert found["rows_left_out"] == 17
    assert ("of 2." in found["notes"][0], "19 other rows" in found["notes"][1]) == (True, True)
    assert "2 rows worth 2.00 USD" in found["summary"]


def test_only_the_case_that_applies_is_named(brand):
    brand.send([sale("A", "5", type="rebill"), sale("A", "1", type="refund"), sale("B", "5", status="declined")])
    brand.send(sale("B", "1", type="refund"))
    [timeline] = brand.get("orders/A/explanation")["orders"][0]["timelines"]
    assert {row["rule"] for row in timeline["rows"]} == {
        "The row is marked by the vendor as a rebill.",
        "The row is marked by the vendor as a refund.",
        "The row has the status declined, so it counts in no total.",
        "The row reverses a sale that has the status declined, so it counts in no total.",
    }
