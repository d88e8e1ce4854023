import base64
import dataclasses
import gzip
import itertools
import json
from datetime import UTC, date, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import Raw
from msgspec.structs import replace

from app.connectors.base.contract import Accepted, Rejected, Reread
from app.connectors.base.http import FatalVendorError, IncompleteListing, RateLimiter, RetryableVendorError
from app.connectors.ultracart import ULTRACART, webhook
from app.connectors.ultracart import client as ultracart_api
from app.connectors.ultracart.client import BadRequest
from app.connectors.ultracart.normalize.orders import normalize_order
from app.errors import Invalid, TooLarge
from app.ledger.accounts import Secrets
from app.ledger.date_ranges import DateRange
from app.ledger.merging.record_versions import merge_versions
from app.ledger.models import Feed, Status
from tests.connectors.contract import NOON, Contract
from tests.support.rows import classify
from tests.support.sources import http_to, source_of
from tests.vendors.simulator import Reply
from tests.vendors.ultracart import UltraCart, batch, error, expanded, item, listing, money, order

NOW, AT = datetime(2026, 12, 1, 12, tzinfo=UTC), datetime(2026, 3, 2, 16, 30, 5, tzinfo=UTC)
PAID_AT, LATER, LATEST = "2026-03-02T11:30:08-05:00", "2026-03-20T09:00:00-04:00", "2026-04-02T09:00:00-04:00"
MARCH = DateRange(date(2026, 3, 1), date(2026, 3, 31))
SOURCE = source_of("ultracart", NOW)
CONNECTOR, KEYED = SOURCE.connector, source_of("ultracart", NOW, credentials=UltraCart().credentials).connector
REBILL = {"auto_order_oid": 7, "original_order_id": "SOAP-900"}


def outcomes(options=None, **fields):
    source = source_of("ultracart", NOW, options=options or {})
    return normalize_order(source, Raw(json.dumps(order(**fields))))


def state(**fields):
    return outcomes(**fields)[0].version


def sale(**fields):
    return state(**fields)[0]


def lines(rows):
    """Each live row's class and amount, with the class of the line that a refund is linked to."""
    return [
        " ".join(filter(None, (verdict.transaction_class, f"{row.net_value:.2f}", verdict.sale_class)))
        for row, verdict in sorted(classify(rows), key=lambda entry: entry[0].txn_id)
        if not row.removed
    ]


def funnel(main=None, upsell=None, **fields):
    """60.00 and an upsell of 20.00, with 8.00 of shipping and tax."""
    items = [item("SOAP", "60.00", 3, **main or {}), item("DISH", "20.00", 2, upsell=True, **upsell or {})]
    return {"total": "88.00", "items": items} | fields


def pushed(body, connector=CONNECTOR, second=0):
    at = NOW + timedelta(seconds=second)
    return list(
        webhook.read(dataclasses.replace(SOURCE, feed=Feed.WEBHOOK, connector=connector, received_at=at), {}, body)
    )


def after(*orders, stored=()):
    """The rows once these orders have come by webhook, one after another, to a connector without a key."""
    for second, update in enumerate(orders, 1):
        found = pushed(batch({"order_update": update}), second=second)
        stored = merge_versions(stored, [outcome.version for outcome in found if isinstance(outcome, Accepted)])
    return stored


def ids(found):
    return [outcome.row.order_id for outcome in found]


@pytest.fixture
def cart():
    with UltraCart() as cart:
        cart.page_size = 3
        yield cart


@pytest.fixture
def api(cart):
    with http_to(cart) as http:
        yield ULTRACART.pull_spec.api(KEYED, http)


@pytest.fixture
def sold(cart):
    return [cart.sell(AT + timedelta(days=3 * i), "10.00") for i in range(8)]


class TestContract(Contract):
    simulator = UltraCart


class TestOrders:
    def test_a_subscriptions_first_order_is_no_rebill(self):
        first = sale(auto_order=REBILL | {"original_order_id": "SOAP-1001"})
        assert (first.is_rebill, first.parent_order_id) == (False, None)

    def test_every_line_of_a_rebill_is_one_and_its_parent_is_the_original_order(self):
        rows = state(**funnel(auto_order=REBILL))
        assert lines(rows) == ["rebill 66.00", "rebill 22.00"]
        assert {row.parent_order_id for row in rows} == {"SOAP-900"}

    def test_an_upsell_shares_the_orders_time_and_is_known_by_its_flag(self):
        rows = state(total="30.00", items=[item("A", "10"), item("B", "10"), item("C", "10", upsell=True)])
        assert lines(rows) == ["initial_sale 10.00", "initial_component 10.00", "upsell 10.00"]

    def test_lines_share_the_total_though_they_do_not_add_up_to_it(self):
        rows = state(total="100.00", items=[item("A", "9.95")] * 3)
        assert [row.net_value * 100 for row in rows] == [3334, 3333, 3333]
        assert {row.order_total for row in rows} == {100}

    def test_old_lines_that_all_have_index_0_stay_apart(self):
        assert [row.txn_id for row in state(items=[item("A", "25")] * 2)] == ["SOAP-1001:1", "SOAP-1001:2"]

    def test_kit_components_do_not_double_revenue(self):
        rows = state(items=[item("KIT", "50", kit=True), item("A", "30", kit_component=True)])
        assert [(row.product_id, row.net_value) for row in rows] == [("KIT", 50)]

    def test_a_line_without_a_total_weighs_its_cost_and_a_credit_line_nothing(self):
        items = [item("A", "30", 3, total_cost_with_discount=None), item("B", "10"), item("CREDIT", "-20")]
        assert [row.net_value for row in state(total="20.00", items=items)] == [15, 5, 0]

    def test_localized_is_not_the_base_currency(self):
        abroad = {"currency_code": "EUR", "summary": {"total": money("50.00", "46.10")}}
        assert (sale(**abroad).net_value, sale(**abroad).currency) == (50, "USD")
        assert sale(options={"base_currency": "cad"}, **abroad).currency == "CAD"

    def test_an_order_that_disproves_the_assumed_base_currency_is_not_counted_in_it(self):
        [failure] = outcomes(currency_code="USD", summary={"total": money("50.00", "37.00")})
        assert "base_currency" in failure.cause
        assert sale(currency_code="USD").currency == "USD"

    def test_the_first_click_listed_is_the_latest_and_is_taken_whole(self):
        row = sale(utms=[{"utm_source": "mail"}, {"utm_source": "facebook", "utm_campaign": "spring"}])
        assert (row.utm_source, row.utm_campaign) == ("mail", None)

    def test_the_time_is_creation_else_payment(self):
        payment = {"payment_status": "Processed", "payment_dts": PAID_AT}
        assert (sale(payment=payment).transaction_at, sale().listed_at) == (AT, AT)
        row = sale(payment=payment, creation_dts=None)
        assert (row.transaction_at, row.listed_at) == (AT + timedelta(seconds=3), None)

    @pytest.mark.parametrize(
        ("stage", "payment", "paid_at", "status"),
        [
            ("Accounts Receivable", "Unprocessed", None, "pending"),
            ("Accounts Receivable", "Declined", None, "declined"),
            ("Shipping Department", "Authorized", PAID_AT, "pending"),
            ("Shipping Department", "Capture Failed", None, "declined"),
            ("Quote Sent", None, None, "pending"),
            ("Rejected", "Unprocessed", None, "voided"),
            ("Rejected", "Voided", PAID_AT, "voided"),
            ("Completed Order", "Skipped", PAID_AT, "unrecognized"),
            ("Completed Order", "Escrowed", PAID_AT, "unrecognized"),
            ("Completed Order", None, PAID_AT, "unrecognized"),
            ("Limbo", "Processed", PAID_AT, "unrecognized"),
            ("Pre-ordered", "Processed", PAID_AT, "paid"),
            ("Rejected", "Processed", PAID_AT, "paid"),
        ],
    )
    def test_unpaid_orders_have_totals_too_so_the_payment_decides(self, stage, payment, paid_at, status):
        assert sale(current_stage=stage, payment={"payment_status": payment, "payment_dts": paid_at}).status == status

    def test_a_test_order_looks_paid_and_is_not(self):
        assert sale(payment=order()["payment"] | {"test_order": True}).status is Status.TEST

    def test_a_free_order_counts_once_it_is_accepted(self):
        free = {"total": "0", "payment": {"payment_status": "Skipped"}}
        assert sale(**free).status is Status.PAID
        assert sale(**free, current_stage="Rejected").status is not Status.PAID

    def test_a_channel_partners_orders_count_unless_they_are_listed_as_copies(self):
        imported = {"channel_partner": {"channel_partner_code": "SHOP"}}
        assert sale(**imported).status is Status.PAID
        assert sale(options={"mirrored_channel_partners": ["SHOP"]}, **imported).status is Status.MIRRORED

    @pytest.mark.parametrize(
        "fields",
        [
            {"total": "-1"},
            {"total": "1e30"},
            {"summary": {"total": {"value": "NaN"}}},
            {"summary": {"total": {"localized": 5}}},
            {"creation_dts": "Given Family"},
            {"items": "Given Family"},
            {"items": [{}, {}]},
            {"auto_order": {"original_order_id": "x" * 300}},
        ],
    )
    def test_an_unreadable_order_is_named_and_not_quoted(self, fields):
        [failure] = outcomes(**fields)
        assert (type(failure), failure.order_id) == (Rejected, "SOAP-1001")
        assert "Given" not in failure.cause


class TestRefunds:
    def test_each_rise_of_a_running_total_is_a_refund_on_its_own_day(self):
        rows = after(order(refunded="10", refund_dts=LATER), order(refunded="25", refund_dts=LATEST))
        assert lines(rows) == ["initial_sale 50.00", "refund -10.00 initial_sale", "refund -15.00 initial_sale"]
        assert [row.transaction_at for row in rows] == [AT, *map(datetime.fromisoformat, (LATER, LATEST))]

    @pytest.mark.parametrize(
        ("fields", "refunds"),
        [
            (funnel(upsell={"total_refunded": money(10)}, refunded="10"), ["-10.00 upsell"]),
            (funnel(upsell={"quantity_refunded": 1}, refunded="10"), ["-10.00 upsell"]),
            (funnel(upsell={"total_refunded": money(20)}, refunded="23"), ["-3.00", "-20.00 upsell"]),
            (funnel(upsell={"total_refunded": money(30)}, refunded="30"), ["-8.00", "-22.00 upsell"]),
            (funnel(refunded="5"), ["-5.00"]),
            (funnel(refunded="88"), ["-66.00 initial_sale", "-22.00 upsell"]),
            (funnel(refunded="500"), ["-66.00 initial_sale", "-22.00 upsell"]),
            (
                funnel({"total_refunded": money(20)}, {"total_refunded": money(20)}, refunded="30"),
                ["-15.00 initial_sale", "-15.00 upsell"],
            ),
        ],
    )
    def test_a_refund_is_linked_to_the_lines_that_the_order_names(self, fields, refunds):
        assert lines(state(**fields)) == [
            "initial_sale 66.00",
            "upsell 22.00",
            *(f"refund {refund}" for refund in refunds),
        ]

    @pytest.mark.parametrize("payment", ["Refunded", "Voided"])
    def test_an_order_that_is_paid_refunded_and_rejected_stays_a_sale(self, payment):
        rows = state(
            current_stage="Rejected", payment={"payment_status": payment, "payment_dts": PAID_AT}, refunded="50"
        )
        assert lines(rows) == ["initial_sale 50.00", "refund -50.00 initial_sale"]

    def test_a_refund_without_an_amount_is_a_gap_and_no_guess(self):
        assert [row.gap for row in state(refund_dts=LATER)] == ["refund_without_amount"]

    cents = st.decimals(0, 200, places=2)

    @settings(max_examples=60)
    @given(total=cents, refunded=cents, parts=st.lists(st.tuples(cents, cents), min_size=1, max_size=4))
    def test_rows_add_up_and_no_refund_exceeds_its_sale(self, total, refunded, parts):
        items = [item("A", price, total_refunded=money(back)) for price, back in parts]
        rows = state(total=total, refunded=refunded, items=items)
        shares = {row.txn_id: row.net_value for row in rows if not row.is_refund}
        refunds = {row.parent_txn_id: -row.net_value for row in rows if row.is_refund}
        assert (sum(shares.values()), sum(refunds.values())) == (total, min(refunded, total))
        assert all(0 < back <= (shares[line] if line else total) for line, back in refunds.items())


class TestWebhooks:
    def test_with_a_key_each_order_event_of_a_mixed_batch_is_a_signal(self):
        events = {"order_create": {"order_id": "A"}}, {"item_update": {}}, {"order_refund": order("B")}
        assert pushed(batch(*events), KEYED) == [Reread("A"), Reread("B")]

    def test_a_chargeback_event_is_a_failure_that_outlasts_a_read_of_its_order(self, connect, cart, unpaced):
        brand = connect(cart)
        order_id = cart.sell(NOON, "50.00")
        body, headers = cart.webhook(order_id)
        dispute = {"order_id": order_id, "amount": 50, "currency": "USD", "chargeback_dts": LATER, "status": "Pending"}
        brand.deliver((batch({"chargeback_create": dispute}), headers), (body, headers))
        [failure] = brand.failures()
        assert failure["order_id"] == order_id
        assert "reported a chargeback" in failure["cause"]
        assert brand.health()["status"] == "failing"

    def test_without_a_key_a_whole_order_gives_the_rows_of_a_pull(self):
        fields = funnel(refunded="5", refund_dts=LATER, auto_order=REBILL)
        same = dict.fromkeys(("feed", "received_at", "detail", "source_updated_at"))
        assert [replace(row, **same) for row in after(order(**fields))] == [
            replace(row, **same) for row in state(**fields)
        ]

    def test_a_bad_event_fails_alone(self):
        found = pushed(batch(7, {"order_create": {}}, {"order_create": order()}))
        assert list(map(type, found)) == [Rejected, Rejected, Accepted]

    @pytest.mark.parametrize("connector", [CONNECTOR, KEYED])
    def test_a_deleted_order_goes_and_a_repeated_webhook_does_not_bring_it_back(self, connector):
        [deletion] = pushed(batch({"order_delete": expanded(order(), "")}), connector)
        rows = merge_versions(state(**funnel(refunded="5")), [deletion.version])
        assert lines(rows) == lines(after(order(), stored=rows)) == []

    @pytest.mark.parametrize("expansion", ["", "item,billing,payment", "item,summary,billing"])
    def test_a_stub_or_a_hidden_test_flag_is_a_failure_and_never_revenue(self, expansion):
        [failure] = pushed(batch({"order_create": expanded(order(payment={"test_order": True}), expansion)}))
        assert "expansion item,summary,billing,payment,auto_order" in failure.cause

    def test_a_half_expanded_order_is_used_for_what_it_holds(self):
        [row] = after(expanded(order(**funnel()), "summary,payment"))
        assert (lines([row]), row.gap) == (["unknown 88.00"], "partial_order")

    @pytest.mark.parametrize(
        "expansion", ["", "summary,payment,billing", "summary,payment,item", "summary,payment,billing,item"]
    )
    def test_a_forgotten_expansion_never_overwrites_a_full_row(self, expansion):
        fields = funnel(auto_order=REBILL)
        full, part = order(**fields), expanded(order(**fields), expansion)
        for rows in (after(full, part), after(part, full), after(part, stored=state(**fields))):
            assert lines(rows) == ["rebill 66.00", "rebill 22.00"]
            assert all(row.customer_identity_sha for row in rows if not row.removed)

    def test_a_later_event_without_auto_order_brings_its_refund_and_leaves_the_rebill_one(self):
        events = order(auto_order=REBILL), order(refunded="5", refund_dts=LATER)
        for arrivals in itertools.permutations(events):
            rows = after(*arrivals)
            assert lines(rows) == ["rebill 50.00", "refund -5.00 rebill"]
            assert [row.parent_order_id for row in rows] == ["SOAP-900", "SOAP-1001"]

    def test_a_refund_that_may_lose_to_a_fuller_row_is_reported(self):
        found = pushed(batch({"order_refund": order(refunded="5", refund_dts=LATER, items=None)}))
        assert list(map(type, found)) == [Accepted, Rejected]

    @pytest.mark.parametrize("fields", [{}, {"items": None}])
    def test_events_may_arrive_in_any_order(self, fields):
        paid = {"payment_status": "Processed", "payment_dts": PAID_AT}
        events = [
            order(current_stage="Accounts Receivable", payment={"payment_status": "Unprocessed"}, **fields),
            order(payment=paid, **fields),
            order(payment=paid, refunded="5", refund_dts=LATER, **fields),
        ]
        assert lines(after(events[1], events[0])) == ["initial_sale 50.00"]
        for arrivals in itertools.permutations(events):
            assert lines(after(*arrivals)) == ["initial_sale 50.00", "refund -5.00 initial_sale"]

    def test_a_pull_corrects_a_webhook_whatever_dates_it_showed(self):
        pulled = tuple(replace(row, received_at=NOW + timedelta(1)) for row in state())
        assert lines(merge_versions(after(order(refunded="5", refund_dts=LATER)), [pulled])) == ["initial_sale 50.00"]

    def test_each_layout_of_a_compressed_body_is_read(self):
        event = {"order_create": {"order_id": "A"}}
        zipped = gzip.compress(batch(event))
        text, inner = (
            base64.b64encode(body).decode() for body in (zipped, gzip.compress(json.dumps([event]).encode()))
        )
        for body in (
            zipped,
            base64.encodebytes(zipped),
            *(json.dumps(document).encode() for document in (text, {"events": inner})),
        ):
            assert pushed(body, KEYED) == [Reread("A")]

    @pytest.mark.parametrize(
        "body",
        [b"", b"{}", b'"\xc3\xa9"', b"H4sI!", b"[" * 9999, gzip.compress(batch())[:-9], gzip.compress(b'"H4sI"')],
    )
    def test_a_body_that_is_no_batch_is_refused(self, body):
        with pytest.raises(Invalid, match="not a whole batch"):
            pushed(body)

    def test_a_body_has_limits_once_unpacked(self):
        with pytest.raises(TooLarge, match="unpacks"):
            pushed(gzip.compress(bytes(webhook.MAX_UNPACKED_BYTES + 1), 1))
        with pytest.raises(TooLarge, match="events"):
            pushed(batch(*[{}] * (webhook.MAX_EVENTS + 1)))


class TestPulls:
    def test_a_refund_or_a_payment_changes_the_old_order(self, api, cart, sold):
        cart.refund(sold[0], "1.00", NOW)
        cart.orders[sold[1]]["payment"]["payment_dts"] = NOW.isoformat()
        new = cart.sell(NOW, "5.00")
        assert ids(api.list_changed(SOURCE, NOW - timedelta(hours=1), NOW)) == [new, sold[1], sold[0]]
        assert ids(api.list_late_reversals(SOURCE, AT)) == [sold[0]]

    def test_every_part_is_expanded_and_the_cache_is_not_used(self, api, cart):
        order_id = cart.sell(AT, "50.00", auto_order=REBILL, utms=[{"utm_source": "mail"}])
        for [found] in (api.list_created(SOURCE, MARCH), api.reread(SOURCE, [order_id, "SOAP-GONE"])):
            assert (found.row.is_rebill, found.row.product_id, found.row.utm_source) == (True, "SOAP", "mail")

    def test_an_order_listed_without_items_counts_and_erases_no_lines(self):
        assert lines(state(total="88.00", items=None)) == ["initial_sale 88.00"]
        assert lines(merge_versions(state(**funnel()), [state(total="88.00", items=None)]))[1] == "upsell 22.00"

    @pytest.mark.parametrize(("size", "requests"), [(1, 8), (3, 4), (8, 1)])
    def test_the_last_pages_next_offset_of_0_is_not_followed(self, api, cart, sold, size, requests):
        cart.page_size, cart.gives_total = size, False
        assert (ids(api.list_created(SOURCE, MARCH)), len(cart.requests)) == (sold, requests)

    def test_pages_are_never_asked_for_ahead_since_parallel_ones_get_429(self, api, cart, sold):
        assert [len(cart.requests) for _ in api.list_created(SOURCE, MARCH)] == [1, 1, 1, 2, 2, 3, 3, 4]

    def test_an_order_that_slips_between_pages_is_noticed_without_a_count(self, api, cart, sold):
        cart.gives_total = False
        cart.before_reply = lambda request: len(cart.requests) == 2 and cart.delete(sold[0])
        with pytest.raises(IncompleteListing, match="shifted"):
            list(api.list_created(SOURCE, MARCH))

    @pytest.mark.parametrize("account", [{"max_limit": 100}, {"sortable": set()}, {"max_offset": 2}])
    def test_a_lower_page_limit_a_refused_sort_or_a_capped_offset_loses_nothing(self, api, cart, sold, account):
        vars(cart).update(account)
        assert ids(api.list_created(SOURCE, MARCH)) == sold

    @pytest.mark.parametrize("includes_bounds", [True, False])
    def test_days_are_whole_whether_or_not_the_bounds_are_included(self, api, cart, includes_bounds):
        cart.includes_bounds = includes_bounds
        edges = [edge + timedelta(seconds=shift) for edge in MARCH.get_bounds(SOURCE.zone) for shift in (-1, 0)]
        sold = [cart.sell(at, "1.00") for at in edges]
        assert ids(api.list_created(SOURCE, MARCH)) == sold[1:3]

    @pytest.mark.parametrize("orders", [{}, {"orders": None}, {"orders": []}])
    def test_each_form_of_an_empty_result_is_one(self, api, cart, orders):
        cart.script = [Reply({"success": True} | orders)]
        assert list(api.list_created(SOURCE, MARCH)) == []

    @pytest.mark.parametrize(
        ("reply", "raised"),
        [
            (error(200), RetryableVendorError),
            (Reply({"success": False, "orders": []}), RetryableVendorError),
            (error(429), RetryableVendorError),
            (error(400), BadRequest),
            (error(410), FatalVendorError),
            (Reply({"success": True, "orders": [order()]}), IncompleteListing),
            (listing([order()], count=2), IncompleteListing),
            (listing([order()], total_records=2), IncompleteListing),
            (listing([order()], more=True), IncompleteListing),
            (listing([order()], more=True, next_offset=1), IncompleteListing),
            (listing([], more=True), IncompleteListing),
            (listing([order(at=LATEST)]), IncompleteListing),
        ],
    )
    def test_a_listing_that_is_not_whole_raises(self, api, cart, reply, raised):
        cart.script = [reply] * 5
        with pytest.raises(raised) as caught:
            list(api.list_created(SOURCE, MARCH))
        assert "Given" not in str(caught.value)

    def test_a_listing_has_an_end(self, api, sold, monkeypatch):
        monkeypatch.setattr(ultracart_api, "MAX_PAGES", 2)
        with pytest.raises(IncompleteListing, match="more than 2 pages"):
            list(api.list_created(SOURCE, MARCH))

    def test_the_pace_keeps_to_the_hourly_limit(self):
        pace = RateLimiter(ULTRACART.pull_spec.rate)
        assert [pace.reserve_next() for _ in range(1001)][-1] > 3599

    @pytest.mark.parametrize("key", ["key\n", "a key", "clé"])
    def test_a_key_that_no_header_can_hold_is_refused(self, key):
        with pytest.raises(Invalid, match="api_key"):
            ULTRACART.check_secrets(Secrets(credentials={"api_key": key}))


class TestService:
    def test_a_small_shops_first_pull_needs_no_pause_and_an_upsells_refund_is_its_own(self, connect, cart):
        order_id = cart.sell(NOON, "88.00", items=funnel()["items"])
        cart.refund(order_id, "20.00", NOON + timedelta(days=1), line=1)
        cart.sell(NOON + timedelta(days=2), "30.00", auto_order={"original_order_id": order_id})
        brand = connect(cart)
        assert brand.pull()["error"] is None
        assert len(cart.requests) < ULTRACART.pull_spec.rate.requests / 4
        measures = "initial_revenue", "upsell_revenue", "rebill_revenue", "upsell_reversals", "net_revenue"
        assert brand.totals(*measures) == ["66.00", "22.00", "30.00", "-20.00", "98.00"]

    def test_without_a_key_a_stub_is_a_failure_until_the_whole_order_comes(self, connect, cart):
        order_id, brand = cart.sell(NOON, "19.99"), connect(cart, credentials={})
        brand.deliver(cart.webhook(order_id, "order_create", expansion=""))
        assert (brand.totals(), brand.health()["failed"]) == ("0.00", 1)
        brand.deliver(cart.webhook(order_id))
        assert (brand.totals(), brand.health()["failed"], cart.requests) == ("19.99", 0, [])
