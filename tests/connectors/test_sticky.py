import json
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pytest
from msgspec.structs import replace

from app.connectors.base.contract import Accepted, Rejected
from app.connectors.base.http import FatalVendorError, IncompleteListing, RetryableVendorError
from app.connectors.sticky import STICKY, _get_origin, check_secrets
from app.connectors.sticky.client import api as sticky_api
from app.connectors.sticky.normalize import build_order_version
from app.errors import Invalid
from app.ledger.accounts import Secrets
from app.ledger.date_ranges import DateRange
from app.ledger.models import Status, TimestampTrust
from tests.connectors.contract import NOON, RANGE, Contract
from tests.support.brand import ok, sample
from tests.support.sources import http_to, source_of
from tests.vendors.simulator import PERSONAL, Reply
from tests.vendors.sticky import GATEWAY_SECRET, Sticky, error, order


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


NOW, AT = utc("2026-12-01 12:00"), utc("2026-03-02 16:30:05")
MARCH = DateRange(date(2026, 3, 1), date(2026, 3, 31))
SOURCE = source_of("sticky", NOW)
CONNECTOR = SOURCE.connector


def state(**fields):
    return build_order_version(SOURCE, "1001", order(**fields), "USD")


def sale(**fields):
    return state(**fields)[0]


def ids(outcomes):
    return [outcome.row.order_id for outcome in outcomes]


@pytest.fixture
def sticky():
    with Sticky() as sticky:
        yield sticky


@pytest.fixture
def waits():
    return []


@pytest.fixture
def new_api(sticky, waits):
    with http_to(sticky, waits.append) as http:

        def api_with(**options):
            connector = replace(CONNECTOR, secrets=Secrets(credentials=sticky.credentials), options=options)
            return STICKY.pull_spec.api(connector, http)

        yield api_with


@pytest.fixture
def api(new_api):
    return new_api()


class TestContract(Contract):
    simulator = Sticky


class TestSales:
    def test_an_order_is_one_row_worth_its_total_at_its_new_york_time(self):
        (row,) = state(amount="53.95")
        assert (row.order_id, row.txn_id, row.net_value) == ("1001", "1001", Decimal("53.95"))
        assert row.transaction_at == row.listed_at == AT
        assert (row.product_id, row.product_name, row.quantity) == ("21", "Soap", 2)

    def test_the_acquisition_date_never_dates_an_order(self):
        rebill = {"billing_cycle": "1", "acquisition_date": "2026-01-01 09:00:00"}
        assert sale(**rebill).transaction_at == AT
        undated = sale(**rebill, time_stamp="0000-00-00 00:00:00")
        assert (undated.transaction_at, undated.listed_at) == (None, None)

    @pytest.mark.parametrize(
        ("fields", "is_rebill"),
        [
            ({"billing_cycle": "1"}, True),
            ({"rebill_depth": "2"}, True),
            ({"billing_cycle": "0", "is_recurring": "1", "parent_id": "900", "ancestor_id": "900"}, False),
            ({"billing_cycle": ""}, False),
        ],
    )
    def test_only_the_cycle_makes_a_rebill(self, fields, is_rebill):
        assert sale(**fields).is_rebill is is_rebill

    def test_parent_and_child_ids_are_kept_and_decide_nothing(self):
        row = sale(parent_id="900", child_id=["1002", "1003"])
        assert (row.order_id, row.parent_order_id, row.explicit_class) == ("1001", "900", None)
        assert json.loads(row.source_payload)["child_id"] == "1002,1003"
        assert [sale(parent_id=own).parent_order_id for own in ("1001", "0", "")] == [None] * 3

    @pytest.mark.parametrize(
        ("code", "status"),
        [
            *[(code, Status.PAID) for code in ("2", "6", "8")],
            ("7", Status.DECLINED),
            *[(code, Status.PENDING) for code in ("10", "11")],
            *[(code, Status.UNRECOGNIZED) for code in ("1", "99", "")],
        ],
    )
    def test_statuses(self, code, status):
        row = sale(order_status=code)
        assert (row.status, row.transaction_type, row.net_value) == (status, code or None, 50)

    def test_a_test_card_marks_the_sale_and_its_refund(self):
        assert [row.status for row in state(is_test_cc="1", amount_refunded_to_date="5.00")] == [Status.TEST] * 2

    @pytest.mark.parametrize("nobody", ["0", "", "Not Available", None])
    def test_an_anonymous_order_is_known_by_its_email_or_not_at_all(self, nobody):
        assert sale(customer_id=nobody).customer_identity_source == "email"
        assert sale(customer_id=nobody, email_address="").customer_identity_sha is None

    @pytest.mark.parametrize(
        ("given", "source"),
        [
            ({"source": "news"}, "news"),
            ({"utm_source": "news"}, "news"),
            ({"source": "to buyer@example.com \ud800"}, "to [email] ?"),
            ({"source": {"name": "Given"}}, None),
            ([], None),
            ("", None),
        ],
    )
    def test_utm_values_in_any_shape(self, given, source):
        assert sale(utm_info=given).utm_source == source

    def test_the_payload_holds_only_chosen_facts(self):
        kept = sale(cc_first_6="411111", ip_address="192.0.2.7", afid={"name": "Given"}).source_payload
        assert [word for word in (*PERSONAL, "411111", "192.0.2.7") if word in kept] == []
        assert json.loads(kept)["billing_cycle"] == "0"

    def test_a_public_legacy_order_is_read(self, sticky, api):
        sticky.orders["7"] = json.loads(sample("sticky/legacy_order_view.json").read_text())
        (outcome,) = api.reread(SOURCE, ["7"])
        (row,) = outcome.version
        assert (row.order_id, row.status, row.net_value, row.is_rebill) == ("7", Status.PENDING, Decimal("4.25"), False)
        assert row.transaction_at == utc("2014-11-26 21:34:33")
        assert "Smith" not in repr(row)


class TestReversals:
    @pytest.mark.parametrize(
        ("fields", "amounts"),
        [
            ({"is_refund": "no", "is_void": "no", "is_chargeback": "0", "refund_amount": "9", "void_amount": "9"}, {}),
            ({"is_refund": "yes", "refund_amount": "5.00", "amount_refunded_to_date": "15.00"}, {"refund": -15}),
            ({"is_refund": "1", "refund_amount": "-5.00"}, {"refund": -5}),
            ({"amount_refunded_to_date": "70.00"}, {"refund": -50}),
            ({"order_status": "6", "is_refund": "yes", "amount_refunded_to_date": "45.00"}, {"refund": -45}),
            ({"order_status": "6"}, {"refund": -50}),
            ({"is_void": "yes"}, {"refund": -50}),
            ({"is_void": "yes", "void_amount": "20.00", "amount_refunded_to_date": "20.00"}, {"refund": -20}),
            ({"is_void": "yes", "void_amount": "20.00", "is_refund": "yes", "refund_amount": "5"}, {"refund": -25}),
            ({"is_void": "yes", "void_amount": "50.00", "is_refund": "yes", "refund_amount": "5"}, {"refund": -50}),
            ({"is_chargeback": "1", "amount_refunded_to_date": "10.00"}, {"chargeback": -50}),
        ],
    )
    def test_the_sale_stays_and_is_never_reversed_by_more_than_it_took(self, fields, amounts):
        sold, *reversals = state(**fields)
        assert (sold.status, sold.net_value) == (Status.PAID, 50)
        assert {row.txn_id: row.net_value for row in reversals} == {f"{kind}:1001": amounts[kind] for kind in amounts}

    def test_a_void_before_any_charge_is_no_refund(self):
        assert [row.status for row in state(order_status="11", is_void="yes")] == [Status.VOIDED]

    def test_a_refund_without_an_amount_is_a_gap(self):
        assert [row.gap for row in state(is_refund="yes")] == ["refund_without_amount"]

    @pytest.mark.parametrize(
        ("dates", "at", "trust", "gap"),
        [
            ({"refund_date": "2026-04-03 15:00:00"}, utc("2026-04-03 19:00"), TimestampTrust.EXACT, None),
            ({"refund_date": "04/03/2026"}, utc("2026-04-03 12:00"), TimestampTrust.UNTRUSTED, None),
            (
                {"refund_date": "2026-04-03", "void_date": "2026-04-05"},
                utc("2026-04-05 12:00"),
                TimestampTrust.UNTRUSTED,
                None,
            ),
            ({"refund_date": "0000-00-00"}, AT, TimestampTrust.EXACT, None),
            ({"refund_date": "April 3rd"}, AT, TimestampTrust.EXACT, "unreadable_reversal_date"),
        ],
    )
    def test_a_refund_falls_on_its_latest_date_and_is_listed_with_its_sale(self, dates, at, trust, gap):
        _, refund = state(amount_refunded_to_date="5.00", **dates)
        assert (refund.transaction_at, refund.transaction_timestamp_trust, refund.gap) == (at, trust, gap)
        assert refund.listed_at == AT


class TestListings:
    @pytest.mark.parametrize("each_day", [False, True])
    def test_a_cut_listing_is_narrowed_until_it_is_whole(self, sticky, api, each_day):
        sticky.page_size, sticky.times_bound_each_day = 2, each_day
        first, end = MARCH.get_bounds(SOURCE.zone)
        second = timedelta(seconds=1)
        sold = [sticky.sell(at, "1.00") for at in (first, AT - second, AT, AT + second, end - second)]
        sticky.sell(first - second, "1.00")
        sticky.sell(end, "1.00")
        assert ids(api.list_created(SOURCE, MARCH)) == sold

    def test_a_listing_at_the_cap_is_narrowed_even_if_its_count_agrees(self, sticky, api, monkeypatch):
        monkeypatch.setattr(sticky_api, "MAX_FOUND", 3)
        sticky.page_size, sticky.counts_past_the_cut = 3, False
        sold = [sticky.sell(AT + timedelta(days=day), "1.00") for day in range(5)]
        assert ids(api.list_created(SOURCE, MARCH)) == sold

    def test_an_order_without_its_own_response_code_is_read(self, sticky, api):
        sold = [sticky.sell(AT, "1.00"), sticky.sell(AT, "2.00")]
        for order_id in sold:
            del sticky.orders[order_id]["response_code"]
        assert ids(api.list_created(SOURCE, MARCH)) == sold

    def test_more_orders_in_one_second_than_a_reply_holds_fail(self, sticky, api):
        sticky.page_size = 1
        sticky.sell(AT, "1.00")
        sticky.sell(AT, "1.00")
        with pytest.raises(IncompleteListing):
            list(api.list_created(SOURCE, MARCH))

    @pytest.mark.parametrize(("total", "listed"), [("2", ["1001"]), ("2", ["1001", "1001"]), ("0", ["1001"])])
    def test_a_count_that_the_ids_do_not_bear_out_fails(self, sticky, api, total, listed):
        sticky.sell(AT, "1.00")
        sticky.script = [Reply({"response_code": "100", "total_orders": total, "order_id": listed})]
        with pytest.raises(IncompleteListing, match="count"):
            list(api.list_created(SOURCE, MARCH))

    def test_a_listing_of_other_days_fails(self, sticky, api):
        sticky.sell(NOW, "1.00")
        sticky.fault = "looping"
        with pytest.raises(IncompleteListing, match="other days"):
            list(api.list_created(SOURCE, MARCH))

    def test_many_orders_are_viewed_a_batch_at_a_time_down_to_a_batch_of_one(self, sticky, api):
        sold = [sticky.sell(AT, "1.00") for _ in range(601)]
        outcomes = api.list_created(SOURCE, MARCH)
        first = next(outcomes)
        assert len(sticky.asked("order_view")) == 1
        assert ids([first, *outcomes]) == sold
        assert len(sticky.asked("order_view")) == 4

    def test_orders_cut_from_a_view_are_asked_for_again(self, sticky, api):
        sticky.view_size = 2
        sold = [sticky.sell(AT, "1.00") for _ in range(4)]
        assert ids(api.list_created(SOURCE, MARCH)) == sold

    def test_a_listed_order_that_cannot_be_viewed_fails_alone(self, sticky, api):
        lost, kept = sticky.sell(AT, "1.00"), sticky.sell(AT, "1.00")
        sticky.before_reply = lambda request: request.path.endswith("order_view") and sticky.delete(lost)
        rejected, accepted = api.list_created(SOURCE, MARCH)
        assert (accepted.row.order_id, rejected.order_id) == (kept, lost)

    def test_json_numbers_are_read_exactly(self, sticky, api):
        sticky.sell(AT, 639.30, gateway_id=1, order_status=2, is_void=False)
        sticky.script = [Reply({"response_code": 100, "total_orders": 1, "order_id": [1001]})]
        (outcome,) = api.list_created(SOURCE, MARCH)
        assert (outcome.row.net_value, outcome.row.status) == (Decimal("639.30"), Status.PAID)

    def test_an_id_that_is_no_number_is_rejected_unnamed(self, sticky, api):
        sticky.script = [Reply({"response_code": "100", "total_orders": "1", "order_id": ["9" * 300]})]
        assert [(type(outcome), outcome.order_id) for outcome in api.list_created(SOURCE, MARCH)] == [(Rejected, "")]

    @pytest.mark.parametrize(
        ("name", "bad"),
        [
            *[("order_total", bad) for bad in ("", "NaN", "-1.00", "1e99", {"Given": "1"})],
            *[(name, "Given") for name in ("billing_cycle", "is_chargeback", "amount_refunded_to_date")],
            ("gateway_id", "../Given"),
            ("time_stamp", "2026-03-02 Given"),
        ],
    )
    def test_an_unreadable_order_is_rejected_alone(self, sticky, api, name, bad):
        garbled = sticky.sell(AT, "1.00", **{name: bad})
        sticky.sell(AT, "1.00")
        rejected, accepted = api.list_created(SOURCE, MARCH)
        assert (rejected.order_id, rejected.record_id, type(accepted)) == (garbled, "order", Accepted)
        assert name in rejected.cause
        assert "Given" not in rejected.cause

    def test_a_reread_passes_over_orders_that_do_not_exist(self, sticky, api):
        sold = sticky.sell(AT, "1.00")
        assert ids(api.reread(SOURCE, ["abc", "5", sold, "9" * 200])) == [sold]
        assert ids(api.reread(SOURCE, ["5"])) == []
        sticky.script = [error("350")]
        assert ids(api.reread(SOURCE, ["5", sold])) == [sold]

    def test_another_order_is_not_taken_for_the_one_asked_for(self, sticky, api):
        sticky.script = [Reply(order("77"))] * 5
        with pytest.raises(RetryableVendorError):
            list(api.reread(SOURCE, ["1001"]))


class TestChanges:
    def test_new_refunded_and_reprocessed_orders_are_each_found_once(self, sticky, api):
        refunded, declined, _ = (sticky.sell(AT, "9.00", order_status=code) for code in "272")
        new = sticky.sell(NOW, "9.00")
        sticky.refund(refunded, "1.00", NOW)
        sticky.refund(new, "1.00", NOW)
        sticky.change(declined, "reprocess", NOW, order_status="2")
        outcomes = list(api.list_changed(SOURCE, NOW - timedelta(hours=1), NOW))
        assert ids(outcomes) == [refunded, declined, new]
        assert outcomes[1].row.status is Status.PAID

    @pytest.mark.parametrize("each_day", [False, True])
    @pytest.mark.parametrize(
        ("since", "until"),
        [
            ("2026-11-01 05:50", "2026-11-01 06:10"),
            ("2026-11-01 05:30", "2026-11-01 08:00"),
            ("2026-11-01 03:00", "2026-11-01 06:10"),
            ("2026-03-08 06:30", "2026-03-08 07:30"),
            ("2026-06-01 20:00", "2026-06-04 10:00"),
        ],
    )
    def test_no_instant_is_missed_across_midnight_or_a_change_of_clocks(self, sticky, api, since, until, each_day):
        sticky.times_bound_each_day = each_day
        since, until = utc(since), utc(until)
        sold = [sticky.sell(since + (until - since) * step / 20, "1.00") for step in range(21)]
        assert ids(api.list_changed(SOURCE, since, until)) == sold

    def test_the_sweep_finds_recent_changes_and_backdated_chargebacks(self, sticky, api):
        refunded, charged_back, _ = (sticky.sell(AT, "9.00") for _ in range(3))
        sticky.refund(refunded, "1.00", NOW - timedelta(days=20))
        sticky.charge_back(charged_back, NOW - timedelta(days=90))
        assert ids(api.list_late_reversals(SOURCE, NOW - timedelta(days=400))) == [refunded, charged_back]

    def test_the_sweep_works_where_chargeback_dates_cannot_be_searched(self, sticky, api):
        sold = sticky.sell(AT, "9.00")
        sticky.charge_back(sold, NOW)
        sticky.before_reply = lambda request: b"date_type" in request.body and sticky.script.append(error("384"))
        assert ids(api.list_late_reversals(SOURCE, AT)) == [sold]


class TestErrors:
    def test_only_333_is_empty(self, api):
        assert list(api.list_created(SOURCE, MARCH)) == []

    @pytest.mark.parametrize(
        ("reply", "remedy"),
        [
            (error("200"), "credentials"),
            (error(200), "credentials"),
            (error("200", 400), "credentials"),
            (error("666"), "order_find_updated"),
            (error("667"), "Enable"),
            (error("668"), "allow-list"),
            (error("384"), "Report"),
            (Reply(b"<html>", 401), "password"),
            (Reply(b"<html>", 404), "app_key"),
        ],
    )
    def test_a_refusal_costs_one_request_and_names_its_remedy(self, sticky, api, reply, remedy):
        sticky.script = [reply]
        with pytest.raises(FatalVendorError) as refusal:
            list(api.list_created(SOURCE, MARCH))
        assert (remedy in refusal.value.remedy, len(sticky.requests)) == (True, 1)
        assert "Given" not in str(refusal.value)

    @pytest.mark.parametrize(
        "reply", [error("410"), error("999"), error("Given"), Reply([]), Reply({"response_code": "100"})]
    )
    def test_other_errors_are_tried_again_and_then_fail(self, sticky, api, reply):
        sticky.script = [reply] * 5
        with pytest.raises(RetryableVendorError) as busy:
            list(api.list_created(SOURCE, MARCH))
        assert (sticky.script, "Given" in str(busy.value)) == ([], False)

    def test_the_rate_limit_is_waited_out(self, sticky, api, waits):
        sold = sticky.sell(AT, "1.00")
        sticky.script = [error("410")]
        assert (ids(api.list_created(SOURCE, MARCH)), sum(waits)) == ([sold], 60)


class TestCurrencies:
    def test_each_gateway_is_asked_once_and_only_its_code_is_kept(self, sticky, api):
        sticky.gateways["2"] = "eur"
        for gateway in "1212":
            sticky.sell(AT, "1.00", gateway_id=gateway)
        outcomes = list(api.list_created(SOURCE, MARCH))
        assert [outcome.row.currency for outcome in outcomes] == ["USD", "EUR"] * 2
        assert len(sticky.asked("profiles")) == 2
        assert GATEWAY_SECRET not in repr((outcomes, vars(api)))

    @pytest.mark.parametrize(
        "reply",
        [
            Reply(b"<html>", 403),
            error("666"),
            Reply({"status": "FAILURE"}),
            Reply({"status": "SUCCESS", "data": {"currency": None}}),
            Reply({"status": "SUCCESS", "data": {"currency": {"code": "dollars"}}}),
        ],
    )
    def test_an_unknown_currency_is_never_assumed(self, sticky, api, reply):
        for gateway in ("1", "1", "0", ""):
            sticky.sell(AT, "1.00", gateway_id=gateway)
        sticky.before_reply = lambda request: request.method == "GET" and sticky.script.append(reply)
        assert ["gateway_currencies" in outcome.cause for outcome in api.list_created(SOURCE, MARCH)] == [True] * 4
        assert len(sticky.asked("profiles")) == 1

    def test_a_busy_gateway_lookup_is_tried_again(self, sticky, api):
        sticky.script = [Reply(order()), error("410"), Reply(b"<html>")]
        assert [outcome.row.currency for outcome in api.reread(SOURCE, ["1001"])] == ["USD"]

    @pytest.mark.parametrize(
        ("stated", "currencies", "lookups"),
        [({"2": "gbp", "none": "CAD"}, ["USD", "GBP", "CAD"], 1), ({"2": "GBP", "*": "AUD"}, ["AUD", "GBP", "AUD"], 0)],
    )
    def test_stated_currencies_are_not_looked_up(self, sticky, new_api, stated, currencies, lookups):
        for gateway in "120":
            sticky.sell(AT, "1.00", gateway_id=gateway)
        assert [
            outcome.row.currency for outcome in new_api(gateway_currencies=stated).list_created(SOURCE, MARCH)
        ] == currencies
        assert len(sticky.asked("profiles")) == lookups


class TestSettings:
    def test_the_host_comes_from_the_app_key(self):
        assert _get_origin({"app_key": "acme", "username": "u", "password": "p"}) == "https://acme.sticky.io"
        assert _get_origin({"app_key": "acme", "username": "u"}) is None

    @pytest.mark.parametrize(
        "credentials", [*({"app_key": key} for key in ("acme.sticky.io", "a/b", "a#", "a\n", "")), {"username": "a:b"}]
    )
    def test_credentials_that_could_never_work_are_refused(self, credentials):
        with pytest.raises(Invalid):
            check_secrets(Secrets(credentials=credentials))

    @pytest.mark.parametrize("stated", [{"1": "dollars"}, {"main": "USD"}])
    def test_a_bad_gateway_currency_is_refused(self, connect, sticky, stated):
        brand = connect(sticky)
        assert brand.http.put(brand.connector_path, json={"options": {"gateway_currencies": stated}}).status_code == 422


class TestEndToEnd:
    def test_a_sale_both_refunded_and_charged_back_is_reversed_once(self, connect, sticky):
        brand, sold = connect(sticky), sticky.sell(NOON, "50.00")
        sticky.refund(sold, "50.00", NOON + timedelta(hours=1))
        brand.pull(**RANGE)
        assert brand.totals("refund_amount", "net_revenue") == ["-50.00", "0.00"]
        sticky.charge_back(sold, NOON + timedelta(hours=2))
        brand.pull(**RANGE)
        measures = "initial_revenue", "refund_amount", "chargeback_amount", "net_revenue"
        assert brand.totals(*measures) == ["50.00", "0.00", "-50.00", "0.00"]

    def test_a_postback_only_triggers_a_read_in_the_connectors_zone(self, connect, sticky):
        sticky.zone = UTC
        brand, sold = connect(sticky), sticky.sell(NOON, "12.00")
        ok(brand.http.put(brand.connector_path, json={"timezone": "UTC"}))
        address = f"/v1/webhooks/{brand.name}/{brand.connector}"
        assert brand.http.get(address, params={"order_id": sold}).status_code == 401
        ok(brand.http.get(address, params={"order_id": sold, "order_total": "999.00", "token": sticky.secret}))
        brand.settle()
        ((amount, at),) = brand.rows("net_value", "transaction_at")
        assert (Decimal(amount), datetime.fromisoformat(at)) == (12, NOON)
