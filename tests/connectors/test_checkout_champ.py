import json
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pytest
from msgspec.structs import replace

from app.connectors.base.contract import QUERY, Accepted, Rejected, Reread
from app.connectors.base.http import ATTEMPTS, FatalVendorError, IncompleteListing, RetryableVendorError
from app.connectors.checkout_champ import CHECKOUT_CHAMP, KONNEKTIVE
from app.connectors.checkout_champ.metrics import SUMMARY
from app.connectors.checkout_champ.normalize import normalize_transaction
from app.errors import Invalid
from app.ledger.accounts import Secrets
from app.ledger.date_ranges import DateRange
from app.ledger.merging.record_versions import supersedes
from app.ledger.models import Status, TimestampTrust, TransactionClass
from tests.connectors.contract import Contract
from tests.support.rows import classify
from tests.support.sources import http_to, source_of
from tests.vendors.checkout_champ import (
    BAD_LOGIN,
    NO_ROWS,
    NOT_GRANTED,
    NOT_LISTED,
    CheckoutChamp,
    error,
    item,
    parameters,
    whole,
)
from tests.vendors.simulator import PERSONAL, Reply

AT = datetime(2026, 3, 2, 16, 30, tzinfo=UTC)
MINUTE, DAY = timedelta(minutes=1), timedelta(days=1)
ONE_DAY = DateRange(AT.date(), AT.date())
MARCH, APRIL = (date(2026, 3, 1), date(2026, 3, 31)), (date(2026, 4, 1), date(2026, 4, 30))
SOURCE = source_of("checkout_champ", AT + 90 * DAY, credentials=CheckoutChamp.credentials)
CONNECTOR = SOURCE.connector


class TestContract(Contract):
    simulator = CheckoutChamp


@pytest.fixture
def crm():
    with CheckoutChamp() as crm:
        yield crm


@pytest.fixture
def api(crm):
    with http_to(crm) as http:
        yield CHECKOUT_CHAMP.pull_spec.api(CONNECTOR, http)


def body(amount="50.00", **fields):
    return json.dumps(whole(CheckoutChamp().transact(AT, amount)) | fields).encode()


def state(amount="50.00", **fields):
    return normalize_transaction(SOURCE, body(amount, **fields)).version


def values(rows):
    return [f"{row.net_value:.2f}" for row in rows]


def orders(outcomes):
    return [outcome.row.order_id for outcome in outcomes]


def classes(api):
    entries = classify(row for outcome in api.list_created(SOURCE, DateRange(*MARCH)) for row in outcome.version)
    entries.sort(key=lambda entry: (entry[0].transaction_at, entry[0].line_position))
    return [verdict.excluded_as or verdict.transaction_class for _, verdict in entries]


def page(total, *txns):
    return Reply({"result": "SUCCESS", "message": {"totalResults": total, "data": list(txns)}})


def on_request(crm, number, act):
    crm.before_reply = lambda request: len(crm.requests) == number and act()


class TestRows:
    def test_a_sale(self):
        (row,) = state("53.95", orderId="0012E45678")
        assert (row.order_id, row.txn_id, row.record_id) == ("0012E45678", "1001", "1001")
        assert (row.net_value, row.currency, row.status) == (Decimal("53.95"), "USD", Status.PAID)
        assert (row.product_id, row.product_name, row.quantity) == ("7", "Beans", 1)
        assert (row.utm_source, row.utm_campaign, row.utm_term) == ("google", "autumn", None)

    @pytest.mark.parametrize(
        ("fields", "status"),
        [
            ({"txnType": "CAPTURE"}, Status.PAID),
            ({"txnType": "AUTHORIZE"}, Status.PENDING),
            ({"responseType": "HARD_DECLINE"}, Status.DECLINED),
            ({"responseType": "SOFT_DECLINE", "totalAmount": None}, Status.DECLINED),
            ({"responseType": "SOFT_DECLINE", "txnType": "REFUND"}, Status.DECLINED),
            ({"cardType": "TESTCARD"}, Status.TEST),
            ({"txnType": "COD"}, Status.UNRECOGNIZED),
            ({"responseType": "HELD"}, Status.UNRECOGNIZED),
            ({"responseType": None}, Status.UNRECOGNIZED),
        ],
    )
    def test_status(self, fields, status):
        assert [row.status for row in state(**fields)] == [status]

    @pytest.mark.parametrize("amount", ["5.00", "-5.00"])
    @pytest.mark.parametrize("kind", ["REFUND", "VOID"])
    def test_a_reversal_is_negative_whatever_else_it_repeats_from_its_sale(self, kind, amount):
        sale = {"billingCycleNumber": 2, "isChargedback": 1, "items": [item("1"), item("1", "UPSALE")]}
        (row,) = state(amount, txnType=kind, parentTxnId=900, **sale)
        assert (row.txn_id, row.parent_txn_id, row.net_value) == ("refund:1001", "900", -5)
        assert (row.is_refund, row.is_void, row.is_rebill, row.explicit_class) == (True, kind == "VOID", False, None)

    def test_a_reversal_that_names_itself_is_linked_to_its_order_alone(self):
        (row,) = state(txnType="REFUND", parentTxnId=1001)
        assert (row.parent_order_id, row.parent_txn_id) == (row.order_id, None)

    @pytest.mark.parametrize(
        ("cycle", "kind", "is_rebill"),
        [
            (1, "RECURRING", False),
            (2, "NEW_SALE", True),
            ("10", None, True),
            (0, None, False),
            ("ONE_TIME", "NEW_SALE", False),
            (None, "RECURRING", True),
        ],
    )
    def test_the_first_rebill_is_cycle_two(self, cycle, kind, is_rebill):
        assert state(billingCycleNumber=cycle, orderType=kind)[0].is_rebill is is_rebill

    def test_a_chargeback_is_its_own_row_on_its_own_day(self):
        sale, back = state(isChargedback="1", chargebackAmount="49.00", chargebackDate="2026-03-19 00:00:00")
        assert (sale.is_chargeback, back.is_chargeback, values([sale, back])) == (False, True, ["50.00", "-49.00"])
        assert (back.transaction_at, back.listed_at) == (datetime(2026, 3, 19, 12, tzinfo=UTC), AT)
        assert (back.transaction_timestamp_trust, back.parent_txn_id) == (TimestampTrust.UNTRUSTED, sale.txn_id)

    @pytest.mark.parametrize(("amount", "day"), [(None, None), ("75.00", "0000-00-00 00:00:00")])
    def test_a_chargeback_falls_back_on_its_sale_and_never_exceeds_it(self, amount, day):
        _, back = state(isChargedback=1, chargebackAmount=amount, chargebackDate=day)
        assert (back.net_value, back.transaction_at) == (-50, AT)

    @pytest.mark.parametrize("flag", [0, "0", None])
    def test_a_reverted_chargeback_has_no_row(self, flag):
        assert values(state(isChargedback=flag, chargebackAmount="49.00")) == ["50.00"]

    @pytest.mark.parametrize(
        ("total", "items", "shares"),
        [
            ("72.95", [item("19.00", "UPSALE"), item("49.00", shipping="4.95")], ["53.95", "19.00"]),
            ("70.00", [item("25.00", quantity="2"), item("20.00", "UPSALE")], ["50.00", "20.00"]),
            ("70.00", [item("50.00", quantity="2"), item("20.00", "UPSALE")], ["50.00", "20.00"]),
            ("100.00", [item("40.00"), item("40.00", "UPSALE"), item("40.00", "UPSALE")], ["33.34", "33.33", "33.33"]),
            ("0.03", [item(None), item(None, "UPSALE")], ["0.02", "0.01"]),
        ],
    )
    def test_an_offer_and_an_upsell_in_one_transaction_share_its_total(self, total, items, shares):
        rows = state(total, items=items)
        assert values(rows) == shares
        assert [(row.txn_id, row.product_name, row.explicit_class) for row in rows[:2]] == [
            ("1001", "Beans", None),
            ("1001:2", "Grinder", TransactionClass.UPSELL),
        ]

    def test_a_chargeback_can_take_both_parts(self):
        rows = state("90.00", items=[item("70.00"), item("20.00", "UPSALE")], isChargedback=1, chargebackAmount="90")
        assert values(rows) == ["70.00", "20.00", "-70.00", "-20.00"]

    def test_a_partial_chargeback_of_two_items_names_neither(self):
        rows = state("90.00", items=[item("70.00"), item("20.00", "UPSALE")], isChargedback=1, chargebackAmount="20")
        assert (values(rows)[-1], rows[-1].parent_txn_id, rows[-1].product_id) == ("-20.00", None, None)

    def test_times_are_in_the_accounts_zone(self):
        late = body(dateCreated="2026-03-02 23:30:00")
        pacific = source_of("checkout_champ", SOURCE.received_at, timezone="America/Los_Angeles")
        times = [normalize_transaction(source, late).row.transaction_at for source in (SOURCE, pacific)]
        assert times == [datetime(2026, 3, 3, hour, 30, tzinfo=UTC) for hour in (4, 7)]

    def test_a_change_in_the_repeated_hour_is_not_lost(self):
        (old,), (new,) = state(dateUpdated="2026-11-01 01:50:00"), state(dateUpdated="2026-11-01 01:10:00")
        assert supersedes(replace(new, received_at=old.received_at + MINUTE), old)

    def test_the_customer_id_comes_before_the_email(self):
        people = [{}, {"customerId": 0}, {"customerId": None, "emailAddress": " "}]
        assert [state(**person)[0].customer_identity_source for person in people] == ["customer_id", "email", None]

    @pytest.mark.parametrize(("code", "symbol", "kept"), [("CAD", "$", "CAD"), (None, "$", "USD"), (None, "£", "GBP")])
    def test_each_transaction_has_its_own_currency(self, code, symbol, kept):
        assert state(currencyCode=code, currencySymbol=symbol)[0].currency == kept

    def test_a_bare_transaction_with_a_json_number_is_read_exactly(self):
        bare = b'{"transactionId": 1, "clientOrderId": "A", "totalAmount": 99999999999.00005000001}'
        row = normalize_transaction(SOURCE, bare).row
        assert (row.net_value, row.transaction_at) == (Decimal("99999999999.0001"), None)

    @pytest.mark.parametrize(
        "fields",
        [{"totalAmount": amount} for amount in ("NaN", "1e99", "1,000", "-1.00", None, True, ["Given"])]
        + [{"dateCreated": "Given"}, {"items": "Given"}, {"isChargedback": "Given"}, {"currencyCode": "Given"}]
        + [{"currencyCode": None, "currencySymbol": "kr"}],
    )
    def test_an_unreadable_transaction_is_rejected_under_its_ids(self, fields):
        rejected = normalize_transaction(SOURCE, body(orderId="A1", **fields))
        assert rejected == Rejected(rejected.cause, 0, "A1", "1001")
        assert "Given" not in rejected.cause

    @pytest.mark.parametrize("raw", [b"null", b'{"transactionId": 1}', body(orderId="A" * 256)], ids=len)
    def test_a_transaction_without_a_usable_order_is_rejected(self, raw):
        assert normalize_transaction(SOURCE, raw).order_id == ""

    def test_no_personal_or_bank_detail_is_kept(self):
        rows = state(achAccountNumber="000777", refundReason="Given called", UTMTerm="a@example.com", isChargedback=1)
        assert [word for word in (*PERSONAL, "000777", "411111", "198.51.100") if word in repr(rows)] == []


class TestClasses:
    def test_a_decline_a_test_and_an_authorization_open_no_window(self, crm, api):
        attempts = [{"responseType": "SOFT_DECLINE"}, {"cardType": "TESTCARD"}, {"txnType": "AUTHORIZE"}]
        for minutes, fields in enumerate([*attempts, {"txnType": "CAPTURE"}, {"billingCycleNumber": 2}, {}]):
            crm.transact(AT + minutes * MINUTE, "10.00", **fields)
        assert classes(api) == ["declined", "test", "pending", "initial_sale", "rebill", "upsell"]

    def test_a_late_capture_is_dated_when_it_was_captured(self, crm, api):
        held = crm.transact(AT, "10.00", txnType="AUTHORIZE")
        crm.sell(AT + MINUTE, "5.00")
        crm.transact(AT + 2 * DAY, "10.00", held["orderId"], txnType="CAPTURE")
        assert classes(api) == ["pending", "initial_sale", "initial_sale"]

    def test_a_single_transaction_still_shows_its_upsell(self, crm, api):
        crm.transact(AT, "90.00", items=[item("20.00", "UPSALE"), item("70.00")])
        assert classes(api) == ["initial_sale", "upsell"]


class TestListing:
    def test_a_small_account_takes_one_request_with_the_password_in_its_body(self, crm, api):
        sold = [crm.sell(AT + days * DAY, "1.00") for days in range(20)]
        assert orders(api.list_created(SOURCE, DateRange(*MARCH))) == sold
        assert [(request.method, request.query) for request in crm.requests] == [("POST", {})]

    @pytest.mark.parametrize("size", [1, 3, 7, 39, 40])
    def test_a_longer_listing_gives_each_transaction_once(self, crm, api, size):
        crm.page_size = size
        sold = [crm.sell(AT + (n * n // 53 - 1) * DAY, "1.00") for n in range(40)]
        assert orders(api.list_created(SOURCE, DateRange(MARCH[0], date(2026, 3, 29)))) == sold

    def test_days_are_the_accounts_own(self, crm, api):
        start, end = ONE_DAY.get_bounds(crm.zone)
        sold = [crm.sell(at, "1.00") for at in (start - MINUTE, start, end - MINUTE, end)]
        assert orders(api.list_created(SOURCE, ONE_DAY)) == sold[1:3]
        assert orders(api.list_changed(SOURCE, end - 2 * MINUTE, end - MINUTE)) == sold[1:3]

    @pytest.mark.parametrize(
        "message",
        [NO_ROWS, NO_ROWS.replace("transactions", "orders"), "No transactions found.", "No records match your search"],
    )
    def test_only_the_no_rows_error_is_an_empty_listing(self, crm, api, message):
        crm.script = [error(message)]
        assert list(api.list_created(SOURCE, ONE_DAY)) == []

    @pytest.mark.parametrize(
        "reply",
        [
            error("Given"),
            error(None),
            error("No campaign found"),
            Reply(b"<html>"),
            Reply({"result": "SUCCESS", "message": NO_ROWS}),
            Reply({"result": "SUCCESS", "message": {"data": []}}),
            error(NO_ROWS)._replace(status=404),
        ],
    )
    def test_any_other_failure_is_tried_again_and_then_raised(self, crm, api, reply):
        crm.script = [reply] * ATTEMPTS
        with pytest.raises(RetryableVendorError) as raised:
            list(api.list_created(SOURCE, ONE_DAY))
        assert (crm.script, "Given" in str(raised.value)) == ([], False)

    @pytest.mark.parametrize(
        ("reply", "remedy"),
        [
            (error(NOT_LISTED), "allow-list"),
            (error(NOT_GRANTED), "endpoint"),
            (error(BAD_LOGIN), "password"),
            (error("Authentication failed"), "password"),
            (Reply(b"", 401), "password"),
        ],
    )
    def test_a_refusal_costs_one_request_and_names_its_remedy(self, crm, api, reply, remedy):
        crm.script = [reply]
        with pytest.raises(FatalVendorError) as raised:
            list(api.list_created(SOURCE, ONE_DAY))
        assert (len(crm.requests), remedy in raised.value.remedy) == (1, True)

    @pytest.mark.parametrize("change", ["append", "backdate", "delete"])
    def test_pages_that_shift_lose_nothing(self, crm, api, change):
        crm.page_size = 3
        sold = [crm.sell(AT + n * MINUTE, "1.00") for n in range(6)]
        at = AT + (9 if change == "append" else -9) * MINUTE
        on_request(crm, 2, lambda: crm.delete(sold[0]) if change == "delete" else sold.append(crm.sell(at, "1.00")))
        assert sorted(orders(api.list_created(SOURCE, ONE_DAY))) == sold
        assert len(crm.requests) == {"append": 3, "backdate": 6, "delete": 4}[change]

    @pytest.mark.parametrize("fault", ["empty", "looping"])
    def test_a_listing_that_goes_wrong_after_its_first_page_is_incomplete(self, crm, api, fault):
        crm.page_size = 3
        for _ in range(6):
            crm.sell(AT, "1.00")
        on_request(crm, 2, lambda: setattr(crm, "fault", fault))
        with pytest.raises(IncompleteListing):
            list(api.list_created(SOURCE, ONE_DAY))

    @pytest.mark.parametrize(("total", "rows"), [(2, 0), (0, 1)])
    def test_a_page_that_disagrees_with_its_count_is_incomplete(self, crm, api, total, rows):
        crm.script = [page(total, *[json.loads(body())] * rows)] * 3
        with pytest.raises(IncompleteListing):
            list(api.list_created(SOURCE, DateRange(*MARCH)))

    def test_a_run_of_days_that_falsely_comes_back_empty_is_noticed(self, crm, api):
        crm.page_size = 3
        for days in (0, 1, 27, 28):
            crm.sell(AT + days * DAY, "1.00")
        on_request(crm, 2, lambda: crm.script.append(error(NO_ROWS)))
        with pytest.raises(IncompleteListing, match="counted 4 transactions, and listed 2"):
            list(api.list_created(SOURCE, DateRange(*MARCH)))

    def test_a_deletion_between_runs_of_days_is_no_failure(self, crm, api):
        crm.page_size = 3
        sold = [crm.sell(AT + days * DAY, "1.00") for days in (0, 1, 27, 28)]
        on_request(crm, 2, lambda: crm.delete(sold.pop()))
        assert orders(api.list_created(SOURCE, DateRange(*MARCH))) == sold

    def test_a_listing_of_other_days_proves_nothing(self, crm, api):
        crm.script = [page(1, json.loads(body()))]
        with pytest.raises(IncompleteListing, match="other days"):
            list(api.list_created(SOURCE, DateRange(*APRIL)))

    def test_unreadable_rows_count_toward_the_total(self, crm, api):
        crm.script = [page("3", {"orderId": "A1"}, None, json.loads(body()))]
        assert [type(outcome) for outcome in api.list_created(SOURCE, ONE_DAY)] == [Rejected, Rejected, Accepted]

    def test_a_chargeback_on_an_old_sale_is_found_with_or_without_an_update_time(self, crm, api):
        loud, quiet, _ = (crm.transact(AT, "50.00") for _ in range(3))
        crm.charge_back(loud, "50.00", AT + 60 * DAY)
        crm.charge_back(quiet, "50.00", AT + 60 * DAY, quietly=True)
        assert orders(api.list_changed(SOURCE, AT + 59 * DAY, AT + 61 * DAY)) == [loud["orderId"]]
        assert orders(api.list_late_reversals(SOURCE, AT - DAY)) == [loud["orderId"], quiet["orderId"]]

    def test_a_reread_gives_every_transaction_of_the_order(self, crm, api):
        order, _ = crm.sell(AT, "50.00"), crm.sell(AT, "9.00")
        crm.refund(order, "5.00", AT + 60 * DAY)
        assert values(outcome.row for outcome in api.reread(SOURCE, ["GONE", order])) == ["50.00", "-5.00"]
        assert "startDate" not in parameters(crm.requests[-1])


class TestSummary:
    @pytest.fixture
    def read(self, crm):
        def amounts(*lines):
            crm.script = [Reply({"result": "SUCCESS", "message": lines}) if lines else error(NO_ROWS)]
            with http_to(crm) as http:
                reports = SUMMARY.read(SOURCE, http, DateRange(AT.date(), (AT + DAY).date()))
                return [report.body.amounts for report in reports]

        return amounts

    @pytest.mark.parametrize("day", ["2026-03-02", "2026-03-02 00:00:00", "03/02/2026", "3/2/26"])
    def test_reversals_are_negative_and_what_is_missing_stays_missing(self, read, day):
        line = {"date": day, "newSaleRev": "1,200.10", "rebillRev": 0.1, "refundRev": "5", "chargebackRev": -2}
        expected = {"new_sales": Decimal("1200.1"), "rebills": Decimal("0.1"), "refunds": -5, "chargebacks": -2}
        assert read(line | {"netRevenue": None}) == [expected, {}]

    def test_an_empty_reply_replaces_nothing(self, read):
        assert read() == []

    @pytest.mark.parametrize(
        "lines",
        [
            [None],
            [{"date": "Given"}],
            [{"date": "2026-03-09"}],
            [{"date": "2026-03-02"}] * 2,
            [{"date": "2026-03-02", "netRevenue": "12,50"}],
        ],
    )
    def test_a_report_that_cannot_be_trusted_is_refused(self, read, lines):
        with pytest.raises(IncompleteListing):
            read(*lines)


class TestSettings:
    def test_the_two_names_differ_in_their_address(self):
        origins = [vendor.pull_spec.origin(CheckoutChamp.credentials) for vendor in (CHECKOUT_CHAMP, KONNEKTIVE)]
        assert origins == ["https://api.checkoutchamp.com", "https://api.konnektive.com"]
        assert KONNEKTIVE.pull_spec.origin({"login_id": "only"}) is None

    def test_a_password_with_an_ampersand_is_refused(self):
        with pytest.raises(Invalid):
            CHECKOUT_CHAMP.check_secrets(Secrets(credentials={"password": "a&b"}))

    def test_a_postback_names_its_order_by_client_order_id_alone(self):
        query = "orderId=5120&orderTotal=9.00"
        assert list(CHECKOUT_CHAMP.read(SOURCE, {QUERY: f"{query}&clientOrderId=A1"}, b"")) == [Reread("A1")]
        with pytest.raises(Invalid, match="clientOrderId"):
            list(CHECKOUT_CHAMP.read(SOURCE, {QUERY: query}, b""))


class TestLedger:
    def test_a_void_gives_back_only_what_was_taken(self, crm, connect):
        held = crm.transact(AT, "70.00", txnType="AUTHORIZE")
        crm.reverse(held, "70.00", AT + MINUTE, "VOID")
        sale = crm.transact(AT + 2 * MINUTE, "90.00", held["orderId"], items=[item("70.00"), item("20.00", "UPSALE")])
        brand = connect(crm, vendor="konnektive")
        brand.pull(*MARCH)
        assert brand.totals("net_revenue", "refunds", "upsell_revenue") == ["90.00", 0, "20.00"]
        crm.reverse(sale, "90.00", AT + 3 * MINUTE, "VOID")
        brand.pull(*MARCH)
        assert brand.totals("net_revenue", "refunds") == ["0.00", 1]

    def test_a_march_sale_charged_back_in_april_survives_a_pull_of_april(self, crm, connect):
        sale = crm.transact(AT, "50.00")
        crm.transact(AT + MINUTE, "20.00", sale["orderId"])
        crm.charge_back(sale, "50.00", AT + 40 * DAY)
        crm.sell(AT + 41 * DAY, "1.00", customer=2)
        brand = connect(crm)
        assert [brand.pull(*month)["error"] for month in (MARCH, APRIL, APRIL)] == [None] * 3
        assert brand.totals("initial_revenue", "upsell_revenue", "chargeback_amount") == ["51.00", "20.00", "-50.00"]
        assert brand.totals(start=APRIL[0], end=APRIL[1]) == "-49.00"

        crm.restate(sale, AT + 50 * DAY, isChargedback=0)
        brand.deliver(crm.webhook(sale["orderId"]))
        assert brand.totals("net_revenue", "chargebacks") == ["71.00", 0]

    def test_a_merge_of_customers_joins_their_windows(self, crm, connect):
        crm.sell(AT, "50.00")
        second = crm.transact(AT + MINUTE, "20.00", customer=2)
        brand = connect(crm)
        brand.pull(*MARCH)
        assert brand.totals("initial_sales", "upsells") == [2, 0]
        crm.restate(second, customerId=1)
        brand.pull(*MARCH)
        assert brand.totals("initial_sales", "upsells") == [1, 1]


@pytest.mark.parametrize("amount", ["50.00", "unreadable"])
def test_an_email_in_an_order_id_is_hashed(amount):
    outcome = normalize_transaction(SOURCE, body(orderId="ann@example.com", totalAmount=amount))
    assert "example.com" not in repr(outcome)
