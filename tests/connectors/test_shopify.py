import json
from decimal import Decimal

import pytest

from app.connectors.shopify.webhook import verify
from app.ledger.accounts import Secrets
from tests.support.brand import ok, sample
from tests.vendors.shopify import SECRET, dispute, line, money_set, order, refund, upsold, webhook

OFFER = [{"name": "_ocu_offer_id", "value": "12345"}]
LATER = "2026-04-03T09:00:00-04:00"
REVERSALS = ("initial_reversals", "upsell_reversals", "other_reversals")


def created(body, **headers):
    return webhook("orders/create", body, **headers)


def updated(body, **headers):
    return webhook("orders/updated", body, **headers)


def test_the_signature_of_a_known_body():
    headers = {"shopify-hmac-sha256": "H19jdkTt0bdVHJbmH87mtfSa7ud+merMEAWsvbbRGkY="}
    assert verify(Secrets(webhook_secret="test-secret"), headers, b'{"id":1}')
    assert not verify(Secrets(webhook_secret="test-secret"), headers, b'{"id":2}')
    assert not verify(Secrets(), headers, b'{"id":1}')


def test_another_store_of_the_same_app_is_refused(shop):
    credentials = {"shop": "tea.myshopify.com", "client_id": "1", "client_secret": SECRET}
    ok(shop.http.put(shop.connector_path, json={"webhook_secret": None, "credentials": credentials}))
    assert shop.post(*created(order("5.00"))).status_code == 200
    assert shop.post(*created(order("5.00"), **{"X-Shopify-Shop-Domain": "other.myshopify.com"})).status_code == 401


def test_lines_share_the_total_to_the_cent(shop):
    shop.deliver(created(order("100.00", *(line(i, "30.00") for i in (1, 2, 3)))))
    assert shop.rows("net_value") == ["33.34", "33.33", "33.33"]
    assert shop.rows("transaction_class") == ["initial_sale", "initial_component", "initial_component"]


def test_a_row_holds_the_orders_facts_and_nothing_personal(shop):
    site = "/products/tea?utm_source=facebook&UTM_Campaign=spring+sale&utm_term=buyer%40example.com&phone=5555550123"
    engraved = line(81, "5.00", properties=[{"name": "Engraving", "value": "Given Family"}])
    shop.deliver(created(order("5.00", engraved, landing_site=site, refunds=[refund("1.00")])))
    [sale, _] = shop.rows(order_id="7001")
    assert shop.rows(order_id="#1042") == shop.rows(order_id="7001")
    assert (sale["transaction_at"], sale["product_id"]) == ("2026-03-02T16:30:00Z", "SKU-81")
    assert (sale["utm_source"], sale["utm_campaign"], sale["utm_term"]) == ("facebook", "spring sale", "[email]")
    assert not [
        word for word in ("example.com", "Given", "555555", "Street") if word in json.dumps(shop.rows(), default=str)
    ]


def test_an_earlier_state_with_the_same_update_time_does_not_win(shop):
    pending = created(order("45.00", financial_status="pending"))
    shop.deliver(updated(order("45.00")), pending, pending)
    assert shop.totals() == "45.00"


@pytest.mark.parametrize(
    ("fields", "status"),
    [
        ({"test": True}, "test"),
        ({"financial_status": "authorized"}, "pending"),
        ({"financial_status": "voided", "cancelled_at": LATER}, "voided"),
        ({"financial_status": "pending", "cancelled_at": LATER}, "voided"),
        ({"financial_status": "something_new"}, "unrecognized"),
        ({"tags": "vip, from [CC]"}, "mirrored"),
    ],
)
def test_an_order_where_no_money_moved_is_excluded_with_its_refund(new_brand, fields, status):
    shop = new_brand(vendor="shopify", options={"mirrored_tags": ["From [cc]"]})
    shop.deliver(created(order("20.00", **fields)), webhook("refunds/create", refund("5.00")))
    assert (shop.totals(), shop.coverage()) == ("0.00", {status: (2, "15.00")})


def test_a_cancelled_order_that_was_paid_still_counts(shop):
    shop.deliver(webhook("orders/cancelled", order("20.00", cancelled_at=LATER, source_name="shopify_draft_order")))
    assert shop.totals("initial_revenue") == ["20.00"]


def test_a_test_delivery_is_not_money(shop):
    shop.deliver(webhook("disputes/create", dispute("9.00"), **{"X-Shopify-Test": "true"}))
    assert shop.coverage() == {"test": (1, "-9.00")}


@pytest.mark.parametrize(
    ("fields", "kind"),
    [
        ({"source_name": "subscription_contract"}, "rebill"),
        ({"source_name": "subscription_contract_checkout_one"}, "rebill"),
        ({"source_name": "294517", "tags": "Subscription, Subscription Recurring Order"}, "rebill"),
        ({"tags": "Recurring Order #2"}, "rebill"),
        ({"source_name": "294517", "tags": "Subscription, Subscription First Order"}, "upsell"),
    ],
)
def test_a_renewal_is_a_rebill_even_with_inherited_offer_marks(shop, fields, kind):
    shop.deliver(created(order("9.00", line(81, "9.00", properties=OFFER), **fields)))
    assert shop.rows("transaction_class") == [kind]


def test_a_paid_offer_is_an_upsell_and_a_free_gift_is_not(shop):
    gift = [{"name": "_ocu_free_product_tier_id", "value": "1"}, *OFFER]
    lines = [
        line(1, "40.00", properties=[{"name": "_ocu_offer_data", "value": None}]),
        line(2, "10.00", properties=OFFER),
        line(3, "10.00", properties={"name": "_ocu_product_page_id", "value": 7}),
        line(4, "5.00", discount="5.00", properties=gift),
        line(5, "0.00", properties=OFFER),
    ]
    shop.deliver(created(order("66.00", *lines)))
    assert shop.rows("upsell_sequence") == [None, 1, 2, None, None]
    assert shop.totals("initial_revenue", "explicit_upsell_revenue", "take_rate") == ["44.00", "22.00", 1]


def test_a_post_purchase_tag_alone_makes_nothing_an_upsell(shop):
    delivery = updated(upsold())
    shop.deliver(delivery)
    before = shop.rows()
    assert shop.totals("initial_revenue", "upsells") == ["52.51", 0]
    assert shop.coverage() == {"awaiting_enrichment": (1, "28.01")}
    shop.deliver(delivery)
    assert shop.rows() == before


def test_an_unpaid_upsell_is_a_pending_balance_and_then_neither_revenue_nor_refund(shop):
    shop.deliver(updated(upsold(financial_status="partially_paid", total_outstanding="25.92")))
    assert (shop.totals(), shop.coverage()["pending"]) == ("54.60", (1, "25.92"))

    removed = upsold(current_total_price="54.60", refunds=[refund(None, (82, "24", "1.92"))])
    removed["line_items"][1]["current_quantity"] = 0
    shop.deliver(updated(removed), webhook("refunds/create", removed["refunds"][0]))
    assert shop.totals("net_revenue", "initial_revenue", "upsells", "refunds") == ["54.60", "54.60", 0, 0]
    assert shop.coverage() == {"voided": (1, "25.92")}

    removed["refunds"].append(refund("54.60", (81, "45", "3.60"), id=502))
    shop.deliver(updated(removed | {"financial_status": "refunded", "current_total_price": "80.52"}))
    assert shop.totals("net_revenue", "initial_revenue") == ["0.00", "54.60"]


@pytest.mark.parametrize(
    ("fields", "adjustments", "net"),
    [
        ({"total_outstanding": "-113.00"}, [], "226.00"),
        ({}, [{"kind": "refund_discrepancy", "amount": "113.00"}], "226.00"),
        ({}, [], "113.00"),
    ],
    ids=["paid, and owed back", "paid, and restocked without cash", "never paid"],
)
def test_a_removed_unit_counts_only_if_its_cash_was_kept(shop, fields, adjustments, net):
    refunds = [refund(None, (81, "113", "0"), order_adjustments=adjustments)]
    edited = order("226.00", line(81, "113.00", 2, current_quantity=1), current_total_price="113.00", refunds=refunds)
    shop.deliver(updated(edited | fields))
    assert shop.totals() == net
    assert sum(map(Decimal, shop.rows("net_value"))) == 226


@pytest.mark.parametrize("attempt", [None, "100.00"], ids=["no refund", "a refund that failed"])
def test_a_cancellation_that_returns_no_cash_leaves_the_sale(shop, attempt):
    emptied = {"current_total_price": "0.00", "refunds": [refund(attempt, (81, "100", "0"), status="failure")]}
    shop.deliver(updated(order("100.00", line(81, "100.00", current_quantity=0), cancelled_at=LATER, **emptied)))
    assert shop.totals() == "100.00"


@pytest.mark.parametrize("current", ["54.60", "44.60"])
def test_a_refund_of_cash_alone_does_not_pay_for_a_removed_upsell(shop, current):
    refunds = [refund(None, (82, "24", "1.92")), refund("10.00", id=502)]
    removed = upsold(current_total_price=current, financial_status="partially_refunded", refunds=refunds)
    removed["line_items"][1]["current_quantity"] = 0
    shop.deliver(updated(removed))
    assert shop.totals() == "44.60"


def test_an_unreadable_refund_does_not_take_its_order_with_it(shop):
    shop.deliver(updated(order("20.00", financial_status="partially_refunded", refunds=[refund("NaN")])))
    assert (shop.totals(), len(shop.failures())) == ("20.00", 1)


def test_a_refund_is_subtracted_once_however_it_arrives(shop):
    part = refund("12.00", (82, "12", "0"))
    lines = line(81, "58.00"), line(82, "12.00", current_quantity=0)
    after = order("70.00", *lines, current_total_price="58.00", financial_status="partially_refunded", refunds=[part])
    shop.deliver(
        webhook("refunds/create", part), updated(after | {"updated_at": LATER}), webhook("refunds/create", part)
    )
    assert shop.totals("unique_orders", "refunds", "net_revenue") == [1, 1, "58.00"]
    assert len(set(shop.rows("customer_identity_sha"))) == 1


def test_a_whole_refund_is_split_between_lines_and_the_rest(shop):
    lines = line(81, "25.00", 2, discount="5.00", tax="3.60"), line(82, "24.00", tax="1.92", properties=OFFER)
    shop.deliver(created(order("80.52", *lines)))
    shop.deliver(webhook("refunds/create", refund("80.52", (81, "45", "3.60"), (82, "24", "1.92"))))
    assert shop.totals(*REVERSALS, "take_rate") == ["-48.60", "-25.92", "-6.00", 1]
    assert shop.coverage() == {}


def test_refunded_lines_are_scaled_down_to_the_cash(shop):
    shop.deliver(webhook("refunds/create", refund("10.00", (81, "20", "0"), (82, "10", "0"))))
    assert shop.rows("parent_txn_id", "net_value") == [("81", "-6.67"), ("82", "-3.33")]


def test_tax_is_not_added_to_a_subtotal_that_holds_it(shop):
    shipping = {
        "refund_shipping_lines": [{"subtotal_amount_set": money_set("5")}],
        "order_adjustments": [{"kind": "shipping_refund", "amount": "-5.00"}],
    }
    shop.deliver(created(order("125.00", line(81, "120.00", tax="20.00"), taxes_included=True)))
    shop.deliver(webhook("refunds/create", refund("125.00", (81, "120", "20"), **shipping)))
    assert shop.totals(*REVERSALS) == ["-120.00", "0.00", "-5.00"]


def test_a_refund_counts_once_its_transaction_succeeds(shop):
    unsettled = webhook("refunds/create", refund("5.00", status="pending"))
    shop.deliver(created(order("20.00")), unsettled)
    assert (shop.totals(), shop.coverage()) == ("20.00", {"pending": (1, "-5.00")})
    shop.deliver(updated(order("20.00", updated_at=LATER, refunds=[refund("5.00")])), unsettled)
    assert (shop.totals(), shop.coverage()) == ("15.00", {})


def test_a_refund_in_the_buyers_currency_is_not_taken_for_the_shops(shop):
    foreign = refund("18.00", (81, "20", "0"), currency="EUR")
    foreign["refund_line_items"][0]["subtotal_set"] = money_set("20.00", presentment="18.00")
    shop.deliver(created(order("20.00")), webhook("refunds/create", foreign))
    assert shop.report()["other_currencies"] == [{"currency": "EUR", "rows": 1, "amount": "-18.00"}]
    assert shop.totals() == "20.00"


def test_a_dispute_is_a_chargeback_until_it_is_won(shop):
    opened = webhook("disputes/create", dispute("20.00"))
    shop.deliver(
        webhook("disputes/create", dispute("20.00", type="inquiry"), "2026-05-01T00:00:00Z"), created(order("20.00"))
    )
    assert shop.totals("chargebacks") == [0]
    shop.deliver(opened)
    assert shop.totals("chargeback_amount", "other_reversals", "initial_sales") == ["-20.00", "-20.00", 1]
    shop.deliver(webhook("disputes/update", dispute("20.00", "won")), opened)
    assert shop.totals("chargebacks", "net_revenue") == [0, "20.00"]
    shop.deliver(webhook("disputes/update", dispute("20.00", "lost")))
    assert shop.totals() == "0.00"


def test_a_deletion_takes_the_orders_reversals_and_promotes_its_upsell(shop):
    second = order("9.00", id=7002, created_at="2026-03-02T11:35:00-05:00")
    shop.deliver(created(order("20.00")), created(second), webhook("refunds/create", refund("5.00")))
    shop.deliver(webhook("orders/delete", {"id": 7001}), webhook("disputes/create", dispute("15.00")))
    assert shop.rows("order_id", "transaction_class") == [("7002", "initial_sale")]


def test_a_deletion_is_remembered_when_it_comes_first(shop):
    shop.deliver(webhook("orders/delete", {"id": 7001}), created(order("20.00")))
    assert shop.rows() == []


def test_an_orders_body_sent_again_as_a_deletion_deletes_nothing(shop):
    shop.deliver(created(order("20.00")), webhook("orders/delete", order("20.00")))
    assert (shop.totals(), shop.health()["failed"]) == ("20.00", 1)


@pytest.mark.parametrize("topic", ["customers/update", "order_transactions/create", "new/topic"])
def test_a_topic_without_money_is_acknowledged_and_not_kept(shop, topic):
    assert ok(shop.post(*webhook(topic, {"id": 1}))) == {"stored": False}
    assert shop.health()["connectors"][0]["last_webhook_at"] is None


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (order("NaN"), "total_price is out of range"),
        (order("5.00", line(81, "NaN")), "not a number"),
        (order("5.00", line(81, "1e999999")), "out of range"),
        (order("5.00", currency="ZZZ"), "currency ZZZ is unknown"),
        (order("5.00", created_at="9999-01-01T00:00:00Z"), "created_at is out of range"),
        (order("5.00", line_items="buyer@example.com"), "`$.line_items`"),
        (b"<order/>", "not a Shopify order"),
        (b'{"x":' + b"[" * 200_000, "not a Shopify order"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_order_fails_alone(shop, body, cause):
    shop.deliver(created(body), created(order("7.00", id=7002)))
    [failure] = shop.failures()
    assert cause in failure["cause"]
    assert "example.com" not in failure["cause"]
    assert shop.totals() == "7.00"


def test_shopifys_own_reference_bodies_are_all_read(shop):
    for file in sorted(sample("shopify/webhooks-2026-07").glob("*.json")):
        reference = json.loads(file.read_text())
        if reference["name"] != "orders/delete":
            shop.deliver(webhook(reference["name"], reference["response"]))
    assert shop.failures() == []
    assert shop.totals() == "0.00"
    sales = [Decimal(amount) for amount in shop.rows("net_value", currency="USD")]
    assert (sum(a for a in sales if a > 0), sum(a for a in sales if a < 0)) == (Decimal("404.95"), -85)
