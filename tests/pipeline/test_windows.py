"""The window, through the real intake and store."""

from datetime import UTC, datetime, timedelta

from tests.support.brand import sale

I, U = "initial_sale", "upsell"  # noqa: E741


def at(hours):
    return (datetime(2026, 3, 2, tzinfo=UTC) + timedelta(hours=hours)).isoformat()


def test_a_late_sale_moves_every_later_window(brand):
    brand.send(*(sale(f"o{hour}", "10", at(hour)) for hour in (20, 40, 60)))
    assert brand.rows("transaction_class") == [I, U, I]
    brand.send(sale("o00", "10", at(0)))
    assert brand.rows("transaction_class") == [I, U, I, U]
    assert brand.replay(full=True)["rows_written"] == 0


def test_a_window_is_24_hours_of_real_time_across_a_clock_change(new_brand):
    brand = new_brand(timezone="America/New_York")
    brand.send([sale("a", "10", "2026-03-07 12:00"), sale("b", "10", "2026-03-08 12:30")])
    assert brand.rows("transaction_class") == [I, U]


def test_the_horizon_of_a_routine_replay_cuts_no_window(brand):
    now = datetime.now(UTC)
    brand.send([sale(f"o{i}", "10", (now - timedelta(age)).isoformat()) for i, age in enumerate([400.5, 399.8, 399.3])])
    job = brand.replay()
    assert job["rows_written"] == 0
    assert brand.rows("transaction_class") == [I, U, I]


def test_moving_a_sale_to_another_customer_reclassifies_both(brand):
    brand.send(sale("a", "50.00", at(10)), sale("b", "20.00", at(11)))
    brand.send(sale("a", "50.00", at(10), customer="c2"))
    assert brand.rows("transaction_class") == [I, I]
    brand.send(sale("c", "5.00", at(12)))
    assert brand.rows("transaction_class", "initial_order_id") == [(I, "a"), (I, "b"), (U, "b")]


def test_a_refund_of_a_test_sale_is_excluded_with_it_even_if_it_comes_first(brand):
    brand.send(sale("credit", "10.00", type="refund", customer=None, parent_txn_id="t1"))
    brand.send(sale("a", "10.00", txn_id="t1", status="test"))
    assert brand.coverage() == {"test": (2, "0.00")}
    assert brand.totals("unknown_revenue", "refunds") == ["0.00", 0]


def test_buyers_without_an_email_are_not_one_customer(brand):
    brand.send([sale("a", "10", at(1), None, email=""), sale("b", "10", at(2), None, email=" ")])
    assert brand.rows("transaction_class", "classification_method") == [("unknown", "missing_identity")] * 2


def test_windows_do_not_cross_connectors(brand):
    brand.send(sale("a", "10", at(1)))
    brand.add("second", role="revenue").send(sale("a", "10", at(2)))
    assert brand.totals("initial_sales", "upsells", "unique_orders") == [2, 0, 2]
