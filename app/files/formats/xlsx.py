"""XLSX: choosing the sheet to import, and writing its cells as text."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from datetime import datetime, time
from functools import lru_cache
from tempfile import TemporaryFile
from typing import IO
from xml.parsers.expat import ExpatError
from zipfile import ZipFile

from openpyxl.styles.numbers import is_date_format, is_timedelta_format
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel, from_ISO8601

from app.errors import Invalid
from app.files.archives import ZIP_ERRORS, open_zip
from app.files.columns import CellType, ColumnPositions
from app.files.formats.headers_and_totals import HEAD_CHARS, TITLE_LINES, Row, RowSorter, find_header, trim_blank_end
from app.files.formats.xlsx_parts import SharedStrings, XlsxCell, read_rows, read_workbook
from app.files.limits import (
    MAX_COLUMNS,
    MAX_RECORD_CHARS,
    Allowance,
    build_too_long_error,
    build_too_many_columns_error,
    split_into_blocks,
)
from app.files.raw_table import SAMPLE_LINES, Block, RawTable, Score
from app.files.values.numbers import find_sign, write_exact

MAX_SHEETS = 100
_MAX_COLUMNS_OF_ALL_SHEETS = 5_000
_MAX_CELLS_OF_ALL_HEADS = 250_000
_DIGITS_KEPT = 15
# As in [$€-407] or #,##0.00 "CHF". In [$-409] the dollar sign only introduces a locale.
_SIGN = re.compile(r'\[\$([^\]-]+)|"([^"]+)"|(?<!\[)([$€£¥₹])')
_SAVE_ALONE = "Save the one to import on its own."


@contextmanager
def open_table(file: IO[bytes], score: Score, packed_size: int, limit: int) -> Iterator[RawTable]:
    """Open the sheet whose header is best known."""
    archive = open_zip(file)
    # The reader of archives stops each member at the size that it declares.
    Allowance.for_compression(packed_size, limit).use(sum(member.file_size for member in archive.infolist()))
    with TemporaryFile() as texts, TemporaryFile() as places:
        with _translate_errors():
            reader = _Reader(archive, SharedStrings(texts, places), packed_size, limit)
            heads = _read_heads(reader)
        tables = {title: _build_table(reader, title, head, score, len(heads)) for title, head in heads.items()}
        yield _choose_table(tables, score)


class _Reader:
    """Reads the rows of a workbook's sheets as text."""

    def __init__(self, archive: ZipFile, strings: SharedStrings, packed_size: int, limit: int) -> None:
        workbook = read_workbook(archive)
        if len(workbook.sheets) > MAX_SHEETS:
            raise Invalid(f"The workbook has more than {MAX_SHEETS} sheets. {_SAVE_ALONE}")
        self.parts = dict(workbook.sheets)
        if len(self.parts) < len(workbook.sheets) or len(set(self.parts.values())) < len(self.parts):
            raise ValueError("Two sheets have one title or one part.")
        if workbook.strings_part:
            strings.load(archive, workbook.strings_part)
        self._archive = archive
        self._strings = strings
        self._formats = workbook.number_formats
        self._epoch = MAC_EPOCH if workbook.counts_from_1904 else WINDOWS_EPOCH
        self._packed_size = packed_size
        self._limit = limit

    def read_head(self, title: str) -> list[Row]:
        """Read the first rows, blank ones included."""
        head: list[Row] = []
        chars = 0
        for number, cells in read_rows(self._archive, self.parts[title]):
            if number > TITLE_LINES + SAMPLE_LINES or chars > HEAD_CHARS:
                break
            width = max((column + 1 for column, *_ in cells), default=0)
            row, size = self._format_row(number, cells, width, ())
            head.extend([] for _ in range(number - 1 - len(head)))
            head.append(trim_blank_end(row))
            chars += size
        return head or [[]]

    def read_body(self, title: str, first: int, width: int, amounts: Collection[int]) -> Iterator[tuple[int, Row, int]]:
        """Give the number, the cells and the size of each row from `first` on. `amounts` are columns of numbers."""
        allowance = Allowance.for_repeated_values(self._packed_size, self._limit)
        with _translate_errors():
            for number, cells in read_rows(self._archive, self.parts[title]):
                if number >= first:
                    row, size = self._format_row(number, cells, width, amounts) if cells else ([], 0)
                    allowance.use(size)
                    yield number, row, size

    def _format_row(self, number: int, cells: list[XlsxCell], width: int, amounts: Collection[int]) -> tuple[Row, int]:
        row = [""] * width
        size = width
        for column, kind, style, text in cells:
            if column >= width:
                continue
            if kind == "s":
                row[column] = self._strings.get(int(text))
            elif kind in ("n", "d", "b"):
                row[column] = self._format_typed(kind, style, text, is_amount=column in amounts)
            else:
                row[column] = text
            size += len(row[column])
            if size > MAX_RECORD_CHARS:
                raise build_too_long_error(f"Row {number:,}")
        return row, size

    def _format_typed(self, kind: str, style: str | None, text: str, *, is_amount: bool) -> str:
        """Write a number, a date or a boolean as text."""
        if kind == "b":
            return str(text.strip() in ("1", "true"))
        position = int(style or 0)
        number_format = self._formats[position] if position < len(self._formats) else "General"
        if kind == "d":
            return _format_time(from_ISO8601(text), number_format)
        value = float(text)
        if _shows_time(number_format):
            try:
                moment = from_excel(value, self._epoch, timedelta=_shows_duration(number_format))
            except (OverflowError, ValueError):
                return "#VALUE!"
            return _format_time(moment, number_format)
        if is_amount:
            return write_exact(f"{value:.{_DIGITS_KEPT}g}", _find_currency_sign(number_format))
        return _format_number(value, number_format)


def _read_heads(reader: _Reader) -> dict[str, list[Row]]:
    heads = {}
    columns = cells = chars = 0
    for title in reader.parts:
        head = reader.read_head(title)
        heads[title] = head
        columns += max(sum(map(bool, row)) for row in head)
        cells += sum(len(row) - row.count("") for row in head)
        chars += sum(len(row) + sum(map(len, row)) for row in head)
        if columns > _MAX_COLUMNS_OF_ALL_SHEETS or cells > _MAX_CELLS_OF_ALL_HEADS or chars > 4 * HEAD_CHARS:
            raise Invalid(f"The workbook's sheets have too many columns or too much text between them. {_SAVE_ALONE}")
    return heads


def _build_table(reader: _Reader, title: str, head: list[Row], score: Score, sheet_count: int) -> RawTable:
    titles = find_header([[row] for row in head[:TITLE_LINES]], score, sheet_count)[0]
    headers = list(head[titles])

    def read_blocks(picked: ColumnPositions) -> Iterator[Block]:
        grid = RowSorter(headers, picked)
        amounts = {position for column, position in picked.items() if column.cell_type is CellType.NUMBER}
        yield Block([], [[] for _ in picked], skipped=titles)
        last = titles + 1
        body = reader.read_body(title, last + 1, len(headers), amounts)
        for batch in split_into_blocks(body, lambda line: line[2]):
            numbers, rows, _ = zip(*batch, strict=True)
            block = grid.build_block(list(numbers), rows)
            # A sheet does not store its blank rows.
            unstored = numbers[-1] - last - len(numbers)
            last = numbers[-1]
            yield block._replace(skipped=block.skipped + unstored)

    sample = head[titles + 1 :][:SAMPLE_LINES]
    return RawTable(f"XLSX, sheet {title!r}", headers, sample, read_blocks, titles=head[:titles])


def _choose_table(tables: dict[str, RawTable], score: Score) -> RawTable:
    filled = {title: table for title, table in tables.items() if table.headers}
    if not filled:
        return RawTable("XLSX", [], [], lambda picked: iter(()))
    if len(filled) == 1:
        return next(iter(filled.values()))
    scores = {title: score(table.headers) for title, table in filled.items() if len(table.headers) <= MAX_COLUMNS}
    if not scores:
        raise build_too_many_columns_error()
    best_score = max(scores.values())
    best = [title for title, points in scores.items() if points == best_score]
    if len(best) > 1 and best_score:
        names = " and ".join(map(repr, best))
        raise Invalid(f"The sheets {names} could each be the one to import. Save each as a file of its own.")
    return filled[best[0]]


def _format_time(value: object, number_format: str) -> str:
    if isinstance(value, datetime):
        is_day = "h" not in number_format.lower() and value.time() == time.min
        return value.date().isoformat() if is_day else value.isoformat()
    return str(value)


def _format_number(value: float, number_format: str) -> str:
    if abs(value) >= 10**_DIGITS_KEPT:
        # Its last digits are lost, and this is the spelling by which a rounded id is known.
        return f"{value:.{_DIGITS_KEPT - 1}E}"
    digits = f"{value:.{_DIGITS_KEPT}g}"
    return digits.zfill(len(number_format)) if set(number_format) == {"0"} else digits


_shows_time = lru_cache(256)(is_date_format)
_shows_duration = lru_cache(256)(is_timedelta_format)


@lru_cache(256)
def _find_currency_sign(number_format: str) -> str:
    signs = (find_sign(f"{''.join(groups)} 1") for groups in _SIGN.findall(number_format))
    return next(filter(None, signs), "")


@contextmanager
def _translate_errors() -> Iterator[None]:
    try:
        yield
    except (*ZIP_ERRORS, ExpatError, LookupError, OverflowError, OSError, RecursionError):
        raise Invalid("The workbook is damaged, or is not in XLSX format. Save it again as XLSX or CSV.") from None
