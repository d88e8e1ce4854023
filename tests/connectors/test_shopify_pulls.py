import json
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import httpx
import pytest
from msgspec.structs import replace

from app.connectors.base.contract import Accepted, IngestSource, Rejected, Reread
from app.connectors.base.http import FatalVendorError, HttpClient, IncompleteListing, RetryableVendorError
from app.connectors.shopify import SHOPIFY
from app.connectors.shopify.client import paging
from app.errors import Invalid
from app.ledger.accounts import Client, Connector, Role, Secrets
from app.ledger.date_ranges import DateRange
from app.ledger.models import Completeness, Feed
from tests.connectors.contract import Contract
from tests.support.brand import eventually, ok
from tests.vendors.shopify import SECRET, dispute, line, money_set, order, refund, upsold, webhook
from tests.vendors.shopify_admin import APP, DISPUTES, ShopifyAdmin, agreement, payment
from tests.vendors.simulator import Reply

DAY = date(2026, 3, 2)
MADE = datetime(2026, 3, 2, 16, 30, tzinfo=UTC)
EDITED, EDITED_AGAIN = "2026-03-02T16:31:12Z", "2026-03-02T16:32:00Z"
EDIT = agreement(EDITED, (82, "25.92"))
CHECKOUT, CHARGE, FAILED = payment(1, "54.60"), payment(2, "25.92"), payment(2, "25.92", status="FAILURE")
OWING = {"financial_status": "partially_paid", "total_outstanding": "25.92"}
OFFER = [{"name": "_ocu_offer_id", "value": "12345"}]


class TestContract(Contract):
    simulator = ShopifyAdmin


class Direct:
    """The connector on its own, with waits that only refill the simulator's bucket."""

    def __init__(self, store, client):
        self.store, self.http = store, HttpClient(client, store.rest)
        self.credentials, self.options = store.credentials, {}

    def source(self, feed=Feed.PULL):
        names = {"client": "c", "name": "n", "vendor": "shopify", "role": Role.REVENUE, "created_at": MADE}
        secrets = Secrets(webhook_secret=SECRET, credentials=self.credentials)
        connector = Connector(**names, options=self.options, secrets=secrets)
        return IngestSource(Client(name="c", created_at=MADE), connector, b"key", feed, "d", datetime.now(UTC))

    @property
    def api(self):
        return SHOPIFY.pull_spec.api(self.source().connector, self.http)

    def created(self, day=DAY):
        return list(self.api.list_created(self.source(), DateRange(day, day)))

    def changed(self, since, until):
        return list(self.api.list_changed(self.source(), since, until))

    def late(self):
        return list(self.api.list_late_reversals(self.source(), MADE))

    def pulled(self, body, **api_only):
        return list(self.api.reread(self.source(), [self.store.put(body, **api_only)]))

    def pushed(self, delivery):
        body, headers = delivery
        kept = SHOPIFY.select_headers({name.lower(): value for name, value in headers.items()})
        return list(SHOPIFY.read(self.source(Feed.WEBHOOK), kept, body))

    def subscribe(self, address="https://ledger.example/hook"):
        return SHOPIFY.pull_spec.subscribe(self.source().connector, self.http, address)


@pytest.fixture
def store():
    with ShopifyAdmin() as store:
        yield store


@pytest.fixture(scope="module")
def client():
    with httpx.Client(trust_env=False) as client:
        yield client


@pytest.fixture
def direct(store, client):
    client.base_url = store.url
    return Direct(store, client)


def rows(outcomes):
    return [row for outcome in outcomes if isinstance(outcome, Accepted) for row in outcome.version if not row.removed]


def money(outcomes):
    return {row.txn_id: f"{row.net_value:.2f} {row.status}".removesuffix(" paid") for row in rows(outcomes)}


def rejected(outcomes):
    return [(outcome.order_id, outcome.record_id) for outcome in outcomes if isinstance(outcome, Rejected)]


def without_upsell(**fields):
    removed = upsold(current_total_price="54.60", refunds=[refund(None, (82, "24", "1.92"))]) | fields
    removed["line_items"][1]["current_quantity"] = 0
    return removed


# Access


@pytest.mark.parametrize("shop", ["tea", "https://tea.myshopify.com", "tea.myshopify.com.example", "a/b.myshopify.com"])
def test_the_shop_must_be_a_myshopify_name(shop):
    credentials = {"shop": shop, "access_token": "t"}
    with pytest.raises(Invalid, match="shop must be"):
        SHOPIFY.check_secrets(Secrets(credentials=credentials))
    assert SHOPIFY.pull_spec.origin(credentials) is None


def test_a_pull_needs_a_shop_and_a_usable_token_or_an_app():
    assert SHOPIFY.pull_spec.origin(APP) == "https://tea.myshopify.com"
    assert SHOPIFY.pull_spec.origin({"shop": "tea.myshopify.com", "client_secret": "s"}) is None
    with pytest.raises(Invalid, match="access_token"):
        SHOPIFY.check_secrets(Secrets(credentials={"access_token": "token\n"}))


def test_an_apps_id_and_secret_are_exchanged_once(direct, store):
    direct.credentials = APP
    store.sell(MADE, "5.00")
    assert len(direct.created()) == 1
    assert sum("oauth" in request.path for request in store.requests) == 1


@pytest.mark.parametrize(
    ("script", "cause"),
    [([], "client_secret"), ([Reply({"error": "shop_not_permitted"}, 400)], "organizations")],
)
def test_a_refused_app_costs_one_request(direct, store, script, cause):
    direct.credentials, store.script = APP | {"client_secret": "wrong"}, list(script)
    with pytest.raises(FatalVendorError, match=cause):
        direct.created()
    assert len(store.requests) == 1


@pytest.mark.parametrize(("status", "words"), [(402, "frozen"), (403, "allow-list"), (404, "shop"), (423, "locked")])
def test_a_closed_store_is_explained(direct, store, status, words):
    store.script = [Reply({"errors": "no"}, status)]
    with pytest.raises(FatalVendorError, match=words):
        direct.api.fetch_history_limit()


def test_an_order_beyond_the_wall_is_neither_read_nor_taken_for_deleted(direct, store):
    assert direct.api.fetch_history_limit() is None
    store.scopes.remove("read_all_orders")
    since, remedy = direct.api.fetch_history_limit()
    assert ((datetime.now(UTC) - since).days, "read_all_orders" in remedy) == (60, True)
    assert direct.pulled(order("5.00")) == []


def test_a_withheld_email_is_an_error_and_an_absent_one_is_no_identity(direct, store):
    assert rows(direct.pulled(order("5.00", email=None)))[0].customer_identity_sha is None
    store.email_approved = False
    with pytest.raises(FatalVendorError, match="protected customer data"):
        direct.created()


BASIC_PLAN = "This app is not approved to access the Customer object. It is only available on Shopify and Plus plans."
OLD_TOKEN = "[API] Non-expiring access tokens are no longer accepted for the Admin API."


@pytest.mark.parametrize(
    ("reply", "remedy"),
    [
        (Reply({"errors": [{"message": BASIC_PLAN, "extensions": {"code": "ACCESS_DENIED"}}]}), "plan above Basic"),
        (Reply({"errors": OLD_TOKEN}, 403), "client_id and client_secret"),
        (Reply({"errors": OLD_TOKEN}, 401), "client_id and client_secret"),
    ],
)
def test_a_refusal_that_no_scope_mends_gives_its_own_remedy(direct, store, reply, remedy):
    api = direct.api
    api.fetch_history_limit()
    store.script = [reply]
    with pytest.raises(FatalVendorError, match=remedy):
        list(api.reread(direct.source(), ["7001"]))


@pytest.mark.parametrize("body", [{"data": None}, {"errors": [{"message": "?"}], "data": {"node": None}}, [], b"\xff"])
def test_a_200_that_is_not_a_clean_answer_is_an_error(direct, store, body):
    api = direct.api
    api.fetch_history_limit()
    store.script = [Reply(body)] * 5
    with pytest.raises(RetryableVendorError):
        list(api.reread(direct.source(), ["7001"]))


# Cost and paging


def test_a_known_cost_is_waited_for_and_only_an_unknown_one_is_throttled(direct, store):
    store.page_size, store.bucket = 1, 10
    for _ in range(4):
        store.sell(MADE, "1.00")
    # Real time passes too, but only waits refill the simulator.
    direct.http.wait = lambda seconds: store.rest(seconds and seconds + 1)
    assert (len(direct.created()), store.throttled) == (4, 1)


def test_a_page_that_costs_too_much_is_made_smaller(direct, store):
    store.sell(MADE, "1.00")
    direct.created()
    assert len(store.requests) == 3
    store.max_cost = 300
    assert len(direct.created()) == 1
    store.max_cost = 10
    with pytest.raises(FatalVendorError, match="too costly"):
        direct.created()


def test_every_nested_connection_is_read_to_its_end(direct, store):
    lines = [line(i, "10.00") for i in (1, 2, 3, 4, 5)]
    back = refund("4.00", (1, "4", "0"), (2, "4", "0"), (3, "4", "0"))
    back["transactions"] *= 3
    edits = [agreement(EDITED, (2, "7.00"), app=None), agreement(EDITED, (3, "8.00"), (4, "9.00"), (5, "11.00"))]
    store.page_size = 2
    assert money(direct.pulled(upsold(total_price="50.00", line_items=lines, refunds=[back]), agreements=edits)) == {
        "1": "15.00",
        "2": "7.00",
        "3": "8.00",
        "4": "9.00",
        "5": "11.00",
        **{f"refund:501:{i}": "-4.00" for i in (1, 2, 3)},
    }


@pytest.mark.parametrize(
    ("fault", "cause"), [("unfiltered", "outside"), ("truncated", "counts 2"), ("looping", "repeated a page")]
)
def test_a_listing_must_be_whole_and_in_its_window(direct, store, fault, cause):
    for at in MADE, MADE, MADE + timedelta(days=1):
        store.sell(at, "1.00")
    store.fault = fault
    with pytest.raises(IncompleteListing, match=cause):
        direct.created()


def test_an_empty_page_that_leads_to_itself_or_a_search_warning_fails(direct, store):
    count = Reply({"data": {"ordersCount": {"count": 0, "precision": "EXACT"}}})
    page = Reply({"data": {"page": {"nodes": [], "pageInfo": {"hasNextPage": True, "endCursor": "c"}}}})
    warned = Reply(count.body | {"extensions": {"search": [{"warnings": [{"field": "created_at"}]}]}})
    api = direct.api
    api.fetch_history_limit()
    for store.script, cause in ([count, page, page], "repeated a page"), ([warned], "search"):
        with pytest.raises(IncompleteListing, match=cause):
            list(api.list_created(direct.source(), DateRange(DAY, DAY)))


def test_an_order_made_during_a_listing_does_not_fail_it(direct, store):
    store.sell(MADE, "1.00")
    store.before_reply = lambda request: b"query Orders" in request.body and store.sell(MADE, "2.00")
    assert len(direct.created()) == 2


def test_a_range_with_more_orders_than_shopify_lists_is_split(direct, store, monkeypatch):
    monkeypatch.setattr(paging, "MOST_LISTED", 3)
    sold = [store.sell(MADE.replace(hour=hour, minute=0), "1.00") for hour in (0, 6, 12, 18)]
    assert [row.order_id for row in rows(direct.created())] == sold
    assert sum(b"query Orders" in request.body for request in store.requests) == 2


def test_changes_are_listed_by_update_time_to_the_second(direct, store):
    old, _ = store.sell(MADE, "9.00"), store.sell(MADE, "1.00")
    at = MADE + timedelta(days=90)
    store.refund(old, "2.00", at)
    assert list(money(direct.changed(at.replace(microsecond=5), at.replace(microsecond=9))).values()) == [
        "9.00",
        "-2.00",
    ]


# Rows


@pytest.mark.parametrize(
    "body",
    [
        order(
            "100.00", *(line(i, "30.00") for i in (1, 2, 3)), landing_site="/?utm_source=a+b&utm_term=x%40example.com"
        ),
        order("66.00", line(1, "50.00", 2, discount="60.00", tax="4.00"), line(2, "20.00", properties=OFFER)),
        order(
            "125.00", line(81, "120.00", tax="20"), taxes_included=True, refunds=[refund("120.00", (81, "120", "20"))]
        ),
        order("9.00", source_name="subscription_contract_checkout_one"),
        order("9.00", test=True),
        order("9.00", tags="vip, copied"),
        order("9.00", refunds=[refund("5.00", status="pending"), refund(None, id=502)]),
    ],
    ids=["shares", "discounts", "tax included", "renewal", "test", "mirrored", "no cash"],
)
def test_a_webhook_and_a_pull_give_the_same_rows(direct, store, body):
    direct.options = {"mirrored_tags": ["copied"]}
    pulled = rows(direct.pulled(body, payments=[payment(1, body["total_price"])]))
    pushed = rows(direct.pushed(store.webhook("7001")))
    same = {"feed": Feed.PULL, "received_at": MADE, "triggered_at": None, "source_payload": ""}
    assert [replace(row, **same) for row in pulled] == [replace(row, **same) for row in pushed] != []
    assert all(row.listed_at == (None if row.is_reversal else MADE) for row in pulled)


def test_visits_that_are_worked_out_later_come_with_the_next_changes(direct, store):
    assert direct.pulled(order("5.00"), journey={"ready": False})[0].row.utm_source is None
    store.orders["7001"]["journey"] = {"ready": True, "lastVisit": {"utmParameters": {"source": "a&b"}}}
    [done] = direct.changed(MADE + timedelta(minutes=20), MADE + timedelta(minutes=45))
    assert (done.row.utm_source, done.row.utm_medium) == ("a&b", None)


@pytest.mark.parametrize(
    ("fields", "payments", "expected"),
    [
        ({}, [], {"81": "80.00"}),
        ({}, [payment(1, "80.00", status="PENDING")], {"81": "80.00 pending"}),
        ({"financial_status": "authorized"}, [payment(1, "80.00", "AUTHORIZATION")], {"81": "80.00 pending"}),
        ({"financial_status": None}, [payment(1, "80.00")], {"81": "80.00"}),
        ({}, [payment(1, "100.00"), payment(2, "20.00", "CHANGE")], {"81": "80.00"}),
        ({"refunds": [refund("20.00")]}, [payment(1, "100.00")], {"81": "100.00", "refund:501": "-20.00"}),
        (OWING, [payment(1, "54.08")], {"81": "54.08", "balance": "25.92 pending"}),
    ],
    ids=["imported", "unsettled", "authorized", "no status", "change given", "discounted after paying", "partly paid"],
)
def test_reportable_rows_add_up_to_the_cash_kept(direct, fields, payments, expected):
    assert money(direct.pulled(order("80.00", **fields), payments=payments)) == expected


def test_a_payment_that_the_balances_hide_is_kept_from_webhooks(direct):
    assert direct.pulled(order("80.00"), payments=[payment(1, "100.00")])[0].row.detail is Completeness.RICH


def test_a_drift_in_conversion_is_not_an_unpaid_balance(direct):
    drifted = payment(1, "20.00") | {"converted": {"shopMoney": {"amount": "19.98", "currencyCode": "USD"}}}
    assert money(direct.pulled(order("20.00"), payments=[drifted], rate="0.9")) == {"81": "20.00"}


@pytest.mark.parametrize(
    ("topic", "body", "is_thin"),
    [
        ("orders/updated", upsold(), True),
        ("orders/updated", upsold(tags="", **OWING), True),
        ("orders/updated", without_upsell(tags=""), True),
        ("orders/updated", order("20.00", refunds=[refund("9.00", currency="EUR")]), True),
        ("refunds/create", refund("9.00", currency="EUR"), True),
        ("refunds/create", refund("9.00"), False),
        ("orders/updated", order("9.00", line(81, "9", current_quantity=0), refunds=[refund("9", (81, 9, 0))]), False),
        ("orders/create", order("9.00", financial_status="pending", total_outstanding="9.00"), False),
    ],
)
def test_a_thin_webhook_asks_for_a_reread_if_there_are_credentials(direct, topic, body, is_thin):
    outcomes = direct.pushed(webhook(topic, body))
    assert any(row.detail is Completeness.THIN for row in rows(outcomes)) == is_thin
    assert outcomes.count(Reread("7001")) == is_thin
    direct.credentials = {"shop": "tea.myshopify.com"}
    assert Reread("7001") not in direct.pushed(webhook(topic, body))


# Zipify


@pytest.mark.parametrize("app", ["One Click Upsell", "One Click Upsell \u2011 Zipify OCU", "OneClickUpsell", "New"])
def test_an_ocu_edit_names_the_line_the_time_and_the_amount(direct, app):
    direct.options = {"ocu_app_titles": ["new"]} if app == "New" else {}
    outcomes = direct.pulled(upsold(), payments=[CHECKOUT, CHARGE], agreements=[EDIT | {"app": app}])
    checkout, upsell = rows(outcomes)
    assert money(outcomes) == {"81": "54.60", "82": "25.92"}
    assert (checkout.explicit_class, checkout.gap, checkout.detail) == (None, None, Completeness.RICH)
    assert (upsell.explicit_class, upsell.transaction_at) == ("upsell", datetime.fromisoformat(EDITED))
    assert json.loads(upsell.source_payload)["ocu_edit"]["payment_id"] == 2


@pytest.mark.parametrize(
    "edits",
    [[], [EDIT | {"app": None}], [EDIT | {"app": "Other"}], [agreement(EDITED, (82, "-25.92", "RETURN"))]],
    ids=["none", "staff", "another app", "a removal"],
)
def test_a_tag_without_an_ocu_edit_is_a_gap_on_one_row(direct, edits):
    found = rows(direct.pulled(upsold(), agreements=edits))
    assert [row.gap for row in found] == ["unmatched_edit", None]
    assert {(row.explicit_class, row.awaiting_enrichment) for row in found} == {(None, False)}


@pytest.mark.parametrize(
    ("body", "payments", "edits", "expected"),
    [
        (upsold(**OWING), [CHECKOUT, FAILED], [EDIT], {"81": "54.60", "82": "25.92 pending"}),
        (without_upsell(), [CHECKOUT, FAILED], [EDIT], {"81": "54.60", "82:unpaid": "25.92 voided"}),
        (without_upsell(total_outstanding="-25.92"), [CHECKOUT, CHARGE], [EDIT], {"81": "54.60", "82": "25.92"}),
        (
            upsold(total_price="51.84", **OWING),
            [payment(1, "25.92", "AUTHORIZATION"), FAILED, payment(3, "25.92", "CAPTURE", parent=1)],
            [EDIT],
            {"81": "25.92", "82": "25.92 pending"},
        ),
        (
            upsold(total_price="110.44", line_items=[*upsold()["line_items"], line(83, "25.92")], **OWING),
            [CHECKOUT, FAILED, payment(3, "29.92")],
            [EDIT, agreement(EDITED_AGAIN, (83, "25.92"), (None, "4.00"))],
            {"81": "58.60", "82": "25.92 pending", "83": "25.92"},
        ),
        (
            upsold(total_price="75.52"),
            [CHECKOUT, payment(2, "20.92")],
            [EDIT, agreement(EDITED_AGAIN, (82, "-5.00", "UPDATE"), app=None)],
            {"81": "54.60", "82": "20.92"},
        ),
        (
            upsold(total_price="70.00", line_items=[line(81, "25.00", 3)]),
            [payment(1, "70.00")],
            [agreement(EDITED, (81, "20.00")), agreement(EDITED_AGAIN, (81, "19.00"))],
            {"81": "31.00", "81:200": "20.00", "81:300": "19.00"},
        ),
        (
            upsold(),
            [CHECKOUT, CHARGE],
            [EDIT, agreement(EDITED_AGAIN, (99, "5.00"))],
            {"81": "54.60", "82": "25.92"},
        ),
        (upsold(total_price="20.00"), [payment(1, "20.00")], [EDIT], {"81": "0.00", "82": "20.00"}),
    ],
    ids=[
        "unpaid",
        "unpaid and removed",
        "paid and removed",
        "as dear as the checkout",
        "the second of two is paid, with shipping",
        "discounted later",
        "more of the checkout's line",
        "an edit newer than the order",
        "dearer than the order",
    ],
)
def test_an_upsell_counts_for_what_was_paid(direct, body, payments, edits, expected):
    assert money(direct.pulled(body, payments=payments, agreements=edits)) == expected


def test_unreadable_agreements_leave_a_thin_order_and_the_pull_goes_on(direct, store):
    store.agreements_readable = False
    store.put(upsold(), payments=[CHECKOUT, CHARGE], agreements=[EDIT])
    store.sell(MADE, "1.00")
    thin, reread, other = direct.created()
    assert (thin.row.detail, reread, other.row.net_value) == (Completeness.THIN, Reread("7001"), 1)


# Disputes and late refunds


def test_disputes_come_with_their_order_with_the_changes_and_late(direct, store):
    store.put(order("20.00"))
    store.disputes = {1: dispute("20.00"), 2: dispute("7.00", id=602, type="inquiry")}
    opened = datetime(2026, 5, 1, 14, tzinfo=UTC)
    assert money(direct.created()) == {"81": "20.00", "chargeback:601": "-20.00"}
    assert money(direct.changed(opened, opened)) == money(direct.late()) == {"chargeback:601": "-20.00"}
    store.disputes[1]["status"] = "won"
    assert (direct.late()[0].row.record_id, direct.late()[0].row.status) == ("chargeback:601", "withdrawn")


def test_a_chargeback_that_cannot_be_placed_or_read_fails_alone(direct, store):
    store.put(order("20.00"))
    store.disputes = {1: dispute("lots"), 2: dispute("7.00", id=602, order_id=1), 3: dispute("3.00", id=603)}
    assert rejected(direct.late()) == [("7001", "chargeback:601"), ("disputes", "chargeback:602")]
    assert money(direct.created()) == {"81": "20.00", "chargeback:603": "-3.00"}


def test_a_missing_disputes_scope_is_always_the_same_failure(direct, store):
    store.scopes.remove(DISPUTES)
    assert rejected(direct.changed(MADE, MADE)) == rejected(direct.late()) == [("disputes", "scope")]


def test_a_refund_that_settles_without_moving_its_order_is_found_late(direct, store):
    sold = store.sell(MADE, "9.00")
    store.refund(sold, "2.00", datetime.now(UTC) - timedelta(days=5))
    assert sum(row.net_value for row in rows(direct.late())) == Decimal("7.00")


# Subscriptions


def test_subscribing_twice_is_harmless(direct, store):
    assert direct.subscribe() == direct.subscribe()
    assert len(store.subscriptions) == 9
    assert ("ORDERS_DELETE", "https://ledger.example/hook") in store.subscriptions


def test_subscribing_leaves_out_disputes_without_their_scope_and_reports_refusals(direct, store):
    store.scopes.remove(DISPUTES)
    assert [topic for topic in direct.subscribe() if not topic.startswith("orders/")] == ["refunds/create"]
    with pytest.raises(FatalVendorError, match="HTTPS"):
        direct.subscribe("http://ledger.example/hook")
    refusal = Reply({"data": {"result": {"userErrors": [{"message": "Address is invalid"}]}}})
    store.before_reply = lambda request: b"mutation" in request.body and store.script.append(refusal)
    with pytest.raises(FatalVendorError, match="orders/create"):
        direct.subscribe()


# Through the service


def test_a_sale_and_a_capture_less_a_refund(connect, store):
    payments = [payment(1, "45.00"), payment(2, "25.00", "AUTHORIZATION"), payment(3, "25.00", "CAPTURE", parent=2)]
    store.put(order("70.00", financial_status="partially_refunded", refunds=[refund("12.00")]), payments=payments)
    shop = connect(store)
    shop.pull(DAY, DAY)
    assert shop.totals("unique_orders", "refunds", "net_revenue") == [1, 1, "58.00"]


def test_an_upsell_awaits_its_agreements_and_is_then_refunded(connect, store):
    shop = connect(store)
    store.put(upsold(), payments=[CHECKOUT, CHARGE], agreements=[EDIT])
    store.agreements_readable, delivery = False, store.webhook("7001")
    ok(shop.post(*delivery))
    eventually(lambda: any(b"query Agreements" in request.body for request in store.requests))
    assert (shop.totals("initial_revenue"), shop.coverage()["awaiting_enrichment"]) == (["52.51"], (1, "28.01"))

    store.agreements_readable = True
    eventually(lambda: shop.totals("initial_revenue", "upsell_revenue") == ["54.60", "25.92"])
    enriched = shop.rows()
    assert enriched[1]["transaction_at"] == EDITED
    shop.deliver(delivery)
    assert shop.rows() == enriched

    back = refund("80.52", (81, "45", "3.60"), (82, "24", "1.92"))
    store.orders["7001"] |= {"refunds": [back], "financial_status": "refunded", "updated_at": back["created_at"]}
    shop.pull(DAY, DAY)
    measures = "initial_reversals", "upsell_reversals", "other_reversals", "take_rate"
    assert shop.totals(*measures) == ["-48.60", "-25.92", "-6.00", 1]


def test_an_upsell_that_was_never_paid_is_neither_revenue_nor_a_refund(connect, store):
    shop = connect(store)
    store.put(without_upsell(), payments=[CHECKOUT, FAILED], agreements=[EDIT])
    shop.pull(DAY, DAY)
    assert shop.totals("net_revenue", "upsells", "refunds") == ["54.60", 0, 0]


def test_a_refund_in_the_buyers_currency_ends_in_the_shops(connect, store):
    foreign = refund("18.00", (81, "20", "0"), currency="EUR")
    foreign["refund_line_items"][0]["subtotal_set"] = money_set("20.00", presentment="18.00")
    store.put(order("20.00", refunds=[foreign], updated_at=foreign["created_at"]), rate="0.9")
    shop = connect(store)
    shop.deliver(webhook("refunds/create", foreign))
    eventually(lambda: shop.totals("refund_amount") == ["-20.00"])
    shop.deliver(store.webhook("7001"))
    assert (shop.totals(), shop.report()["other_currencies"]) == ("0.00", [])


def test_a_refund_made_while_a_pull_reads_comes_with_the_next(connect, store):
    x, y = (store.sell(datetime.now(UTC) - timedelta(hours=1), "10.00", customer) for customer in (1, 2))
    shop = connect(store)
    shop.pull()
    store.refund(y, "1.00", datetime.now(UTC))

    def refund_both(request):
        if b"query Disputes" in request.body and not store.orders[x]["refunds"]:
            store.refund(x, "2.00", datetime.now(UTC))
            store.refund(y, "3.00", datetime.now(UTC))

    store.before_reply = refund_both
    shop.pull()
    assert shop.totals() == "19.00"
    shop.pull()
    assert shop.totals() == "14.00"


def test_a_missing_disputes_scope_shows_until_it_is_granted(connect, store):
    now = datetime.now(UTC)
    sold = store.sell(now - timedelta(hours=2), "20.00")
    store.disputes = {1: dispute("20.00", order_id=int(sold), initiated_at=(now - timedelta(hours=1)).isoformat())}
    store.scopes.remove(DISPUTES)
    shop = connect(store)
    assert [shop.pull()["status"] for _ in range(2)] == ["succeeded"] * 2
    assert (shop.totals(), shop.health()["failed"]) == ("20.00", 2)
    assert all(DISPUTES in failure["cause"] for failure in shop.failures())

    store.scopes.add(DISPUTES)
    shop.retry()
    eventually(lambda: shop.totals() == "0.00" and shop.failures() == [])
    assert shop.pull(now.date() - timedelta(days=1), now.date())["rows_written"] == 0


def test_history_beyond_the_wall_is_owned_up_to_and_read_once_it_can_be(connect, store):
    now, shop = datetime.now(UTC).replace(microsecond=0), connect(store)
    store.sell(now - timedelta(days=100), "50.00")
    recent = store.sell(now - timedelta(days=5), "7.00")
    store.scopes.remove("read_all_orders")
    assert ("read_all_orders" in shop.pull()["warnings"][0], shop.totals()) == (True, "7.00")
    day = (now - timedelta(days=100)).date()
    assert "read_all_orders" in shop.pull(day, day)["error"]
    store.delete(recent)
    store.scopes.add("read_all_orders")
    assert (shop.pull()["warnings"], shop.totals(), shop.health()["status"]) == ([], "57.00", "ok")


def test_the_route_subscribes_a_public_https_address(connect, store):
    shop = connect(store)
    path = f"{shop.connector_path}/subscriptions"
    assert shop.http.post(path, json={"url": "http://ledger.example"}).status_code == 422
    assert len(ok(shop.http.post(path, json={"url": "https://ledger.example/"}))["topics"]) == 9
    assert ("ORDERS_CREATE", f"https://ledger.example/v1/webhooks/{shop.name}/shopify") in store.subscriptions
