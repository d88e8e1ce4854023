"""The parts of a workbook, streamed.

openpyxl holds every shared string, every style and something of every row in memory, even in its read-only mode.
"""

import posixpath
import struct
from collections.abc import Iterator
from functools import lru_cache
from typing import IO, NamedTuple
from xml.etree.ElementTree import Element
from zipfile import ZipFile

from openpyxl.styles.numbers import BUILTIN_FORMATS

from app.errors import Invalid
from app.files.formats.xlsx_xml import read_elements, read_text, strip_prefix
from app.files.limits import MAX_COLUMNS

MAX_ROWS = 1 << 20
_MAX_CELLS_IN_ROW = 1 << 14
_MAX_SETTINGS_BYTES = 16 << 20
_MAX_FORMAT_CHARS = 255
_STRING_MEMORY_BYTES = 16 << 20
_STRING_OVERHEAD_BYTES = 64
_STRING_PLACE = struct.Struct("<QI")

Attributes = dict[str, str]


XlsxCell = tuple[int, str, str | None, str]
"""A cell's column, counted from 0, its kind, its style and its text. A plain tuple is the quickest to make."""


class Workbook(NamedTuple):
    sheets: list[tuple[str, str]]
    """The title and the part of each visible worksheet."""
    strings_part: str | None
    number_formats: list[str]
    """By style."""
    counts_from_1904: bool


def read_workbook(archive: ZipFile) -> Workbook:
    """Read what a workbook says of its sheets and styles. Raises `ValueError` or `LookupError` if it is damaged."""
    book_part = dict(_read_relationships(archive, "").values())["officeDocument"]
    relationships = _read_relationships(archive, book_part)
    sheets = []
    counts_from_1904 = False
    for _, name, attributes in _read_settings(archive, book_part):
        if name == "workbookPr" and attributes.get("date1904") in ("1", "true"):
            counts_from_1904 = True
        elif name == "sheet" and attributes.get("state", "visible") == "visible":
            link = next((value for key, value in attributes.items() if key.endswith(":id")), "")
            kind, part = relationships.get(link, ("", ""))
            if kind == "worksheet":
                sheets.append((attributes["name"], part))
    parts = dict(relationships.values())
    number_formats = _read_number_formats(archive, parts["styles"]) if "styles" in parts else []
    return Workbook(sheets, parts.get("sharedStrings"), number_formats, counts_from_1904)


def read_rows(archive: ZipFile, part: str) -> Iterator[tuple[int, list[XlsxCell]]]:
    """Give the number and the filled cells of each row."""
    number = 0
    with archive.open(part) as file:
        for parent, name, row in read_elements(file, whole="row"):
            if (parent, name) == ("sheetData", "row"):
                number = max(number + 1, int(row.get("r", "0").removesuffix(".0")))
                if number > MAX_ROWS:
                    raise Invalid(f"The sheet has more than {MAX_ROWS:,} rows. Export it as CSV.")
                if len(row) > _MAX_CELLS_IN_ROW:
                    raise Invalid(f"Row {number:,} has more than {_MAX_CELLS_IN_ROW:,} columns. Export fewer.")
                yield number, _read_cells(row)


class SharedStrings:
    """A workbook's list of texts. The first are kept in memory, and the rest in two temporary files."""

    def __init__(self, texts: IO[bytes], places: IO[bytes]) -> None:
        self._first: list[str] = []
        self._texts = texts
        self._places = places
        self._count = 0

    def load(self, archive: ZipFile, part: str) -> None:
        memory = offset = 0
        for text in _read_strings(archive, part):
            memory += len(text) + _STRING_OVERHEAD_BYTES
            if memory <= _STRING_MEMORY_BYTES:
                self._first.append(text)
            else:
                length = self._texts.write(text.encode())
                self._places.write(_STRING_PLACE.pack(offset, length))
                offset += length
            self._count += 1

    def get(self, index: int) -> str:
        if not 0 <= index < self._count:
            raise IndexError(index)
        if index < len(self._first):
            return self._first[index]
        self._places.seek((index - len(self._first)) * _STRING_PLACE.size)
        offset, length = _STRING_PLACE.unpack(self._places.read(_STRING_PLACE.size))
        self._texts.seek(offset)
        return self._texts.read(length).decode()


def _read_strings(archive: ZipFile, part: str) -> Iterator[str]:
    with archive.open(part) as file:
        for _, name, string in read_elements(file, whole="si"):
            if name == "si":
                # Excel escapes an underscore that would otherwise start an escape.
                yield read_text(string).replace("_x005F_", "_")


def _read_cells(row: Element) -> list[XlsxCell]:
    cells = []
    column = -1
    for cell in row:
        if strip_prefix(cell.tag) != "c":
            continue
        address = cell.get("r")
        column = _parse_column(address.rstrip("0123456789")) if address else column + 1
        text = read_text(cell)
        # One column past the limit is enough to show that a header is too wide.
        if text and column <= MAX_COLUMNS:
            cells.append((column, cell.get("t", "n"), cell.get("s"), text))
    return cells


@lru_cache(_MAX_CELLS_IN_ROW)
def _parse_column(letters: str) -> int:
    letters = letters.strip("$").upper()
    if not (len(letters) <= 4 and letters.isascii() and letters.isalpha()):
        raise ValueError("This is not a cell's address.")
    number = 0
    for letter in letters:
        number = 26 * number + ord(letter) - ord("A") + 1
    return number - 1


def _read_settings(archive: ZipFile, part: str) -> Iterator[tuple[str, str, Attributes]]:
    """Give the parent's name, the name and the attributes of each element of a part that holds settings."""
    if archive.getinfo(part).file_size > _MAX_SETTINGS_BYTES:
        raise Invalid("The workbook has too many styles or named ranges. Save the sheet to import as CSV.")
    with archive.open(part) as file:
        for parent, name, element in read_elements(file):
            yield parent, name, element.attrib


def _read_relationships(archive: ZipFile, part: str) -> dict[str, tuple[str, str]]:
    """Read the kind and the name of each part that this one links to, by the link's id. A missing one has no name."""
    members = {_fold_name(member): member for member in archive.namelist()}
    folder, file_name = posixpath.split(_fold_name(part))
    relationships = {}
    for _, name, attributes in _read_settings(archive, members[posixpath.join(folder, "_rels", f"{file_name}.rels")]):
        if name == "Relationship":
            target = posixpath.normpath(posixpath.join(folder, _fold_name(attributes["Target"]))).lstrip("/")
            relationships[attributes["Id"]] = (posixpath.basename(attributes["Type"]), members.get(target, ""))
    return relationships


def _fold_name(part: str) -> str:
    """Spell a part's name in one way. Its letter case does not count, and some programs write backslashes."""
    return part.lower().replace("\\", "/")


def _read_number_formats(archive: ZipFile, part: str) -> list[str]:
    codes = dict(BUILTIN_FORMATS)
    format_ids = []
    for parent, name, attributes in _read_settings(archive, part):
        if (parent, name) == ("numFmts", "numFmt"):
            codes[int(attributes["numFmtId"])] = attributes["formatCode"][:_MAX_FORMAT_CHARS]
        elif (parent, name) == ("cellXfs", "xf"):
            format_ids.append(int(attributes.get("numFmtId", 0)))
    return [codes.get(format_id, "General") for format_id in format_ids]
