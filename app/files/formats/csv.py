"""CSV and TSV."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import accumulate, chain, islice

from app.errors import Invalid
from app.files.columns import CellType, ColumnPositions
from app.files.encoding import TextFile
from app.files.formats.headers_and_totals import (
    HEAD_CHARS,
    TITLE_LINES,
    Row,
    RowSorter,
    find_header,
    is_note,
    trim_blank_end,
)
from app.files.limits import BLOCK_CHARS, MAX_RECORD_CHARS
from app.files.raw_table import BLOCK_LINES, SAMPLE_LINES, Block, RawTable, Score, build_cut_short_error

_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
_LINE_END = re.compile(r"\r\n?|\n")
# Enough lines of one shape to show that a last line of another was cut.
_ALIKE = 5


def open_table(text: TextFile, score: Score) -> RawTable:
    """Open a CSV file.

    The separator is the one that gives a known header, since titles and decimal commas mislead sniffing.
    """
    head = _read_head(text)
    rows = {separator: _parse_head(head, separator) for separator in _SEPARATORS}
    # For each line, the separator and the position of each row that ends on it.
    endings: list[list[tuple[str, int]]] = [[] for _ in head]
    for separator, found in rows.items():
        for position, (end, _) in enumerate(found[:TITLE_LINES]):
            endings[end - 1].append((separator, position))
    if not any(endings):
        if head:
            raise Invalid(f"The first line has a cell of more than {csv.field_size_limit():,} characters. Shorten it.")
        return RawTable("CSV", [], [], lambda picked: iter(()))
    readings = [[rows[separator][position][1] for separator, position in ending] for ending in endings]
    line, reading = find_header(readings, score)
    separator, titles = endings[line][reading]
    (top, header), *below = rows[separator][titles:]
    headers = trim_blank_end(header)

    def read_blocks(picked: ColumnPositions) -> Iterator[Block]:
        grid = RowSorter(headers, picked, separator)
        yield Block([], [[] for _ in picked], skipped=titles)
        last: list[Row] = []
        number = top
        for numbers, batch in _read_batches(text, top, separator):
            yield grid.build_block(numbers, batch)
            # Cells past the header's show only that a row is too wide, so one is enough.
            last += (row[: len(header) + 1] for row in batch[-SAMPLE_LINES:])
            del last[:-SAMPLE_LINES]
            number = numbers[-1]
        if last and text.ends_in_mid_line() and _is_cut(last, grid, picked, len(headers)):
            raise build_cut_short_error(number)

    form = f"CSV in {text.encoding.upper()}, separated by {_SEPARATORS[separator]}"
    above = [row for _, row in rows[separator][:titles]]
    return RawTable(form, headers, [row for _, row in below[:SAMPLE_LINES]], read_blocks, titles=above)


def _read_head(text: TextFile) -> list[str]:
    head = []
    chars = 0
    for line in islice(text.read_lines(), TITLE_LINES + SAMPLE_LINES):
        head.append(line)
        chars += len(line)
        if chars > HEAD_CHARS:
            break
    return head


def _parse_head(head: list[str], separator: str) -> list[tuple[int, Row]]:
    """Parse the first lines, and give each row with the number of the line on which it ends."""
    reader = csv.reader(head, delimiter=separator, skipinitialspace=True)
    rows: list[tuple[int, Row]] = []
    with suppress(csv.Error):
        rows.extend((reader.line_num, row) for row in reader)
    return rows


def _read_batches(text: TextFile, top: int, separator: str) -> Iterator[tuple[Sequence[int], list[Row]]]:
    """Give the rows under line `top` with their line numbers, in batches that are bounded in rows and characters."""
    batch_chars = record_chars = 0

    def feed_pieces() -> Iterator[io.StringIO]:
        nonlocal batch_chars, record_chars
        for piece in text.read_pieces():
            # Quoted line breaks let one record run on over any number of lines.
            if record_chars > MAX_RECORD_CHARS:
                raise csv.Error(f"a record is longer than {MAX_RECORD_CHARS:,} characters")
            batch_chars += len(piece)
            record_chars += len(piece)
            yield io.StringIO(piece, newline="")

    lines = chain.from_iterable(feed_pieces())
    for _ in islice(lines, top):
        record_chars = 0
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    while True:
        first = top + reader.line_num + 1
        rows: list[Row] = []
        batch_chars = 0
        try:
            for row in islice(reader, BLOCK_LINES):
                rows.append(row)
                record_chars = 0
                if batch_chars > BLOCK_CHARS:
                    break
        except csv.Error as error:
            line = _list_start_lines(first, rows)[-1]
            raise Invalid(f"The CSV breaks at line {line} ({error}). Mend it, or export it again.") from None
        if not rows:
            return
        has_one_line_each = first + len(rows) == top + reader.line_num + 1
        yield list(range(first, first + len(rows))) if has_one_line_each else _list_start_lines(first, rows)[:-1], rows


def _list_start_lines(first: int, rows: list[Row]) -> list[int]:
    """List the line on which each row starts, and the line on which the next would."""
    return list(accumulate((1 + len(_LINE_END.findall(",".join(row))) for row in rows), initial=first))


def _is_cut(rows: list[Row], grid: RowSorter, picked: ColumnPositions, width: int) -> bool:
    """Tell whether the last row, which has no line end, stops early."""
    *before, last = rows
    if grid.is_no_record(last):
        # A footer stands apart. Words straight under a record are the start of another.
        return is_note(last) and len(last) < width and bool(before) and not grid.is_no_record(before[-1])
    if len(last) < width:
        return True
    cell_type = next((column.cell_type for column, i in picked.items() if i == len(last) - 1), None)
    if cell_type not in (CellType.NUMBER, CellType.TIME):
        return False
    size = _count_decimals if cell_type is CellType.NUMBER else len
    *usual, final = [size(row[-1].strip()) for row in rows if len(row) == len(last)]
    return len(usual) >= _ALIKE and len(set(usual)) == 1 and final < usual[0]


def _count_decimals(number: str) -> int:
    found = re.search(r"[.,](\d*)\D*$", number)
    return len(found[1]) if found else 0
