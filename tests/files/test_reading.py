import gzip
import io
import json
import re
import zipfile
from datetime import date, datetime, time

import pytest

from app.errors import Invalid, TooLarge
from app.files import CellType, Column
from tests.support.brand import sample
from tests.support.files import LIMIT, parquet, sheet, workbook

COLUMNS = (
    Column("id", ("Id",), required=True),
    Column("at", ("At",), CellType.TIME),
    Column("clock", ("Clock",), clock_of="at"),
    Column("cost", ("Cost",), CellType.NUMBER, pattern=r"amount spent \(\w+\)"),
    Column("units", ("Units",), CellType.NUMBER),
    Column("currency", ("Currency",)),
    Column("name", ("Name",)),
)
EVENTS = (Column("event", ("event_name",), only=frozenset({"purchase"})), Column("items", ("items",), CellType.NESTED))
STRAY = "stray"


def cell(line, field):
    try:
        return line[field]
    except Invalid:
        return STRAY


def cells(content, field, **hints):
    with sheet(content, COLUMNS, **hints) as read:
        return [cell(line, field) for line in read.read_lines()]


def column(field, values, **hints):
    return cells(f"id\t{field}\n" + "".join(f"1\t{value}\n" for value in values.split("|")), field, **hints)


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("1,234.50|1,234|$5|US$ 7.00|8 USD|1,23,456.78", "1234.50|1234|5|7.00|8|123456.78"),
        ("1.234,50|1.234|-0,5|1\u00a0234,00", "1234.50|1234|-0.5|1234.00"),
        ("(12.50)|($1.00)|$(2.00)|3.00-|\u22124.00|-$5.00|'-6.00", "-12.50|-1.00|-2.00|-3.00|-4.00|-5.00|-6.00"),
        ("0.001|2.55|1.234|1e3|1'234.5", "0.001|2.55|1.234|1e3|1234.5"),
        ("5.-|1'200.\u2013|6.50|-7.--", "5.00|1200.00|6.50|-7.00"),
        ("5,-|1.200,- USD|6,50", "5.00|1200.00|6.50"),
        ("1,234,567|1,234", "1234567|1234"),
        (" --|N/A|5", "||5"),
        ("1.50|2.50|3,50|1,2,3|12abc|2.1%|NaN|(5|--5|5 PCS", "1.50|2.50" + "|stray" * 8),
        ("$5|€5|CA$5|EUR 5", "5|stray|stray|stray"),
    ],
)
def test_a_column_of_numbers(written, read):
    assert column("cost", written) == read.split("|")


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("2026-03-02|2026-03-02 11:30:00 -0500", "2026-03-02|2026-03-02 11:30:00 -0500"),
        ("02/03/2026|13/03/2026 9:05", "2026-03-02|2026-03-13T09:05:00"),
        (
            "2/3/26 12:05 AM|3/13/26 12:05 p.m.|3/14/26 1PM",
            "2026-02-03T00:05:00|2026-03-13T12:05:00|2026-03-14T13:00:00",
        ),
        ("02.03.26|13.03.26", "2026-03-02|2026-03-13"),
        ("03/03/2026|2026/3/2", "2026-03-03|2026-03-02"),
        (
            "March 2nd, 2026 at 4:30 pm|02-Mar-26|Mar-26|March 2026|10:30",
            "2026-03-02T16:30:00|2026-03-02" + "|stray" * 3,
        ),
        ("Mon Mar 02 2026 10:00:00 GMT+0200 (Eastern European Time)", "2026-03-02T10:00:00+02:00"),
        ("Mon Mar  2 10:00:00 PST 2026|2026-03-02 10:00 CST", "2026-03-02T10:00:00-08:00|stray"),
        ("46083.479166667|46084", "2026-03-02T11:30:00|2026-03-03T00:00:00"),
        ("1772445600|1772445600250", "2026-03-02T10:00:00+00:00|2026-03-02T10:00:00.250000+00:00"),
        ("20260302|20260303", "2026-03-02|2026-03-03"),
        ("2026-03-02|2026-03-13|46083|02/03/2026|2026-03-02 10.30", "2026-03-02|2026-03-13" + "|stray" * 3),
        ("13/03/2026|14/03/2026|03/15/2026|31/02/2026", "2026-03-13|2026-03-14|stray|stray"),
    ],
)
def test_a_column_of_times(written, read):
    assert column("at", written) == read.split("|")


@pytest.mark.parametrize(
    ("field", "written", "option", "read"),
    [
        ("cost", "1,234|50", {"decimal_mark": ","}, "1.234|50"),
        ("cost", "1.234", {"decimal_mark": ","}, "1234"),
        ("cost", "1.50|2,50", {"decimal_mark": "."}, "1.50|stray"),
        ("at", "02/03/2026|04/03/2026", {"date_order": "mdy"}, "2026-02-03|2026-04-03"),
        ("at", "13/03/2026|03/14/2026", {"date_order": "dmy"}, "2026-03-13|stray"),
        ("at", "26/03/02|26/03/13", {"date_order": "ymd"}, "2026-03-02|2026-03-13"),
    ],
)
def test_a_doubtful_column_quotes_a_value_and_names_the_option_that_settles_it(field, written, option, read):
    [(name, value)] = option.items()
    with pytest.raises(Invalid, match=re.escape(f"--{name.replace('_', '-')} {value}")) as refusal:
        column(field, written)
    assert written.split("|")[0] in str(refusal.value)
    assert column(field, written, **option) == read.split("|")


def test_an_option_that_the_column_contradicts_is_refused():
    with pytest.raises(Invalid, match="does not fit --date-order mdy"):
        column("at", "02/03/2026|13/03/2026|14/03/2026", date_order="mdy")


def test_the_last_line_or_another_column_can_settle_a_format():
    assert column("at", "02/03/2026|" * 2_500 + "03/13/2026")[0] == "2026-02-03"
    assert cells("id;cost;units\n1;2,50;1.200\n", "units") == ["1200"]


def test_a_zone_abbreviation_with_several_meanings_is_the_files_own():
    assert column("at", "2026-03-02 10:00 CST", zone="Asia/Shanghai") == ["2026-03-02T10:00:00+08:00"]


def test_a_column_that_a_spreadsheet_half_swapped_is_refused():
    rows = [["id", "at"], [1, date(2026, 2, 3)], [2, date(2026, 11, 3)], [3, "13/03/2026"]]
    with pytest.raises(Invalid, match="swapped day and month"):
        cells(workbook(Sales=rows), "at")


def test_a_currency_sign_is_checked_against_the_line_else_the_header():
    content = "id;cost;currency\n1;€5;EUR\n2;$5;CAD\n3;5 kr;SEK\n4;£5;EUR\n5;¥5;JPY\n6;R$5;USD\n"
    assert cells(content, "cost") == ["5", "5", "5", STRAY, "5", STRAY]
    assert cells("id,Amount  Spent (EUR)\n1,€5\n2,$5\n", "cost") == ["5", STRAY]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize(("separator", "end"), [(",", "\n"), (";", "\r\n"), ("\t", "\r")])
def test_encodings_separators_and_line_ends(encoding, separator, end):
    content = "id,name\n007,Café crème £5\n".replace(",", separator).replace("\n", end).encode(encoding)
    assert (cells(content, "id"), cells(content, "name")) == (["007"], ["Café crème £5"])


def test_an_accent_far_into_a_file_decides_its_encoding():
    assert cells(("id,name\n" + "1,tea\n" * 20_000 + "2,thé\n").encode("cp1252"), "name")[-1] == "thé"


def test_titles_blanks_totals_and_footers_are_skipped_and_counted():
    content = (
        'Campaign report\n"July 8, 2025 - July 31, 2025"\nName,At,Id,Cost\nTotal,2026-03-02,1,5\n\n,,,\n'
        'Name,At,Id,Cost\n"Two\nlines",2026-03-02,2,6\nragged,1\nTotal: Account,2026-03-02, --,11\nGrand total,,,11\n'
        "\nMade by the shop"
    )
    with sheet(content, COLUMNS) as read:
        assert [(line.number, line["name"]) for line in read.read_lines()] == [(4, "Total"), (8, "Two\nlines")]
        assert (read.count, read.skipped, [number for number, _ in read.broken]) == (3, 9, [10])


def test_a_workbook_keeps_its_numbers_dates_and_ids():
    rows = [
        ["Sales"],
        ["id", "at", "clock", "cost"],
        [7, datetime.combine(date(2026, 3, 2), time()), None, 1.234],
        [120000000000000301, date(2026, 3, 2), None, "1.234,50"],
        ["007", date(2026, 3, 2), time(9, 5), 0.1 + 0.2],
        [1001.0, None, None, 5],
    ]
    content = workbook({"A3": "0000", "D6": "[$€-407] 0.00"}, Sales=rows, Notes=[["Read me", "first"]])
    assert cells(content, "id") == ["0007", "1.20000000000000E+17", "007", "1001"]
    assert cells(content, "at") == ["2026-03-02T00:00:00", "2026-03-02", "2026-03-02 09:05:00", ""]
    assert cells(content, "cost") == ["1.234", "1234.50", "0.3", STRAY]


@pytest.mark.parametrize("form", ["JSON", "JSON Lines", "Parquet", "CSV"])
def test_only_the_wanted_events_are_given_with_nested_numbers_as_text(form):
    items = [{"price": 19.99, "tax": float("nan"), "quantity": 2}]
    events = [{"event_name": "page_view"}, {"event_name": "purchase", "items": items}, {"event_name": "purchase"}]
    quoted = json.dumps(items).replace('"', '""')
    content = {
        "JSON": json.dumps(events),
        "JSON Lines": "\n".join(map(json.dumps, events)),
        "Parquet": parquet([{"items": None} | event for event in events]),
        "CSV": f'event_name,items\npage_view,\npurchase,"{quoted}"\npurchase,\n',
    }[form]
    with sheet(content, EVENTS) as read:
        found = [line.get_nested("items") for line in read.read_lines()]
        assert (found, read.skipped) == ([[{"price": "19.99", "tax": "NaN", "quantity": "2"}], None], 1)


@pytest.mark.parametrize("name", ["ga4_events_sampled.snappy.parquet", "purchases.ndjson.gz"])
def test_the_public_ga4_sample_has_its_purchases(name):
    with sheet(sample(f"ga4/{name}").read_bytes(), EVENTS) as read:
        assert read.count == 624


WHOLE = "id,name,cost\n" + "1,Green tea,10.50\n" * 6


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        (WHOLE[:-9], "cut short in line 7"),
        (WHOLE[:-5], "cut short in line 7"),
        ('{"id": 1}\n{"id": 2', "cut short in line 2"),
        ('[{"id": 1}, {"id": 2', "not JSON"),
        ("[" * 100_000, "nested too deeply"),
        (WHOLE + '1,"open,5\n', "breaks at line 8"),
        (WHOLE + "x" * (2 << 20), "A line is longer"),
        (WHOLE * 999 + "\0" * 50, "damaged"),
        ("id,name\n1,éé\n2,é".encode()[:-1], "damaged"),
        (gzip.compress(WHOLE.encode())[:-9], "cut short"),
        (parquet([{"id": 1}])[:-9], "damaged"),
        (workbook(A=[["id", "cost"]])[:-99], "damaged"),
        (workbook(A=[["id", "cost"]], B=[["id", "cost"]]), "'A' and 'B'"),
        (b"\xd0\xcf\x11\xe0", "old or password-protected"),
        ("id,cost,Cost\n1,2,3\n", "--map cost=cost or --map cost=Cost"),
        ("1,buyer@example.com,5\n", "no header"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 35 else "",
)
def test_a_file_that_makes_no_sense_is_refused(content, cause):
    with pytest.raises(Invalid, match=re.escape(cause)):
        cells(content, "id")


def test_a_whole_file_needs_no_last_line_break():
    assert cells(WHOLE[:-1], "cost") == ["10.50"] * 6


def test_a_workbook_that_unpacks_past_the_limit_is_refused():
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", b" " * (LIMIT + 1))
    with pytest.raises(TooLarge):
        cells(file.getvalue(), "id")


def test_the_titles_above_a_header_are_kept_and_a_total_may_be_labelled_where_the_time_would_be():
    with sheet("Report,\n\nMarch 2, 2026\nAt,Id\n2026-03-02,A\nTotal: Account,1\n", COLUMNS) as read:
        assert (read.titles, read.count) == (["Report", "March 2, 2026"], 1)
