import gzip
import json

import pytest

from app.pipeline.imports import contents
from tests.support.brand import ok, sale

HEADER = "order_id,customer_id,transaction_at,product_id,amount\n"
CSV = HEADER + "007,17,2026-03-02 10:00:00,tea,19.99\n8,17,2026-03-02 10:05:00,pot,639.30\n"

FORMS = {
    "gzip": gzip.compress(CSV.encode()),
    "as a person saved it": (
        "Sales, March\r\n\r\nOrder No;Customer ID;Order Date;SKU;Total\r\n"
        "007;17;2 Mar 2026 10:00;tea;$19,99\r\n8;17;2 Mar 2026 10:05;pot;$639,30\r\nTotal;;;;$659,29\r\n"
    ).encode("utf-16"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_file_holds_the_same_rows(brand, form):
    assert brand.load(FORMS[form])["rows_written"] == 2
    assert brand.rows("order_id", "transaction_class", "net_value") == [
        ("8", "upsell", "639.30"),
        ("007", "initial_sale", "19.99"),
    ]
    again = brand.load(CSV)
    assert (again["status"], again["rows_written"], again["rows_rejected"]) == ("succeeded", 0, 0)


def test_a_file_and_a_webhook_give_the_same_rows(brand):
    records = [sale("a", "5.00", product_id="tea"), sale("a", "2.00", type="refund")]
    by_file, by_webhook = brand, brand.add("hooks", role="evidence")
    by_file.load(json.dumps(records))
    by_webhook.send(records)
    provenance = dict.fromkeys(("connector", "feed", "delivery_id", "received_at"))
    imported, sent = (brand.rows(connector=source.connector) for source in (by_file, by_webhook))
    assert len(imported) == 2
    assert [row | provenance for row in imported] == [row | provenance for row in sent]


def test_identical_lines_both_count_wherever_they_stand(brand):
    brand.load(CSV + CSV.removeprefix(HEADER))
    assert brand.totals("net_revenue", "unique_orders") == ["1318.58", 2]


@pytest.mark.parametrize("chunk_lines", [1, 3])
def test_chunks_do_not_show_in_the_result(brand, monkeypatch, chunk_lines):
    monkeypatch.setattr(contents, "CHUNK_LINES", chunk_lines)
    brand.load(
        "order_id,txn_id,customer_id,transaction_at,amount,parent_txn_id\n"
        "a,t1,c1,2026-03-02 10:00,10,\na,t2,c3,2026-03-02 10:00,10,\nb,t3,c2,2026-03-02 10:00,10,\n"
        "c,t4,c3,2026-03-02 11:00,10,\nr,t5,,2026-03-09 10:00,-4,t4\n"
    )
    assert brand.totals("initial_sales", "upsells", "upsell_reversals") == [3, 1, "-4.00"]
    assert brand.replay(full=True)["rows_written"] == 0


def test_what_is_new_in_an_overlapping_file_is_written_at_once(runtime, brand, monkeypatch):
    def write_file(count):
        lines = (f"o{n},c{n % 7},2026-03-02 10:{n:02},10\n" for n in range(count))
        return "order_id,customer_id,transaction_at,amount\n" + "".join(lines)

    monkeypatch.setattr(contents, "CHUNK_LINES", 3)
    brand.load(write_file(10))
    job = brand.load(write_file(20))
    assert job["progress"] == {"done": 20, "total": 20}
    assert brand.totals("initial_sales", "upsells", "net_revenue") == [7, 13, "200.00"]
    writes = "SELECT uniqExact(synced_at) FROM marketing_sales WHERE delivery_id = {id:String}"
    assert runtime.store.db.select_value(int, writes, id=job["id"]) == 1


def test_a_missing_column_names_those_found_and_the_map_that_mends_it(brand):
    renamed = CSV.replace("order_id", "Invoice Key")
    reply = brand.upload(renamed)
    assert reply.status_code == 422
    assert "'Invoice Key', 'customer_id', 'transaction_at', 'product_id', 'amount'" in reply.json()["detail"]
    assert "--map 'order_id=Invoice Key'" in reply.json()["detail"]
    assert brand.load(renamed, map=["order_id=Invoice Key"])["rows_written"] == 2


def test_a_file_that_makes_no_sense_is_refused_at_once(brand):
    reply = brand.upload(gzip.compress(CSV.encode())[:-9])
    assert (reply.status_code, brand.health()["pending"]) == (422, 0)
    assert "cut short" in reply.json()["detail"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CSV + '9,17,2026-03-02,"pot,5\n10,17,2026-03-02,pot,5\n', "breaks at line 4"),
        (CSV.replace("2026-03-02", "Monday"), "Line 2: transaction_at is not a time"),
    ],
    ids=["an open quote", "no readable line"],
)
def test_a_file_that_turns_out_to_make_no_sense_writes_nothing(brand, content, cause):
    job = brand.load(content)
    assert (job["status"], brand.rows(), brand.failures()) == ("failed", [], [])
    assert cause in job["error"]


def test_an_ambiguous_file_writes_nothing_until_options_settle_it_and_a_retry_keeps_them(brand):
    content = HEADER + "a,17,02/03/2026 10:00,tea,1.234\nb,17,04/03/2026 10:00,tea,x\n"
    job = brand.load(content)
    assert (job["status"], brand.rows()) == ("failed", [])
    assert "--date-order dmy" in job["error"]
    job = brand.load(content, date_order="dmy", decimal_mark=",")
    assert (job["formats"]["transaction_at"], job["formats"]["amount"]) == ("day first", "decimal comma")
    assert brand.retry()["status"] == "succeeded"
    assert brand.rows("transaction_at", "net_value") == [("2026-03-02T10:00:00Z", "1234.00")]


def test_a_preview_shows_no_personal_detail_and_stores_nothing(admin, runtime):
    def stored():
        return [
            runtime.store.db.select_column(int, f"SELECT count() FROM {table}") for table in ("inbox_files", "clients")
        ]

    before = stored()
    content = "Order Number,Email,Order Date,Total,Phone\n1,buyer@example.com,13/03/2026 10:00,5,555-0100\n2,,,x,\n"
    path = "/v1/clients/not-yet/connectors/any/imports/preview"
    reply = admin.post(path, content=content, params={"currency": "EUR", "timezone": "Europe/Berlin"})
    seen = ok(reply)
    assert (seen["vendor"], seen["lines"], seen["records"], seen["rejected"]) == ("generic", 2, 1, 1)
    assert (seen["mapping"]["amount"], seen["unused_columns"]) == ("Total", ["Phone"])
    [row] = seen["first_rows"]
    assert (row["transaction_at"], row["net_value"], row["currency"]) == ("2026-03-13T09:00:00Z", "5.00", "EUR")
    assert not any(detail in reply.text for detail in ("buyer", "555"))
    assert stored() == before


def test_a_file_past_the_limit_is_refused_compressed_or_not(brand, runtime):
    blocks = [b"\n" * (1 << 20)] * ((runtime.settings.max_file_bytes >> 20) + 1)
    assert brand.upload(iter(blocks)).status_code == 413
    assert brand.upload(gzip.compress(b"".join(blocks), 1)).status_code == 413


def test_bad_lines_are_kept_with_their_numbers_until_a_mended_file_comes(brand):
    flawed = CSV + '9,17,2026-03-09,"two\nlines",5\n10,17,2026-03-09,pot,NaN\n'
    for _ in range(2):
        assert brand.load(flawed)["rows_rejected"] == 1
        assert [(failure["line"], failure["order_id"]) for failure in brand.failures()] == [(6, "10")]
    assert brand.totals() == "664.29"
    brand.load(flawed.replace("NaN", "1"))
    assert (brand.totals(), brand.failures()) == ("665.29", [])


def test_a_ragged_line_and_a_line_of_totals_are_not_sales(brand):
    job = brand.load(CSV + "9,17,2026-03-02,pot,1,234.50\nTotal,,,,659.29\n")
    assert (job["rows_rejected"], brand.totals()) == (1, "659.29")
    assert (job["lines"], job["lines_skipped"]) == (3, 1)


def test_stored_lines_that_a_file_lacks_wait_for_a_decision(brand):
    brand.load(CSV)
    corrected = CSV.replace("pot", "kettle")
    job = brand.load(corrected)
    assert (job["status"], brand.totals()) == ("failed", "659.29")
    assert "order 8: sale of 639.30 USD" in job["error"]
    brand.load(corrected, absent="remove")
    assert brand.rows("product_id") == ["kettle", "tea"]
    brand.load(CSV, absent="keep")
    assert brand.rows("product_id") == ["kettle", "pot", "tea"]


def test_lines_of_another_type_are_not_absent_and_sales_are_whatever_their_date(brand):
    brand.load(CSV)
    job = brand.load(HEADER + "8,17,2026-03-02 10:05:00,pot,-1\n")
    assert (job["status"], brand.totals()) == ("succeeded", "658.29")
    assert "order 007: sale of 19.99" in brand.load(HEADER + "007,17,2026-09-02 10:06:00,cup,5\n")["error"]


def test_mapping_a_forgotten_time_column_does_not_double_the_file(brand):
    renamed = CSV.replace("transaction_at", "When")
    assert brand.load(renamed, map="transaction_at=")["unused_columns"] == ["When"]
    assert brand.load(renamed, map="transaction_at=When")["status"] == "failed"
    brand.load(renamed, map="transaction_at=When", absent="remove")
    assert brand.totals("net_revenue", "unknown") == ["659.29", 0]


def test_the_same_money_under_the_other_kind_of_id_is_rejected(brand):
    brand.send(sale("007", "19.99"))
    assert brand.load(CSV)["rows_rejected"] == 1
    brand.send(sale("8", "639.30", "2026-03-02T10:05:00Z"))
    assert (brand.totals(), len(brand.failures())) == ("659.29", 2)


def test_a_retry_reads_failures_again_and_a_dismissal_gives_them_up(brand):
    brand.load(CSV)
    brand.send(sale("8", "639.30", "2026-03-02T10:05:00Z"), b"not JSON")
    brand.load(
        HEADER + "8,17,2026-03-02 10:04:00,cup,1\n9,17,2026-03-02 10:06:00,cup,x\n10,17,2026-03-02 10:06:00,cup,1\n",
        absent="remove",
    )
    assert len(brand.failures()) == 3

    job = brand.retry()
    assert (job["status"], job["rows_rejected"], len(brand.failures())) == ("succeeded", 2, 2)
    assert brand.totals() == "661.29"
    ok(brand.http.delete(f"{brand.connector_path}/failures"))
    assert brand.health()["status"] == "ok"


def test_a_change_of_zone_doubles_nothing(brand):
    flawed = CSV + "9,17,2026-03-02 10:06:00,cup,x\n"
    brand.load(flawed)
    ok(brand.http.put(brand.path, json={"timezone": "America/New_York", "currency": "EUR"}))
    assert brand.retry()["rows_written"] == 0
    brand.load(flawed, currency="USD")
    assert brand.rows("transaction_at") == ["2026-03-02T15:05:00Z", "2026-03-02T15:00:00Z"]


@pytest.mark.parametrize(("right", "wrong"), [("tea,10", "tea,1O"), ("10:00,pot", "1O:00,pot")])
def test_a_mistyped_line_neither_shifts_nor_removes_stored_ones(brand, right, wrong):
    lines = ["10:00,tea,10", "10:00,pot,20", "10:00,tea,40"]
    for version in (lines, [line.replace(right, wrong) for line in lines]):
        job = brand.load(HEADER + "".join(f"a,17,2026-03-02 {line}\n" for line in version), absent="remove")
    assert (job["rows_rejected"], brand.totals()) == (1, "70.00")


def test_another_file_with_the_same_order_on_the_same_line_settles_nothing(brand):
    brand.load(CSV.replace("19.99", "x"))
    brand.load(HEADER + "007,17,2026-03-09 10:00:00,tea,-5\n")
    assert len(brand.failures()) == 1


def test_a_wider_header_further_down_hides_no_lines(brand):
    job = brand.load("order_id,amount\nA,10\nB,20\norder_id,amount,currency\nC,5,USD\n")
    assert (job["rows_rejected"], brand.totals()) == (2, "30.00")


def test_a_map_beats_a_columns_name_and_can_leave_one_out(brand):
    content = "order_id,Price,Qty,Amount,Status\na,10,1,30,shipped\na,20,1,30,shipped\n"
    brand.load(content, map=["unit_price=Price", "quantity=Qty", "status="])
    assert brand.totals() == "30.00"


def test_a_column_name_that_is_not_text_is_ignored(brand):
    assert brand.load(r'{"order_id": "a", "amount": "1", "x\ud800": 1}')["rows_written"] == 1


def test_only_legacy_totals_can_be_imported_into_a_vendors_connector(shop):
    assert shop.upload(CSV).status_code == 422
    shop.load(CSV, legacy=True)
    assert shop.coverage() == {"legacy": (2, "659.29")}
