import re
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest

from app.cli.commands import reconcile
from app.ledger.accounts import ConnectorAddress
from app.ledger.frames import to_classified_frame
from app.reports.reconciliation import queries
from tests.support.brand import sale
from tests.support.commands import run
from tests.support.rows import classify, row
from tests.vendors import shopify
from tests.vendors.checkout_champ import CheckoutChamp, item
from tests.vendors.shopify_admin import ShopifyAdmin, agreement, payment

AT, DAY = datetime(2026, 3, 2, 16, 30, tzinfo=UTC), timedelta(days=1)
MARCH = {"start": "2026-03-01", "end": "2026-03-31"}
AMOUNTS = "vendor_total", "excluded_total", "other_days", "ledger", "remainder"


def amounts(balance):
    return " ".join(balance[name] for name in AMOUNTS)


def days(brand, **query):
    """Each day's amounts, once the ledger's are seen to be the lifecycle report's."""
    report, lifecycle = brand.get("reports/reconciliation", **query), brand.report(group_by="day", **query)
    booked = {group["day"]: group["ledger"] for group in report["rows"] if Decimal(group["ledger"])}
    assert booked == {
        group["key"]: group["net_revenue"] for group in lifecycle["rows"] if Decimal(group["net_revenue"])
    }
    assert report["totals"]["ledger"] == lifecycle["totals"]["net_revenue"]
    return {group["day"]: amounts(group) for group in report["rows"]}


def write(runtime, brand, *rows):
    sales = runtime.store.sales(ConnectorAddress(brand.name, brand.connector))
    sales.write(to_classified_frame(classify(rows)), sales.read_next_stamp())


def test_excluded_undated_and_foreign_money_is_each_in_its_place(new_brand):
    brand = new_brand(timezone="America/New_York")
    brand.send(
        [
            sale("a", "64", "2026-03-31 23:30"),
            sale("b", "32", "2026-03-31 09:00", status="declined"),
            sale("c", "16", "2026-03-31 09:00", status="test"),
            sale("c", "8", "2026-04-01 09:00", type="refund"),
            sale("d", "4", None),
            sale("e", "2", "2026-03-31 09:00", currency="EUR"),
            sale("f", "1", None, currency="EUR", status="pending"),
        ]
    )
    march = {"2026-03-31": "112.00 48.00 0.00 64.00 0.00"}
    assert days(brand, **MARCH) == march
    assert days(brand) == march | {"2026-04-01": "-8.00 -8.00 0.00 0.00 0.00", None: "4.00 0.00 0.00 4.00 0.00"}
    report = brand.get("reports/reconciliation", **MARCH)
    assert [(balance["reason"], balance["currency"], amounts(balance)) for balance in report["left_out"]] == [
        ("other_currency", "EUR", "3.00 1.00 0.00 2.00 0.00"),
        ("undated", "USD", "4.00 0.00 0.00 4.00 0.00"),
    ]
    assert report["by_connector"][0]["explanation"] == (
        "The totals delivered come to 112.00 USD. Excluded: 32.00 declined, 16.00 test. The ledger has 64.00."
    )


def test_a_shopify_order_counts_once_though_its_upsell_falls_on_the_next_day(connect):
    with ShopifyAdmin() as store:
        made, paid = "2026-03-02T23:59:30Z", [payment(1, "54.60"), payment(2, "25.92")]
        edit = agreement("2026-03-03T00:00:40Z", (82, "25.92"))
        store.put(shopify.upsold(created_at=made), payments=paid, agreements=[edit])
        shop = connect(store)
        shop.deliver(store.webhook("7001"), shopify.webhook("refunds/create", shopify.refund("9.00", (81, "5", "1"))))
    second, third = {"2026-03-02": "80.52 0.00 -25.92 54.60 0.00"}, {"2026-03-03": "0.00 0.00 25.92 25.92 0.00"}
    assert days(shop) == second | third | {"2026-04-03": "-9.00 0.00 0.00 -9.00 0.00"}
    assert (days(shop, end="2026-03-02"), days(shop, start="2026-03-03", end="2026-03-03")) == (second, third)


def test_rows_that_miss_their_total_are_named_even_if_they_cancel_out(brand, runtime, monkeypatch):
    def line(order, txn, amount, total, **fields):
        names = {"client": brand.name, "connector": brand.connector, "record_id": "order"}
        return row(order, txn, amount, order_total=Decimal(total), **names | fields)

    write(
        runtime,
        brand,
        *(line("whole", "1", "60", "100"), line("whole", "2", "40", "100")),
        *(line("whole", f"refund:{n}", "-5", "-10", is_refund=True, record_id="shared") for n in (1, 2)),
        line("whole", "chargeback:1", "-20", "100", is_chargeback=True),
        *(line("short", "1", "30", "50"), line("short", "2", "17", "50", hour=24)),
        *(line("over", "1", "12", "10"), line("also over", "1", "11", "10")),
        line("next day", "1", "1", "8", hour=24),
    )
    assert days(brand) == {"2026-03-02": "140.00 0.00 -17.00 123.00 0.00", "2026-03-03": "8.00 0.00 17.00 18.00 7.00"}
    monkeypatch.setattr(queries, "ORDERS_A_DAY", 2)
    first = brand.get("reports/reconciliation")["rows"][0]
    assert [(order["order_id"], order["remainder"]) for order in first["orders"]] == [
        ("short", "3.00"),
        ("over", "-2.00"),
    ]
    assert (first["unbalanced_orders"], "3 orders" in first["explanation"]) == (3, True)

    result = run(reconcile, monkeypatch, brand.http, "reconcile", f"--client={brand.name}")
    assert result.exit_code == 1
    assert re.search(r"Total +148.00 +0.00 +0.00 +141.00 +7.00", result.output)
    assert re.search(r"next day +2026-03-03 +generic +8.00 +1.00 +7.00", result.output)


@pytest.fixture
def crm():
    with CheckoutChamp() as crm:
        yield crm


def test_the_vendors_summary_is_compared_over_its_own_days_and_shows_what_never_arrived(crm, connect, monkeypatch):
    late = crm.transact(AT + DAY / 2, "90.00", items=[item("70.00"), item("20.00", "UPSALE")])
    crm.charge_back(late, "40.00", AT + 2 * DAY)
    crm.reverse(late, "5.00", AT + 2 * DAY)
    crm.transact(AT + 2 * DAY, "30.00", billingCycleNumber=2)
    crm.transact(AT + 2 * DAY, "9.00", responseType="SOFT_DECLINE")
    crm.sell(AT + 4 * DAY, "1.00")
    crm.garble(lost := crm.sell(AT + 4 * DAY, "7.00"))
    crm.transact(AT + 5 * DAY, "3.00", currencyCode="EUR")
    crm.before_reply = lambda asked: "summary" in asked.path and crm.restate(crm.orders[lost][0], totalAmount="7.00")
    # Noon in Tokyo, where a chargeback's date is stored, is the day before in New York.
    brand = connect(crm, timezone="Asia/Tokyo")
    assert brand.pull(**MARCH)["warnings"] == []

    report = brand.get("reports/reconciliation", **MARCH)
    assert amounts(report["totals"]) == "85.00 9.00 0.00 76.00 0.00"
    [summary] = report["vendor_summaries"]
    assert [(day["day"], *list(day["figures"][-1].values())[1:], day["agrees"]) for day in summary["days"]] == [
        ("2026-03-02", "90.00", "90.00", "0.00", True),
        ("2026-03-04", "-15.00", "-15.00", "0.00", True),
        ("2026-03-06", "8.00", "1.00", "7.00", False),
        ("2026-03-07", "3.00", "0.00", None, False),
    ]
    result = run(reconcile, monkeypatch, brand.http, "reconcile", f"--client={brand.name}")
    assert (result.exit_code, "differs in new sales by 7.00" in result.output) == (0, True)


def test_a_user_who_may_not_read_the_summary_still_pulls_sales(crm, connect):
    crm.sell(AT, "5.00")
    crm.grants_summary = False
    brand = connect(crm, vendor="konnektive")
    job = brand.pull(**MARCH)
    assert (job["status"], brand.totals(), brand.health()["status"]) == ("succeeded", "5.00", "ok")
    assert "Grant it the transactions/summary" in job["warnings"][0]
    [summary] = brand.get("reports/reconciliation")["vendor_summaries"]
    assert (summary["days"], "transactions/summary" in summary["explanation"]) == ([], True)
