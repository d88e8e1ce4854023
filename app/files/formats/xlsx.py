"""XLSX. Rows are streamed, so that neither a large sheet nor one far-off cell can exhaust memory."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, datetime, time
from functools import lru_cache
from itertools import islice
from typing import IO, Any
from zipfile import ZipFile

from openpyxl import load_workbook

from app.errors import Invalid, Problem
from app.files.columns import Holds, Picked
from app.files.formats.headers_and_totals import TITLE_LINES, Grid, Row, header_rank, without_blank_end
from app.files.raw_table import BLOCK_LINES, MAX_COLUMNS, SAMPLE_LINES, Block, Score, Table, too_large
from app.files.values.numbers import exact, sign_of

MAX_SHEETS = 100
_MAX_ROWS = 1 << 20
_DIGITS_KEPT = 15
# As in [$€-407] or #,##0.00 "CHF". In [$-409] the dollar sign only introduces a locale.
_SIGN = re.compile(r'\[\$([^\]-]+)|"([^"]+)"|(?<!\[)([$€£¥₹])')

warnings.filterwarnings("ignore", module="openpyxl")


def table(file: IO[bytes], score: Score, limit: int) -> Table:
    with _reading():
        # The reader of archives stops each member at the size that it declares.
        if sum(member.file_size for member in ZipFile(file).infolist()) > limit:
            raise too_large(limit)
        book = load_workbook(file, read_only=True, data_only=True, keep_links=False)
        sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        if len(sheets) > MAX_SHEETS:
            raise Invalid(f"The workbook has more than {MAX_SHEETS} sheets. Save the one to import on its own.")
        tables = [(sheet.title, _table(sheet, score)) for sheet in sheets]
    scores = [score(found.headers) for _, found in tables]
    best = [one for one, points in zip(tables, scores, strict=True) if points == max(scores) and one[1].headers]
    if len(best) > 1 and max(scores):
        names = " and ".join(repr(title) for title, _ in best)
        raise Invalid(f"The sheets {names} could each be the one to import. Save each as a file of its own.")
    return best[0][1] if best else Table("XLSX", [], [], lambda picked: iter(()))


def _table(sheet: Any, score: Score) -> Table:
    # Some programs record the wrong size, which would hide rows.
    sheet.reset_dimensions()
    head = [
        without_blank_end([_text(cell) for cell in row[: MAX_COLUMNS + 1]])
        for row in islice(sheet.iter_rows(), TITLE_LINES + SAMPLE_LINES)
    ] or [[]]
    titles = max(range(len(head[:TITLE_LINES])), key=lambda i: header_rank(head[i], score))
    headers = head[titles]

    def blocks(picked: Picked) -> Iterator[Block]:
        grid, first = Grid(headers, picked), titles + 2
        figures = {i for column, i in picked.items() if column.holds is Holds.NUMBER}
        yield Block([], [[] for _ in picked], skipped=titles)
        rows: Iterator[Row] = (
            [_figure(cell) if i in figures else _text(cell) for i, cell in enumerate(row)]
            for row in sheet.iter_rows(min_row=first, max_col=len(headers))
        )
        while True:
            with _reading():
                batch = list(islice(rows, BLOCK_LINES))
            if not batch:
                return
            if first > _MAX_ROWS:
                raise Invalid(f"The sheet has more than {_MAX_ROWS:,} rows. Export it as CSV.")
            yield grid.block(list(range(first, first := first + len(batch))), batch)

    sample: list[Row] = list(head[titles + 1 :][:SAMPLE_LINES])
    return Table(f"XLSX, sheet {sheet.title!r}", headers, sample, blocks, titles=head[:titles])


def _text(cell: Any) -> str:
    value = cell.value
    if value is None or isinstance(value, str | bool):
        return "" if value is None else str(value)
    if isinstance(value, datetime) and value.time() == time() and "h" not in cell.number_format.lower():
        return value.date().isoformat()
    if isinstance(value, date | time):
        return value.isoformat()
    if not isinstance(value, int | float):
        return str(value)
    if abs(value) >= 10**_DIGITS_KEPT:
        # Its last digits are lost, and this is the spelling by which a rounded id is known.
        return f"{value:.{_DIGITS_KEPT - 1}E}"
    digits = f"{value:.{_DIGITS_KEPT}g}"
    return digits.zfill(len(cell.number_format)) if set(cell.number_format) == {"0"} else digits


def _figure(cell: Any) -> str:
    if type(cell.value) not in (int, float):
        return _text(cell)
    return exact(f"{cell.value:.{_DIGITS_KEPT}g}", _sign(cell.number_format))


@lru_cache(256)
def _sign(number_format: str) -> str:
    signs = (sign_of(f"{''.join(groups)} 1") for groups in _SIGN.findall(number_format))
    return next(filter(None, signs), "")


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except Problem:
        raise
    except Exception:
        # The library lets through whatever its parsers of ZIP, XML, numbers and styles raise.
        raise Invalid(
            "The file is a damaged workbook, or some other ZIP archive. Unpack it, or save it again as XLSX or CSV."
        ) from None
