"""The XML parts of a workbook, streamed.

openpyxl holds every shared string, every style and something of every row in memory, even in its read-only mode.
"""

import posixpath
import struct
from collections.abc import Iterator
from functools import lru_cache
from typing import IO, NamedTuple
from xml.parsers import expat
from zipfile import ZipFile

from openpyxl.styles.numbers import BUILTIN_FORMATS

from app.errors import Invalid
from app.files.limits import MAX_COLUMNS, MAX_RECORD_CHARS, build_too_long_error

MAX_ROWS = 1 << 20
_MAX_CELLS_IN_ROW = 1 << 14
_MAX_SETTINGS_BYTES = 16 << 20
_MAX_FORMAT_CHARS = 255
_MAX_DEPTH = 64
_MAX_DISTINCT_NAMES = 5_000
_CHUNK_BYTES = 1 << 16
_STRING_MEMORY_BYTES = 16 << 20
_STRING_OVERHEAD_BYTES = 64
_STRING_PLACE = struct.Struct("<QI")

Attributes = dict[str, str]


class XlsxCell(NamedTuple):
    column: int
    """Counted from 0."""
    kind: str
    style: int
    text: str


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
    for _, name, attributes in _read_elements(archive, book_part):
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
    parser = _SheetParser()
    for _ in parser.parse(archive, part):
        yield from parser.rows
        parser.rows.clear()


class SharedStrings:
    """A workbook's list of texts. The first are kept in memory, and the rest in two temporary files."""

    def __init__(self, texts: IO[bytes], places: IO[bytes]) -> None:
        self._first: list[str] = []
        self._texts = texts
        self._places = places
        self._count = 0

    def load(self, archive: ZipFile, part: str) -> None:
        parser = _StringsParser()
        memory = offset = 0
        for _ in parser.parse(archive, part):
            for text in parser.strings:
                memory += len(text) + _STRING_OVERHEAD_BYTES
                if memory <= _STRING_MEMORY_BYTES:
                    self._first.append(text)
                else:
                    length = self._texts.write(text.encode())
                    self._places.write(_STRING_PLACE.pack(offset, length))
                    offset += length
            self._count += len(parser.strings)
            parser.strings.clear()

    def get(self, index: int) -> str:
        if not 0 <= index < self._count:
            raise IndexError(index)
        if index < len(self._first):
            return self._first[index]
        self._places.seek((index - len(self._first)) * _STRING_PLACE.size)
        offset, length = _STRING_PLACE.unpack(self._places.read(_STRING_PLACE.size))
        self._texts.seek(offset)
        return self._texts.read(length).decode()


class _Parser:
    """Parses one part, and gathers the text of its values. A subclass acts on the elements that it knows."""

    def __init__(self) -> None:
        self.path = [""]
        self.text = ""

    def parse(self, archive: ZipFile, part: str) -> Iterator[None]:
        """Parse the part, and pause after each chunk so that the caller can take what was found."""
        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler = self._on_start
        parser.EndElementHandler = self._on_end
        parser.CharacterDataHandler = self._on_text
        parser.StartDoctypeDeclHandler = self._on_doctype
        with archive.open(part) as file:
            while chunk := file.read(_CHUNK_BYTES):
                parser.Parse(chunk)
                # The parser keeps an unfinished tag, each open element, and each name that it has seen.
                unfinished = file.tell() - parser.CurrentByteIndex
                has_many_names = len(parser.intern) > _MAX_DISTINCT_NAMES
                if unfinished > MAX_RECORD_CHARS or len(self.path) > _MAX_DEPTH or has_many_names:
                    raise ValueError("No spreadsheet writes such XML.")
                yield
        parser.Parse(b"", True)
        yield

    def start(self, name: str, attributes: Attributes) -> None:
        """Act on the start of an element."""

    def end(self, name: str) -> None:
        """Act on the end of an element."""

    def _on_start(self, name: str, attributes: Attributes) -> None:
        if ":" in name:
            name = name.rpartition(":")[2]
        self.start(name, attributes)
        self.path.append(name)

    def _on_end(self, name: str) -> None:
        self.end(self.path.pop())

    def _on_text(self, text: str) -> None:
        name = self.path[-1]
        # An rPh element holds a guide to pronunciation, which is no part of the value.
        if name == "v" or (name == "t" and self.path[-2] != "rPh"):
            self.text += text
            if len(self.text) > MAX_RECORD_CHARS:
                raise build_too_long_error("A cell")

    def _on_doctype(self, *declaration: object) -> None:
        raise ValueError("A document type can declare entities, which expand without bound.")


class _ElementsParser(_Parser):
    def __init__(self) -> None:
        super().__init__()
        self.elements: list[tuple[str, str, Attributes]] = []

    def start(self, name: str, attributes: Attributes) -> None:
        self.elements.append((self.path[-1], name, attributes))


class _StringsParser(_Parser):
    def __init__(self) -> None:
        super().__init__()
        self.strings: list[str] = []

    def end(self, name: str) -> None:
        if name == "si":
            # Excel escapes an underscore that would otherwise start an escape.
            self.strings.append(self.text.replace("_x005F_", "_"))
            self.text = ""


class _SheetParser(_Parser):
    def __init__(self) -> None:
        super().__init__()
        self.rows: list[tuple[int, list[XlsxCell]]] = []
        self._number = 0
        self._cells: list[XlsxCell] = []
        self._column = -1
        self._cell_count = 0
        self._chars = 0
        self._attributes: Attributes = {}

    def start(self, name: str, attributes: Attributes) -> None:
        if name == "c":
            self._attributes = attributes
            self.text = ""
        elif name == "row" and self.path[-1] == "sheetData":
            self._number = max(self._number + 1, int(attributes.get("r", "0").removesuffix(".0")))
            if self._number > MAX_ROWS:
                raise Invalid(f"The sheet has more than {MAX_ROWS:,} rows. Export it as CSV.")
            self._cells = []
            self._column = -1
            self._cell_count = self._chars = 0

    def end(self, name: str) -> None:
        if name == "c":
            self._add_cell()
        elif name == "row" and self.path[-1] == "sheetData":
            self.rows.append((self._number, self._cells))

    def _add_cell(self) -> None:
        address = self._attributes.get("r")
        self._column = _parse_column(address.rstrip("0123456789")) if address else self._column + 1
        self._cell_count += 1
        self._chars += len(self.text)
        if self._cell_count > _MAX_CELLS_IN_ROW:
            raise Invalid(f"Row {self._number:,} has more than {_MAX_CELLS_IN_ROW:,} columns. Export fewer.")
        if self._chars > MAX_RECORD_CHARS:
            raise build_too_long_error(f"Row {self._number:,}")
        # One column past the limit is enough to show that a header is too wide.
        if self.text and self._column <= MAX_COLUMNS:
            style = int(self._attributes.get("s") or 0)
            self._cells.append(XlsxCell(self._column, self._attributes.get("t", "n"), style, self.text))


@lru_cache(_MAX_CELLS_IN_ROW)
def _parse_column(letters: str) -> int:
    letters = letters.strip("$").upper()
    if not (len(letters) <= 4 and letters.isascii() and letters.isalpha()):
        raise ValueError("This is not a cell's address.")
    number = 0
    for letter in letters:
        number = 26 * number + ord(letter) - ord("A") + 1
    return number - 1


def _read_elements(archive: ZipFile, part: str) -> Iterator[tuple[str, str, Attributes]]:
    """Give the parent's name, the name and the attributes of each element of a part that holds settings."""
    if archive.getinfo(part).file_size > _MAX_SETTINGS_BYTES:
        raise Invalid("The workbook has too many styles or named ranges. Save the sheet to import as CSV.")
    parser = _ElementsParser()
    for _ in parser.parse(archive, part):
        yield from parser.elements
        parser.elements.clear()


def _read_relationships(archive: ZipFile, part: str) -> dict[str, tuple[str, str]]:
    """Read the kind and the name of each part that this one links to, by the link's id."""
    folder, file_name = posixpath.split(part)
    relationships = {}
    for _, name, attributes in _read_elements(archive, posixpath.join(folder, "_rels", f"{file_name}.rels")):
        if name == "Relationship":
            target = posixpath.normpath(posixpath.join(folder, attributes["Target"])).lstrip("/")
            relationships[attributes["Id"]] = (posixpath.basename(attributes["Type"]), target)
    return relationships


def _read_number_formats(archive: ZipFile, part: str) -> list[str]:
    codes = dict(BUILTIN_FORMATS)
    format_ids = []
    for parent, name, attributes in _read_elements(archive, part):
        if (parent, name) == ("numFmts", "numFmt"):
            codes[int(attributes["numFmtId"])] = attributes["formatCode"][:_MAX_FORMAT_CHARS]
        elif (parent, name) == ("cellXfs", "xf"):
            format_ids.append(int(attributes.get("numFmtId", 0)))
    return [codes.get(format_id, "General") for format_id in format_ids]
