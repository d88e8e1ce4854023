import random
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from itertools import chain

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.connectors.base.contract import Accepted, AcceptedOrders, IngestSource
from app.connectors.shopify import SHOPIFY, files
from app.connectors.shopify.files import ORDERS_EXPORT
from app.errors import Invalid
from app.ledger.accounts import Client, Connector, Role
from app.ledger.merging.record_versions import is_change, merge_versions
from app.ledger.models import WHOLE_ORDER, Feed, Status
from tests.support.files import net_revenue, previewed, rows_of, sheet, workbook
from tests.vendors.shopify import line, order, refund, upsold, webhook
from tests.vendors.shopify_admin import ShopifyAdmin
from tests.vendors.shopify_export import csv_of, export, lines_of
from tests.vendors.simulator import PERSONAL

MADE = datetime(2026, 3, 2, 16, 30, tzinfo=UTC)
FACTS = (
    *("order_id", "order_name", "listed_at", "transaction_at", "transaction_timestamp_trust", "customer_identity_sha"),
    *("status", "is_rebill", "awaiting_enrichment", "net_value", "currency", "order_total", "product_id", "quantity"),
)
OTHER = order("9.00", line(1, "4.00"), line(2, "5.00"), id=7002, name="#1043")


def day(number):
    return MADE + timedelta(number)


def source(feed, at):
    options = {"mirrored_tags": ["copy"], "mirrored_sources": ["crm"]}
    connector = Connector(client="c", name="n", vendor="shopify", role=Role.REVENUE, created_at=MADE, options=options)
    return IngestSource(Client(name="c", created_at=MADE), connector, b"key", feed, f"{feed} {at}", at)


def imported(content, at=MADE):
    with sheet(content, ORDERS_EXPORT.columns) as read:
        outcomes = list(ORDERS_EXPORT.read(source(Feed.IMPORT, at), read))
    records = (outcome.list_records() if type(outcome) is AcceptedOrders else [outcome] for outcome in outcomes)
    return sorted(chain.from_iterable(records), key=lambda outcome: outcome.line)


def pushed(topic, body, at=MADE, feed=Feed.WEBHOOK):
    headers = {"topic": topic, "triggered-at": "", "test": ""}
    return list(SHOPIFY.read(source(feed, at), headers, webhook(topic, body)[0]))


def facts(outcomes):
    return [[getattr(row, name) for name in FACTS] for outcome in outcomes for row in outcome.version]


def refunded(number, amount, **fields):
    return refund(amount, id=number, created_at=day(number).isoformat(), **fields)


def as_of(number, refunds):
    """An order of 100.00 on that day, with the refunds that had been made."""
    made = [refund for refund in refunds if refund["id"] <= number]
    updated_at = day(max((order["id"] for order in made), default=0)).isoformat()
    status = "partially_refunded" if made else "paid"
    lines = line(81, "60.00"), line(82, "40.00")
    return order("100.00", *lines, refunds=made, updated_at=updated_at, financial_status=status)


def landed(*deliveries):
    """The live rows after each delivery in turn. As in the ledger, a row that is no change keeps its old self."""
    stored = {}
    for outcomes in deliveries:
        for row in merge_versions(stored.values(), [outcome.version for outcome in outcomes]):
            if (key := (row.order_id, row.txn_id)) not in stored or is_change(row, stored[key]):
                stored[key] = row
    return [row for row in stored.values() if not row.removed]


def refunds_in(rows):
    return -sum(row.net_value for row in rows if row.is_refund and row.status is Status.PAID)


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"tags": ""},
        {"tags": "a, Copy"},
        {"tags": "Recurring Order #2"},
        {"source_name": "crm"},
        {"source_name": "subscription_contract_checkout_one"},
        {"email": None, "phone": None, "currency": "EUR"},
        {"financial_status": "partially_paid", "total_outstanding": "25.92"},
        {"financial_status": "authorized"},
        {"financial_status": "pending", "cancelled_at": "2026-03-03T09:00:00-05:00"},
        {"financial_status": "novel"},
    ],
    ids=str,
)
def test_an_export_gives_the_facts_of_the_orders_webhook(changes):
    body = upsold(**changes)
    assert facts(imported(export(body))) == facts(pushed("orders/create", body))


def test_it_is_recognised_without_flags_and_keeps_no_personal_detail():
    lines = lines_of(upsold(), Id=5500010001234)
    for content in (csv_of(lines), workbook(Orders=[list(lines[0]), *(list(cells.values()) for cells in lines)])):
        seen = previewed(content)
        assert (seen.destination.connector.vendor, seen.rejected, seen.first_records[0].row.order_id) == (
            "shopify",
            0,
            "5500010001234",
        )
        assert [row.awaiting_enrichment for row in seen.first_records[0].version] == [False, True]
        assert [word for word in PERSONAL if word in repr(seen)] == []


def test_sorted_or_repeated_lines_give_the_same_orders():
    (a1, a2), (b1, b2) = lines_of(upsold()), lines_of(OTHER)
    filled_down = a1 | {name: cell for name, cell in a2.items() if cell}
    expected = facts(imported(export(upsold(), OTHER)))
    for lines in ([a2, b2, b1, a1], [a1, a2, b1, b2, a1, a2], [a1, filled_down, b1, b2 | {"Created at": ""}]):
        assert facts(imported(csv_of(lines))) == expected


@pytest.mark.parametrize("written", ["7001.0", "'7001", "07001"])
def test_an_id_that_is_only_spelt_differently_is_the_same_order(written):
    assert imported(csv_of(lines_of(upsold(), Id=written)))[0].row.order_id == "7001"


@pytest.mark.parametrize(
    "ids", [("5.50001E+12", "5,50002E+12"), ("5500010000000", "5500020000000"), ("7001", "7001"), ("", "")], ids=str
)
def test_an_order_without_a_true_id_is_rejected_since_the_api_would_bring_it_again(ids):
    content = csv_of(lines_of(upsold(), Id=ids[0]) + lines_of(OTHER, Id=ids[1]))
    assert [(outcome.line, outcome.order_id, "rounded" in outcome.cause) for outcome in imported(content)] == [
        (2, "", True),
        (4, "", True),
    ]


def test_an_old_export_without_ids_is_refused():
    with pytest.raises(Invalid, match="no Id column"):
        previewed(csv_of(lines_of(upsold()), without=["Id"]))


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (lines_of(upsold(), Total="x"), "total is not a number"),
        (lines_of(upsold(), Total="-1.00"), "negative"),
        (lines_of(upsold(), **{"Lineitem quantity": "1.5"}), "whole quantity"),
        (lines_of(upsold(financial_status="partially_paid", total_outstanding="")), "Outstanding Balance"),
        (lines_of(upsold())[1:], "has its Total"),
        (lines_of(upsold()) + lines_of(upsold(), Total="1.00"), "twice"),
        (lines_of(upsold(name="")), "Name is blank"),
    ],
)
def test_a_bad_order_fails_whole_and_alone(lines, cause):
    failure, good = imported(csv_of(lines + lines_of(OTHER)))
    assert cause in failure.cause
    assert (type(good), good.row.order_id) == (Accepted, "7002")


def test_a_bare_date_orders_nothing_and_no_pull_can_miss_it():
    [one] = imported(csv_of(lines_of(order("5.00"), **{"Created at": "2026-03-02"})))
    assert (one.row.transaction_timestamp_trust, one.row.listed_at) == ("untrusted", None)


def test_the_refunded_amount_is_one_reversal_at_the_sales_time_even_if_it_exceeds_it():
    _, reversal = imported(export(order("5.00", refunds=[refund("9.00")], financial_status="refunded")))
    assert (reversal.row.net_value, reversal.row.transaction_at) == (-9, MADE)
    [sale] = imported(export(order("5.00", financial_status="refunded")))
    assert sale.row.gap == "refund_without_amount"


def test_a_later_export_updates_an_earlier_one():
    rows = landed(imported(export(upsold(financial_status="pending")), day(1)), imported(export(order("7.00")), day(2)))
    assert [(row.status, row.net_value) for row in rows] == [("paid", 7)]


def test_a_refund_after_the_import_is_added_even_if_the_file_is_imported_again():
    content = export(as_of(1, [refunded(1, "10.00")]))
    alone = pushed("refunds/create", refunded(3, "10.00"), day(3))
    assert refunds_in(landed(imported(content, day(2)), alone, imported(content, day(4)))) == 20


def test_a_refund_too_large_for_the_exports_figure_is_added():
    alone = pushed("refunds/create", refunded(3, "15.00"), day(3))
    assert refunds_in(landed(alone, imported(export(as_of(1, [refunded(1, "10.00")])), day(4)))) == 25


def test_a_refund_in_the_buyers_currency_is_not_counted_in_the_shops_too():
    alone = pushed("refunds/create", refunded(1, "9.00", currency="EUR"), day(1))
    rows = landed(imported(export(as_of(1, [refunded(1, "10.00")])), day(2)), alone)
    assert [(row.net_value, row.currency) for row in rows if row.is_refund] == [(-9, "EUR")]


def test_a_later_pull_has_the_last_word_on_refunds():
    pulled = pushed("orders/updated", as_of(0, []), day(3), Feed.PULL)
    assert refunds_in(landed(imported(export(as_of(1, [refunded(1, "10.00")])), day(2)), pulled)) == 0


@settings(max_examples=200)
@given(
    amounts=st.lists(st.sampled_from(["5.00", "10.00", "15.00"]), min_size=3, max_size=3),
    arrivals=st.lists(
        st.tuples(st.sampled_from(["export", "export", "order", "refund", "refund", "pull"]), st.integers(0, 3)),
        min_size=1,
        max_size=7,
    ),
)
def test_in_any_order_of_arrival_no_sale_or_refund_is_doubled_or_lost(amounts, arrivals):
    """Refunds are made on days 1 to 3. Each delivery shows the order on its day, and they are written in any order."""
    refunds = [refunded(number, amount) for number, amount in enumerate(amounts, 1)]
    deliveries, shown = [], set()
    for minute, (feed, number) in enumerate(arrivals, 1):
        body, fresh, late = as_of(number, refunds), day(number) + timedelta(minutes=minute), day(9 + minute)
        if feed == "refund":
            deliveries.append(pushed("refunds/create", refunds[number - 1], late))
            shown.add(refunds[number - 1]["id"])
            continue
        shown |= set(range(1, number + 1))
        if feed == "export":
            deliveries.append(imported(export(body), fresh))
        elif feed == "pull":
            deliveries.append(pushed("orders/updated", body, fresh, Feed.PULL))
        else:
            deliveries.append(pushed("orders/updated", body, late))

    feeds = {feed for feed, _ in arrivals}
    for rows in (landed(*deliveries), landed([outcome for outcomes in deliveries for outcome in outcomes])):
        assert refunds_in(rows) == sum(Decimal(amounts[number - 1]) for number in shown)
        sales = {row.txn_id: row.net_value for row in rows if row.record_id == WHOLE_ORDER}
        stand_ins = {"export:0": 60, "export:1": 40} if "export" in feeds else {}
        assert sales == ({"81": 60, "82": 40} if feeds & {"order", "pull"} else stand_ins)


def test_webhooks_replace_an_export_without_doubling(shop):
    refunds = [refunded(1, "10.00"), refunded(2, "5.00")]
    content = export(as_of(2, refunds))
    assert (shop.load(content)["rows_written"], shop.load(content)["rows_written"], shop.totals()) == (3, 0, "85.00")
    for topic, body in [("refunds/create", refunds[1]), ("orders/create", as_of(0, refunds))]:
        shop.deliver(webhook(topic, body))
        assert shop.totals() == "85.00"
    shop.deliver(webhook("orders/updated", as_of(2, refunds)))
    assert shop.load(content)["status"] == "succeeded"
    assert sorted(shop.rows("txn_id")) == ["81", "82", "refund:1", "refund:2"]


def test_a_replacing_pull_replaces_exported_orders_and_removes_only_those_of_its_days_that_are_gone(connect):
    kept = as_of(1, [refunded(1, "10.00")])
    gone = OTHER | {"refunds": [refund("1.00")]}
    earlier = order("3.00", id=7000, name="#1041", created_at="2026-02-02T11:30:00-05:00")
    with ShopifyAdmin() as store:
        store.put(kept)
        brand = connect(store)
        brand.load(export(earlier, kept, gone))
        assert brand.totals() == "101.00"
        assert brand.pull(date(2026, 3, 1), date(2026, 3, 5))["error"] is None
    assert (brand.totals(), sorted(brand.rows("txn_id"))) == ("93.00", ["81", "82", "export:0", "refund:1"])


ONE_LINE = "Name,Id,Financial Status,Total,Outstanding Balance,Payment Method,Phone,Lineitem quantity,Lineitem price\n"


@pytest.mark.parametrize(
    ("cells", "kept"),
    [("paid,90,30,", 60), ("paid,90,90,", 90), ("paid,90,-0.01,", 90), ("paid,90,0,(for testing) Bogus Gateway", 0)],
    ids=["a line was removed", "made by API", "overpaid", "a test"],
)
def test_a_paid_order_counts_what_was_collected(cells, kept):
    assert net_revenue(f"{ONE_LINE}#1,7001,{cells},,1,90\n") == kept


def test_a_buyer_without_an_email_is_known_by_phone_unless_a_spreadsheet_rounded_it():
    phones = ["+15555550100", "'+1 (555) 555-0100", "+15555550101", "1.55556E+10"]
    lines = "".join(f"#{number},700{number},paid,9,0,,{phone},1,9\n" for number, phone in enumerate(phones))
    first, same, other, rounded = (row.customer_identity_sha for row in rows_of(ONE_LINE + lines))
    assert first == same
    assert other not in (first, None)
    assert rounded is None


def test_orders_that_share_a_template_get_the_rows_that_each_would_get_alone(monkeypatch):
    # Several partitions, so that some orders use a template from an earlier one.
    monkeypatch.setattr(files, "_PARTITION_LINES", 50)
    chance = random.Random(1)
    header = "Name,Id,Email,Phone,Created at,Financial Status,Total,Taxes,Refunded Amount,Tags,"
    header += "Lineitem quantity,Lineitem price,Lineitem sku\n"

    def write(number):
        name = chance.choice([f"#{number}"] * 5 + [f"{number}@example.com"])
        buyer = chance.choice([f"b{number % 7}@example.com,", "B1@example.com,2025550123", ",2025550123", ","])
        at = chance.choice([f"2026-03-{number % 28 + 1:02} 10:00:00 -0500"] * 5 + ["2026-03-02", ""])
        terms = chance.choice(
            ["paid,30.00,1.00,,"] * 3 + ["pending,30.00,,,", "refunded,30,,30,", "paid,31,,,OCU Post Purchase"]
        )
        second = chance.choice(["", f"{name},,,,,,,,,,2,5.00,pot\n"])
        return f"{name},{number},{buyer},{at},{terms},1,20.00,tea\n{second}"

    orders = [write(number) for number in range(1, 120)]
    together = [outcome.version for outcome in imported(header + "".join(orders))]
    alone = [outcome.version for text in orders for outcome in imported(header + text)]
    assert together == alone
