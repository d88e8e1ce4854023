import json
from datetime import UTC, datetime
from decimal import Decimal
from itertools import permutations

import pytest
from msgspec.structs import replace

from app.connectors.base.contract import Accepted, Merged, Rejected
from app.connectors.converge import CONVERGE
from app.errors import Invalid
from app.ledger.merging.record_versions import merge_versions
from app.ledger.models import Feed
from tests.connectors.contract import PushContract
from tests.support.files import parquet, previewed, sheet
from tests.support.rows import classify
from tests.support.sources import source_of
from tests.vendors.converge import Converge, as_text, csv_of, event, inbound, item, json_lines, push
from tests.vendors.shopify import OCU_TAG
from tests.vendors.simulator import PERSONAL

NOW = datetime(2026, 6, 1, tzinfo=UTC)
SOLD = datetime(2026, 3, 2, 16, 30, tzinfo=UTC)
TAGGED = {"tags": ["vip", OCU_TAG]}


class TestContract(PushContract):
    simulator = Converge


def source(**options):
    return source_of("converge", NOW, Feed.WEBHOOK, client={"timezone": "America/New_York"}, options=options)


def pushed(document, **options):
    return list(CONVERGE.read(source(**options), {}, push(document)[0]))


def ledger(*events, **options):
    """Each row's class, or why it has none, and its amount, after these events arrive one by one."""
    rows = []
    for outcome in pushed(events, **options):
        rows = CONVERGE.postprocess(None, merge_versions(rows, [outcome.version]))
    entries = sorted(classify(rows), key=lambda entry: (entry[0].order_id, entry[0].txn_id))
    return [f"{_label(verdict)} {row.net_value:.2f}" for row, verdict in entries]


def _label(verdict):
    is_unknown = verdict.transaction_class == "unknown"
    return verdict.excluded_as or (verdict.classification_method if is_unknown else verdict.transaction_class)


def renamed(row, **names):
    return {names.get(name, name): value for name, value in row.items()}


@pytest.mark.parametrize(
    "names",
    [
        {},
        {"id": "event_id", "event_properties": "properties"},
        {"id": "conversion_id", "timestamp": "conversion_timestamp", "event_properties": "source_properties"},
    ],
)
@pytest.mark.parametrize(
    "saved", [csv_of, json_lines, parquet, lambda rows: json_lines(map(as_text, rows))], ids=str.split("csv jl pq text")
)
def test_every_spelling_and_format_gives_the_rows_of_a_push(names, saved):
    order = event("5501", 97.2, item("A", 44, 2), item("B", 0.1), session_properties={"utm_source": "mail"})
    events = [renamed(sent, **names) for sent in (order, event(event_name="Started Checkout"))]
    assert previewed(saved(events)).task.file_kind == "a Converge export of events"
    with sheet(saved(events), CONVERGE.files[0].columns) as read:
        assert [outcome.version for outcome in CONVERGE.files[0].read(source(), read)] == [pushed(order)[0].version]
    [outcome] = pushed(events)
    assert [(row.order_id, row.net_value, row.transaction_at, row.utm_source) for row in outcome.version] == [
        ("5501", Decimal("97.09"), SOLD, "mail"),
        ("5501", Decimal("0.11"), SOLD, "mail"),
    ]


def test_only_a_conversion_needs_no_event_name():
    nameless = {name: value for name, value in event().items() if name != "event_name"}
    conversion = renamed(nameless, id="conversion_id")
    assert list(map(type, pushed([nameless, conversion]))) == [Rejected, Accepted]
    assert previewed(csv_of([conversion])).records == 1
    with pytest.raises(Invalid, match="event_name"):
        previewed(csv_of([nameless]))


@pytest.mark.parametrize("at", [1772469000, 1772469000.0, "2026-03-02T11:30:00-05:00", "2026-03-02 16:30:00 UTC"])
def test_a_pushed_time_is_epoch_seconds_or_iso(at):
    assert pushed(event(at=at))[0].row.transaction_at == SOLD


def test_only_a_placed_order_is_a_sale():
    names = "$page_load", "Started Checkout", "Started Subscription", "Placed Shipment Order"
    assert pushed([event(event_name=name) for name in names]) == []
    older = event(event_name="Placed Recurring Subscription Order")
    assert ledger(event(), older) == ["initial_sale 20.00", "unrecognized 20.00"]


def test_a_renewal_is_a_rebill_whatever_tags_it_inherits():
    renewal = TAGGED | {"$sales_channel_type": "subscription_contract"}
    assert ledger(event("1", 30, item("A", 20), item("B", 10), properties=renewal)) == ["rebill 20.00", "rebill 10.00"]


@pytest.mark.parametrize("bonus", [item("GIFT", 0), item("GIFT", 5, 2, total_discount=10), item("GIFT", 5, discount=5)])
@pytest.mark.parametrize("tags", [["vip", OCU_TAG], "vip, OCU Zipify TY Upsell Bought"])
def test_a_zipify_order_is_a_checkout_then_upsells_and_its_free_lines_are_bonuses(bonus, tags):
    order = event("1", 66, bonus, item("A", 40), item("B", 20), properties={"tags": tags})
    assert ledger(order) == ["initial_component 0.00", "initial_sale 44.00", "upsell 22.00"]


def test_tags_are_whole_and_in_the_property_that_the_connector_names():
    order = event("1", 30, item("A", 20), item("B", 10), properties={"labels": OCU_TAG, "tags": f"Not {OCU_TAG}"})
    assert ledger(order) == ["initial_sale 20.00", "initial_component 10.00"]
    assert ledger(order, tags_property="labels") == ["initial_sale 20.00", "upsell 10.00"]


def test_a_tagged_order_without_its_upsell_is_listed_and_keeps_its_total():
    order = event("1", 7, item("A", 0), item("B", 0), properties=TAGGED)
    assert ledger(order) == ["initial_sale 7.00", "initial_component 0.00"]
    assert [row.gap for row in pushed(order)[0].version] == ["unmatched_edit", None]


@pytest.mark.parametrize("items", [None, [item("A", 5), item("B", None)]])
def test_a_total_that_nothing_divides_is_one_row(items):
    assert ledger(event(properties={"items": items})) == ["initial_sale 20.00"]


def test_an_order_that_several_sources_report_counts_once_as_the_fullest_report():
    backend = event("1", 25)
    pixel = event("1", 20, at="2026-03-02T16:29:58", profile=77, id="px-9", source_id="pixel_5")
    for arrival in permutations([backend, pixel, inbound(backend), backend | {"timestamp": None}]):
        assert [row for row in ledger(*arrival) if "duplicate" not in row] == ["initial_sale 25.00"]


def test_an_event_without_a_profile_has_no_customer_until_its_export_comes():
    first, second = event("1"), event("2", at="2026-03-02T17:00:00")
    assert ledger(first, inbound(second)) == ["initial_sale 20.00", "missing_identity 20.00"]
    assert ledger(first, inbound(second), second) == ["initial_sale 20.00", "duplicate 20.00", "upsell 20.00"]
    by_alias = inbound(second) | {"properties": {"total_price": 20}}
    assert pushed(by_alias)[0].row.email_sha == pushed(second)[0].row.email_sha is not None


def test_a_backlog_without_times_is_not_a_burst_of_upsells():
    assert ledger(event("1", at=None), event("2", at=None)) == ["missing_timestamp 20.00"] * 2


def test_no_personal_detail_is_kept():
    order = event("1", 5, item("A", 5, engraving="Given"), properties={"tags": "Family", "note": "1 Example Street"})
    kept = repr(pushed([order, inbound(order), order | {"event_name": "Received Refund"}]))
    assert [word for word in PERSONAL if word in kept] == []


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ("Given", "not a JSON object"),
        (event(id=None), "no id"),
        (event(event_properties="{Given"), "properties is not JSON"),
        (event(event_properties=[1]), "properties is not a JSON object"),
        (event(total=-1), "negative"),
        (event(properties={"total_price": None}), "missing"),
        (event(properties={"total_price": float("nan")}), "not a number"),
        (event(properties={"items": {"a": 1}}), "not a JSON array"),
        (event(properties={"currency": "ZZZ"}), "unknown"),
        (event(at="Given"), "not a time"),
        (event(profile="9.1E+11"), "rounded"),
        ({"old_profile_id": 0, "new_profile_id": 5}, "A merge needs"),
    ],
)
def test_a_bad_event_fails_alone(bad, cause):
    failure, good, merged = pushed([bad, event(), {"old_profile_id": 1, "new_profile_id": 2}])
    assert (failure.line, type(good), type(merged)) == (1, Accepted, Merged)
    assert cause in failure.cause
    assert "Given" not in failure.cause


def test_a_mended_event_has_the_record_of_its_failure():
    [failure], [mended] = pushed(event(at="soon")), pushed(event())
    assert replace(failure, cause="") == Rejected("", 1, mended.row.order_id, mended.row.record_id)


def test_merges_chain_in_any_order_by_file_or_push(new_brand):
    brand = new_brand(vendor="converge", webhook_secret=Converge.secret)
    brand.deliver(push({"old_profile_id": 3, "new_profile_id": 4}))
    events = [event("1", profile=1), event("2", profile=4, at="2026-03-02T17:00:00")]
    brand.load(csv_of(events))
    assert brand.totals("initial_sales", "upsells") == [2, 0]
    brand.load(json.dumps([{"timestamp": "2026-03-03T00:00:00", "old_profile_id": 1, "new_profile_id": 3}]))
    assert brand.totals("initial_sales", "upsells") == [1, 1]
    assert brand.load(parquet(events))["rows_written"] == 0


def test_a_refund_and_a_second_report_are_listed_and_a_pull_says_that_there_is_none(new_brand):
    brand = new_brand(vendor="converge", webhook_secret=Converge.secret)
    brand.deliver(push([inbound(event()), event(id="r1", event_name="Received Refund")]))
    brand.load(json_lines([event()]))
    assert brand.totals("net_revenue", "initial_sales", "refunds") == ["20.00", 1, 0]
    assert brand.coverage() == {"unrecognized": (1, "0.00"), "duplicate": (1, "20.00")}
    assert "no API to pull from" in brand.http.post(f"{brand.connector_path}/pulls", json={}).text
