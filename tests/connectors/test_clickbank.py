import base64
import json
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from itertools import permutations
from random import Random
from zoneinfo import ZoneInfo

import msgspec
import pytest

from app.connectors.base.contract import Accepted, Rejected
from app.connectors.base.http import ATTEMPTS, FatalVendorError, IncompleteListing, RetryableVendorError
from app.connectors.clickbank import CLICKBANK
from app.connectors.clickbank.normalize.transactions import normalize_transaction
from app.errors import Invalid
from app.ledger.accounts import Secrets
from app.ledger.date_ranges import DateRange
from app.ledger.merging.record_versions import merge_versions
from app.ledger.models import Feed, Status, TransactionClass
from tests.connectors.contract import PROVENANCE, Contract
from tests.support.brand import eventually, ok, sample
from tests.support.rows import classify
from tests.support.sources import http_to, source_of
from tests.vendors.clickbank import NIL, PACIFIC, ClickBank, Line, Txn, encoded, envelope, listed, notification
from tests.vendors.simulator import Reply

AT = datetime(2026, 3, 2, 20, 30, tzinfo=UTC)
SECOND, HOUR, DAY = timedelta(seconds=1), timedelta(hours=1), timedelta(days=1)
ONE_DAY = DateRange(AT.date(), AT.date())
MARCH = date(2026, 3, 1), date(2026, 3, 5)
PULL = source_of("clickbank", AT + 9 * DAY, credentials=ClickBank.credentials, secret=ClickBank.secret)
CONNECTOR, SECRETS = PULL.connector, PULL.connector.secrets
PUSH = replace(PULL, feed=Feed.WEBHOOK, received_at=AT + 8 * DAY)
SALE = Txn("AB12CD34", AT, "49.00", (Line("49.00"),))
CART = Txn("AB12CD34", AT, "64.20", (Line("42.80", tax="2.80", quantity=2), Line("21.40", "audio", "BUMP", "1.40")))
PLAIN = encoded(notification(SALE))


class TestContract(Contract):
    simulator = ClickBank
    tries_when_refused = ATTEMPTS
    only_pushed = ("funnel",)


@pytest.fixture
def bank():
    with ClickBank() as bank:
        yield bank


@pytest.fixture
def api(bank):
    with http_to(bank) as http:
        yield CLICKBANK.pull_spec.api(CONNECTOR, http)


@pytest.fixture(params=["notified", "pulled"])
def read(request):
    return notified if request.param == "notified" else pulled


def notified(txn, version=7):
    outcome = next(iter(CLICKBANK.read(PUSH, {}, encoded(notification(txn, version)))), None)
    return outcome.version if isinstance(outcome, Accepted) else outcome


def pulled(txn, **fields):
    outcome = normalize_transaction(PULL, listed(txn) | fields)
    return outcome.version if isinstance(outcome, Accepted) else outcome


def test_a_rebill_whose_receipt_has_no_number_replaces_no_other_payment():
    bills = [replace(SALE, kind="BILL", at=AT + days * DAY) for days in (30, 60)]
    rows = merge_versions([], [read(txn) for txn in (SALE, *bills) for read in (notified, pulled)])
    assert [(row.is_rebill, row.net_value) for row in rows] == [(False, 49), (True, 49), (True, 49)]


def refund(amount, at=AT + HOUR, sale=SALE, kind="RFND"):
    return replace(sale, kind=kind, at=at, total=amount, lines=(replace(sale.lines[-1], paid=amount),))


def ledger(*states):
    """The live rows and their verdicts, in time order, after each state has arrived in turn."""
    rows = []
    for state in states:
        rows = CLICKBANK.postprocess(CONNECTOR, [row for row in merge_versions(rows, [state]) if not row.removed])
    return sorted(classify(rows), key=lambda entry: (entry[0].transaction_at, entry[0].line_position))


def counted(*states):
    return [f"{row.net_value:.2f}" for row, verdict in ledger(*states) if not verdict.excluded_as]


def classes(*states):
    return [verdict.excluded_as or verdict.transaction_class for _, verdict in ledger(*states)]


def facts(state):
    return [msgspec.structs.asdict(row) | dict.fromkeys((*PROVENANCE, "funnel")) for row in state]


def receipts(outcomes):
    return sorted(outcome.row.order_id for outcome in outcomes)


def with_envelope(**fields):
    return json.dumps(json.loads(envelope(PLAIN, ClickBank.secret)) | fields).encode()


class TestEnvelopes:
    def test_the_public_sample_decrypts_and_is_excluded_as_a_test(self, new_brand):
        body = sample("clickbank/ins_v7_test_ping.envelope.json").read_bytes()
        plain = sample("clickbank/ins_v7_test_ping.plain.json").read_bytes()
        assert CLICKBANK.decrypt(Secrets(webhook_secret="EXAMPLESECRET123"), body) == plain
        brand = new_brand(vendor="clickbank", webhook_secret="EXAMPLESECRET123")
        brand.deliver((body, {}))
        assert (brand.totals(), brand.coverage()) == ("0.00", {"test": (1, "1.00")})
        assert brand.rows("transaction_at")[0].startswith("2022-08-10T23:20:15")

    def test_base64_may_be_broken_into_lines(self):
        body = envelope(PLAIN, ClickBank.secret, encode=base64.encodebytes)
        assert CLICKBANK.verify(SECRETS, {}, body)
        assert CLICKBANK.decrypt(SECRETS, body) == PLAIN

    def test_every_failure_to_decrypt_or_parse_gets_the_same_401(self, new_brand):
        senseless = b"", b"{", b"\xff\xfe", b"[]", b"[" * 5_000, PLAIN.replace(b'"vendor"', b'"seller"')
        bodies = [
            *(b"", b"[]", b"{}", b"ctransreceipt=AB12CD34&cverify=0A1B2C3D", PLAIN),
            envelope(PLAIN, "ANOTHERSECRET"),
            *(envelope(plain, ClickBank.secret) for plain in senseless),
            *(with_envelope(notification=bad) for bad in ("", "é", "!", "AAAA", "A" * 64, None)),
            *(with_envelope(iv=bad) for bad in ("AAAA", base64.b64encode(b"0A1B2C3D4E5F6070").decode(), [])),
        ]
        brand = new_brand(vendor="clickbank", webhook_secret=ClickBank.secret)
        replies = {(reply.status_code, reply.text) for reply in (brand.post(body, {}) for body in bodies)}
        assert [status for status, _ in replies] == [401]

    def test_a_connector_without_a_secret_accepts_nothing(self):
        assert not CLICKBANK.verify(Secrets(), {}, envelope(PLAIN, ""))


class TestRows:
    @pytest.mark.parametrize("version", [6, 7, 8])
    @pytest.mark.parametrize("txn", [SALE, CART, refund("10.00"), replace(CART, kind="CGBK")])
    def test_both_feeds_give_the_same_rows_though_they_spell_times_and_nicknames_differently(self, txn, version):
        assert facts(notified(txn, version)) == facts(pulled(replace(txn, lines=txn.lines[::-1])))

    def test_a_sale_is_worth_its_gross_and_not_the_payout(self, read):
        (row,) = read(SALE)
        assert (row.order_id, row.txn_id, row.transaction_at) == ("AB12CD34", "AB12CD34:guide", AT)
        assert (row.net_value, row.order_total, row.currency, row.gap) == (49, 49, "USD", None)
        assert (row.product_id, row.product_name, row.quantity, row.utm_source) == ("guide", "Guide", 1, "google")

    def test_lines_share_the_gross_by_what_the_buyer_paid_and_a_bump_is_part_of_the_checkout(self, read):
        assert counted(read(CART)) == ["42.80", "21.40"]
        assert classes(read(CART)) == [TransactionClass.INITIAL_SALE, TransactionClass.INITIAL_COMPONENT]

    @pytest.mark.parametrize(("price", "discount"), [(25, 10), (25, 5), (20, 10), (50, 10), (40, 10)])
    def test_a_price_may_be_per_unit_or_per_line_and_before_or_after_its_discount(self, price, discount):
        first = replace(CART.lines[0], notified={"productPrice": price, "productDiscount": discount})
        assert counted(notified(replace(CART, lines=(first, CART.lines[1])))) == ["42.80", "21.40"]

    def test_lines_without_prices_share_by_their_payouts(self):
        lines = [Line("1", item, payout=payout, notified={"productPrice": None}) for item, payout in ("a3", "b1")]
        assert counted(notified(replace(SALE, lines=lines))) == ["36.75", "12.25"]

    def test_one_item_on_three_lines_is_three_rows_that_add_up(self, read):
        state = read(replace(SALE, total="100.00", lines=SALE.lines * 3))
        assert (counted(state), len({row.txn_id for row in state})) == (["33.34", "33.33", "33.33"], 3)

    @pytest.mark.parametrize(
        ("kind", "line", "expected"),
        [
            ("SALE", "ORIGINAL", TransactionClass.INITIAL_SALE),
            ("SALE", "TOKEN", TransactionClass.INITIAL_SALE),
            ("SALE", "UPSELL", TransactionClass.UPSELL),
            ("SALE", "DOWNSELL", TransactionClass.UPSELL),
            ("BILL", "UPSELL", TransactionClass.REBILL),
        ],
    )
    def test_the_upsell_object_and_the_recurring_flag_decide_nothing(self, read, kind, line, expected):
        assert classes(read(replace(SALE, kind=kind, lines=(Line("49.00", kind=line),)))) == [expected]

    def test_a_free_trial_counts(self, read):
        assert counted(read(replace(SALE, total="0.00"))) == ["0.00"]

    @pytest.mark.parametrize(
        ("fields", "status"),
        [
            *(({"kind": kind}, Status.TEST) for kind in ("TEST", "TEST_SALE", "TEST_BILL", "TEST_RFND")),
            ({"method": "TEST"}, Status.TEST),
            *(({"role": role}, Status.MIRRORED) for role in ("AFFILIATE", "JV_UPSELL", "JV_TRADITIONAL")),
            ({"role": "AFFILIATE", "kind": "RFND"}, Status.MIRRORED),
            *(({name: value}, Status.UNRECOGNIZED) for name, value in [("role", ""), ("kind", "INSF"), ("kind", "X")]),
        ],
    )
    def test_tests_and_other_sellers_sales_are_kept_but_excluded(self, read, fields, status):
        assert classes(read(replace(SALE, **fields))) == [status]

    @pytest.mark.parametrize("fields", [{"role": "AFFILIATE"}, {"kind": "INSF"}])
    def test_an_excluded_transaction_never_replaces_the_sale_on_its_receipt(self, read, fields):
        assert counted(read(SALE), read(replace(SALE, **fields))) == ["49.00"]

    @pytest.mark.parametrize("kind", ["TEST", "INSF"])
    def test_no_pull_removes_a_type_that_the_api_may_not_list(self, kind):
        assert notified(replace(SALE, kind=kind))[0].listed_at is None

    @pytest.mark.parametrize("kind", ["FEE", "TEST_FEE", "CANCEL-REBILL", "CANCEL-TEST-REBILL", "ABANDONED_ORDER"])
    def test_fees_and_notices_are_no_rows(self, read, kind):
        assert read(replace(SALE, kind=kind, receipt="")) is None

    def test_a_nil_email_is_nobody(self, read):
        assert read(replace(SALE, customer=None))[0].customer_identity_sha is None

    @pytest.mark.parametrize(
        "fields",
        [
            *({"totalOrderAmount": bad} for bad in (NIL, "", "-1.00", "NaN", True, ["1"])),
            *({"transactionTime": bad} for bad in (NIL, "soon")),
            {"lineItemData": ["guide"]},
            {"currency": "DOLLARS"},
        ],
    )
    def test_a_missing_or_odd_fact_is_rejected_under_its_receipt(self, fields):
        rejected = pulled(SALE, **fields)
        assert (type(rejected), rejected.order_id, rejected.record_id) == (Rejected, "AB12CD34", "AB12CD34")

    @pytest.mark.parametrize(("version", "currency"), [(6, "PHP"), (7, "USD"), (8, "USD")])
    def test_the_buyers_currency_does_not_shrink_dollars(self, version, currency):
        ((row, _),) = ledger(notified(replace(SALE, currency="PHP"), version))
        assert (row.net_value, row.currency, row.gap) == (49, currency, "unconfirmed_currency")


class TestReversals:
    @pytest.mark.parametrize("amount", ["10.00", "-10.00"])
    @pytest.mark.parametrize(
        ("kind", "expected"), [("RFND", TransactionClass.REFUND), ("CGBK", TransactionClass.CHARGEBACK)]
    )
    def test_a_reversal_reuses_the_receipt_and_is_negative_whatever_its_sign(self, read, kind, expected, amount):
        states = read(SALE), read(refund(amount, kind=kind))
        assert (counted(*states), classes(*states)) == (["49.00", "-10.00"], [TransactionClass.INITIAL_SALE, expected])

    def test_a_refund_of_one_line_finds_it_in_either_order(self, read):
        back = replace(CART, kind="RFND", at=AT + HOUR, total="5.00", lines=(Line("0"), Line("5.00", "audio", "BUMP")))
        for states in permutations([read(CART), read(back)]):
            *_, (row, verdict) = entries = ledger(*states)
            assert (len(entries), row.net_value, verdict.sale_txn_id) == (3, -5, "AB12CD34:audio")

    def test_a_refund_that_names_no_line_is_linked_to_its_receipt(self, read):
        _, (_, verdict) = ledger(read(SALE), read(replace(refund("10.00"), lines=())))
        assert (verdict.sale_order_id, verdict.sale_txn_id) == ("AB12CD34", None)

    def test_feeds_that_disagree_on_the_second_double_nothing_in_any_order(self):
        txns = SALE, refund("24.50"), refund("24.50", AT + HOUR + 30 * SECOND)
        states = [*map(notified, txns), *(pulled(replace(txn, at=txn.at + SECOND)) for txn in txns)]
        orders = Random(1).sample(list(permutations(states)), 120)
        assert {tuple(counted(*order)) for order in orders} == {("49.00", "-24.50", "-24.50")}

    def test_two_equal_refunds_a_second_apart_are_two(self, read):
        assert counted(read(refund("24.50")), read(refund("24.50", AT + HOUR + SECOND))) == ["-24.50"] * 2

    @pytest.mark.parametrize(
        "other", [refund("9.00", AT), refund("10.00", AT + HOUR), refund("10.00", AT, kind="CGBK")]
    )
    def test_a_listed_reversal_hides_none_of_another_amount_hour_or_kind(self, other):
        assert len(counted(pulled(refund("10.00", AT + SECOND)), notified(other))) == 2

    def test_a_refund_taken_for_an_echo_counts_once_it_is_listed_too(self):
        first, second = refund("24.50"), refund("24.50", AT + HOUR + SECOND)
        assert counted(pulled(first), notified(second)) == ["-24.50"]
        assert counted(pulled(first), notified(second), pulled(second)) == ["-24.50"] * 2


class TestListings:
    @pytest.fixture
    def sold(self, bank):
        bank.page_size = 2
        return [bank.sell(AT + i * SECOND, "10.00") for i in range(5)]

    def test_paging_goes_by_a_header_and_the_status_and_takes_a_lone_object(self, api, bank, sold):
        assert receipts(api.list_created(PULL, ONE_DAY)) == sold
        assert [request.headers.get("page") for request in bank.requests] == [None, "1", "2", "3"]
        assert {name for request in bank.requests for name in request.query} == {"startDate", "endDate"}

    @pytest.mark.parametrize("body", [b"", b"null", {}, {"orderData": None}, {"orderData": NIL}])
    def test_an_empty_reply_is_no_rows_only_if_the_count_agrees(self, api, bank, body):
        bank.script = [Reply(0), Reply(body), Reply(1), Reply(body)]
        assert list(api.list_created(PULL, ONE_DAY)) == []
        with pytest.raises(IncompleteListing):
            list(api.list_created(PULL, ONE_DAY))

    @pytest.mark.parametrize("body", [b"<orderList/>", b"Try later", [1]])
    def test_a_reply_that_is_no_page_is_never_an_empty_window(self, api, bank, body):
        bank.script = [Reply(0), *[Reply(body)] * ATTEMPTS]
        with pytest.raises(RetryableVendorError):
            list(api.list_created(PULL, ONE_DAY))

    @pytest.mark.parametrize("zone", ["UTC", "America/Los_Angeles", "America/Denver", "Pacific/Auckland"])
    def test_a_day_is_whole_whatever_zone_the_filter_goes_by(self, api, bank, zone):
        bank.filter_zone = ZoneInfo(zone)
        start, end = ONE_DAY.get_bounds(PACIFIC)
        sold = [bank.sell(at, "1.00") for at in (start - HOUR, start, end - SECOND, end + SECOND, end + HOUR)]
        # The fourth may have been notified as the day before's.
        assert receipts(api.list_created(PULL, ONE_DAY)) == sold[1:4]

    def test_a_listing_of_other_days_is_not_an_empty_window(self, api, bank):
        bank.script = [Reply(1), Reply({"orderData": listed(replace(SALE, at=AT + 9 * DAY))})]
        with pytest.raises(IncompleteListing, match="other days"):
            list(api.list_created(PULL, ONE_DAY))

    def test_a_sale_made_during_a_read_loses_and_repeats_nothing(self, api, bank, sold):
        bank.before_reply = lambda request: request.headers.get("page") == "2" and bank.sell(AT + HOUR, "1.00")
        assert receipts(api.list_created(PULL, ONE_DAY)) == sold

    def test_a_row_skipped_by_shifting_pages_fails_the_read(self, api, bank, sold):
        bank.before_reply = lambda request: request.headers.get("page") == "2" and bank.delete(sold[-1])
        with pytest.raises(IncompleteListing, match="counted 5"):
            list(api.list_created(PULL, ONE_DAY))

    def test_fees_make_up_the_count_and_a_twin_is_reported(self, api, bank):
        bank.transactions = [replace(SALE, kind="FEE")] * 2 + [refund("10.00")] * 2
        assert list(map(type, api.list_created(PULL, ONE_DAY))) == [Accepted, Rejected]

    def test_a_403_that_passes_is_a_throttle(self, api, bank, sold):
        bank.script = [Reply(b"Too many requests", 403)] * (ATTEMPTS - 1)
        assert receipts(api.list_created(PULL, ONE_DAY)) == sold

    def test_a_403_that_stays_is_a_refusal_that_names_both_causes(self, api, bank):
        bank.fault = "refused"
        with pytest.raises(FatalVendorError, match=r"25,000 requests.*api_key.*Order Read"):
            list(api.list_created(PULL, ONE_DAY))

    def test_a_receipt_of_several_items_is_read_again_from_the_listing(self, api, bank, sold):
        bank.transactions.append(CART)
        assert receipts(api.reread(PULL, [sold[0], "UNKNOWN1", CART.receipt])) == [CART.receipt, sold[0]]

    def test_a_key_that_no_header_can_hold_is_refused_when_it_is_set(self):
        with pytest.raises(Invalid, match="api_key"):
            CLICKBANK.check_secrets(Secrets(credentials={"api_key": "Bearer API-1\n"}))


@pytest.mark.usefixtures("unpaced")
class TestThroughTheService:
    @pytest.mark.parametrize("skew", [0 * SECOND, SECOND])
    def test_an_upsell_refunded_twice_by_notification_and_by_pull(self, connect, bank, skew):
        first = bank.transact(AT, "20.00")
        upsell = bank.transact(AT + 60 * SECOND, "49.00", Line("49.00", "course", "UPSELL"))
        refunds = bank.reverse(upsell, "10.00", AT + HOUR), bank.reverse(upsell, "39.00", AT + DAY)
        early, *rest = (bank.notify(replace(txn, at=txn.at - skew)) for txn in (*refunds, upsell, first))
        brand = connect(bank)
        measures = "refunds", "refund_amount", "upsell_reversals", "net_revenue"
        brand.deliver(early, *rest[1:])
        assert brand.totals(*measures) == [1, "-10.00", "-10.00", "59.00"]
        assert brand.pull(*MARCH)["error"] is None
        assert (brand.totals(*measures), brand.coverage()) == ([2, "-49.00", "-49.00", "20.00"], {})
        brand.deliver(early, rest[0])
        assert brand.totals(*measures) == [2, "-49.00", "-49.00", "20.00"]

    def test_the_currency_option_restates_what_is_stored(self, connect, bank):
        brand = connect(bank)
        brand.deliver(bank.notify(replace(SALE, currency="EUR")))
        assert (brand.totals(), brand.coverage()) == ("49.00", {"unconfirmed_currency": (1, "49.00")})
        ok(brand.http.put(brand.connector_path, json={"options": {"amounts_in": "buyer_currency"}}))
        eventually(lambda: brand.rows("currency") == ["EUR"])
        assert Decimal(brand.totals()) == 0

    def test_a_stored_notification_can_be_read_after_the_secret_changes(self, connect, bank):
        brand = connect(bank)
        brand.deliver(bank.notify(replace(SALE, total="lots")))
        ok(brand.http.put(brand.connector_path, json={"webhook_secret": "ANOTHERSECRET"}))
        brand.retry()
        assert [failure["cause"].split(".")[0] for failure in brand.failures()] == ["totalOrderAmount is not a number"]


def test_a_returned_echeck_is_a_failure_to_look_at(bank, connect):
    brand = connect(bank)
    for txn in (SALE, replace(SALE, kind="INSF", at=AT + DAY)):
        brand.deliver((envelope(encoded(notification(txn)), bank.secret), {}))
    [failure] = brand.failures()
    assert "returned eCheck" in failure["cause"]
    assert brand.health()["connectors"][0]["status"] != "ok"
