"""Sheets as other programs than openpyxl write them, and XML that no program writes."""

import io
import re
import zipfile

import pytest

from app.errors import Invalid
from app.files import Column
from tests.support.files import sheet, workbook

COLUMNS = (Column("id", ("Id",), required=True), Column("name", ("Name",)))
MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
STRINGS_LINK = (
    '<Relationship Id="strings" Target="sharedStrings.xml" '
    'Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/sharedStrings"/>'
)


def inline(text):
    return f'<c t="inlineStr"><is><t>{text}</t></is></c>'


def worksheet(rows, after=""):
    header = f"<row>{inline('id')}{inline('name')}</row>"
    return f'<worksheet xmlns="{MAIN}"><sheetData>{header}{rows}</sheetData>{after}</worksheet>'


def read_cells(sheet_xml, strings="", spell_name=str):
    """The id and the name of each line of a workbook with this sheet and these shared strings."""
    with zipfile.ZipFile(io.BytesIO(workbook(Sales=[]))) as empty:
        parts = {name: empty.read(name).decode() for name in empty.namelist()}
    links = "xl/_rels/workbook.xml.rels"
    parts[links] = parts[links].replace("</Relationships>", f"{STRINGS_LINK}</Relationships>")
    parts["xl/sharedStrings.xml"] = f'<sst xmlns="{MAIN}">{strings}</sst>'
    parts["xl/worksheets/sheet1.xml"] = sheet_xml
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, text in parts.items():
            archive.writestr(spell_name(name), text)
    with sheet(file.getvalue(), COLUMNS) as table:
        return [(line["id"], line["name"]) for line in table.read_lines()]


@pytest.mark.parametrize(
    "cell",
    [
        inline("Green tea"),
        '<c t="s"><v>1</v></c>',
        '<c t="s"><v>2</v></c>',
        '<c r="B2" t="str"><f>A1&amp;" tea"</f><v>Green tea</v></c>',
        '<c t="inlineStr">\n  <is>\n    <r><t>Green </t></r>\n    <r><t>tea</t></r>\n  </is>\n</c>',
    ],
    ids=["inline", "shared", "with styles and a pronunciation", "a formula's result", "indented"],
)
def test_a_text_is_read_however_it_is_stored(cell):
    strings = (
        "<si><t/></si><si><t>Green tea</t></si>"
        "<si><r><rPr><b/></rPr><t>Green</t></r><r><t> tea</t></r><rPh><t>gurin</t></rPh></si>"
    )
    assert read_cells(worksheet(f"<row><c><v>7</v></c>{cell}</row>"), strings) == [("7", "Green tea")]


def test_elements_may_have_a_prefix():
    plain = worksheet(f"<row><c><v>7</v></c>{inline('Tea')}</row>")
    prefixed = re.sub("<(/?)", r"<\1x:", plain).replace("xmlns=", "xmlns:x=")
    assert read_cells(prefixed) == [("7", "Tea")]


@pytest.mark.parametrize("spell_name", [str.lower, str.title, lambda name: name.replace("/", "\\")])
def test_parts_are_found_however_their_names_are_spelt(spell_name):
    sheet_xml = worksheet('<row><c><v>7</v></c><c t="s"><v>0</v></c></row>')
    assert read_cells(sheet_xml, "<si><t>Tea</t></si>", spell_name) == [("7", "Tea")]


def test_rows_and_strings_that_span_many_reads_are_each_given_once():
    count = 5_000
    rows = "".join(f'<row><c><v>{n}</v></c><c t="s"><v>{n}</v></c></row>' for n in range(count))
    strings = "".join(f"<si><t>Tea {n}</t></si>" for n in range(count))
    assert read_cells(worksheet(rows), strings) == [(str(n), f"Tea {n}") for n in range(count)]


def test_what_follows_the_rows_may_be_large_and_is_not_read_as_rows():
    rules = f'<rule note="{"x" * 1_000}"/>' * 10_000
    after = f"<extLst><ext><rules>{rules}</rules><row>3</row></ext></extLst>"
    assert read_cells(worksheet(f"<row><c><v>7</v></c>{inline('Tea')}</row>", after)) == [("7", "Tea")]


@pytest.mark.parametrize(
    ("sheet_xml", "cause"),
    [
        (worksheet(f"<row>{inline('x' * (2 << 20))}</row>"), "is longer than 1,048,576 characters"),
        (worksheet(f"<row>{inline('x' * (9 << 20))}</row>"), "is longer than 1,048,576 characters"),
        (worksheet('<row r="1048577"/>'), "more than 1,048,576 rows"),
        (worksheet("<row><c><v>7</v></c></row>")[:-20], "damaged"),
        (worksheet('<row><c t="s"><v>0</v></c></row>'), "damaged"),
        (worksheet("", "<a>" * 5_000 + "</a>" * 5_000), "damaged"),
        (worksheet(f"<row><c>{'<is>' * 500_000}{'</is>' * 500_000}</c></row>"), "damaged"),
        (worksheet("", "".join(f"<a{n}/>" for n in range(20_000))), "damaged"),
        ('<!DOCTYPE a [<!ENTITY b "c">]>' + worksheet(f"<row>{inline('&b;')}</row>"), "damaged"),
    ],
    ids=["long cell", "longer cell", "many rows", "cut", "missing string", "deep", "deep cell", "many names", "entity"],
)
def test_a_sheet_past_the_limits_is_refused(sheet_xml, cause):
    with pytest.raises(Invalid, match=cause):
        read_cells(sheet_xml)


def test_a_row_wider_than_any_spreadsheet_is_refused():
    with pytest.raises(Invalid, match="Row 2 has more than 16,384 columns"):
        read_cells(worksheet(f"<row>{'<c/>' * 16_385}</row>"))
