import json
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest
from msgspec import Raw
from msgspec.structs import replace

from app.connectors.base.contract import Accepted, Rejected, Reread
from app.connectors.base.http import FatalVendorError, IncompleteListing, RetryableVendorError
from app.connectors.hyros import HYROS, client, webhook
from app.connectors.hyros.client import BadRequest
from app.connectors.hyros.normalize.sales import normalize_sale
from app.errors import Invalid
from app.ledger.accounts import ConnectorAddress, Secrets
from app.ledger.date_ranges import DateRange
from app.ledger.merging.record_versions import merge_versions
from app.ledger.models import Feed, TimestampTrust
from tests.connectors.contract import NOON, Contract
from tests.support.brand import sample
from tests.support.rows import classify
from tests.support.sources import http_to, source_of
from tests.vendors.hyros import Hyros, encode, error, signature
from tests.vendors.simulator import PERSONAL, Reply

AT = datetime(2026, 3, 2, 16, 30, tzinfo=UTC)
PLACEHOLDER = datetime(2026, 3, 2, 4, tzinfo=UTC)
SECOND, MINUTE, HOUR, DAY = (timedelta(seconds=seconds) for seconds in (1, 60, 3_600, 86_400))
ONE_DAY = DateRange(AT.date(), AT.date())


def source(feed=Feed.PULL, credentials=Hyros.credentials, **settings):
    return source_of("hyros", AT + 90 * DAY, feed, credentials, **settings)


SOURCE = source()


class TestContract(Contract):
    simulator = Hyros
    tries_when_refused = 2

    @pytest.mark.parametrize("by_webhook", [False, True])
    def test_an_edited_order_counts_once(self, brand, vendor, by_webhook):
        order_id = vendor.sell(datetime.now(UTC) - HOUR, "100.00")
        brand.pull()
        vendor.edit(order_id, "120.00")
        if by_webhook:
            brand.deliver(vendor.webhook(order_id))
        else:
            brand.pull()
        assert brand.totals() == "120.00"

    def test_a_second_sale_of_an_order_removes_nothing(self, brand, vendor):
        order_id = vendor.sell(datetime.now(UTC) - HOUR, "100.00")
        brand.pull()
        body = encode(vendor.event(vendor.add(datetime.now(UTC), "20.00", order_id=order_id)))
        brand.deliver((body, signature(vendor.secret, body)))
        assert brand.totals() == "120.00"


@pytest.fixture
def hyros():
    with Hyros() as hyros:
        yield hyros


@pytest.fixture
def api_for(hyros):
    with http_to(hyros) as http:
        yield lambda source: HYROS.pull_spec.api(source.connector, http)


@pytest.fixture
def api(api_for):
    return api_for(SOURCE)


def listed(at=AT, amount="50.00", **facts):
    return Hyros().listed(Hyros().add(at, amount, **facts))


def outcome(sale, zone=Hyros.zone):
    return normalize_sale(SOURCE, zone, Raw(encode(sale)))[0]


def priced(**price):
    return listed() | {"price": listed()["price"] | price}


def payload(row):
    return json.loads(row.source_payload)


def pushed(event, **settings):
    return list(webhook.read(source(Feed.WEBHOOK, **settings), {}, encode(event)))


def amounts(outcomes):
    return sorted(row.net_value for outcome in outcomes for row in outcome.version)


def classes(*sales):
    entries = sorted(classify(row for sale in sales for row in outcome(sale).version), key=lambda e: e[0].net_value)
    return [(verdict.transaction_class, verdict.classification_method) for _, verdict in entries]


# The real sample


def test_the_real_sample_gives_its_figures(connect, hyros):
    page = sample("hyros/sales_page.json").read_bytes()
    hyros.zone_name = "+10:00"
    hyros.routes["/sales"] = lambda query: Reply({"result": []} if "pageId" in query else page)
    brand = connect(hyros, currency="AUD")
    assert brand.pull(date(2026, 4, 9), date(2026, 4, 9))["error"] is None
    measures = "net_revenue", "unique_orders", "rebills", "rebill_revenue", "refunds", "unknown"
    assert brand.totals(*measures) == ["1497.41", 13, 7, "231.62", 0, 0]
    rows = brand.rows()
    assert (len(rows), {row["attribution_eligible"] for row in rows}) == (24, {False})


def test_no_real_click_follows_its_sale_once_the_false_z_is_undone():
    sales = json.loads(sample("hyros/sales_page.json").read_bytes())["result"]

    def clicks_after_their_sale(zone):
        rows = [outcome(sale, zone).row for sale in sales]
        return [row for row in rows if payload(row)["last_source"]["clicked_at"] > row.transaction_at.isoformat()]

    assert clicks_after_their_sale(UTC)
    assert not clicks_after_their_sale(ZoneInfo("Australia/Brisbane"))


# Sales


def test_a_refund_edits_the_sale_which_stays_and_keeps_its_listing_time():
    sale, refund = outcome(listed(refunded=Decimal(1), refunded_at=AT + 40 * DAY)).version
    assert (sale.net_value, sale.transaction_at, sale.is_refund) == (50, AT, False)
    assert (refund.net_value, refund.transaction_at, refund.listed_at) == (-1, AT + 40 * DAY, AT)
    assert (refund.txn_id, refund.parent_txn_id) == (f"refund:{sale.txn_id}", sale.txn_id)


def test_a_refund_never_exceeds_its_sale_and_without_a_date_takes_the_sales():
    _, refund = outcome(priced(refunded=80)).version
    assert (refund.net_value, refund.transaction_at) == (-50, AT)


def test_a_refund_date_without_an_amount_is_a_gap_and_no_guess():
    [sale] = outcome(listed(refunded_at=AT + DAY)).version
    assert (sale.net_value, sale.gap) == (50, "refund_without_amount")


def test_usd_price_is_not_believed():
    row = outcome(priced(currency="AUD") | {"usdPrice": {"price": Decimal("71.02"), "currency": "AUD"}}).row
    assert (row.net_value, row.currency) == (50, "AUD")


def test_price_is_the_whole_line_after_its_discount():
    row = outcome(priced(price=Decimal("639.30"), discount=10, hardCost=20) | {"quantity": 2}).row
    assert (row.net_value, row.quantity) == (Decimal("639.30"), 2)


def test_recurring_makes_its_own_line_a_rebill_and_never_an_upsell():
    add_on = listed(AT + MINUTE, "1.99", recurring=True) | {"id": "sle-2"}
    assert classes(add_on, listed()) == [("rebill", "vendor_lifecycle"), ("initial_sale", "fixed_24h")]


def test_the_lines_of_one_order_keep_their_own_times():
    later = listed(AT + 99 * SECOND, "5.00") | {"id": "sle-2"}
    assert classes(later, listed()) == [("upsell", "fixed_24h"), ("initial_sale", "fixed_24h")]


def test_tags_and_qualified_decide_nothing():
    sale = listed() | {"qualified": False, "score": 0, "lead": {"id": "7", "tags": ["!upsell", "!a@example.com"]}}
    assert classes(sale) == [("initial_sale", "fixed_24h")]
    assert payload(outcome(sale).row)["tags"] == ["!upsell", "![email]"]


def test_a_sale_with_only_an_id_and_a_price_still_counts():
    row = outcome({"id": "sle-1", "price": {"price": 0, "currency": "USD"}}).row
    assert (row.order_id, row.net_value, row.transaction_at, row.customer_identity_sha) == ("sle-1", 0, None, None)


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"price": None}, "price"),
        ({"price": {"price": -5, "currency": "USD"}}, "negative"),
        ({"price": {"price": 5}}, "currency"),
        ({"price": {"price": 5, "refunded": "Given", "currency": "USD"}}, "refunded"),
        ({"creationDate": "Given"}, "creationDate"),
        ({"creationDate": "Mon Feb 30 10:00:00 UTC 2026"}, "creationDate"),
        ({"creationDate": "Thu Jan 01 00:00:00 UTC 1970"}, "out of range"),
        ({"creationDate": "Mon Mar 02 10:00:00 CST 2026"}, "timezone"),
        ({"recurring": "Given"}, "recurring"),
        ({"id": None}, "id is missing"),
    ],
)
def test_an_unreadable_sale_names_its_order_and_its_fault(fields, named):
    rejected = outcome(listed() | fields)
    assert (rejected.order_id, named in rejected.cause, "Given" in rejected.cause) == ("771001", True, False)


@pytest.mark.parametrize(
    "written",
    [
        "Sun Nov 01 06:30:00 UTC 2026",
        "Sun Nov 01 03:30:00 ART 2026",
        "Sun Nov 01 12:00:00 GMT+05:30 2026",
        "Sun Nov 01 01:30:00 EST 2026",
        "2026-11-01T02:30:00-04:00",
    ],
)
def test_a_java_date_is_read_in_the_zone_that_it_names(written):
    row = outcome(listed() | {"creationDate": written}, ZoneInfo("America/New_York")).row
    assert row.transaction_at == datetime(2026, 11, 1, 6, 30, tzinfo=UTC)


def test_the_sources_are_kept_flat_with_the_ad_apart_from_its_ad_set():
    organic = {"name": "mail to a@example.com", "organic": True, "gclId": "click-1", "clickDate": "soon"}
    row = outcome(listed() | {"firstSource": organic}).row
    assert payload(row)["last_source"] == {
        "platform": "FACEBOOK",
        "account_id": "9100000001",
        "source_id": "2380000021",
        "ad_id": "2380000031",
        "name": "coffee lovers",
        "ad_name": "pour-over video",
        "clicked_at": "2026-03-02T16:21:00Z",
        "organic": False,
    }
    known = {name: fact for name, fact in payload(row)["first_source"].items() if fact is not None}
    assert known == {"name": "mail to [email]", "organic": True}
    assert [word for word in (*PERSONAL, "click-", "198.51") if word in row.source_payload] == []


@pytest.mark.parametrize(
    "click",
    [
        {"clickDate": "2026-03-02T11:00:00Z"},
        {"clickDate": "2026-03-02T13:00:00-03:00"},
        {"clickDate": "Mon Mar 02 13:00:00 ART 2026"},
        {"clickDate": "2026-03-03T02:00:00Z", "UTCClickDate": "2026-03-02T16:00:00Z"},
    ],
)
def test_a_click_date_is_local_time_with_a_false_z(click):
    assert payload(outcome(listed() | {"lastSource": click}).row)["last_source"]["clicked_at"] == "2026-03-02T16:00:00Z"


# The placeholder. The account is at UTC-5, so its 2 March runs from 05:00 UTC.


@pytest.mark.parametrize(
    ("clicked", "joined", "at", "field", "trust"),
    [
        (24, 6, 24, "lastSource.clickDate", TimestampTrust.INFERRED),
        (0.5, 6, 6, "lead.creationDate", TimestampTrust.INFERRED),
        (25, 0.5, 8, "creationDate", TimestampTrust.UNTRUSTED),
    ],
)
def test_the_placeholder_gives_way_only_to_a_time_on_its_day_in_the_accounts_zone(clicked, joined, at, field, trust):
    sale = listed(PLACEHOLDER, clicked_at=PLACEHOLDER + clicked * HOUR, joined_at=PLACEHOLDER + joined * HOUR)
    row = outcome(sale).row
    assert (row.transaction_at, row.listed_at) == (PLACEHOLDER + at * HOUR, PLACEHOLDER)
    assert (row.transaction_timestamp_source, row.transaction_timestamp_trust) == (field, trust)


def test_a_second_past_four_is_a_real_time():
    assert outcome(listed(PLACEHOLDER + SECOND)).row.transaction_timestamp_trust is TimestampTrust.EXACT


def test_placeholders_that_cannot_be_ordered_are_gaps_and_a_pull_of_their_day_keeps_them(connect, hyros):
    hyros.add(PLACEHOLDER, "1.00")
    for amount in ("20.00", "300.00"):
        hyros.add(PLACEHOLDER, amount, customer=2, clicked_at=PLACEHOLDER + 22 * HOUR)
    hyros.add(PLACEHOLDER + DAY + HOUR, "4000.00", customer=3)
    brand = connect(hyros)
    brand.pull(AT.date(), AT.date())
    # The inferred times fall on 3 March in UTC, where HYROS does not list their sales.
    brand.pull(AT.date() + DAY, AT.date() + DAY)
    assert brand.coverage() == {"untrusted_timestamp": (1, "1.00"), "ambiguous_chronology": (2, "320.00")}


# The account


@pytest.mark.parametrize(
    ("stated", "told", "hour"),
    [(None, "-05:00", 16), (None, "+05:00", 6), (None, "Asia/Tokyo", 2), (None, "../x", 11), ("Etc/GMT+1", "UTC", 12)],
)
def test_the_zone_is_the_connectors_else_the_accounts_else_the_clients(api_for, hyros, stated, told, hour):
    hyros.zone_name = told
    hyros.sell(AT, "5.00")
    [sale] = api_for(source(timezone=stated)).list_created(source(timezone=stated), ONE_DAY)
    assert payload(sale.row)["last_source"]["clicked_at"] == f"2026-03-02T{hour:02}:21:00Z"


@pytest.mark.parametrize("denial", [error("Missing role GET_USER", 403), Reply(b"Unauthorized", 401)])
def test_a_key_needs_the_role_for_sales_and_no_other(api, hyros, denial):
    hyros.sell(AT, "5.00")
    hyros.denied["/user-info"] = denial
    assert amounts(api.list_created(SOURCE, ONE_DAY)) == [5]
    hyros.denied["/sales"] = denial
    with pytest.raises(FatalVendorError, match=r"may not read /sales.*role"):
        list(api.list_created(SOURCE, ONE_DAY))


def test_a_zone_look_up_that_fails_for_now_is_not_replaced_by_a_guess(api, hyros):
    hyros.denied["/user-info"] = Reply(b"", 503)
    with pytest.raises(RetryableVendorError):
        list(api.list_created(SOURCE, ONE_DAY))


def test_an_agency_names_its_clients_account(api, api_for, hyros):
    hyros.credentials = Hyros.credentials | {"account_id": "acc-9"}
    hyros.sell(AT, "5.00")
    assert amounts(api_for(source(credentials=hyros.credentials)).list_created(SOURCE, ONE_DAY)) == [5]
    with pytest.raises(FatalVendorError, match="account_id"):
        list(api.list_created(SOURCE, ONE_DAY))


def test_a_key_that_no_header_could_carry_is_refused_when_it_is_set():
    with pytest.raises(Invalid, match="api_key"):
        HYROS.check_secrets(Secrets(credentials={"api_key": "API_5d1c\n"}))


@pytest.mark.parametrize(
    "passing",
    [error("Api key not valid", 401), error("There was a problem while processing the request"), error("Oops", 200)],
)
def test_an_error_that_may_pass_is_asked_again(api, hyros, passing):
    hyros.sell(AT, "5.00")
    hyros.script = [passing]
    assert amounts(api.list_created(SOURCE, ONE_DAY)) == [5]


# Listings


@pytest.mark.parametrize("inclusive", [False, True])
def test_midnight_belongs_to_one_day_whether_or_not_the_bounds_are_exclusive(api, hyros, inclusive):
    hyros.bounds_are_inclusive = inclusive
    start, end = ONE_DAY.get_bounds(SOURCE.zone)
    for amount, at in enumerate([start - SECOND, start, end - SECOND, end]):
        hyros.sell(at, amount)
    assert amounts(api.list_created(SOURCE, ONE_DAY)) == [1, 2]


def test_a_sale_pushed_onto_a_second_page_counts_once(api, hyros):
    hyros.page_size = 2
    for amount in range(4):
        hyros.sell(AT + amount * MINUTE, amount)
    hyros.before_reply = lambda request: len(hyros.requests) == 3 and hyros.sell(AT + HOUR, 9)
    assert amounts(api.list_created(SOURCE, ONE_DAY)) == [0, 1, 2, 3]


def test_a_null_cursor_ends_a_listing_and_a_repeated_one_fails_it(api, hyros):
    hyros.routes["/sales"] = lambda query: Reply(encode({"result": [listed()], "nextPageId": None}))
    assert amounts(api.list_created(SOURCE, ONE_DAY)) == [50]
    hyros.routes["/sales"] = lambda query: Reply({"result": [len(hyros.requests)], "nextPageId": "same"})
    with pytest.raises(IncompleteListing, match="repeated"):
        list(api.list_created(SOURCE, ONE_DAY))


def test_a_listing_without_end_is_cut_off(api, hyros, monkeypatch):
    monkeypatch.setattr(client, "MAX_PAGES", 3)
    hyros.routes["/sales"] = lambda query: Reply({"result": [n := len(hyros.requests)], "nextPageId": str(n)})
    with pytest.raises(IncompleteListing, match="more than 3 pages"):
        list(api.list_created(SOURCE, ONE_DAY))


def test_a_filter_that_is_ignored_is_noticed(api, hyros):
    hyros.routes["/sales"] = lambda query: hyros.page(query, [listed(AT + 5 * DAY)])
    for listing in (api.list_created(SOURCE, ONE_DAY), api.reread(SOURCE, ["sle-other"])):
        with pytest.raises(IncompleteListing, match="asked for"):
            list(listing)


def test_the_changes_hold_an_import_that_is_dated_yesterday(api, hyros):
    hyros.sell(PLACEHOLDER - DAY, "5.00")
    assert amounts(api.list_changed(SOURCE, AT, AT + HOUR)) == [5]


def test_the_changes_hold_new_refunds_of_old_sales_and_the_sweep_holds_all(api, hyros):
    hyros.sell(AT - 200 * DAY, "9.00")
    hyros.refund(hyros.sell(AT - 200 * DAY, "10.00"), "1.00", AT)
    hyros.refund(hyros.sell(AT - 200 * DAY, "20.00"), "2.00", AT - 100 * DAY)
    assert amounts(api.list_changed(SOURCE, AT, AT + HOUR)) == [-1, 10]
    assert amounts(api.list_late_reversals(SOURCE, AT - 365 * DAY)) == [-2, -1, 10, 20]


@pytest.mark.parametrize("quote", ["", '"'])
def test_sales_are_read_again_fifty_at_a_time_in_either_spelling(api, hyros, quote):
    hyros.id_quote = quote
    ids = [hyros.add(AT, amount).id for amount in range(53)]
    assert amounts(api.reread(SOURCE, [*ids[1:], "sle-gone"])) == list(range(1, 53))


def test_a_reread_fails_only_if_both_spellings_are_refused(api, hyros):
    hyros.routes["/sales"] = lambda query: error("Invalid ids") if '"' in query["ids"] else hyros.page(query, [])
    assert list(api.reread(SOURCE, ["sle-1"])) == []
    hyros.denied["/sales"] = error("Invalid ids")
    with pytest.raises(BadRequest):
        list(api.reread(SOURCE, ["sle-1"]))


def test_a_merged_lead_is_one_customer_even_on_sales_that_are_not_read_again(connect, hyros):
    hyros.add(AT, "50.00", customer=1)
    hyros.add(AT + HOUR, "20.00", customer=2)
    brand = connect(hyros)
    brand.pull(AT.date(), AT.date())
    assert brand.totals("initial_sales", "upsells") == [2, 0]
    hyros.add(AT + 20 * HOUR, "5.00", customer=2, merged_into=1)
    brand.pull(AT.date() + DAY, AT.date() + DAY)
    assert brand.totals("initial_sales", "upsells") == [1, 2]


def test_a_replay_follows_the_history(connect, hyros, runtime):
    brand = connect(hyros)
    brand.pull()
    assert len(runtime.store.jobs.list_of_kind(ConnectorAddress(brand.name, brand.connector), "replay")) == 1


# Webhooks


def test_a_signature_covers_the_time_and_the_body_and_expires(monkeypatch):
    body, sent = b'{"eventId":"evt-1"}', 1_787_000_000
    header = f"t={sent},v1=1aa9442b45b4ca57dbd0f76c8b1cdf85f5b258e4c42a1c422aa48f5ad0efc962"

    def verifies(header=header, body=body, secret="ssk-test", age=0):
        with monkeypatch.context() as patch:
            patch.setattr("time.time", lambda: sent + age)
            return webhook.verify(Secrets(webhook_secret=secret), {"x-hyros-signature": header}, body)

    assert [verifies(age=age) for age in (-301, 0, 300, 301)] == [False, True, True, False]
    assert not verifies(body=body + b" ")
    assert not verifies(signature("", body, sent)["X-Hyros-Signature"], secret=None)
    malformed = ["", f"t={sent}", f"t={sent},v1=é", "t=²,v1=0", header.replace(str(sent), str(sent + 1))]
    assert not any(map(verifies, malformed))


def test_a_webhook_without_credentials_gives_a_pulls_rows_but_knows_the_buyer_by_email(hyros):
    sale = hyros.add(AT, "50.00", recurring=True, refunded=Decimal("2.01"), refunded_at=AT + DAY)
    [thin], rich = pushed(hyros.event(sale), credentials={}), outcome(hyros.listed(sale))
    differing = "feed", "triggered_at", "detail", "customer_identity_sha", "customer_identity_source", "source_payload"
    facts = [[replace(row, **dict.fromkeys(differing)) for row in outcome.version] for outcome in (thin, rich)]
    assert (len(facts[0]), thin.row.customer_identity_sha) == (2, rich.row.email_sha)
    assert facts[0] == facts[1]


def test_a_webhook_asks_for_its_sale_again_even_if_it_cannot_be_read(hyros):
    sale = hyros.add(AT, "50.00")
    assert pushed(hyros.event(sale))[1:] == [Reread(sale.id)]
    hyros.garble(sale.order_id)
    assert list(map(type, pushed(hyros.event(sale)))) == [Rejected, Reread]


def test_a_webhooks_placeholder_is_judged_in_the_offset_that_it_carries(hyros):
    times = [hyros.add(PLACEHOLDER, 5, joined_at=PLACEHOLDER + hours * HOUR) for hours in (0.5, 24)]
    trusts = [pushed(hyros.event(sale))[0].row.transaction_timestamp_trust for sale in times]
    assert trusts == [TimestampTrust.UNTRUSTED, TimestampTrust.INFERRED]


def test_leads_with_only_a_phone_stay_apart_and_their_numbers_are_not_kept(hyros):
    event = hyros.event(hyros.add(AT, 5))
    bodies = (event["body"] | {"lead": {"email": f"555012{n}@hyrosapi.com"}} for n in (3, 4))
    rows = [pushed(event | {"body": body})[0].row for body in bodies]
    assert rows[0].customer_identity_sha != rows[1].customer_identity_sha
    assert "555012" not in repr(rows)


def test_a_late_repeat_of_a_sales_event_does_not_undo_its_refund(hyros):
    sale = hyros.add(AT, "50.00")
    first = hyros.event(sale)
    hyros.refund(sale.order_id, "5.00", AT + HOUR)
    rows = merge_versions([], [pushed(event)[0].version for event in (first, hyros.event(sale), first)])
    assert sum(row.net_value for row in rows if not row.removed) == 45


def test_an_event_from_a_clock_that_is_ahead_still_gives_way_to_its_reread(hyros):
    sale = hyros.add(SOURCE.received_at + MINUTE, "50.00")
    [row] = merge_versions(pushed(hyros.event(sale))[0].version, [outcome(hyros.listed(sale)).version])
    assert row.customer_identity_source == "customer_id"


def test_other_events_are_ignored_and_other_bodies_fail():
    assert pushed({"type": "lead.opted.in", "body": {"id": "7"}}) == []
    assert not any(isinstance(outcome, Accepted | Reread) for outcome in pushed({"type": "sale.refunded", "body": [1]}))
    with pytest.raises(Invalid, match="not a HYROS event"):
        pushed([])


def test_a_refunds_webhook_keeps_the_lead_and_a_refund_that_the_api_shows_late_comes_with_the_changes(connect, hyros):
    sale = hyros.add(NOON, "50.00")
    brand = connect(hyros)
    brand.pull()
    now = datetime.now(UTC)
    body = encode(hyros.event(replace(sale, refunded=Decimal(5), refunded_at=now)))
    brand.deliver((body, signature(hyros.secret, body)))
    assert brand.rows("customer_identity_source") == ["customer_id"]
    hyros.refund(sale.order_id, "5.00", now)
    assert (brand.pull()["error"], brand.totals()) == (None, "45.00")


@pytest.mark.parametrize("price", [5, None])
def test_an_email_in_an_order_id_is_hashed(price):
    sale = {"id": "sle-1", "orderId": "ann@example.com", "price": {"price": price, "currency": "USD"}}
    outcome, _ = normalize_sale(SOURCE, UTC, Raw(json.dumps(sale).encode()))
    assert "example.com" not in repr(outcome)
