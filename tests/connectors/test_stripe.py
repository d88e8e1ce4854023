import json
import time
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from itertools import permutations

import pytest
import stripe as sdk
from msgspec.structs import replace

from app.connectors import VENDORS
from app.ledger.accounts import ConnectorAddress, Secrets
from tests.connectors.contract import NOON, RANGE, Contract
from tests.support.brand import ok, sample
from tests.vendors import stripe
from tests.vendors.stripe import Stripe, event, line, sign, thin_event

LATER = NOON + timedelta(minutes=5)
EXPORT = """id,Created date (UTC),Amount,Amount Refunded,Currency,Status,Seller Message,Customer Email,Invoice ID,\
Refunded date (UTC),Disputed Amount,Dispute Status,funnel (metadata)
"""


class TestContract(Contract):
    simulator = Stripe


@pytest.fixture
def vendor(unpaced):
    with Stripe() as vendor:
        yield vendor


@pytest.fixture
def brand(connect, vendor):
    return connect(vendor)


@pytest.fixture
def keyless(new_brand):
    return new_brand(vendor="stripe", webhook_secret=stripe.SECRET)


def is_verified(body, header, secret=stripe.SECRET):
    return VENDORS["stripe"].verify(Secrets(webhook_secret=secret), {"stripe-signature": header}, body)


def is_verified_by_sdk(body, header):
    try:
        return sdk.WebhookSignature.verify_header(body.decode(), header, stripe.SECRET, tolerance=300)
    except sdk.SignatureVerificationError:
        return False


def test_signatures_are_judged_as_stripes_own_sdk_judges_them(monkeypatch):
    body = b'{"id":"evt_1","object":"event"}'
    good = sign(body)[1]["Stripe-Signature"]
    headers = {
        good: True,
        good.replace(",v1=", ",v1=00,v1="): True,
        good.replace("v1=", "v0="): False,
        sign(body, "whsec_other")[1]["Stripe-Signature"]: False,
        sign(body, age=400)[1]["Stripe-Signature"]: False,
        "": False,
    }
    assert {header: is_verified(body, header) for header in headers} == headers
    assert {header: is_verified_by_sdk(body, header) for header in headers} == headers
    monkeypatch.setattr(time, "time", lambda: 1_700_000_000)
    assert is_verified(body, "t=1700000000,v1=74edc608579d3c4222ae14e910b76a882c2b9245a39d3c40a75152d97cad8a1b")


def test_stripes_own_sdk_can_use_the_simulator(vendor):
    vendor.page_size = 2
    charges = [vendor.sell(NOON + timedelta(minutes=n), "10.00") for n in range(4)]
    renewal = vendor.bill(NOON + timedelta(days=1), "9.00", "subscription_cycle", *[line("plan", "0.75")] * 12)
    refund = vendor.refund(charges[0], "1.00", LATER)
    api = sdk.StripeClient(vendor.credentials["api_key"], base_addresses={"api": vendor.url}).v1
    listed = api.charges.list({"created": {"gte": int(NOON.timestamp()) + 1}, "expand": ["data.customer"]})
    found = list(listed.auto_paging_iter())
    assert [charge.id for charge in found] == [renewal, *charges[:0:-1]]
    assert isinstance(found[0].customer, sdk.Customer)
    paid_by = {"payment": {"type": "payment_intent", "payment_intent": found[0].payment_intent}}
    invoice = api.invoices.retrieve(api.invoice_payments.list(paid_by).data[0].invoice)
    assert (invoice.billing_reason, invoice.lines.has_more) == ("subscription_cycle", True)
    assert api.refunds.list({"charge": charges[0]}).data[0].id == refund["id"]
    assert api.events.list({"types": ["refund.created"]}).data[0].data.object.amount == 100
    with pytest.raises(sdk.InvalidRequestError):
        api.charges.retrieve("ch_missing")
    parse = sdk.StripeClient("unused")
    body, headers = vendor.webhook(charges[0])
    assert parse.construct_event(body, headers["Stripe-Signature"], stripe.SECRET).data.object.id == charges[0]


@pytest.mark.parametrize("folder", ["stripe", "stripe/2025-02-acacia"])
def test_stripes_own_fixtures_are_read_and_are_no_sales(connect, vendor, keyless, folder):
    def load(name, where="stripe"):
        return json.loads(sample(f"{where}/{name}.json").read_text())

    charge = load("charge", folder)
    events = [event("any", about, 1_700_000_000) for about in (charge, load("refund"), load("dispute"))]
    keyless.deliver(*map(sign, [*events, event("any", load("checkout.session")), load("event")]))
    assert (keyless.failures(), keyless.totals(), keyless.rows("excluded_as")) == ([], "0.00", ["test", "test"])
    invoice = load("invoice", folder) | {"billing_reason": "subscription_cycle"}
    paid = {"livemode": True, "captured": True, "amount_captured": 100, "invoice": invoice}
    vendor.objects[charge["id"]] = charge | paid | {"created": int(NOON.timestamp())}
    brand = connect(vendor)
    brand.pull(**RANGE)
    assert brand.rows("transaction_class", "net_value", "product_name") == [
        ("rebill", "1.00", "My First Invoice Item (created for API docs)")
    ]


def test_a_second_charge_is_an_upsell_though_only_one_has_a_customer(brand, vendor):
    vendor.sell(NOON, "50.00")
    vendor.bill(LATER, "20.00", "subscription_create")
    brand.pull(**RANGE)
    assert brand.totals("initial_revenue", "upsell_revenue") == ["50.00", "20.00"]


@pytest.mark.parametrize("honours_version", [True, False])
def test_the_billing_reason_decides_what_is_a_rebill_in_either_shape(brand, vendor, honours_version):
    vendor.honours_version = honours_version
    reasons = {
        "subscription_create": "initial_sale",
        "manual": "initial_sale",
        "subscription_cycle": "rebill",
        "subscription_threshold": "rebill",
        "subscription_update": "rebill",
        "subscription": "unknown",
        "subscription_not_yet_invented": "unknown",
    }
    for number, reason in enumerate(reasons):
        vendor.bill(NOON, "9.00", reason, customer=number)
    brand.pull(**RANGE)
    assert brand.rows("transaction_class") == list(reasons.values())


@pytest.mark.parametrize("is_new_shape", [True, False])
def test_a_customers_charge_is_unknown_until_its_invoice_is_read(keyless, brand, vendor, is_new_shape):
    renewal = vendor.webhook(vendor.bill(NOON, "9.00", "subscription_cycle"), is_new_shape=is_new_shape)
    guest = vendor.webhook(vendor.sell(NOON, "5.00", customer=2), is_new_shape=is_new_shape)
    for each in (keyless, brand):
        each.deliver(renewal, guest, renewal)
    assert keyless.rows("classification_method") == ["awaiting_enrichment", "fixed_24h"]
    assert brand.rows("transaction_class") == ["rebill", "initial_sale"]


def test_only_a_charge_makes_a_sale_and_its_session_gives_the_lines(brand, vendor):
    charge = vendor.sell(NOON, "130.00", billing_details={})
    session = vendor.check_out(
        charge,
        *(line(f"tea-{n}", "0", amount_total=1_000) for n in range(12)),
        total_details={"amount_tax": 1_001},
        shipping_cost={"amount_total": 1_000, "amount_tax": 100},
        customer_details={"email": "buyer1@example.com"},
        metadata={"funnel": "spring"},
    )
    brand.deliver(sign(event("checkout.session.completed", session)))
    by_event = brand.rows()
    assert brand.pull(**RANGE)["rows_written"] == 0
    assert brand.totals("net_revenue", "unique_orders", "initial_sales", "tax", "shipping") == [
        "130.00",
        1,
        1,
        "10.01",
        "9.00",
    ]
    assert {(row["funnel"], row["product_id"]) for row in by_event} == {("spring", f"tea-{n}") for n in range(12)}


def test_an_invoices_lines_share_the_charge_after_discounts_and_credits(brand, vendor):
    lines = (
        line("plan", "100.00", discount_amounts=[{"amount": 5_000}], tax_amounts=[{"amount": 1_000}]),
        line("extra", "30.00", tax_amounts=[{"amount": 500, "inclusive": True}]),
        line("unused time", "-30.00"),
    )
    vendor.bill(NOON, "60.00", "subscription_update", *lines, total_tax_amounts=[{"amount": 1_500}])
    vendor.bill(NOON, "5.00", "manual", total=900, total_tax_amounts=[{"amount": 100}])
    brand.pull(**RANGE)
    assert brand.rows("product_id", "net_value", "tax") == [
        ("plan", "40.00", "10.00"),
        ("extra", "20.00", "5.00"),
        ("plan", "5.00", None),
    ]


def test_thin_events_are_read_by_their_id_and_need_a_key(brand, keyless, vendor):
    charge = vendor.bill(NOON, "9.00", "subscription_cycle")
    brand.deliver(sign(thin_event("invoice.paid", vendor.objects[vendor.objects[charge]["invoice"]])))
    assert brand.totals() == "9.00"
    notices = [thin_event("refund.created", vendor.refund(charge, "2.00", LATER))]
    notices += [thin_event("charge.succeeded", vendor.objects[vendor.sell(NOON, "5.00")])]
    brand.deliver(*map(sign, notices))
    assert (brand.totals(), brand.health()["failed"]) == ("12.00", 0)
    assert not [request for request in vendor.requests if "never-follow" in request.path]
    keyless.deliver(sign(notices[0]))
    assert "api_key" in keyless.failures()[0]["cause"]


def test_events_of_one_second_give_the_same_totals_in_any_order(new_brand, vendor):
    charge = vendor.sell(NOON, "50.00", captured=False, amount_captured=0)
    events = [event("charge.succeeded", vendor.objects[charge])]
    events.append(vendor.change(charge, "charge.captured", NOON, captured=True, amount_captured=5_000))
    # Its type starts with `charge`, and it holds a refund.
    events.append(event("charge.refund.updated", vendor.refund(charge, "8.00", NOON)))
    for order in permutations(events):
        brand = new_brand(vendor="stripe", webhook_secret=stripe.SECRET)
        for sent in order:
            ok(brand.post(*sign(sent)))
        brand.settle()
        assert brand.totals("net_revenue", "unique_orders", "refunds") == ["42.00", 1, 1]


def test_a_refund_that_only_its_charge_mentions_is_dated_once_its_own_event_comes(keyless, vendor):
    charge = vendor.sell(NOON, "50.00")
    refund = vendor.refund(charge, "8.00", NOON + timedelta(days=1))
    keyless.deliver(vendor.webhook(charge, "charge.refunded"))
    assert keyless.coverage() == {"undated_refund": (1, "-8.00")}
    keyless.deliver(vendor.webhook(refund["id"], "refund.created"))
    assert (keyless.coverage(), keyless.totals(), keyless.totals(end=NOON.date())) == ({}, "42.00", "50.00")


@pytest.mark.parametrize(
    ("fields", "status"),
    [
        ({"captured": False, "amount_captured": 0}, "pending"),
        ({"captured": False, "amount_captured": 0, "refunded": True}, "voided"),
        ({"status": "pending"}, "pending"),
        ({"status": "failed", "captured": False}, "declined"),
        ({"status": "not_yet_invented"}, "unrecognized"),
        ({"livemode": False}, "test"),
    ],
)
def test_a_charge_that_took_no_money_is_excluded_with_its_refunds(brand, vendor, fields, status):
    charge = vendor.sell(NOON, "50.00", **fields)
    vendor.add("re", "refund", LATER, charge=charge, amount=5_000, currency="usd", status="succeeded")
    brand.pull(**RANGE)
    assert (brand.totals(), brand.rows("excluded_as")[0]) == ("0.00", status)


@pytest.mark.parametrize("released", [True, False])
def test_a_partial_capture_is_worth_what_was_captured_in_either_version(brand, vendor, released):
    charge = vendor.sell(NOON, "100.00", amount_captured=6_000)
    if released:
        vendor.refund(charge, "40.00", NOON)
    vendor.refund(charge, "5.00", LATER)
    brand.pull(**RANGE)
    assert brand.totals("net_revenue", "refund_amount") == ["55.00", "-5.00"]
    assert ("partial_capture" in brand.coverage()) is released
    assert brand.pull(**RANGE)["rows_written"] == 0


def test_minor_units_are_stripes_own(brand, vendor):
    expected = {"jpy": "1500", "isk": "15", "huf": "15.00", "kwd": "1.500", "ugx": "15", "usd": "15.00"}
    for code in expected:
        vendor.sell(NOON, "15.00", currency=code)
    brand.pull(**RANGE)
    assert list(map(Decimal, brand.rows("net_value"))) == list(map(Decimal, expected.values()))
    assert brand.coverage()["unconfirmed_minor_unit"] == (1, "15")


def test_each_state_of_a_dispute(brand, vendor):
    out, back = {"amount": -1_000}, {"amount": 1_000}
    states = [
        ("warning_needs_response", [], "no row"),
        ("needs_response", [out], None),
        ("lost", [out], None),
        ("won", [out, back], "withdrawn"),
        ("appeal_under_review", [out], None),
        ("appeal_needs_response", [out, back], "withdrawn"),
        ("prevented", [], "voided"),
        ("prevented", [out], "unrecognized"),
        ("not_yet_invented", [], "unrecognized"),
    ]
    charges = [vendor.sell(NOON, "20.00", customer=number) for number in range(len(states))]
    for charge, (status, moved, _) in zip(charges, states, strict=True):
        vendor.dispute(charge, "10.00", LATER, status, balance_transactions=moved)
    brand.pull(**RANGE)
    found = {row["order_id"]: row["excluded_as"] for row in brand.rows() if row["is_chargeback"]}
    assert [found.get(charge, "no row") for charge in charges] == [excluded for *_, excluded in states]
    assert brand.totals("chargeback_amount", "disputes") == ["-30.00", 5]


@pytest.mark.parametrize("days_away", [0, 40])
def test_later_changes_to_old_objects_are_found_even_once_their_events_are_gone(brand, vendor, runtime, days_away):
    now = datetime.now(UTC)
    then = now - timedelta(days=days_away + 9)
    debit = vendor.sell(then, "100.00", status="pending")
    charge = vendor.sell(then, "50.00", customer=2)
    refund = vendor.refund(charge, "8.00", then)
    dispute = vendor.dispute(
        vendor.sell(then - timedelta(days=100), "20.00", customer=3), "20.00", then - timedelta(days=70)
    )
    brand.pull()
    assert brand.totals() == "42.00"
    changed_at = now - timedelta(days=days_away)
    vendor.change(debit, "charge.succeeded", changed_at, status="succeeded")
    vendor.change(refund["id"], "refund.failed", changed_at, status="failed")
    vendor.objects[charge]["amount_refunded"] = 0
    vendor.change(dispute["id"], "charge.dispute.closed", changed_at, status="won")
    address = ConnectorAddress(brand.name, brand.connector)
    runtime.store.pulls.save(address, replace(runtime.store.pulls.get(address), cursor=changed_at - timedelta(hours=1)))
    assert (brand.pull()["error"], brand.totals()) == (None, "170.00")


def test_a_backfill_brings_a_charges_later_refund_and_costs_no_request_for_each_charge(brand, vendor):
    charges = [vendor.sell(NOON, "10.00", customer=number) for number in range(150)]
    vendor.refund(charges[0], "1.00", NOON + timedelta(days=8))
    brand.pull(**RANGE)
    assert (brand.totals(), len(vendor.requests)) == ("1499.00", 6)


def test_metadata_is_mapped_by_the_options(connect, vendor):
    names = {"metadata": {"funnel": "page", "affiliate": "aff_id", "product": "offer"}}
    brand = connect(vendor, options=names | {"rebill_metadata": {"kind": "Renewal"}})
    vendor.sell(NOON, "5.00", metadata={"page": "spring", "aff_id": "77", "offer": "Tea", "utm_source": "meta"})
    vendor.sell(LATER, "5.00", metadata={"kind": "RENEWAL"})
    brand.pull(**RANGE)
    assert brand.rows("funnel", "affiliate", "product_name", "utm_source", "transaction_class", "card_brand") == [
        ("spring", "77", "Tea", "meta", "initial_sale", "visa"),
        (None, None, None, None, "rebill", "visa"),
    ]


def test_a_key_that_cannot_read_sessions_fails_and_says_so(brand, vendor):
    vendor.sell(NOON, "5.00")
    vendor.forbidden = {"checkout/sessions"}
    assert "lacks a permission" in brand.pull(**RANGE)["error"]


def test_the_export_lands_in_the_connector_and_the_api_replaces_it(brand, vendor):
    plain = vendor.sell(NOON, "50.00")
    renewal = vendor.bill(NOON, "9.00", "subscription_cycle", line("plan", "4.00"), line("tea", "5.00"), customer=2)
    vendor.refund(plain, "8.00", NOON + timedelta(days=6))
    vendor.dispute(renewal, "9.00", NOON + timedelta(days=6))
    at = f"{NOON:%Y-%m-%d %H:%M:%S}"
    export = EXPORT + (
        f'{plain},{at},"50,00","8,00",usd,Paid,,buyer1@example.com,,{at},,,spring\n'
        f'{renewal},{at},"9,00","0,00",usd,Paid,,buyer2@example.com,in_1,,"9,00",lost,\n'
        f'pi_1,{at},"7,00","0,00",usd,Incomplete,,,,,,,\n'
    )
    job = brand.finish(brand.http.post(f"{brand.path}/imports", content=export))
    assert (job["connector"], job["rows_rejected"]) == ("stripe", 0)
    measures = "net_revenue", "unknown_revenue", "rebill_revenue", "refund_amount", "chargeback_amount"
    assert brand.totals(*measures) == ["42.00", "9.00", "0.00", "-8.00", "-9.00"]
    assert brand.load(export)["rows_written"] == 0
    brand.pull(**RANGE)
    assert (brand.totals(*measures), brand.coverage()) == (["42.00", "0.00", "9.00", "-8.00", "-9.00"], {})
    assert brand.load(export)["rows_written"] == 0


def test_the_shared_sample_export_gives_its_totals(keyless):
    keyless.load(sample("../exports/stripe_payments.csv").read_bytes())
    assert keyless.totals("net_revenue", "unique_orders", "refund_amount") == ["480.00", 5, "-220.00"]


def test_payments_of_one_price_keep_their_own_ids_times_and_buyers(keyless):
    buyers = [("a@example.com", ""), ("b@example.com", ""), ("a@example.com", ""), ("a@example.com", "in_1"), ("", "")]
    lines = [f"ch_{n},2026-03-02 10:0{n},9,0,usd,Paid,,{email},{bill},,,,\n" for n, (email, bill) in enumerate(buyers)]
    keyless.load(EXPORT + "".join([*lines, lines[0]]))
    assert keyless.rows("txn_id", "transaction_class") == [
        ("ch_0", "initial_sale"),
        ("ch_1", "initial_sale"),
        ("ch_2", "upsell"),
        ("ch_3", "unknown"),
        ("ch_4", "unknown"),
    ]


def test_a_subscriptions_session_and_one_that_is_paid_days_later_are_both_found(brand, vendor):
    first = vendor.bill(NOON, "9.00", "subscription_create", subscription="sub_1")
    marks = {"metadata": {"funnel": "spring"}}
    vendor.check_out(first, line("plan", "9.00"), payment_intent=None, subscription="sub_1", **marks)
    transfer = vendor.sell(NOON, "50.00", payment_method_details={"type": "customer_balance"})
    vendor.check_out(transfer, line("tea", "50.00"), **marks)["created"] -= 5 * 86_400
    brand.deliver(vendor.webhook(first))
    assert brand.rows("funnel") == ["spring"]
    brand.pull(**RANGE)
    assert brand.rows("funnel", "product_id") == [("spring", "plan"), ("spring", "tea")]


def test_without_a_key_events_amend_an_export_and_erase_nothing_of_it(keyless, vendor):
    disputed, refunded = (vendor.sell(NOON, "50.00", customer=number) for number in (1, 2))
    dispute, refund = vendor.dispute(disputed, "50.00", LATER), vendor.refund(refunded, "8.00", LATER)
    at = f"{NOON:%Y-%m-%d %H:%M:%S}"
    keyless.load(
        EXPORT + f"{disputed},{at},50,0,usd,Paid,,,,,50,needs_response,\n{refunded},{at},50,8,usd,Paid,,,,,,,\n"
    )
    keyless.deliver(vendor.webhook(disputed, "charge.updated"))
    assert keyless.totals() == "42.00"
    # An event's time is in whole seconds, and must be after the import's.
    time.sleep(1)
    keyless.deliver(sign(vendor.change(dispute["id"], "charge.dispute.closed", status="won")))
    assert keyless.totals() == "92.00"
    keyless.deliver(sign(vendor.change(refund["id"], "refund.failed", status="failed")))
    assert keyless.totals() == "100.00"


def test_a_charge_that_is_captured_later_for_more_keeps_its_day_and_gains_no_refund(keyless, vendor):
    charge = vendor.sell(NOON, "100.00", captured=False, amount_captured=0)
    keyless.deliver(sign(vendor.change(charge, "charge.captured", captured=True, amount_captured=12_000)))
    assert keyless.totals(start=NOON.date(), end=NOON.date()) == "120.00"


def test_a_charges_own_list_of_refunds_is_not_relied_on(brand, vendor):
    charge = vendor.sell(NOON, "50.00", refunds={"object": "list", "data": [], "has_more": True})
    vendor.refund(charge, "8.00", NOON + timedelta(days=5))
    brand.deliver(vendor.webhook(charge, "charge.refunded"))
    assert (brand.totals(), brand.totals(end=NOON.date())) == ("42.00", "50.00")
