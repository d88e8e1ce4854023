import gzip
import json
import re
from datetime import datetime
from decimal import Decimal

import pytest

from app.errors import Invalid
from tests.support.files import parquet, previewed, workbook

CSV = (
    "order_id,customer_id,transaction_at,product_id,amount\n"
    "007,17,2026-03-02 10:00:00,tea,19.99\n8,17,2026-03-02 00:00:00,pot,639.30\n"
)
HEADER, *LINES = (line.split(",") for line in CSV.splitlines())
RECORDS = [dict(zip(HEADER, line, strict=True)) for line in LINES]
TYPED = [
    record
    | {
        "customer_id": 17.0,
        "transaction_at": datetime.fromisoformat(record["transaction_at"]),
        "amount": float(record["amount"]),
    }
    for record in RECORDS
]
FORMS = {
    "headers in another case": CSV.replace("order_id,customer_id", "Order ID, CUSTOMER-ID"),
    "a title and empty rows": "sep=,\nSales, March\n\n" + CSV.replace("19.99\n", "19.99\n\n,,,,\n , , , ,\n"),
    "usual headers": "Order Number|Customer No|Date|Time|SKU|Total (USD)\n"
    "007|17|2 March 2026|10:00 AM|tea|19,99\n8|17|2 March 2026|12:00 AM|pot|639,30\n",
    "a total without a label": CSV + ",,,,659.29\n",
    "JSON": json.dumps(RECORDS, indent=2),
    "JSON Lines": "\n".join(map(json.dumps, RECORDS)) + "\n\n",
    "Parquet of decimals": parquet([record | {"amount": Decimal(record["amount"])} for record in RECORDS]),
    "gzipped Parquet of floats": gzip.compress(parquet(TYPED)),
    "XLSX": workbook(Summary=[["Date", "Total"]], Sales=[HEADER, *(list(record.values()) for record in TYPED)]),
}
REPEATED = "Order No,Item,{}\n1,tea,30\n1,pot,30\n2,cup,5\n3,tea,40\n3,mug,40\n"


def amounts(content, *pairs, **wishes):
    return [int(record.row.net_value) for record in previewed(content, *pairs, **wishes).first_records]


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_file_gives_the_same_rows_and_ids(form):
    seen = previewed(FORMS[form])
    assert [(record.row.order_id, record.row.txn_id, record.row.net_value) for record in seen.first_records] == [
        ("007", "derived:sale:2026-03-02T10:00:00:tea:1", Decimal("19.99")),
        ("8", "derived:sale:2026-03-02T00:00:00:pot:1", Decimal("639.30")),
    ]
    assert (seen.rejected, seen.first_records[0].row.customer_identity_source) == (0, "customer_id")


@pytest.mark.parametrize(
    ("headers", "mapped"),
    [
        (
            "InvoiceNo,StockCode,Description,Quantity,InvoiceDate,UnitPrice,CustomerID,Country",
            "InvoiceNo,CustomerID,InvoiceDate,UnitPrice,Quantity,StockCode",
        ),
        ("Order ID,Customer Email,Order Time,Amount", "Order ID,Customer Email,Order Time,Amount"),
        ("order_id,Order Number,Order Date,amount,Total", "order_id,Order Date,amount"),
        ("Order ID,Order Number,Amount,Total,SKU,Qty", "Order ID,Amount"),
    ],
)
def test_unmistakable_headers_map_by_themselves_and_the_fields_own_names_come_first(headers, mapped):
    assert ",".join(previewed(headers + "\n").task.mapping.values()) == mapped


@pytest.mark.parametrize(
    ("content", "remedy"),
    [
        ("Order No,Total,Revenue\n1,5,6\n", "amount=Total"),
        ("Order No,Created At,Paid At,Total\n1,,,5\n", "transaction_at=Paid At"),
        ("order_id,Booked,amount\n1,13/03/2026,5\n", "transaction_at=Booked"),
        ("order_id,ShipDate,amount\n1,,5\n", "transaction_at="),
        ("order_id,Contact,amount\n1,buyer@example.com,5\n", "email=Contact"),
        ("order_id,Customer,amount\n1,17,5\n", "customer_id=Customer"),
        ("Invoice,Price,Quantity\n1,5,1\n", "unit_price=Price"),
    ],
)
def test_a_doubtful_mapping_stops_with_the_map_that_settles_it(content, remedy):
    with pytest.raises(Invalid, match=f"--map '?{remedy}"):
        previewed(content)
    assert amounts(content, remedy) == [5]


@pytest.mark.parametrize(("pair", "cause"), [("total=amount", "not field=Column"), ("email=Mail", "no column 'Mail'")])
def test_a_wrong_map_is_refused(pair, cause):
    with pytest.raises(Invalid, match=cause):
        previewed(CSV, pair)


@pytest.mark.parametrize(("header", "pairs"), [("Total", []), ("Amount", []), ("Paid", ["amount=Paid"])])
def test_an_order_total_on_each_line_is_not_multiplied(header, pairs):
    content = REPEATED.format(header)
    with pytest.raises(Invalid, match=f"--map order_total={header} .* --map line_amount={header}"):
        previewed(content, *pairs)
    assert amounts(content, f"order_total={header}") == [30, 5, 40]
    assert amounts(content, f"line_amount={header}") == [30, 30, 5, 40, 40]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("order_id,product_id,amount\n1,tea,5\n1,tea,5\n2,pot,7\n2,pot,7\n", [5, 5, 7, 7]),
        ("Order No,Item,Total\n1,tea,5\n1,pot,5\n2,tea,5\n2,cup,7\n", [5, 5, 5, 7]),
        ("Order No,Qty,Unit Price,Total\n1,1,6,6\n1,2,3,6\n", [6, 6]),
        ("Order No,Type,Total\n1,sale,5\n1,refund,5\n", [5, -5]),
        ("order_id,amount\n1,1\n2,2\n3,3\n", [1, 2, 3]),
        ("product_name,order_id,amount\nTotal: Care,SUM-1,1\nTotal,2,2\n", [1, 2]),
        ("order_id,amount\nSUM-1,1\n", [1]),
    ],
)
def test_amounts_that_only_happen_to_repeat_or_add_up_all_count(content, expected):
    assert amounts(content) == expected


def test_a_total_that_has_a_count_for_its_order_id_is_not_a_sale():
    seen = previewed(CSV + "2,,,,659.29\n")
    assert (seen.records, [rejection.line for rejection in seen.first_rejected]) == (2, [4])


@pytest.mark.parametrize("content", ["order_id,amount\n1,€5\n", "order_id,Amount (EUR)\n1,5\n"])
def test_euros_are_not_read_as_dollars(content):
    with pytest.raises(Invalid, match=re.escape("would be read as USD. Name its currency with --currency")):
        previewed(content)
    assert amounts(content, currency="EUR") == [5]


def test_a_number_that_a_program_wrote_is_not_doubted():
    assert amounts('{"order_id": "a", "amount": 1.234}') == [1]


@pytest.mark.parametrize(
    ("header", "usual", "other", "read"),
    [
        ("Order Status", "Paid", "Failed", (5, "declined")),
        ("post_status", "wc-completed", "wc-failed", (5, "declined")),
        ("Response", "SUCCESS", "SOFT_DECLINE", (5, "declined")),
        ("Ergebnis", "approved", "Declined", (5, "declined")),
        ("Transaction Type", "Sale", "Refund", (-5, "paid")),
        ("Art", "charge", "Chargeback", (-5, "paid")),
        ("Test", "false", "TRUE", (5, "test")),
    ],
)
def test_a_column_of_statuses_or_types_is_found_by_its_values(header, usual, other, read):
    content = f"Order No,Total,{header}\n" + f"0,0,{usual}\n" * 300
    assert previewed(content).records == 300
    assert header not in previewed(content + f"last,5,{other}\n").task.unused_columns
    [_, last] = previewed(f"Order No,Total,{header}\n1,5,{usual}\n2,5,{other}\n").first_records
    assert (last.row.net_value, last.row.status) == read


def test_an_unread_column_of_currencies_stops_the_import():
    content = "Order No,Total,Währung\n" + "".join(f"{number},5,USD\n" for number in range(300))
    assert previewed(content).records == 300
    with pytest.raises(Invalid, match="--map 'currency=Währung'"):
        previewed(content + "last,5,CHF\n")
    [record] = previewed("Order No,Total,Währung\n1,5,CHF\n", "currency=Währung").first_records
    assert record.row.currency == "CHF"


def test_a_column_about_something_else_may_go_unread():
    assert amounts("Order No,Total,Shipping Status,Note,Unit\n1,5,Pending,Refund asked,CUP\n2,6,,,BOX\n") == [5, 6]
    assert amounts("order_id,amount,user_agent,Customer Note\n1,5,curl,Thanks\n") == [5]
    assert amounts(parquet([{"order_id": "1", "amount": 5, "state": {"name": "Texas"}}])) == [5]


@pytest.mark.parametrize(
    ("headers", "cells", "hour"),
    [
        ("Created date (UTC)", "2026-03-13 10:00:00", 10),
        ("Date,Time,TimeZone", "03/13/2026,10:00:00,PDT", 17),
        ("Date,Time,Time Zone", "03/13/2026,10:00:00,Europe/Berlin", 9),
        ("Date,Time,Time Zone", "03/13/2026,10:00:00,", 14),
        ("Date,Time,Time Zone", "03/13/2026,10:00:00,Central Time (US & Canada)", 15),
        ("Date,Time Zone", "2026-03-13 10:00:00,Asia/Tokyo", 14),
    ],
)
def test_a_zone_that_the_file_states_is_used(headers, cells, hour):
    [one] = previewed(f"Order No,Total,{headers}\n1,5,{cells}\n", timezone="America/New_York").first_records
    assert one.row.transaction_at.hour == hour


@pytest.mark.parametrize(
    "line", ["March Total,,11", "1 Total,,11", "1 Ergebnis,,11", "Average,,5.5", "Total,2026-03-02,11"]
)
@pytest.mark.parametrize("pairs", [[], ["transaction_at="]])
def test_a_subtotal_is_not_a_sale(line, pairs):
    assert amounts(f"Order No,Date,Total\n1,2026-03-02,5\n1,2026-03-02,6\n{line}\n2,2026-04-02,1\n", *pairs) == [
        5,
        6,
        1,
    ]


@pytest.mark.parametrize(
    "content",
    [REPEATED.format("Total") + "4,tea,9\n4,pot,\n", "Order No,Qty,Unit Price,Amount\n1,1,10,30\n1,2,10,30\n"],
)
def test_an_order_total_is_seen_beside_a_blank_and_where_the_prices_add_up_to_it(content):
    with pytest.raises(Invalid, match="--map order_total="):
        previewed(content)


@pytest.mark.parametrize("header", ["Amount (eur)", "Total EUR", "amount_eur", "Betrag in €"])
def test_a_currency_in_the_header_is_not_read_as_another(header):
    with pytest.raises(Invalid, match="would be read as USD"):
        previewed(f"order_id,{header}\n1,5\n", f"amount={header}")


@pytest.mark.parametrize("number_format", ['#,##0.00\\ "CHF"', '0.00 "zł"', '"R$" 0.00'])
def test_a_currency_in_a_cells_format_is_not_read_as_another(number_format):
    with pytest.raises(Invalid, match="would be read as USD"):
        previewed(workbook({"B2": number_format}, Sales=[["order_id", "amount"], [1, 5]]))


@pytest.mark.parametrize(
    "content",
    [
        "1001,Jane Doe,12 High St,2026-03-02,49.00\n",
        "Jane Doe;sale;Order;Product;49,00\n",
        "Jane Doe,London,jane@example.com\n",
        ",Ref,Who,Sum\n0,1,Jane Doe,5\n",
        "Ref,Who,Sum\n1,Doe, Jane,5\n",
        workbook(Sales=[[1001, "Jane Doe", 49]]),
    ],
    ids=range(6),
)
@pytest.mark.parametrize("vendor", [None, "shopify"])
def test_a_record_is_never_quoted_as_a_header(content, vendor):
    with pytest.raises(Invalid, match="--map") as refusal:
        previewed(content, vendor=vendor)
    assert "Jane" not in str(refusal.value)


def test_a_record_that_is_mapped_as_a_header_is_not_listed():
    seen = previewed("1001,Jane Doe,49.00\n1002,Al,9.00\n", "order_id=1001", "amount=49.00")
    assert seen.task.unused_columns == ["column 2"]


@pytest.mark.parametrize("beside", ["Customer Email", "Currency Code"])
def test_a_file_laid_out_by_the_fields_own_names_keeps_its_ids_and_amounts(beside):
    content = f"order_id,transaction_at,unit_price,quantity,SKU,Total,{beside}\n1,2026-03-02,5,2,tea,12,\n"
    [one] = previewed(content).first_records
    assert (one.row.txn_id, one.row.net_value) == ("derived:sale:2026-03-02::1", 10)


def test_a_woocommerce_export_needs_no_map():
    content = "Order Number,Order Date,Email (Billing),Order Total Amount\n1,2026-03-02 10:00,a@example.com,30\n"
    assert amounts(content) == [30]


def test_a_footer_need_not_start_in_the_first_column():
    rows = [[None, "Order ID", "Total"], [None, 1, 5], [], [None, "Made by Jane Doe"]]
    assert previewed(workbook(Sales=rows)).rejected == 0
