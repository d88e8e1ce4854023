"""A table that has been read to its end, with one format chosen for each column."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from tempfile import TemporaryFile
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import msgspec

from app.errors import Invalid
from app.files.columns import CellType, ColumnPositions, is_record, redact_headers
from app.files.formats.json import load_json
from app.files.raw_table import Block, RawTable, build_too_large_error
from app.files.spool import Spool
from app.files.values import date_parts
from app.files.values.dates import DateColumn
from app.files.values.numbers import DecimalMark, NumberColumn, find_sign, find_sign_in_header, may_stand_for

_NO_VALUE = frozenset({"", "-", "--", "\u2013", "\u2014", "n/a", "na", "null", "none", "nat", "\\n"})
_REMEMBERED = 50_000
# As Square and other programs on Rails name them.
_ZONE_NAMES = {
    "eastern time (us & canada)": "America/New_York",
    "central time (us & canada)": "America/Chicago",
    "mountain time (us & canada)": "America/Denver",
    "pacific time (us & canada)": "America/Los_Angeles",
}
_HAS_DATE = re.compile(r"\s*\d{1,4}[-/]\d\d?[-/]\d+[ T]+\d")
_SPOOLED = msgspec.msgpack.Decoder(tuple[list[int], list[list[str]]])

Faults = dict[int, dict[str, str]]
"""Why a cell could not be read, by line and field."""


class ReadingDefaults(NamedTuple):
    """What to assume where the file does not say."""

    name: str
    currency: str
    zone: ZoneInfo
    date_order: str | None = None
    decimal_mark: str | None = None
    # These two are used only where the file itself leaves the format in doubt.
    usual_date_order: str | None = None
    usual_decimal_mark: str | None = None


@dataclass(frozen=True, slots=True)
class Line:
    number: int
    _cells: Mapping[str, str]
    _faults: Mapping[str, str]

    def __getitem__(self, field: str) -> str:
        """Get a cell, which is empty if it is blank or its column is absent. Raises `Invalid` for a stray value.

        A number is like -1234.50, and a time is ISO 8601 with only the parts that the file gave.
        """
        if field in self._faults:
            raise Invalid(self._faults[field])
        cell = self._cells[field].strip()
        return "" if cell == "--" else cell

    def get_nested(self, field: str) -> Any:
        """Get a cell as `load_json` parses it, with every number and NaN as text, or None if it is blank."""
        try:
            cell = self[field]
            return load_json(cell) if cell else None
        except Invalid:
            raise Invalid(f"{field} is not JSON. Export the file again.") from None


class ParsedTable:
    def __init__(
        self, table: RawTable, fields: Sequence[str], picked: ColumnPositions, hints: ReadingDefaults, spool: Spool
    ) -> None:
        self.name = hints.name
        self.currency = hints.currency
        """Of lines that state none."""
        self.titles = list(filter(None, map(_join_cells, table.titles)))
        """The lines of text above the header."""
        self.mapping = describe_mapping(table, picked)
        self.unused = list_unused_columns(table, picked)
        self.formats = {"file": table.format}
        self.count = 0
        """Of lines, the broken ones included."""
        self.skipped = 0
        """Titles, blank rows, totals, and lines that a column's `only` passed over."""
        self.broken: list[tuple[int, str]] = []
        """Lines that could not be split into cells, and why. The import rejects these by itself."""
        self._blank = dict.fromkeys(fields, "")
        self._picked = picked
        self._hints = hints
        self._spool = spool
        self._numbers = {
            column.field: NumberColumn(column.field, self.mapping[column.field], table.is_typed)
            for column in picked
            if column.cell_type is CellType.NUMBER
        }
        self._dates = {
            column.field: DateColumn(column.field, self.mapping[column.field], hints.zone)
            for column in picked
            if column.cell_type is CellType.TIME
        }
        self._readers: dict[str, NumberColumn | DateColumn] = {**self._numbers, **self._dates}
        self._seen: dict[str, set[str]] = {field: set() for field in self._readers}
        self._to_rewrite: set[str] = set()

    def read_lines(self) -> Iterator[Line]:
        """Yield the lines in the file's order. It can be called again, and holds little in memory."""
        for numbers, columns, faults in self.read_blocks():
            for number, cells in zip(numbers, zip(*columns.values(), strict=True), strict=True):
                yield Line(number, self._blank | dict(zip(columns, cells, strict=True)), faults.get(number, {}))

    def read_blocks(self, lines: int = 1, size: int = 0) -> Iterator[tuple[list[int], dict[str, list[str]], Faults]]:
        """Yield the lines by column, which is quicker.

        An unreadable value is a question mark, after its minus if it had one.

        Blocks are joined until they reach that many `lines`, or that `size` in bytes.
        """
        for numbers, cells in self._join_blocks(lines, size):
            written = dict(zip(self.mapping, cells, strict=True))
            columns = dict(written)
            faults = Faults()
            for field in filter(self._to_rewrite.__contains__, self._readers):
                columns[field], causes = self._normalize_column(field, written)
                for i, cause in causes.items():
                    faults.setdefault(numbers[i], {})[field] = cause
                    columns[field][i] = "-?" if "-" in written[field][i] + columns[field][i] else "?"
            yield numbers, columns, faults

    def _join_blocks(self, lines: int, size: int) -> Iterator[tuple[list[int], list[list[str]]]]:
        numbers: list[int] = []
        columns: list[list[str]] = [[] for _ in self.mapping]
        held = 0
        for packed in self._spool:
            more_numbers, more_columns = _SPOOLED.decode(packed)
            numbers += more_numbers
            for column, cells in zip(columns, more_columns, strict=True):
                column += cells
            held += len(packed)
            if len(numbers) >= lines or held >= size:
                yield numbers, columns
                numbers = []
                columns = [[] for _ in self.mapping]
                held = 0
        if numbers:
            yield numbers, columns

    def _add(self, block: Block) -> None:
        self.count += len(block.numbers) + len(block.broken)
        self.skipped += block.skipped
        self.broken += block.broken
        columns = dict(zip(self.mapping, block.columns, strict=True))
        for clock in (column for column in self._picked if column.clock_of in columns):
            columns[clock.clock_of] = list(map(_add_clock, columns[clock.clock_of], columns[clock.field]))
        for zone in (column for column in self._picked if column.zone_of in columns):
            columns[zone.zone_of] = list(map(_add_zone, columns[zone.zone_of], columns[zone.field]))
        for field, reader in self._readers.items():
            seen = self._seen[field]
            if len(seen) > _REMEMBERED:
                seen.clear()
            new = set(columns[field]) - seen
            if new:
                seen |= new
                if not reader.observe(list(filter(None, map(str.strip, new)))) or _has_padding(new):
                    self._to_rewrite.add(field)
        if block.numbers:
            self._spool.add(msgspec.msgpack.encode((block.numbers, list(columns.values()))))

    def _decide_formats(self) -> None:
        self.formats |= _decide_each(self._dates, self._hints.date_order, self._hints.usual_date_order)
        self.formats |= _decide_each(self._numbers, self._hints.decimal_mark, self._hints.usual_decimal_mark)
        self._to_rewrite |= {field for field, reader in self._numbers.items() if reader.mark != DecimalMark.POINT}

    def _normalize_column(self, field: str, written: dict[str, list[str]]) -> tuple[list[str], dict[int, str]]:
        """Normalize a column's cells, and give the cause for each position that fails.

        Each distinct value is read once.
        """
        reader = self._readers[field]
        cells = written[field]
        texts = {}
        strays = {}
        zones = (column.field for column in self._picked if column.zone_of == field)
        advice = "".join(f" If its zone is the cause, add --map {zone}= and --timezone." for zone in zones)
        for value in set(cells):
            try:
                text = value.strip()
                texts[value] = "" if text.lower() in _NO_VALUE else reader.normalize(text)
            except Invalid as error:
                texts[value] = ""
                strays[value] = f"{error}{advice}"
        causes = {i: strays[cell] for i, cell in enumerate(cells) if cell in strays} if strays else {}
        if isinstance(reader, NumberColumn) and reader.has_signs:
            causes |= self._find_other_currencies(field, written)
        return list(map(texts.__getitem__, cells)), causes

    def _find_other_currencies(self, field: str, written: dict[str, list[str]]) -> dict[int, str]:
        in_header = find_sign_in_header(self.mapping[field])
        usual = in_header if in_header.isalpha() else self.currency
        stated = written.get("currency") or [""] * len(written[field])
        causes = {}
        for i, (cell, code) in enumerate(zip(written[field], stated, strict=True)):
            sign = find_sign(cell.strip())
            if sign and not may_stand_for(sign, code.strip().upper() or usual):
                causes[i] = (
                    f"{field} is in {sign}, which is not the currency of its line. Correct one of them."
                    if code.strip()
                    else f"{field} is in {sign}, but would be read as {usual}. Name its currency with --currency."
                )
        return causes


@contextmanager
def parse_table(
    table: RawTable, fields: Sequence[str], picked: ColumnPositions, hints: ReadingDefaults, limit: int
) -> Iterator[ParsedTable]:
    """Read the whole table once. Raises `Invalid` if it is damaged, or a column's format cannot be told."""
    with TemporaryFile() as file:
        spool = Spool(file)
        sheet = ParsedTable(table, fields, picked, hints, spool)
        for block in table.read_blocks(picked):
            sheet._add(block)
            # Parquet and XLSX store a repeated value once, so their own size says little.
            if spool.size > 2 * limit:
                raise build_too_large_error(limit)
        sheet._decide_formats()
        yield sheet


def describe_mapping(table: RawTable, picked: ColumnPositions) -> dict[str, str]:
    return {column.field: table.headers[i] for column, i in picked.items()}


def list_unused_columns(table: RawTable, picked: ColumnPositions) -> list[str]:
    used = set(picked.values())
    names = [f"column {i + 1}" for i in range(len(table.headers))] if is_record(table.headers) else table.headers
    return redact_headers([name for i, name in enumerate(names) if i not in used])


def _join_cells(row: Sequence[str]) -> str:
    return ", ".join(filter(None, map(str.strip, row)))


def _has_padding(values: set[str]) -> bool:
    return values != set(map(str.strip, values))


def _decide_each(
    readers: Mapping[str, NumberColumn | DateColumn], stated: str | None, usual: str | None
) -> dict[str, str]:
    evidence = [reader.evidence for reader in readers.values()]
    try:
        return {field: reader.decide(stated, evidence) for field, reader in readers.items()}
    except Invalid:
        if usual is None:
            raise
    return {field: reader.decide(usual, evidence) for field, reader in readers.items()}


def _add_clock(day: str, clock: str) -> str:
    # A spreadsheet gives a day the time 00:00.
    bare = day.strip().removesuffix("T00:00:00").removesuffix(" 00:00:00")
    if ":" in bare or not bare or clock.strip().lower() in _NO_VALUE:
        return day
    # Some exports, Gumroad's among them, repeat the date in the column of times.
    return clock if _HAS_DATE.match(clock) else f"{bare} {clock.strip()}"


def _add_zone(time: str, zone: str) -> str:
    parts = date_parts.split_time(time)
    is_wanted = parts.clock and not parts.zone and zone.strip().lower() not in _NO_VALUE
    return f"{time.strip()} {_ZONE_NAMES.get(zone.strip().lower(), zone.strip())}" if is_wanted else time
