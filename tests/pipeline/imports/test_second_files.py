"""A second file cannot double the first, or replace it in silence."""

import uuid
from decimal import Decimal

import pytest

from tests.support.brand import Brand, ok

HEADER = "Order No,Email,Date,Total\n"
STATES = "Order No,Date,Total,Status,Refunded Amount\n"
SHOPIFY = (
    "Name,Id,Email,Financial Status,Currency,Total,Outstanding Balance,Created at,Lineitem quantity,Lineitem price\n"
)
META = "Day,Campaign name,Amount spent (USD)\n"


def shopify_order(status, balance):
    return f"{SHOPIFY}#1,5500010001234,a@example.com,{status},USD,50,{balance},2026-03-02 10:00:00 +0000,1,50\n"


def preview(brand, content, **query):
    return ok(brand.http.post(f"{brand.connector_path}/imports/preview", content=content, params=query))


def changes(seen):
    return {change["change"]: (change["rows"], Decimal(str(change["amount"]))) for change in seen["changes"]}


def test_a_file_read_month_first_and_then_day_first_does_not_count_twice(brand):
    content = f"{HEADER}1,a@example.com,02/03/2026 10:00,100\n2,b@example.com,04/05/2026 10:00,70\n"
    content += "2,b@example.com,04/06/2026 10:00,-20\n"
    brand.load(content, date_order="mdy")
    assert "--absent remove" in brand.load(content, date_order="dmy")["error"]
    assert brand.totals() == "150.00"
    assert brand.load(content, date_order="dmy", absent="remove")["error"] is None
    assert brand.totals() == "150.00"
    assert brand.totals(start="2026-03-02", end="2026-03-02") == "100.00"


@pytest.mark.parametrize(
    "times",
    [
        ("12/14/2026 11:00", "2026-12-14 11:00:37"),
        ("2026-12-14 11:00:37", "12/14/2026 11:00"),
        ("2026-12-14", "2026-12-14 11:00:37"),
        ("2026-12-14 11:00:37", "2026-12-14"),
        ("2026-12-14 11:00:37", "2026-12-14T12:00:37+01:00"),
    ],
)
def test_a_time_that_differs_only_in_precision_is_the_same_line_and_the_finer_one_stands(brand, times):
    for time in (*times, *times):
        assert brand.load(f"{HEADER}2,a@example.com,{time},50\n")["error"] is None
    assert brand.totals("net_revenue", "upsell_revenue") == ["50.00", "0.00"]
    assert "11:00:37" in brand.rows("transaction_at")[0]


def test_two_sales_within_a_minute_both_keep_their_place(brand):
    brand.load(f"{HEADER}2,a@example.com,2026-12-14 11:00,50\n2,a@example.com,2026-12-14 11:00,20\n")
    job = brand.load(f"{HEADER}2,a@example.com,2026-12-14 11:00:10,50\n2,a@example.com,2026-12-14 11:00:40,20\n")
    assert (job["error"], brand.totals()) == (None, "70.00")


def test_next_months_file_may_hold_only_a_refund_of_an_earlier_order(brand):
    brand.load(f"{HEADER}1,a@example.com,2026-03-02 10:00,100\n1,a@example.com,2026-03-05 10:00,-10\n")
    job = brand.load(f"{HEADER}1,a@example.com,2026-04-02 10:00,-25\n")
    assert (job["error"], brand.totals()) == (None, "65.00")


def test_a_refund_beside_its_sale_and_on_a_line_of_its_own_counts_once(brand):
    brand.load(f"{STATES}1,2026-03-02 10:00,100,paid,30\n")
    brand.load("Order No,Date,Total\n1,2026-03-09 10:00,-20\n")
    assert brand.totals("net_revenue", "refund_amount") == ["70.00", "-30.00"]
    brand.load("Order No,Date,Total\n1,2026-03-19 10:00,-10\n")
    assert brand.totals("net_revenue", "refund_amount") == ["70.00", "-30.00"]


def test_a_webhook_takes_the_same_words_and_refunds(brand):
    sale = {"order_id": "1", "txn_id": "a", "amount": "50", "type": "Charge", "status": "SUCCEEDED"}
    brand.send(sale | {"refunded": "20"}, {"order_id": "2", "txn_id": "b", "amount": "-9", "type": "payout"})
    assert brand.totals("net_revenue", "refund_amount") == ["30.00", "-20.00"]
    assert brand.failures() == []


def test_a_status_that_is_not_known_does_not_reach_the_ledger(brand):
    brand.send({"order_id": "1", "txn_id": "a", "amount": "50", "status": "call Jane Doe"})
    assert "Jane" not in str(brand.rows())
    assert brand.rows("status") == ["unrecognized"]


def test_an_older_shopify_export_does_not_turn_a_paid_order_back(shop):
    shop.load(shopify_order("pending", 50))
    shop.load(shopify_order("paid", 0))
    for older in (shopify_order("pending", 50), shopify_order("partially_paid", 20)):
        assert "seems older" in shop.load(older)["warnings"][0]
        assert shop.totals() == "50.00"


def test_an_older_export_does_not_lower_a_refund_unless_told_to(brand):
    brand.load(f"{STATES}1,2026-03-02 10:00,100,paid,30\n")
    older = f"{STATES}1,2026-03-02 10:00,100,paid,0\n2,2026-03-02 11:00,5,paid,0\n"
    brand.load(older)
    assert brand.totals() == "75.00"
    brand.load(older, absent="remove")
    assert brand.totals() == "105.00"


def test_the_same_file_may_be_read_again_by_another_rule(brand):
    content = f"{STATES}1,2026-03-02 10:00,100,processing,\n"
    brand.load(content, rule="Status=processing:paid")
    brand.load(content, rule="Status=processing:pending")
    assert brand.totals() == "0.00"


@pytest.mark.parametrize(("absent", "spend"), [("keep", "258.01"), ("remove", "47.33")])
def test_a_second_ad_file_without_ids_does_not_replace_a_days_spend_unasked(new_brand, absent, spend):
    meta = new_brand(vendor="meta_ads")

    def get_spend():
        return meta.get("reports/paid-acquisition")["totals"]["spend"]

    meta.load(f"{META}2026-03-02,Winter,200.00\n2026-03-02,Spring,10.68\n")
    second = f"{META}2026-03-02,Summer,47.33\n"
    assert changes(preview(meta, second)) == {"added": (1, Decimal("47.33")), "removed": (2, Decimal("-210.68"))}
    assert "Winter: spend of 200.00 USD" in meta.load(second)["error"]
    assert get_spend() == "210.68"
    meta.load(second, absent=absent)
    assert get_spend() == spend


def test_a_filtered_ad_file_without_ids_changes_only_its_own_lines(new_brand):
    meta = new_brand(vendor="meta_ads")
    meta.load(f"{META}2026-03-02,Winter,200.00\n2026-03-02,Spring,10.68\n")
    meta.load(f"{META}2026-03-02,Spring,11.00\n")
    assert meta.get("reports/paid-acquisition")["totals"]["spend"] == "211.00"


def test_two_kinds_of_export_from_one_source_are_not_added_up(brand):
    brand.load("id,Created (UTC),Amount,Amount Refunded\nch_1,2026-03-02 10:00,10,0\n")
    balance = "id,Type,Source,Amount,Fee,Created (UTC)\ntxn_1,charge,py_1,10,1,2026-03-02 10:00\n"
    assert "would count twice" in brand.upload(balance).json()["detail"]
    assert brand.load(balance, absent="keep")["error"] is None


def test_the_preview_gives_totals_by_class_and_what_would_change(brand):
    brand.load(f"{HEADER}1,a@example.com,2026-03-02 10:00,100\n2,b@example.com,2026-03-02 10:00,30\n")
    lines = ["1,a@example.com,2026-03-02 10:00,90", "2,b@example.com,2026-03-09 10:00,30"]
    content = HEADER + "\n".join([*lines, "3,a@example.com,2026-03-02 10:05,25\n"])
    seen = preview(brand, content)
    assert {total["name"]: total["amount"] for total in seen["totals"]} == {"initial_sale": "120.00", "upsell": "25.00"}
    assert changes(seen) == {"added": (2, 55), "changed": (1, -10), "removed": (1, -30)}
    assert "--absent" in seen["conflict"]
    assert brand.totals() == "130.00"
    brand.load(content, absent="remove")
    assert brand.totals() == "145.00"
    assert changes(preview(brand, content)) == {}


def test_a_connector_remembers_the_options_for_a_set_of_headers(brand):
    header = "Takings for the week\nSlip,Rung,Takings,State\n"
    options = {"map": ["order_id=Slip", "amount=Takings", "transaction_at=Rung"], "rule": "State=held:pending"}
    brand.load(f"{header}1,02/03/2026,10,paid\n2,02/03/2026,5,held\n", date_order="dmy", **options)
    job = brand.load(f"{header}3,09/03/2026,20,paid\n4,09/03/2026,5,held\n")
    assert "--date-order dmy" in job["remembered"]
    assert brand.totals(start="2026-03-01", end="2026-03-31") == "30.00"
    brand.load(f"{header}5,09/03/2026,7,banked\n6,09/03/2026,5,held\n", rule="State=banked:paid")
    assert brand.totals() == "37.00"
    assert brand.upload(f"{header}7,09/03/2026,1,paid\n", profile="none").status_code == 422


def test_an_export_goes_to_the_clients_connector_of_that_vendor(admin, tidy):
    brand = Brand(admin, f"new-{uuid.uuid4().hex[:8]}", "")
    ok(admin.put(brand.path, json={}))
    brand.add("store", "shopify")
    for query in ({}, {"role": "revenue"}):
        job = brand.finish(admin.post(f"{brand.path}/imports", content=shopify_order("paid", 0), params=query))
        assert job["connector"] == "store"
    assert brand.totals() == "50.00"


@pytest.mark.parametrize(
    ("content", "currency"),
    [
        ("order_id,amount,currency\n1,5,eur\n2,5,EUR\n", "EUR"),
        ("order_id,Amount (GBP)\n1,5\n", "GBP"),
        ("order_id,amount,currency\n1,5,EUR\n2,5,GBP\n", "USD"),
        (META.replace("USD", "CHF") + "2026-03-02,Winter,5\n", "CHF"),
    ],
)
def test_a_new_client_takes_the_files_only_currency(admin, tidy, content, currency):
    brand = Brand(admin, f"new-{uuid.uuid4().hex[:8]}", "")
    brand.finish(admin.post(f"{brand.path}/imports", content=content))
    assert ok(admin.get(brand.path))["currency"] == currency


def test_a_file_that_stops_leaves_no_client_behind(admin):
    reply = admin.post("/v1/clients/never-made/imports", content=f"{STATES}1,2026-03-02,5,processing,\n")
    assert reply.status_code == 422
    assert admin.get("/v1/clients/never-made").status_code == 404


@pytest.mark.parametrize(
    ("first", "second", "net"),
    [
        ({"rule": "Kind=back:sale"}, {"rule": "Kind=back:refund"}, "60.00"),
        ({"rule": "Kind=back:sale"}, {"rule": "Kind=back:skip"}, "100.00"),
        ({"rule": "Kind=back:sale"}, {"map": "order_id=Slip"}, "140.00"),
    ],
)
def test_the_same_file_read_in_another_way_asks_about_what_it_gave_before(brand, first, second, net):
    content = "Order No,Slip,Total,Kind\n1,A,100,sale\n2,B,40,back\n"
    brand.load(content, **first)
    assert "--absent remove" in brand.load(content, **second)["error"]
    brand.load(content, absent="remove", **second)
    assert brand.totals() == net


def test_a_line_that_another_file_reads_as_a_refund_asks_about_the_sale(brand):
    brand.load("Order No,Date,Total\n2,2026-03-02 10:00,40\n")
    assert "sale of 40.00" in brand.load("Order No,Date,Total\n2,2026-03-02 10:00,-40\n")["error"]


def test_a_line_without_its_id_and_seconds_is_not_added_to_itself(brand):
    brand.load("order_id,txn_id,transaction_at,amount\n1,a,2026-03-02 10:00:37,100\n")
    assert brand.load("order_id,transaction_at,amount\n1,2026-03-02 10:00,100\n")["rows_rejected"] == 1


@pytest.mark.parametrize(("absent", "net"), [("keep", "0.00"), ("remove", "100.00")])
def test_a_chargeback_that_a_second_file_lacks_is_asked_about(brand, absent, net):
    brand.load(f"{STATES}1,2026-03-02 10:00,100,charged back,\n")
    paid = f"{STATES}1,2026-03-02 10:00,100,paid,\n"
    assert "chargeback of -100.00" in brand.load(paid)["error"]
    brand.load(paid, absent=absent)
    assert brand.totals() == net


def test_options_are_remembered_when_a_column_is_added_and_give_way_to_what_the_file_shows(brand):
    brand.load("Order No,Date,Total,Flag\n1,02/03/2026,10,ko\n", rule="Flag=ko:declined", date_order="dmy")
    job = brand.load("Order No,Date,Total,Flag,Till\n2,03/14/2026,20,ko,1\n3,03/04/2026,5,ok,1\n")
    assert job["rows_rejected"] == 0
    assert brand.totals(start="2026-03-01", end="2026-03-31") == "5.00"


def test_a_file_in_another_currency_than_the_clients_says_so(brand):
    job = brand.load("order_id,amount,currency\n1,5,EUR\n")
    assert job["currencies"] == ["EUR"]
    assert "in EUR" in job["warnings"][0]
