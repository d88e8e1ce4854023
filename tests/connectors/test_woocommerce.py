from datetime import UTC, datetime, timedelta

import pytest

from app.connectors import VENDORS
from app.ledger.accounts import Secrets
from tests.connectors.contract import NOON, RANGE, Contract
from tests.support.brand import ok
from tests.vendors import stripe, woocommerce
from tests.vendors.simulator import Reply
from tests.vendors.woocommerce import WooCommerce, dated, line, sign

LATER = NOON + timedelta(minutes=5)
NEXT_DAY = NOON + timedelta(days=1)


class TestContract(Contract):
    simulator = WooCommerce


@pytest.fixture
def vendor(unpaced):
    with WooCommerce() as vendor:
        yield vendor


@pytest.fixture
def brand(connect, vendor):
    return connect(vendor)


@pytest.fixture
def keyless(new_brand):
    return new_brand(vendor="woocommerce", webhook_secret=woocommerce.SECRET, timezone="Asia/Tokyo")


def test_the_signature_is_keyed_by_the_secret_without_its_html_entities():
    def is_verified(secret, signature):
        headers = {"x-wc-webhook-signature": signature}
        return VENDORS["woocommerce"].verify(Secrets(webhook_secret=secret), headers, b'{"id":16}')

    assert is_verified("examplesecret", "Y1R0Qn992KkChcFgqsqFm985wV/SVWeUN9h8yU/ukMw=")
    assert is_verified("a&amp;b&copy", sign({"id": 16}, secret="a&b&copy")[1]["X-WC-Webhook-Signature"])
    assert not is_verified(None, sign({"id": 16}, secret="")[1]["X-WC-Webhook-Signature"])


def test_only_the_exact_ping_is_answered_without_a_signature(keyless):
    ping = keyless.post(b"webhook_id=12", {})
    assert (ping.status_code, ping.json()) == (200, {"stored": False})
    assert keyless.health()["connectors"][0]["refused"] == 0
    assert keyless.post(b"webhook_id=12&id=1", {}).status_code == 401


def test_orders_with_one_delivery_id_all_count_at_their_gmt_time_once_paid(keyless, vendor):
    orders = [vendor.sell(NOON, "10.00", customer=n, status="pending", **dated("paid", None)) for n in (1, 2)]
    created = [vendor.webhook(order, "order.created") for order in orders]
    keyless.deliver(*created)
    assert keyless.totals() == "0.00"
    for order in orders:
        vendor.change(order, LATER, status="processing", **dated("paid", LATER))
    keyless.deliver(*map(vendor.webhook, orders), *created)
    assert keyless.rows("transaction_at", "excluded_as") == [(f"{LATER:%Y-%m-%dT%H:%M:%SZ}", None)] * 2


def test_two_states_of_one_second_are_ordered_by_their_arrival(keyless, vendor):
    order = vendor.sell(NOON, "10.00")
    keyless.deliver(vendor.webhook(order))
    vendor.change(order, NOON, total="12.00")
    keyless.deliver(vendor.webhook(order))
    assert keyless.totals() == "12.00"


def test_a_deletion_needs_a_bare_id_and_a_restored_order_comes_back(brand, vendor):
    order = vendor.sell(NOON, "10.00")
    brand.deliver(vendor.webhook(order), sign({"id": int(order)}, "product.deleted"))
    vendor.change(order, total="11.00")
    brand.deliver(vendor.webhook(order, "order.deleted"))
    assert (brand.totals(), "not a deletion" in brand.failures()[0]["cause"]) == ("10.00", True)
    vendor.change(order, status="trash")
    brand.deliver(sign({"id": int(order)}, "order.deleted"))
    assert brand.totals() == "0.00"
    vendor.change(order, status="processing")
    brand.deliver(vendor.webhook(order, "order.restored"))
    assert brand.totals() == "11.00"


def test_each_status(brand, vendor):
    cases = [
        ("completed", False, None),
        ("refunded", True, None),
        ("on-hold", False, "pending"),
        ("on-hold", True, None),
        ("failed", False, "declined"),
        ("cancelled", False, "voided"),
        ("cancelled", True, None),
        ("wcf-main-order", True, None),
        ("a-plugins-own", False, "unrecognized"),
    ]
    for status, is_paid, _ in cases:
        vendor.sell(NOON, "10.00", status=status, **dated("paid", NOON if is_paid else None))
    brand.deliver(vendor.webhook(vendor.sell(NOON, "10.00", status="checkout-draft")))
    brand.pull(**RANGE)
    assert brand.rows("excluded_as") == [excluded for *_, excluded in cases]
    assert brand.coverage()["cancelled_after_payment"] == (1, "10.00")


def test_a_refund_is_read_again_for_its_date_and_its_lines(brand, keyless, vendor):
    tea, pot = line("tea", "30.00", "3.00"), line("pot", "60.00", "6.00")
    order = vendor.sell(NOON, "104.50", lines=[tea, pot], total_tax="9.50", shipping_total="5.00")
    vendor.refund(order, "38.50", NEXT_DAY, (tea, "30.00", "3.00"), shipping_lines=[line("post", "-5.00", "-0.50")])
    vendor.refund(order, "1.00", NEXT_DAY, refunded_payment=False)
    for each in (keyless, brand):
        each.deliver(vendor.webhook(order))
    assert (keyless.totals(), keyless.coverage()) == ("65.00", {"undated_refund": (1, "-39.50")})
    assert brand.totals("net_revenue", "tax", "shipping", end=NOON.date()) == ["104.50", "9.50", "5.00"]
    assert brand.rows("net_value", "sale_txn_id", "tax", "shipping", transaction_class="refund") == [
        ("-5.50", None, "-0.50", "-5.00"),
        ("-33.00", str(tea["id"]), "-3.00", "0.00"),
        ("-1.00", None, None, None),
    ]
    assert brand.coverage() == {"manual_refund": (1, "-1.00")}
    assert brand.pull(**RANGE)["rows_written"] == 0
    assert brand.get("reports/reconciliation")["totals"]["remainder"] == "0.00"


def test_a_refund_that_an_admin_deletes_goes_with_the_next_read(brand, vendor):
    order = vendor.sell(NOON, "50.00")
    vendor.refund(order, "8.00", NEXT_DAY)
    brand.pull(**RANGE)
    vendor.orders[order]["refunds"] = vendor.refunds[order] = []
    brand.pull(**RANGE)
    assert brand.totals() == "50.00"


@pytest.mark.parametrize("mark", ["_cartflows_upsell", "_cartflows_downsell", "_upstroke_purchase"])
def test_an_upsell_that_joins_its_order_is_found_and_a_bump_is_none(keyless, vendor, mark):
    lines = [line("tea", "50.00"), line("spoon", "5.00", _bump_purchase="yes")]
    order = vendor.sell(NOON, "55.00", lines=lines, marks={"_wfacp_post_id": "31", "_wfocu_funnel_id": "9"})
    keyless.deliver(vendor.webhook(order))
    vendor.change(order, LATER, total="75.00", line_items=[*lines, line("pot", "20.00", **{mark: "yes"})])
    keyless.deliver(vendor.webhook(order))
    assert keyless.totals("initial_revenue", "explicit_upsell_revenue", "take_rate") == ["55.00", "20.00", 1]
    assert set(keyless.rows("funnel")) == {"31"}


@pytest.mark.parametrize("plugin", ["CartFlows", "FunnelKit"])
def test_an_upsell_in_an_order_of_its_own_is_found_and_its_renewal_is_a_rebill(brand, vendor, plugin):
    first = vendor.sell(NOON, "50.00", marks={"_wcf_flow_id": 12})
    if plugin == "CartFlows":
        marks, fields = {"_cartflows_offer": "yes", "_cartflows_offer_parent_id": first}, {}
    else:
        marks, fields = {"_wfocu_primary_order": first}, {"created_via": "upstroke"}
    vendor.sell(LATER, "20.00", marks=marks, **fields)
    copied = [line("tea", "9.00", _cartflows_upsell="yes")]
    vendor.sell(LATER, "9.00", lines=copied, marks=marks | {"_subscription_renewal": "5"})
    vendor.sell(NEXT_DAY + timedelta(hours=1), "7.00", lines=copied, marks=marks | {"_subscription_resubscribe": "5"})
    brand.pull(**RANGE)
    assert brand.rows("transaction_class", "classification_method", "parent_order_id") == [
        ("initial_sale", "fixed_24h", None),
        ("upsell", "vendor_explicit", first),
        ("rebill", "vendor_lifecycle", None),
        ("initial_sale", "fixed_24h", None),
    ]


def test_attribution_comes_only_from_a_link_and_a_guest_is_known_by_email(brand, vendor):
    for kind in ("utm", "typein"):
        attribution = {"source_type": kind, "utm_source": "meta" if kind == "utm" else "(direct)"}
        marks = {f"_wc_order_attribution_{name}": value for name, value in attribution.items()}
        vendor.sell(NOON, "5.00", marks=marks, coupon_lines=[{"code": "spring"}], billing={"country": "de"})
    brand.pull(**RANGE)
    assert brand.rows("utm_source", "coupon", "country", "classification_method") == [
        ("meta", "spring", "DE", "missing_identity"),
        (None, "spring", "DE", "missing_identity"),
    ]


def test_a_days_first_and_last_second_are_both_pulled(brand, vendor):
    midnight = NOON.replace(hour=0)
    for seconds in (-1, 0, 86_399, 86_400):
        vendor.sell(midnight + timedelta(seconds=seconds), "1.00")
    brand.pull(NOON.date(), NOON.date())
    assert brand.totals() == "2.00"


@pytest.mark.parametrize("at_request", [2, 3, 4])
@pytest.mark.parametrize("seconds", [0, 4])
def test_changes_are_all_found_through_a_bulk_edit_and_orders_that_change_meanwhile(brand, vendor, seconds, at_request):
    vendor.page_size = 3
    orders = [vendor.sell(NOON, "1.00", customer=n) for n in range(12)]
    brand.pull()
    began = datetime.now(UTC) - timedelta(minutes=5)
    for number, order in enumerate(orders):
        vendor.change(order, began + timedelta(seconds=2 * min(number, seconds)), total="2.00")
    vendor.change(orders[-1], began, status="trash")
    asked = len(vendor.requests)

    def change_the_first(request):
        if len(vendor.requests) == asked + at_request:
            vendor.change(orders[0], began + timedelta(minutes=1))

    vendor.before_reply = change_the_first
    assert (brand.pull()["error"], brand.totals()) == (None, "22.00")


def test_a_list_that_shifts_is_read_again_and_one_with_hidden_orders_is_refused(brand, vendor):
    vendor.page_size = 3
    orders = [vendor.sell(NOON, "1.00", customer=n) for n in range(8)]
    vendor.before_reply = lambda request: len(vendor.requests) == 2 and vendor.delete(orders[0])
    assert (brand.pull(**RANGE)["error"], brand.totals()) == (None, "8.00")
    vendor.unreadable = {orders[4]}
    assert "other records than it counted" in brand.pull(**RANGE)["error"]


def test_a_page_that_is_not_the_apis_is_never_an_empty_window(brand, vendor):
    vendor.sell(NOON, "5.00")
    brand.pull(**RANGE)
    for reply, remedy in [
        (Reply([]), "usually passes"),
        (Reply(b"", 301), "ends at"),
        (Reply(b"<p>", 404), "permalinks"),
    ]:
        vendor.script = [reply] * 5
        assert remedy in brand.pull(**RANGE)["error"]
    assert brand.totals() == "5.00"


def test_a_store_in_a_folder_and_a_host_that_drops_the_header_can_be_pulled(connect, vendor):
    vendor.drops_header = True
    vendor.sell(NOON, "5.00")
    brand = connect(vendor, base_url=None, credentials=vendor.credentials | {"store_url": f"{vendor.url}/shop/"})
    assert "key_in_query" in brand.pull(**RANGE)["error"]
    ok(brand.http.put(brand.connector_path, json={"options": {"key_in_query": True}}))
    assert (brand.pull(**RANGE)["error"], brand.totals()) == (None, "5.00")
    assert vendor.requests[-1].path == "/shop/wp-json/wc/v3/orders"


@pytest.mark.parametrize("url", ["http://shop.test", "shop.test", "https://a:b@shop.test", "https://shop.test/wp-json"])
def test_a_store_address_that_is_unsafe_or_wrong_is_refused(keyless, url):
    reply = keyless.http.put(keyless.connector_path, json={"credentials": {"store_url": url}})
    assert (reply.status_code, "HTTPS" in reply.text) == (422, True)


def test_a_store_and_its_stripe_account_do_not_both_count_unasked(brand, vendor, stack):
    account = stack.enter_context(stripe.Stripe())
    vendor.sell(NOON, "50.00")
    account.sell(NOON + timedelta(seconds=3), "50.00")
    settings = {"base_url": account.url, "credentials": account.credentials, "pull_every": 0}
    unstated = brand.http.put(f"{brand.path}/connectors/stripe", json={"vendor": "stripe"} | settings)
    assert (unstated.status_code, "counted twice" in unstated.text) == (422, True)
    payments = brand.add("stripe", "stripe", role="evidence", **settings)
    for each in (brand, payments):
        each.pull(**RANGE)
    assert brand.totals() == "50.00"
    ok(brand.http.put(payments.connector_path, json={"role": "revenue"}))
    assert brand.coverage()["overlap"] == (1, "50.00")


def test_an_order_that_an_offer_replaced_counts_and_is_listed_for_review(brand, vendor):
    first = vendor.sell(NOON, "50.00", status="cancelled")
    vendor.sell(LATER, "80.00", created_via="upstroke", marks={"_wfocu_primary_order": first})
    vendor.refund(first, "0.00", LATER, refunded_payment=False)
    brand.pull(**RANGE)
    assert brand.totals("initial_revenue", "upsell_revenue", "refunds") == ["50.00", "80.00", 0]
    assert brand.coverage()["cancelled_after_payment"] == (1, "50.00")
