import json
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import msgspec
import pytest
from msgspec.structs import replace

from app.connectors import can_pull
from app.connectors.base.contract import Rejected
from app.connectors.base.http import FatalVendorError, IncompleteListing, RetryableVendorError
from app.connectors.cake import CAKE, client
from app.connectors.cake.normalize import normalize_conversion
from app.files import load_json
from app.ledger.date_ranges import DateRange
from app.ledger.models import ClassificationMethod, Status, TransactionClass
from tests.connectors.contract import NOON, RANGE, Contract
from tests.support.rows import classify
from tests.support.sources import http_to, source_of
from tests.vendors.cake import EUR, USD, Cake, disposition, envelope, epoch, money
from tests.vendors.simulator import Reply

AT = datetime(2026, 3, 2, 16, 30, tzinfo=UTC)
MINUTE, HOUR, DAY = timedelta(minutes=1), timedelta(hours=1), timedelta(days=1)
NOW = AT + 90 * DAY
ONE_DAY = DateRange(AT.date(), AT.date())
SOURCE = source_of("cake", NOW, credentials=Cake.credentials)
CONNECTOR = SOURCE.connector


class TestContract(Contract):
    simulator = Cake
    has_customers = False
    refunds_in_part = False


@pytest.fixture
def cake():
    with Cake() as cake:
        yield cake


@pytest.fixture
def api(cake):
    with http_to(cake) as http:
        yield CAKE.pull_spec.api(CONNECTOR, http)


def outcome(amount="50.00", worth="order_total", source=SOURCE, **fields):
    conversion = load_json(msgspec.json.encode(Cake().convert(AT, amount, **fields).row))
    return normalize_conversion(source, conversion, worth, {str(USD): "USD", str(EUR): "EUR", "9": "Points"})[-1]


def ids(outcomes):
    return [outcome.row.order_id for outcome in outcomes]


def asked(cake, name):
    return [body[name] for request in cake.requests if name in (body := json.loads(request.body))]


def test_a_conversion_is_an_explicit_initial_sale_and_a_visitor_is_no_customer():
    [(row, verdict)] = classify(outcome().version)
    assert (verdict.transaction_class, verdict.classification_method) == (
        TransactionClass.INITIAL_SALE,
        ClassificationMethod.VENDOR_EXPLICIT,
    )
    assert (row.order_id, row.order_name, row.product_name) == ("9001", "SHOP-1", "Beans")
    assert row.customer_identity_sha is None


@pytest.mark.parametrize(("worth", "expected"), [("order_total", ("50.00", "USD")), ("received", ("4.10", "EUR"))])
def test_the_chosen_one_of_three_amounts_counts_in_its_own_currency(worth, expected):
    row = outcome(worth=worth, received=money("4.10", EUR)).row
    assert (f"{row.net_value:.2f}", row.currency) == expected


@pytest.mark.parametrize("nothing", [None, {"currency_id": USD, "amount": None}])
@pytest.mark.parametrize(("worth", "other"), [("order_total", "received"), ("received", "order_total")])
def test_one_amount_never_stands_in_for_the_other(worth, other, nothing):
    cause = outcome(worth=worth, **{worth: nothing}).cause
    assert f"has no {worth}" in cause
    assert f"set the option amount to {other}" in cause


def test_a_zero_may_be_a_total_that_was_never_sent_so_it_is_a_gap():
    assert [(row.net_value, row.gap) for row in outcome("0.0000").version] == [(0, "zero_amount")]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"order_total": money("5", currency=99)}, "currency_id"),
        ({"order_total": money("5", currency=None)}, "currency_id"),
        ({"order_total": money("5", currency=9)}, "currency is unknown"),
        ({"order_total": Decimal(5)}, "not an amount with a currency"),
        ({"order_total": money("-5")}, "below zero"),
        ({"returned": "perhaps"}, "neither true nor false"),
        ({"event_conversion_date": None}, "not a time"),
        ({"event_conversion_date": "/Date(-62135596800000)/"}, "not a time"),
        ({"event_conversion_date": "/Date(99999999999999)/"}, "out of range"),
        ({"event_conversion_id": None}, "event_conversion_id"),
    ],
)
def test_what_cannot_be_read_is_never_guessed(fields, cause):
    assert cause in outcome(**fields).cause


@pytest.mark.parametrize(
    ("fields", "status"),
    [
        ({"current_disposition": None}, Status.PAID),
        ({"current_disposition": disposition("APPROVED"), "suppressed": True}, Status.PAID),
        ({"current_disposition": disposition("Pending")}, Status.PENDING),
        ({"current_disposition": disposition("rejected")}, Status.DECLINED),
        ({"current_disposition": disposition("Rejected"), "order_total": None}, Status.DECLINED),
        ({"current_disposition": disposition("Escalated")}, Status.UNRECOGNIZED),
        ({"current_disposition": {}}, Status.UNRECOGNIZED),
        ({"current_disposition": disposition("Approved"), "test": True}, Status.TEST),
    ],
)
def test_a_null_disposition_is_no_rejection_and_an_unknown_one_is_not_paid(fields, status):
    assert outcome(**fields).row.status is status


@pytest.mark.parametrize(
    "date", ["/Date(1772469000250)/", "/Date(1772469000250-0800)/", "1772469000250", "2026-03-02T08:30:00.25"]
)
def test_each_form_of_date_gives_the_same_instant(date):
    source = source_of("cake", NOW, timezone="America/Los_Angeles")
    assert outcome(source=source, event_conversion_date=date).row.transaction_at == AT + timedelta(milliseconds=250)


@pytest.mark.parametrize(
    ("fields", "at", "gap"),
    [
        ({"returned": True}, AT, None),
        ({"returned": True, "current_disposition": disposition("Approved", disposition_date=epoch(NOW))}, AT, None),
        ({"current_disposition": disposition("Returned")}, AT, None),
        ({"current_disposition": disposition("Returned", disposition_date=epoch(AT + DAY))}, AT + DAY, None),
        ({"current_disposition": disposition("Returned", disposition_date="soon")}, AT, "unreadable_reversal_date"),
    ],
)
def test_a_return_keeps_the_sale_and_no_later_edit_moves_its_refund(fields, at, gap):
    sale, refund = outcome(last_updated=epoch(NOW), **fields).version
    assert (sale.net_value, sale.status, sale.transaction_at) == (50, Status.PAID, AT)
    assert (refund.net_value, refund.txn_id, refund.transaction_at, refund.gap) == (-50, "refund:9001", at, gap)


@pytest.mark.parametrize("left", ["0", None, "-50"])
def test_a_return_that_wipes_the_amount_nets_to_nothing_and_is_a_gap(left):
    assert [(row.net_value, row.gap) for row in outcome(left, returned=True).version] == [(0, "refund_without_amount")]


def test_micro_events_are_no_sales_though_the_changes_hold_them_under_any_id(cake, api):
    sale = cake.sell(NOW - HOUR, "50.00")
    cake.convert(NOW - 2 * HOUR, "1.00", is_micro=True, event_conversion_id=sale)
    micro = cake.convert(NOW - MINUTE, "1.00", is_micro=True).id
    for listing in (
        api.list_created(SOURCE, DateRange(NOW.date(), NOW.date())),
        api.list_changed(SOURCE, NOW - DAY, NOW),
        api.reread(SOURCE, [sale, micro]),
    ):
        assert [(outcome.row.order_id, outcome.row.net_value) for outcome in listing] == [(sale, 50)]


def test_a_return_changes_the_old_row_and_only_its_second_is_read_again(cake, api):
    returned, _ = cake.sell(AT, "50.00"), cake.sell(AT + HOUR, "9.00")
    cake.refund(returned, "50.00", NOW)
    assert [row.net_value for outcome in api.list_changed(SOURCE, NOW - MINUTE, NOW) for row in outcome.version] == [
        50,
        -50,
    ]
    assert set(asked(cake, "end_date")) == {"03/02/2026 16:30:01"}


def test_the_daily_sweep_finds_an_edit_that_took_effect_on_a_past_day(cake, api):
    returned, _ = cake.sell(AT, "50.00"), cake.sell(AT, "9.00")
    cake.refund(returned, "50.00", AT)
    assert (ids(api.list_changed(SOURCE, NOW - MINUTE, NOW)), ids(api.list_late_reversals(SOURCE, AT))) == (
        [],
        [returned],
    )


def test_a_change_that_cannot_be_placed_fails_alone(cake, api):
    undated, sale = cake.convert(NOW, "1.00", event_conversion_date=None).id, cake.sell(NOW, "2.00")
    first, *_, last = api.list_changed(SOURCE, NOW, NOW)
    assert (type(first), first.order_id, last.row.order_id) == (Rejected, undated, sale)


@pytest.mark.parametrize("zone", ["UTC", "America/Los_Angeles", "Asia/Tokyo"])
def test_the_end_date_is_excluded_and_a_wrong_zone_loses_nothing(cake, api, zone):
    cake.zone = ZoneInfo(zone)
    start, end = ONE_DAY.get_bounds(UTC)
    instant = timedelta(milliseconds=1)
    sales = [cake.sell(at, "1.00") for at in (start - instant, start, end - instant, end)]
    assert ids(api.list_created(SOURCE, ONE_DAY)) == sales[1:3]
    assert set(ids(api.list_changed(SOURCE, start, end))) >= set(sales[1:])


def test_a_wide_range_is_asked_for_three_days_at_a_time(cake, api):
    assert ids(api.list_created(SOURCE, DateRange(AT.date(), AT.date() + 4 * DAY))) == []
    assert [day[:5] for day in asked(cake, "start_date")] == ["03/01", "03/04", "03/07"]
    assert [day[:5] for day in asked(cake, "end_date")] == ["03/04", "03/07", "03/08"]


@pytest.mark.parametrize("counts_pages", [False, True])
@pytest.mark.parametrize("count", [1, 3, 4, 7])
def test_rows_count_from_one_and_row_count_may_be_the_pages(cake, api, count, counts_pages):
    cake.page_size, cake.counts_pages = 3, counts_pages
    sales = [cake.sell(AT, "1.00") for _ in range(count)]
    assert ids(api.list_created(SOURCE, ONE_DAY)) == sales


@pytest.mark.parametrize("counts_pages", [False, True])
@pytest.mark.parametrize("shift", [list.reverse, lambda events: events.pop(0)], ids=["tie", "removal"])
def test_pages_that_shift_skip_and_repeat_nothing(cake, api, shift, counts_pages):
    cake.page_size, cake.counts_pages = 3, counts_pages
    sales = [cake.sell(AT, "1.00") for _ in range(6)]
    cake.before_reply = lambda request: asked(cake, "start_at_row") == [1, 3] and shift(cake.events)
    assert sorted(ids(api.list_created(SOURCE, ONE_DAY))) == sales


def test_a_report_has_a_limit(cake, api, monkeypatch):
    monkeypatch.setattr(client, "MAX_ROWS", 2)
    cake.page_size = 3
    for _ in range(6):
        cake.sell(AT, "1.00")
    with pytest.raises(IncompleteListing, match="more than 2 rows"):
        list(api.list_created(SOURCE, ONE_DAY))


@pytest.mark.parametrize(
    ("reply", "error"),
    [
        (envelope(success=False, message="Invalid API Key", row_count=0), FatalVendorError),
        (Reply(b"", 403), FatalVendorError),
        (Reply(b"", 302), FatalVendorError),
        (envelope(success=False, message="Timeout expired", row_count=0), RetryableVendorError),
        (envelope(), RetryableVendorError),
        (Reply({"success": True, "row_count": 0}), RetryableVendorError),
        (envelope(row_count=2), IncompleteListing),
        (envelope(row_count=1, event_conversions=[Cake().convert(NOW, "1.00").row]), IncompleteListing),
    ],
)
def test_a_failure_is_never_an_empty_window(cake, api, reply, error):
    cake.script = [reply] * 9
    with pytest.raises(error):
        list(api.list_created(SOURCE, ONE_DAY))


def test_an_empty_list_may_be_null_and_the_changes_list_may_have_another_name(cake, api):
    sale = cake.convert(AT, "1.00")
    cake.script = [envelope(row_count=0, event_conversions=None), *[envelope(row_count=1, changes=[sale.row])] * 2]
    assert [ids(api.list_changed(SOURCE, NOW, NOW)) for _ in range(2)] == [[], [sale.id]]


def test_a_reread_looks_further_back_only_for_an_older_id(cake, api):
    old, new = cake.sell(AT, "1.00"), cake.sell(NOW, "2.00")
    assert ids(api.reread(SOURCE, [new, "10000"])) == [new]
    assert set(asked(cake, "changes_since")) == {"05/30/2026"}
    assert ids(api.reread(SOURCE, [old])) == [old]


def test_the_key_is_in_no_url_and_currencies_are_asked_for_once(cake, api):
    for currency in (EUR, USD):
        cake.convert(AT, None, order_total=money("1.00", currency))
    assert [outcome.row.currency for outcome in api.list_created(SOURCE, ONE_DAY)] == ["EUR", "USD"]
    assert [request.query for request in cake.requests] == [{}] * 3


def test_a_pull_needs_the_accounts_own_host():
    assert [can_pull(replace(CONNECTOR, base_url=url)) for url in (None, "https://cake.example")] == [False, True]


def test_a_missing_total_is_a_failure_until_the_connector_counts_received(connect, cake):
    cake.convert(NOON, None)
    cake.sell(NOON, "50.00")
    unpaid = cake.convert(NOON, "7.00", received=None).id
    brand = connect(cake)
    brand.pull(**RANGE)
    assert (brand.totals("net_revenue", "initial_sales"), len(brand.failures())) == (["57.00", 2], 1)
    assert brand.http.put(brand.connector_path, json={"options": {"amount": "paid"}}).status_code == 422
    assert brand.http.put(brand.connector_path, json={"options": {"amount": "received"}}).is_success
    brand.pull(**RANGE)
    assert brand.totals("net_revenue", "initial_sales") == ["9.00", 2]
    assert [failure["order_id"] for failure in brand.failures()] == [unpaid]
