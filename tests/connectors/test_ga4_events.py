"""GA4's traps, on events alone."""

import json
from datetime import timedelta
from decimal import Decimal
from itertools import permutations

import pytest
from pydantic import ValidationError

from app.connectors.base.contract import Rejected
from app.connectors.ga4.normalize.events import normalize_event
from app.connectors.ga4.normalize.postprocess import postprocess
from app.connectors.ga4.options import Ga4Options
from app.ledger.merging.record_versions import merge_versions
from app.ledger.models import Feed
from tests.support.rows import classify
from tests.support.sources import source_of
from tests.vendors.ga4 import START, USER, as_json, intraday, item, modern, parameters, purchase, refund

NAN = float("nan")


def source(number=0, **options):
    return source_of("ga4", START + timedelta(number), Feed.IMPORT, client={"currency": "GBP"}, options=options)


def row_of(event):
    return normalize_event(source(), event, 1).row


def ledger(*events, **options):
    """The rows by time, after each event has come in a file of its own."""
    rows = []
    for number, event in enumerate(events):
        merged = merge_versions(rows, [normalize_event(source(number), event, 1).version])
        rows = [row for row, _ in classify(postprocess(source(**options).connector, merged))]
    return sorted(rows, key=lambda row: (row.transaction_at, row.line_position, row.net_value))


def test_json_and_parquet_spell_one_event():
    event = modern(purchase(None, 137.8, items=[item("tea", 0.1, 3), item("pot", 5.0)], params={"tax": 15.0}))
    row = row_of(event)
    assert row == row_of(json.loads(json.dumps(as_json(event)), parse_float=Decimal))
    assert (row.net_value, row.quantity, row.transaction_at) == (Decimal("137.8"), 4, START)
    assert [line["amount"] for line in json.loads(row.source_payload)["basket"]] == ["0.3000", "5.0000"]


def test_a_fingerprint_never_changes_or_stored_events_would_count_again():
    assert [row_of(modern(event)).txn_id for event in (purchase("A", 5.0), refund("A", 5.0))] == [
        "96f5a44c87cd9d96406a7c5fe7eb3f28",
        "refund:255fa29978a5505f8a2a155e1be03139",
    ]


def test_half_of_a_surrogate_pair_fails_its_event_alone():
    half = "tea \ud83d"
    for event in (
        purchase(half, 5.0),
        purchase("A", 5.0, items=[item(half, 5.0)]),
        purchase("A", 5.0, params={half: 1}),
        purchase("A", 5.0, collected_traffic_source={"manual_source": half}),
    ):
        assert "not Unicode" in normalize_event(source(), event, 1).cause


def test_batch_counters_were_parameters_before_they_were_columns():
    counters = {"batch_page_id": 7, "batch_ordering_id": 2}
    assert row_of(purchase("A", 5.0, params=counters)).txn_id == row_of(purchase("A", 5.0, **counters)).txn_id


@pytest.mark.parametrize(
    "events",
    [
        [purchase("A", 5.0), purchase("B", 5.0)],
        [purchase(None, 5.0), purchase(None, 6.0)],
        [purchase(None, 5.0, items=[item(name, 5.0)]) for name in ("tea", "pot")],
        [purchase(None, 5.0, params={"transaction_id": number}) for number in (1, 2)],
        [purchase(None, 5.0, user_pseudo_id=user) for user in ("1.1", "1.10")],
        [modern(purchase(None, 5.0), index) for index in (0, 1)],
        [refund("A", 5.0, items=[item(name, 5.0)]) for name in ("tea", "pot")],
        [purchase(f"{name}@example.com/1", 5.0) for name in ("ann", "bob")],
    ],
)
def test_events_of_one_instant_that_differ_do_not_collapse(events):
    assert [row.status for row in ledger(*events, *events)] == ["paid", "paid"]


@pytest.mark.parametrize("placeholder", [None, "(not set)", "", "undefined"])
def test_purchases_without_an_id_are_each_an_order(placeholder):
    rows = ledger(purchase(placeholder, 5.0), purchase(placeholder, 5.0, 1))
    assert [(row.order_id, row.status) for row in rows] == [(row.txn_id, "paid") for row in rows]


def test_repeats_and_refunds_find_the_first_purchase_in_any_order_of_arrival():
    events = refund("A", 1.0, 0), purchase("A", 5.0, 10), purchase("A", 6.0, 20), refund("A", 1.0, 30)
    first = row_of(events[1]).txn_id
    for arrivals in permutations(events):
        found = [(row.status, row.parent_txn_id) for row in ledger(*arrivals)]
        assert found == [("paid", first), ("paid", None), ("duplicate", None), ("paid", first)]


def test_the_place_in_its_request_decides_between_repeats_of_one_instant():
    rows = ledger(*(modern(purchase("A", 5.0), index) for index in (3, 1, 2)))
    assert [row.status for row in rows] == ["paid", "duplicate", "duplicate"]


@pytest.mark.parametrize("schema", [dict, modern])
def test_an_intraday_event_never_replaces_its_daily_one(schema):
    events = intraday(schema(purchase("A", 5.0))), schema(purchase("A", 6.0, params={"source": "mail"}))
    for arrivals in permutations(events):
        assert [(row.net_value, row.utm_source) for row in ledger(*arrivals)] == [(6, "mail")]


@pytest.mark.parametrize("sign", [1, -1])
def test_a_refund_is_negative_whichever_sign_was_sent(sign):
    row = row_of(refund("A", sign * 7.5, items=[item("tea", 2.5, sign * 2)]))
    (line,) = json.loads(row.source_payload)["basket"]
    assert (row.net_value, row.quantity, line["quantity"], line["amount"]) == (Decimal("-7.5"), 2, "2.0000", "-5.0000")


@pytest.mark.parametrize(
    ("event", "expected"),
    [
        (purchase("A", None, items=[]), (0, "purchase_without_amount")),
        (purchase("A", NAN), (0, "purchase_without_amount")),
        (purchase("A", 0.0), (0, None)),
        (refund("A", None), (0, "refund_without_amount")),
        (refund("A", NAN, items=[item("tea", 2.5, 2)]), (-5, None)),
    ],
)
def test_a_missing_amount_is_a_gap_and_no_guess(event, expected):
    assert (row_of(event).net_value, row_of(event).gap) == expected


def test_a_refund_takes_its_purchases_customer_and_unless_it_names_one_its_currency():
    silent = {"currency": None}
    sale, *others = ledger(
        refund("A", 1.0, 1, params=silent, user_pseudo_id="server"),
        refund("A", 1.0, 2),
        purchase("A", 5.0, params={"currency": "eur"}),
        refund("B", 1.0, 3, params=silent, user_pseudo_id="server"),
    )
    found = [(row.currency, row.customer_identity_sha == sale.customer_identity_sha) for row in others]
    assert found == [("EUR", True), ("USD", True), ("GBP", False)]


def test_only_an_event_of_one_product_is_counted_under_it():
    baskets = [item("tea", 1.0), item("tea", 2.0)], [item("tea", 1.0), item("pot", 2.0)]
    assert [row_of(purchase("A", 3.0, items=items)).product_id for items in baskets] == ["tea", None]


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({}, (None, None)),
        ({"params": {"source": "<Other>", "medium": "referral", "campaign": "(data deleted)"}}, (None, "referral")),
        ({"params": {"source": "(direct)", "medium": "(none)"}}, (None, None)),
        (
            {
                "collected_traffic_source": {"manual_source": "mail"},
                "session_traffic_source_last_click": {"manual_campaign": {"source": "google", "medium": "cpc"}},
            },
            ("mail", None),
        ),
        (
            {
                "collected_traffic_source": {"gclid": "abc"},
                "session_traffic_source_last_click": {
                    "manual_campaign": {"source": "(not set)"},
                    "cross_channel_campaign": {"source": "google", "medium": "cpc"},
                },
            },
            ("google", "cpc"),
        ),
        ({"collected_traffic_source": {"manual_source": "sms", "manual_medium": "+12025550123"}}, ("sms", "[phone]")),
    ],
)
def test_utm_values_are_one_whole_set_and_never_the_users_first_source(columns, expected):
    row = row_of(purchase("A", 5.0, **columns))
    assert (row.utm_source, row.utm_medium) == expected


def test_the_first_uid_field_that_an_event_has_names_its_customer():
    rows = ledger(
        purchase("A", 1.0, 1, user_id="42", params={"member": "other"}),
        purchase("B", 1.0, 2, user_id="(not set)", params={"member": 42}),
        purchase("C", 1.0, 3, user_properties=parameters({"crm": "42"})),
        purchase("D", 1.0, 4),
        uid=["user_id", "member", "user_properties.crm"],
    )
    sources = ["user_id", "event_params.member", "user_properties.crm", None]
    assert [row.customer_identity_source for row in rows] == sources
    assert [row.customer_identity_sha for row in rows] == [rows[0].customer_identity_sha] * 3 + [None]


@pytest.mark.parametrize("options", [{"uid": []}, {"uid": ["coalesce(user_id, user_pseudo_id)"]}, {"dedupe": "no"}])
def test_options_that_cannot_work_are_refused(options):
    with pytest.raises(ValidationError):
        Ga4Options(**options)


def test_no_id_or_address_is_kept():
    params = {"email": "ann@example.com", "page_location": "https://shop.test/?name=Annabel", "term": "ann@example.com"}
    stored = repr(ledger(purchase("ann@example.com-1", 5.0, user_id="member-77", params=params)))
    assert [word for word in ("ann@", "Annabel", "member-77", USER) if word in stored] == []


def test_other_events_and_synthetic_ones_are_passed_over():
    events = purchase("A", 5.0, event_name="add_to_cart"), purchase("A", 5.0, params={"synthetic_bundle": 1})
    assert [normalize_event(source(), event, 1) for event in events] == [None, None]


@pytest.mark.parametrize(
    ("event", "cause"),
    [
        (purchase("A", 5.0, event_timestamp=1767614400), "microseconds"),
        (purchase("A", 5.0, event_timestamp=10**30), "microseconds"),
        (purchase("A", 5.0, event_timestamp=None), "event_timestamp"),
        (purchase("A", 5.0, ecommerce={"purchase_revenue": "ann@example.com"}), "purchase_revenue"),
        (purchase("A", float("inf")), "out of range"),
        (purchase("A", -5.0), "negative"),
        (purchase("A", 5.0, params={"currency": "dollars"}), "currency"),
        (purchase("A" * 256, 5.0), "longer"),
        (modern(purchase("A", 5.0), -1), "batch_event_index"),
    ],
)
def test_an_unreadable_event_is_rejected_with_its_cause(event, cause):
    outcome = normalize_event(source(), event, 7)
    assert (type(outcome), outcome.line) == (Rejected, 7)
    assert cause in outcome.cause
    assert "ann@" not in outcome.cause
