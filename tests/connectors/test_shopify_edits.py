"""Shopify orders that were edited, imported or paid for in an unusual way."""

import json
from decimal import Decimal
from itertools import permutations

import pytest

from tests.support.brand import SAMPLES
from tests.vendors.shopify import dispute, line, order, refund, upsold, webhook
from tests.vendors.shopify_admin import ShopifyAdmin, agreement, payment
from tests.vendors.shopify_export import csv_of, lines_of

EXPORTS = SAMPLES.parent / "exports"
EXPECTED = json.loads((EXPORTS / "expected.json").read_text()) if EXPORTS.is_dir() else {}
DAY, EDITED = "2026-03-02", "2026-03-02T16:31:12Z"
SPLIT = ("initial_revenue", "upsell_revenue", "net_revenue")
FACTS = ("product_id", "net_value", "tax", "shipping", "transaction_at", "transaction_class", "coupon")
DELIVERY = [{"price": "6.00", "discount_allocations": [], "tax_lines": []}]


def edit(*added, removed=(), at=EDITED):
    additions, removals = ([{"id": its_id, "delta": 1} for its_id in ids] for ids in (added, removed))
    changes = {"line_items": {"additions": additions, "removals": removals}}
    return webhook("orders/edited", {"order_edit": {"id": 9, "order_id": 7001, "created_at": at} | changes})


def edited(**fields):
    """The order that `upsold` makes, but from an app that leaves no tag."""
    details = {"shipping_lines": DELIVERY, "total_tax": "5.52", "discount_codes": [{"code": "SPRING"}]}
    return upsold(tags="", **details) | fields


@pytest.fixture
def store():
    with ShopifyAdmin() as store:
        yield store


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in EXPECTED if name.endswith(".jsonl")])
def test_a_stores_webhooks_give_their_totals_in_every_order(new_brand, name):
    events = [json.loads(text) for text in (EXPORTS / name).read_text().splitlines()]
    expected = EXPECTED[name]["expected"]
    for arrivals in permutations([webhook(event["topic"], event["body"]) for event in events]):
        shop = new_brand(vendor="shopify")
        shop.deliver(*arrivals)
        assert shop.totals(*expected) == list(expected.values())


def test_an_edit_gives_the_same_rows_by_webhook_as_by_pull(shop, store, connect):
    shop.deliver(edit(82), webhook("orders/updated", edited()))
    store.put(edited(), agreements=[agreement(EDITED, (82, "25.92"), app="AfterSell")])
    pulled = connect(store)
    pulled.pull(DAY, DAY)
    assert shop.rows(*FACTS) == pulled.rows(*FACTS)
    assert shop.totals(*SPLIT, "inferred_upsells", "tax", "shipping") == ["54.60", "25.92", "80.52", 1, "5.52", "6.00"]


def test_an_order_has_the_same_totals_by_webhook_pull_and_export(new_brand, shop, store, connect):
    body = edited(billing_address={"country_code": "NZ"})
    shop.deliver(webhook("orders/paid", body))
    store.put(body, payments=[payment(1, "80.52")])
    pulled = connect(store)
    pulled.pull(DAY, DAY)
    exported = new_brand(vendor="shopify")
    cells = {"Taxes": "5.52", "Shipping": "6.00", "Discount Code": "SPRING", "Billing Country": "NZ"}
    exported.load(csv_of(lines_of(body, **cells)))

    assert shop.report()["totals"] == pulled.report()["totals"] == exported.report()["totals"]
    assert shop.rows(*FACTS, "country") == exported.rows(*FACTS, "country")
    assert shop.totals("tax", "shipping", "unsplit_revenue") == ["5.52", "6.00", "0.00"]


def test_a_pull_keeps_the_country_and_the_edit_that_webhooks_gave(store, connect):
    body = edited(billing_address={"country_code": "NZ"})
    store.put(body, agreements=[agreement(EDITED, (82, "25.92"), app="Rebuy")])
    shop = connect(store)
    shop.deliver(webhook("orders/updated", body), edit(82))
    shop.pull(DAY, DAY)
    assert shop.rows("country", "transaction_class") == [("NZ", "initial_sale"), ("NZ", "upsell")]
    assert shop.pull(DAY, DAY)["rows_written"] == 0


def test_a_line_added_days_later_is_a_new_checkout(shop):
    later = "2026-03-05T09:00:00Z"
    shop.deliver(webhook("orders/updated", edited(updated_at=later)), edit(82, at=later))
    assert shop.totals("checkouts", "upsells") == [2, 0]


def test_the_replacement_in_an_exchange_is_no_upsell(shop):
    shop.deliver(webhook("orders/updated", edited()), edit(82, removed=[81]))
    assert (shop.totals("upsells"), shop.failures()) == ([0], [])


def test_a_tagged_checkout_is_in_the_take_rate_before_its_upsell_is_known(shop):
    shop.deliver(
        webhook("orders/updated", upsold()), webhook("orders/paid", order("9.00", id=2, email="b@example.com"))
    )
    assert shop.totals("checkouts", "upsold_checkouts", "take_rate", "upsells") == [2, 1, 0.5, 0]


def test_a_unit_that_was_removed_and_refunded_without_a_line_is_taken_off_once(shop):
    removal = refund(None, (81, "24.00", "0"), id=500)
    changes = {"current_total_price": "24.00", "financial_status": "partially_refunded"}
    body = order("48.00", line(81, "24.00", 2, current_quantity=1), refunds=[removal, refund("24.00")], **changes)
    shop.deliver(webhook("orders/updated", body))
    assert shop.totals("net_revenue", "refund_amount") == ["24.00", "-24.00"]


@pytest.mark.parametrize("arrivals", [(0, 1, 2), (2, 1, 0)])
def test_a_reversal_shows_its_orders_name_product_and_dimensions(shop, arrivals):
    body = order("50.00", billing_address={"country_code": "NZ"})
    events = webhook("orders/paid", body), webhook("refunds/create", refund("5.00"))
    events += (webhook("disputes/create", dispute("45.00")),)
    shop.deliver(*(events[number] for number in arrivals))
    found = shop.rows("order_name", "product_name", "country", order_id="1042")
    assert found == [("#1042", "Product 81", "NZ")] * 3


def test_a_won_dispute_leaves_revenue_and_stays_in_the_dispute_rate(shop):
    shop.deliver(webhook("orders/paid", order("50.00")), webhook("disputes/create", dispute("50.00")))
    shop.deliver(webhook("disputes/update", dispute("50.00", "won")))
    assert shop.totals("net_revenue", "chargebacks", "disputes", "dispute_rate") == ["50.00", 0, 1, 1.0]
    assert shop.coverage() == {"withdrawn": (1, "-50.00")}


def test_a_refund_of_two_lines_is_one_refunded_order_and_takes_back_their_tax(shop):
    cash = refund("50.22", (81, "22.50", "1.80"), (82, "24.00", "1.92"))
    shop.deliver(webhook("orders/updated", edited(refunds=[cash])))
    assert shop.totals("refunds", "refunded_orders") == [2, 1]
    assert Decimal(shop.totals("tax")[0]) == Decimal("5.52") - Decimal("3.72")
