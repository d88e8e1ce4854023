import csv
import io
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest
from msgspec.structs import replace

from app.ledger.accounts import ConnectorAddress
from app.reports.transactions import report as transactions
from tests.support.brand import Brand, ok, sale
from tests.vendors.generic import webhook

MARCH, APRIL = {"start": "2026-03-01", "end": "2026-03-31"}, {"start": "2026-04-01", "end": "2026-04-30"}


@pytest.fixture(scope="module")
def books(admin):
    """A New York brand around the end of March. Each amount is a power of two, so a sum names its rows."""
    brand = Brand.create(admin, "books", timezone="America/New_York")
    brand.send(
        [
            sale("a", "1024", "2026-03-31 23:30", product_id="kit", product_name="Tea kit"),
            sale("a", "512", "2026-03-31 23:30", txn_id="2"),
            sale("b", "256", "2026-04-01 00:10", txn_id="b1", product_id="pot"),
            sale("c", "128", "2026-03-10 09:00", "c2"),
            sale("c", "64", "2026-03-10 09:00", "c2", txn_id="2", type="upsell"),
            sale("d", "32", "2026-03-12 09:00", "c3"),
            sale("e", "16", "2026-03-15 09:00", "c3", type="rebill"),
            sale("f", "8", None),
            sale("b", "4", "2026-05-01 09:00", txn_id="r", type="refund", parent_txn_id="b1"),
            sale("e", "2", "2026-04-20 09:00", "c3", type="chargeback"),
            sale("g", "1", "2026-04-21 09:00", type="refund"),
            sale("h", "70", "2026-03-12 10:00", "c3", currency="EUR"),
            sale("i", "90", "2026-03-20 09:00", status="declined"),
        ]
    )
    brand.add("tracker", role="evidence").send(sale("a", "5000"))
    return brand


def test_every_measure(books):
    report = books.report()
    assert report["totals"] == {
        "unique_orders": 6,
        "initial_sales": 3,
        "initial_revenue": "1696.00",
        "upsells": 2,
        "upsell_revenue": "320.00",
        "explicit_upsells": 1,
        "explicit_upsell_revenue": "64.00",
        "inferred_upsells": 1,
        "inferred_upsell_revenue": "256.00",
        "rebills": 1,
        "rebill_revenue": "16.00",
        "refunds": 2,
        "refund_amount": "-5.00",
        "chargebacks": 1,
        "chargeback_amount": "-2.00",
        "unknown": 1,
        "unknown_revenue": "8.00",
        "net_revenue": "2033.00",
        "take_rate": 1.0,
        "initial_reversals": "0.00",
        "upsell_reversals": "-4.00",
        "rebill_reversals": "-2.00",
        "other_reversals": "-1.00",
        "checkouts": 3,
        "upsold_checkouts": 3,
        "refunded_orders": 2,
        "charged_back_orders": 1,
        "disputes": 1,
        "dispute_rate": 0.166667,
        "tax": "0.00",
        "shipping": "0.00",
        "unsplit_revenue": "2033.00",
    }
    assert report["other_currencies"] == [{"currency": "EUR", "rows": 1, "amount": "70.00"}]
    assert (report["connectors"], report["warnings"]) == (["generic"], [])


def test_days_are_the_clients_and_take_rate_looks_past_them(books):
    assert books.totals("net_revenue", "upsell_revenue", "take_rate", **MARCH) == ["1776.00", "64.00", 1.0]
    assert books.totals("net_revenue", "take_rate", **APRIL) == ["253.00", None]
    assert books.totals(start="0001-01-01", end="9999-12-31") == "2025.00"


def test_a_linked_reversal_can_fall_on_its_sales_day(books):
    assert [books.totals(refund_basis="sale", **month) for month in (MARCH, APRIL)] == ["1774.00", "251.00"]


def test_evidence_and_other_currencies_are_reported_alone_when_asked_for(books):
    assert [books.totals(connector="tracker"), books.totals(currency="eur")] == ["5000.00", "70.00"]


@pytest.mark.parametrize(
    ("group_by", "expected"),
    [
        ("month", {"2026-03-01": "1776.00", "2026-04-01": "253.00", "2026-05-01": "-4.00", None: "8.00"}),
        ("week", {"2026-03-09": "240.00", "2026-03-30": "1792.00"}),
        ("day", {"2026-03-31": "1536.00", "2026-04-01": "256.00"}),
        ("connector", {"generic": "2033.00"}),
        ("product", {"kit": "1024.00", "pot": "252.00"}),
        ("upsell_sequence", {1: "320.00"}),
    ],
)
def test_groups_add_up_to_the_totals(books, group_by, expected):
    groups = {row["key"]: row["net_revenue"] for row in books.report(group_by=group_by)["rows"]}
    assert expected.items() <= groups.items()
    assert sum(map(Decimal, groups.values())) == 2033


def test_the_report_on_every_client_agrees_with_each_ones_own(books):
    everyone = ok(books.http.get("/v1/reports/lifecycle", params={"from": "2026-03-01", "to": "2026-03-31"}))
    assert books.report(**MARCH) in everyone["items"]


def test_undated_rows_are_in_the_coverage_of_every_range(books):
    undated = {"missing_timestamp": (1, "8.00"), "undated": (1, "8.00")}
    assert books.coverage(**MARCH) == undated | {"other_currency": (1, "70.00"), "declined": (1, "90.00")}
    assert books.coverage(**APRIL) == undated


def test_a_sale_reversed_by_more_than_it_took_is_a_gap(brand):
    brand.send(
        [
            *(sale("a", "10"), sale("a", "50", txn_id="2"), sale("a", "15", type="refund")),
            *(sale("b", "10"), sale("b", "10", type="refund"), sale("b", "10", txn_id="9", type="chargeback")),
            *(sale("c", "10"), sale("c", "10", type="refund"), sale("alone", "10", type="refund")),
        ]
    )
    assert brand.coverage() == {"over_reversed": (2, "-15.00")}
    assert brand.coverage(**APRIL) == {}


def test_an_excess_is_judged_whole_from_the_range_of_its_sale_or_of_any_reversal(brand):
    def refund(order, amount, month):
        return sale(order, amount, f"2026-0{month}-09 09:00", txn_id="r", type="refund", parent_txn_id="s")

    brand.send([sale("a", "10", txn_id="s"), refund("a", "6", 4), refund("elsewhere", "7", 5)])
    found = [brand.coverage(start=f"2026-0{month}-01", end=f"2026-0{month}-28") for month in (3, 4, 5, 6)]
    assert [gaps.get("over_reversed") for gaps in found] == [(1, "-3.00")] * 3 + [None]


def test_pages_and_exports_hold_each_row_once(books, monkeypatch):
    monkeypatch.setattr(transactions, "_EXPORT_PAGE", 2)
    paged, page = [], {"next_cursor": ""}
    while page["next_cursor"] is not None:
        page = books.get("transactions", limit=3, cursor=page["next_cursor"])
        paged += page["items"]
    keys = [(row["order_id"], row["txn_id"], row["net_value"], row["transaction_at"]) for row in paged]
    assert len(set(keys)) == len(keys) == 13
    assert books.rows("order_id", "txn_id", "net_value", "transaction_at") == keys
    assert books.rows("order_id", transaction_class="upsell", currency="USD", **{"from": "2026-04-01"}) == ["b"]


def test_a_csv_export_keeps_text_from_running_as_a_formula(brand):
    brand.send(sale("=1+1", "-5.00", product_name="@SUM(A1)", utm_term="-tea"))
    [row] = csv.DictReader(io.StringIO(brand.http.get(f"{brand.path}/transactions?format=csv").text))
    shown = [row[name] for name in ("order_id", "product_name", "utm_term", "net_value", "transaction_at", "is_refund")]
    assert shown == ["'=1+1", "'@SUM(A1)", "'-tea", "-5.00", "2026-03-02T10:00:00Z", "true"]


def test_an_unreadable_delivery_shows_everywhere_once_and_blocks_nothing(brand):
    garbled = webhook(b"\xff not JSON")
    brand.deliver(garbled, garbled, webhook(sale("a", "5.00")))
    [connector] = brand.health()["connectors"]
    assert (connector["status"], connector["failed"], connector["pending"]) == ("failing", 1, 0)
    assert (brand.totals(), brand.coverage()) == ("5.00", {"unreadable": (1, None)})
    assert "generic is failing" in brand.report()["warnings"][0]
    statuses = [client["status"] for client in ok(brand.http.get("/v1/sync-health"))["items"]]
    assert statuses == sorted(statuses, key=["failing", "held", "stale", "backfilling", "ok"].index)


def test_a_later_good_state_settles_a_records_failure(brand):
    brand.send(sale("a", "NaN", updated_at="2026-03-05"), sale("a", "4.00", updated_at="2026-03-03"))
    assert brand.health()["failed"] == 1
    brand.send(sale("a", "5.00", updated_at="2026-03-05"))
    assert brand.health()["status"] == "ok"


def test_work_that_nobody_takes_makes_a_connector_stale(brand, runtime):
    address, inbox = ConnectorAddress(brand.name, brand.connector), runtime.store.inbox
    with runtime.dispatcher.context.leases.hold(f"write:{address}"):
        inbox.add([replace(inbox.build_row(address, {}, b"[]"), received_at=datetime.now(UTC) - timedelta(minutes=6))])
        assert (brand.health()["status"], brand.health()["pending"]) == ("stale", 1)
        assert "generic is stale" in brand.report()["warnings"][0]
    brand.settle()
