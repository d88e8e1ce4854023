"""Funnels, upsell paths, cohorts and risk, on a small ledger whose every figure was worked out by hand."""

import csv
import io
from datetime import date, timedelta
from decimal import Decimal

import pyarrow.parquet as pq
import pytest

from app.reports.common import groups
from app.reports.transactions import report as transactions
from tests.support import ad_metrics
from tests.support.brand import Brand, ok, sale

JANUARY = {"start": "2026-01-01", "end": "2026-01-31"}
ANN = {"funnel": "Tea", "affiliate": "=blog", "card_brand": "visa", "utm_campaign": "11"}
BO = {"funnel": "Tea", "card_brand": "amex"}


def record(order, amount, at, customer, product=None, **fields):
    return sale(order, amount, f"2026-{at}:00Z", customer, **{"txn_id": order, "product_id": product} | fields)


@pytest.fixture(scope="module")
def books(admin, runtime):
    """History runs from January 5 to April 20, which is 105 days.

    Ann buys a kit and a spoon, then a pot and jam as upsells. The pot is refunded on day 36, and she renews on days 30
    and 60. Bo buys a kit, charges it back on day 5, and buys jam on day 50. Cy buys a mug on February 10, and renews on
    day 30. Di is first seen at a rebill. One sale has no customer, and Ed's ends the history.
    """
    brand = Brand.create(admin, "economics")
    brand.send(
        [
            record("a1", "10", "01-05T10:00", "ann", "spoon", **ANN),
            record("a1", "50", "01-05T10:00", "ann", "kit", txn_id="a1b", **ANN),
            record("a2", "30", "01-05T10:02", "ann", "pot", **ANN),
            record("a3", "8", "01-06T09:00", "ann", "jam", **ANN),
            record("a2", "30", "02-10T10:00", "ann", txn_id="back", type="refund", parent_txn_id="a2"),
            record("a4", "20", "02-04T10:00", "ann", "kit", type="rebill"),
            record("a5", "20", "03-06T10:00", "ann", "kit", type="rebill"),
            record("b1", "50", "01-20T12:00", "bo", "kit", **BO),
            record("b1", "50", "01-25T12:00", "bo", txn_id="dispute", type="chargeback"),
            record("b2", "8", "03-11T12:00", "bo", "jam"),
            record("c1", "15", "02-10T12:00", "cy", "mug", funnel="Mugs"),
            record("c2", "20", "03-12T12:00", "cy", "mug", type="rebill"),
            record("d1", "20", "01-07T12:00", "di", "kit", type="rebill"),
            record("n1", "7", "01-08T12:00", None, "jam"),
            record("e1", "5", "04-20T12:00", "ed", "jam"),
        ]
    )
    spend = ad_metrics.fact(1, 0, account="1:Tea", campaign="11:Winter")
    days = (date(2026, 1, 1) + timedelta(number) for number in range(50))
    ad_metrics.store(
        runtime, brand.add("meta", "meta_ads"), *(ad_metrics.snapshot("campaign", spend, day=day) for day in days)
    )
    return brand


def pick(rows, *fields):
    return [tuple(row[field] for field in fields) for row in rows]


def test_every_measure_of_a_funnel(books):
    report = books.get("reports/funnels", **JANUARY)
    assert report["totals"] == {
        "checkouts": 2,
        "upsold_checkouts": 1,
        "take_rate": 0.5,
        "take_rate_low": 0.094531,
        "take_rate_high": 0.905469,
        "initial_revenue": "110.00",
        "upsell_revenue": "38.00",
        "reversals": "-80.00",
        "aov_initial": "55.00",
        "aov": "74.00",
        "aov_net": "34.00",
        "refunded_checkouts": 1,
        "charged_back_checkouts": 1,
        "refund_share": 0.5,
        "chargeback_share": 0.5,
    }
    assert (report["rows"], report["revenue_outside_checkouts"]) == ([], "7.00")


def test_funnels_by_two_keys_put_the_largest_first_and_keep_the_unknown(books):
    report = books.get("reports/funnels", group_by=["funnel", "customer"])
    assert pick(report["rows"], "keys", "checkouts", "aov_net") == [
        (["Tea", "new"], 2, "34.00"),
        (["Mugs", "new"], 1, "15.00"),
        ([None, "new"], 1, "5.00"),
        ([None, "returning"], 1, "8.00"),
    ]
    assert report["history_starts"] == "2026-01-05"


def test_upsell_paths_start_from_the_dearest_line(books):
    rows = books.get("reports/upsell-paths")["rows"]
    assert pick(rows, "product", "step", "upsell_product", "checkouts", "share", "revenue", "reversals") == [
        ("kit", 1, "pot", 1, 0.5, "30.00", "-30.00"),
        ("kit", 2, "jam", 1, 0.5, "8.00", "0.00"),
    ]


def test_a_cohort_has_no_value_at_an_age_that_it_has_not_reached(books):
    report = books.get("reports/cohorts")
    january, february, april = report["rows"]
    assert pick(january["ltv"], "days", "customers", "revenue", "per_customer", "repeat_customers") == [
        (0, 2, "140.00", "70.00", 0),
        (30, 2, "118.00", "59.00", 1),
        (60, 2, "116.00", "58.00", 2),
        (90, 2, "116.00", "58.00", 2),
        (180, 0, None, None, None),
        (365, 0, None, None, None),
    ]
    assert [age["per_customer"] for age in february["ltv"]] == ["15.00", "35.00", "35.00", None, None, None]
    assert (april["key"], april["rebills"]) == ("2026-04-01", [])
    stated = pick([report], "history_starts", "history_ends", "earlier_customers", "revenue_without_customer")
    assert stated == [("2026-01-05", "2026-04-20", 1, "7.00")]


def test_retention_counts_only_those_who_are_due(books):
    def list_cycles(**query):
        return pick(books.get("reports/cohorts", **query)["totals"]["rebills"], "cycle", "due", "billed", "rate")

    assert list_cycles() == [(1, 3, 2, 0.666667), (2, 2, 1, 0.5), (3, 1, 0, 0.0)]
    assert list_cycles(cycle_days=46) == [(1, 3, 2, 0.666667), (2, 1, 1, 1.0)]


def test_cost_is_given_only_where_spend_covers_the_days(books):
    january, february, _ = books.get("reports/cohorts")["rows"]
    assert pick([january, february], "spend", "cac", "payback_days") == [("31.00", "15.50", 0), (None, None, None)]
    assert "do not cover" in february["unavailable"]["cac"]
    campaigns = books.get("reports/cohorts", group_by="campaign", **JANUARY)["rows"]
    assert pick(campaigns, "key", "customers", "spend", "cac") == [
        (None, 1, None, None),
        ("Winter", 1, "31.00", "31.00"),
    ]
    assert books.rows("order_id", cohort="campaign:Winter", age=0) == ["a1", "a1", "a2"]


def test_risk_is_judged_against_the_clients_threshold(books):
    def list_rates():
        rows = books.get("reports/risk", **JANUARY)["rows"]
        return pick(rows, "card_brand", "unique_orders", "disputes", "dispute_rate", "reaches_threshold")

    assert list_rates() == [("visa", 3, 0, 0.0, False), (None, 2, 0, 0.0, False), ("amex", 1, 1, 1.0, True)]
    [month] = books.get("reports/risk", **JANUARY)["months"]
    assert (month["month"], month["dispute_rate"], month["reaches_threshold"]) == ("2026-01-01", 0.166667, True)
    ok(books.http.put(books.path, json={"dispute_threshold": 0.2}))
    assert books.get("reports/risk", **JANUARY)["totals"]["reaches_threshold"] is False


@pytest.mark.parametrize("name", ["funnels", "upsell-paths", "cohorts", "risk"])
def test_a_client_without_sales_has_no_rows(brand, name):
    assert brand.get(f"reports/{name}")["rows"] == []
    assert brand.http.get(f"{brand.path}/reports/{name}?format=csv").text.count("\n") <= 2


def test_a_csv_has_every_group_and_keeps_text_as_text(books):
    def download(name, **query):
        reply = books.http.get(f"{books.path}/reports/{name}", params=query | {"format": "csv"})
        return list(csv.DictReader(io.StringIO(reply.text)))

    funnels = download("funnels", group_by="affiliate", limit=1)
    assert pick(funnels, "affiliate", "checkouts", "reversals") == [("", "4", "-50.00"), ("'=blog", "1", "-30.00")]
    assert pick(download("cohorts"), "ltv_30_per_customer", "rebills_1_due") == [
        ("59.00", "2"),
        ("35.00", "1"),
        ("", ""),
    ]


def test_groups_are_paged_and_too_many_are_refused(books, monkeypatch):
    first = books.get("reports/funnels", group_by="product", limit=2)
    second = books.get("reports/funnels", group_by="product", limit=2, cursor=first["next_cursor"])
    assert [row["keys"] for row in first["rows"] + second["rows"]] == [["jam"], ["kit"], ["mug"]]
    assert (second["totals"], second["groups"], second["next_cursor"]) == (first["totals"], 3, None)
    monkeypatch.setattr(groups, "MAX_GROUPS", 2)
    assert "Choose fewer days" in books.http.get(f"{books.path}/reports/funnels?group_by=product").json()["detail"]


@pytest.mark.parametrize(
    "address",
    [
        "reports/funnels?group_by=day&group_by=day",
        "reports/funnels?group_by=day&group_by=funnel&group_by=coupon",
        "reports/cohorts?cycle_days=0",
        "transactions?checkout=colour:red",
        "transactions?checkout=all&cohort=all",
        "transactions?age=30",
        "transactions?customer=ann",
    ],
)
def test_a_question_that_makes_no_sense_is_refused(books, address):
    assert books.http.get(f"{books.path}/{address}").status_code == 422


def test_rows_are_filtered_by_dimension_and_customer(books):
    assert books.rows("order_id", card_brand="amex") == ["b1", "b1"]
    assert books.rows("order_id", funnel="", to="2026-01-31") == ["d1", "n1"]
    customer = books.rows("customer_identity_sha", order_id="c1")[0]
    assert books.rows("order_id", customer=customer) == ["c1", "c2"]


def test_parquet_holds_every_row_with_exact_amounts(books, monkeypatch):
    monkeypatch.setattr(transactions, "_EXPORT_PAGE", 4)
    table = pq.read_table(io.BytesIO(books.http.get(f"{books.path}/transactions?format=parquet").content))
    assert (table.num_rows, sum(table["net_value"].to_pylist())) == (15, Decimal(books.totals()))
    assert table["transaction_class"].to_pylist() == books.rows("transaction_class")
    assert table["customer_identity_sha"].to_pylist() == books.rows("customer_identity_sha")


def test_the_views_have_a_row_for_each_checkout_and_customer(books, runtime):
    of_client = "WHERE client = 'economics'"
    checkouts = f"SELECT product, toString(upsell_revenue + reversals) FROM v_checkouts {of_client} ORDER BY opened_at"
    assert runtime.store.db.select(tuple[str, str], checkouts)[:2] == [("kit", "8"), ("kit", "-50")]
    customers = (
        f"SELECT orders, toString(net_revenue), starts_with_rebill FROM v_customers {of_client} ORDER BY acquired_at"
    )
    assert runtime.store.db.select(tuple[int, str, bool], customers)[:2] == [(5, "108", False), (1, "20", True)]
