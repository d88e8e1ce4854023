import re
from decimal import Decimal
from pathlib import Path

import pytest

from app import connectors
from app.cli.commands import reconcile
from app.ledger.models import Status
from app.reports.coverage.reasons import REASON_MEANINGS
from tests.support.brand import Brand, sale
from tests.support.commands import run

MARCH = {"from": "2026-03-01", "to": "2026-03-31"}


def bought(order, amount, at, who, **fields):
    return sale(order, amount, f"2026-{at}Z", None, email=f"{who}@example.com", **fields)


@pytest.fixture(scope="module")
def twice(admin):
    """A brand with three revenue connectors, whose orders are named for what they show."""
    brand = Brand.create(admin, "twice")
    brand.send(
        [
            bought("same-id", "10", "02-10T10:00:00", "a"),
            bought("g1", "20", "02-28T23:30:00", "b", product_id="kit"),
            bought("g1", "5", "02-28T23:31:00", "b", txn_id="2", product_id="pot"),
            bought("g1", "7", "03-09T10:00:00", "b", txn_id="r", type="refund", parent_txn_id="2"),
            *(bought(f"g{n}", "30", "03-05T10:00:00", who) for n, who in enumerate("cdefg", 2)),
            bought("again", "30", "03-05T10:10:00", "c"),
            bought("declined", "40", "03-06T10:00:00", "h", status="declined"),
            sale("nobody", "50", customer=None),
            sale("undated", "60", None),
        ]
    )
    brand.add("shop", role="revenue").send(
        [
            bought("same-id", "11", "03-20T10:00:00", "z"),
            bought("same-id", "1", "03-21T10:00:00", "z", type="refund"),
            bought("an-hour-later", "25", "03-01T00:30:00", "b"),
            *(bought("earlier", "15", "03-05T09:00:00", "d", txn_id=line) for line in "12"),
            bought("too-late", "30", "03-05T11:00:01", "e"),
            bought("other-total", "31", "03-05T10:00:00", "f"),
            bought("other-currency", "30", "03-05T10:00:00", "g", currency="EUR"),
            bought("declined", "40", "03-06T10:00:00", "h"),
            sale("nobody-else", "50", customer=None),
        ]
    )
    brand.add("till", role="revenue").send(bought("third", "31", "03-05T10:05:00", "f"))
    brand.add("tracker", role="evidence").send(bought("g2", "30", "03-05T10:00:00", "c"))
    return brand


def test_a_copy_is_counted_once_and_listed_with_its_original(twice, monkeypatch):
    assert twice.coverage(**MARCH)["overlap"] == (5, "97.00")
    first = twice.get("reports/overlap", limit=3, **MARCH)
    rest = twice.get("reports/overlap", limit=3, cursor=first["next_cursor"], **MARCH)
    fields = "order_id", "amount", "original_connector", "original_order_id", "matched_by"
    assert [tuple(item[name] for name in fields) for item in first["items"] + rest["items"]] == [
        ("an-hour-later", "25.00", "generic", "g1", "email_and_total"),
        ("earlier", "30.00", "generic", "g3", "email_and_total"),
        ("same-id", "11.00", "generic", "same-id", "order_id"),
        ("third", "31.00", "shop", "other-total", "email_and_total"),
    ]
    printed = run(reconcile, monkeypatch, twice.http, "overlap", "--client=twice").output
    assert re.search(r"till +third +shop +other-total +email_and_total .* 31.00 USD", printed)


def test_a_line_added_later_to_a_copy_is_a_copy_too(brand):
    lines = [bought("", "20", "02-01T10:00:00", "a"), bought("", "5", "03-09T10:00:00", "a", txn_id="2")]
    brand.send([line | {"order_id": "original"} for line in lines[:1]] + [sale("original", "5", None, txn_id="2")])
    brand.add("shop", role="revenue").send([line | {"order_id": "copy"} for line in lines])
    assert brand.coverage(**MARCH)["overlap"] == (1, "5.00")


def test_there_is_no_overlap_where_the_total_has_no_copy(twice):
    assert "overlap" not in twice.coverage(end="2026-02-28") | twice.coverage(connector="shop")


@pytest.mark.parametrize("filters", [MARCH, {"currency": "EUR"}])
def test_each_reason_lists_the_rows_that_coverage_counts(twice, filters):
    report = twice.get("reports/coverage", **filters)
    gaps = [gap for gap in report["gaps"] + report["excluded"] if gap["reason"] != "over_reversed"]
    assert gaps
    for gap in gaps:
        found = twice.rows("net_value", reason=gap["reason"], **filters)
        assert (len(found), sum(map(Decimal, found))) == (gap["rows"], Decimal(gap["amount"])), gap
        assert gap["meaning"] == REASON_MEANINGS[gap["reason"]]


def test_an_over_reversed_order_is_listed_whole(twice):
    assert twice.coverage(**MARCH)["over_reversed"] == (1, "-2.00")
    assert twice.rows("net_value", reason="over_reversed", **MARCH) == ["20.00", "5.00", "-7.00"]


@pytest.mark.parametrize("basis", ["event", "sale"])
def test_each_measure_and_group_has_a_list_that_adds_up_to_it(twice, basis):
    shared = {"to": "2026-02-28", "refund_basis": basis, "currency": "USD"}

    def total(**filters):
        return f"{sum(map(Decimal, twice.rows('net_value', reportable=True, **shared, **filters))):.2f}"

    products = twice.report(group_by="product", **shared)
    assert {group["key"]: total(product=group["key"] or "") for group in products["rows"]} == {
        group["key"]: group["net_revenue"] for group in products["rows"]
    }
    assert [total(upsell_sequence=step) for step in (0, 1)] == ["23.00" if basis == "sale" else "30.00", "5.00"]
    measures = {
        "initial_revenue": {"transaction_class": ["initial_sale", "initial_component"]},
        "inferred_upsell_revenue": {"transaction_class": "upsell", "classification_method": "fixed_24h"},
        "upsell_reversals": {"sale_class": "upsell"},
    }
    assert {name: total(**filters) for name, filters in measures.items()}.items() <= products["totals"].items()


def test_excluded_rows_can_be_listed_alone(twice):
    assert twice.rows("order_id", reportable=False) == ["declined"]


@pytest.mark.parametrize(("reason", "remedy"), [("typo", "overlap"), ("unreadable", "failures")])
def test_a_reason_without_rows_is_refused(twice, reason, remedy):
    reply = twice.http.get(f"{twice.path}/transactions", params={"reason": reason})
    assert (reply.status_code, remedy in reply.json()["detail"]) == (422, True)


def test_each_status_and_each_gap_that_a_connector_spells_out_has_a_meaning():
    code = "".join(path.read_text() for path in Path(connectors.__file__).parent.rglob("*.py"))
    gaps = set(re.findall(r'gap(?:=|": )"(\w+)"', code))
    assert gaps
    assert (gaps | set(Status)) - REASON_MEANINGS.keys() == {Status.PAID}
