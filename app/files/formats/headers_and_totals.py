"""What CSV files and spreadsheets share: a header to find, and rows that are not records."""

import re
from collections.abc import Sequence
from itertools import compress, islice, takewhile

from app.files.columns import CellType, ColumnPositions, is_record
from app.files.limits import MAX_COLUMNS
from app.files.raw_table import Block, Score, build_block

TITLE_LINES = 50
HEAD_CHARS = 1 << 20
"""The search for a header ends with the row that takes it past this size."""
Row = Sequence[str]

_WELL_KNOWN = 2
_LABEL = r"(?:(?:grand|sub|overall|report)[ -]?)?totals?|sum|summe|gesamt(?:summe)?|totaa?le?"
_TOTAL = re.compile(rf"(?:{_LABEL})(?: ?[:(].*| - .*| \d.*| (?:general|général|sales|revenue|amount))?", re.IGNORECASE)
# As a spreadsheet labels the subtotal of a group.
_SUMMED = "totals?|ergebnis|average"
SUBTOTAL = re.compile(rf"(?:.+ )?(?:{_SUMMED})", re.IGNORECASE)
_SECTION_TOTAL = re.compile(r"total: \S.*", re.IGNORECASE)
_MAY_BE_NO_RECORD = re.compile(rf"\n(?!\d)[ \t-]*(?:\n|#\D|{_LABEL})", re.IGNORECASE)
_MAY_BE_SUBTOTAL = re.compile(rf"(?:{_SUMMED}) *\n")
_PROSE = re.compile(r"#\D|.*?[^\W\d]{2}:? \w")


def find_header(lines: Sequence[Sequence[Row]], score: Score, share: int = 1) -> tuple[int, int]:
    """Find the line that is the header, and which of its readings is right. Some line must have a reading.

    A line of a CSV file has one reading for each separator. The first line of the highest rank wins, and then its
    widest reading. Scoring is slow, so the search ends after a number of cells, which `share` tables divide.
    """
    candidates = []
    cells_left = MAX_COLUMNS // share
    for line, readings in enumerate(lines):
        for reading, row in enumerate(readings):
            filled = list(islice(filter(str.strip, row), MAX_COLUMNS + 1))
            known = 0
            if 1 < len(filled) <= MAX_COLUMNS:
                known = min(score(filled), _WELL_KNOWN)
                cells_left -= len(filled)
            # A row's looks and width count only where no name in it is known.
            rank = (known, True, 0) if known else (0, len(filled) > 1 and not is_record(filled), len(filled))
            candidates.append((rank, -line, len(row), -reading))
        if candidates and (max(candidates)[0][0] == _WELL_KNOWN or cells_left < 0):
            break
    _, line, _, reading = max(candidates)
    return -line, -reading


def trim_blank_end(cells: Row) -> list[str]:
    blanks = sum(1 for _ in takewhile(lambda cell: not cell.strip(), reversed(cells)))
    return list(cells[: len(cells) - blanks])


class RowSorter:
    """Sorts the rows under a header into lines, broken lines, and those to skip."""

    def __init__(self, headers: list[str], picked: ColumnPositions, separator: str = ",") -> None:
        self._headers = headers
        self._picked = picked
        self._separator = separator
        self._times = [i for column, i in picked.items() if column.cell_type is CellType.TIME]
        self._required = [i for column, i in picked.items() if column.required]
        self._filters = [(i, column.only) for column, i in picked.items() if column.only]

    def build_block(self, numbers: Sequence[int], rows: Sequence[Row]) -> Block:
        if not any(rows):
            return build_block([], len(self._picked), [], len(rows))
        columns = self._split_plain_rows(rows)
        if columns:
            return Block(numbers, [columns[i] for i in self._picked.values()])
        lines = []
        broken = []
        width = len(self._headers)
        for number, row in zip(numbers, rows, strict=True):
            if self.is_no_record(row):
                continue
            if len(row) < width or "".join(row[width:]).strip():
                cause = f"The line has {len(row)} cells where the header has {width}."
                broken.append((number, f"{cause} Put quotes around values that hold {self._separator!r}."))
            elif all(row[i].strip() in wanted for i, wanted in self._filters):
                lines.append((number, [row[i] for i in self._picked.values()]))
        return build_block(lines, len(self._picked), broken, len(rows) - len(lines) - len(broken))

    def is_no_record(self, row: Row) -> bool:
        filled = _find_filled_cells(row)
        if not filled or (row[0] == self._headers[0] and trim_blank_end(row) == self._headers):
            return True
        return self._is_total(row, filled) or is_note(row)

    def _is_total(self, row: Row, filled: dict[int, str]) -> bool:
        (at, first), *rest = filled.items()
        # An ad report by day dates its totals too, but leaves dashes where the names would be.
        if any(map(_SECTION_TOTAL.fullmatch, islice(filled.values(), 2))) and "--" in map(str.strip, row):
            return True
        # A product or a campaign may be called Total. Its line has a time, or else all that a record needs.
        is_dated = any(i in self._times for i, _ in rest)
        is_whole = bool(self._required) and at not in self._required and all(i in filled for i in self._required)
        is_labelled = _TOTAL.fullmatch(first) or (self._times and SUBTOTAL.fullmatch(first))
        return bool(is_labelled) and not (is_dated or (is_whole and at not in self._times))

    def _split_plain_rows(self, rows: Sequence[Row]) -> list[Row] | None:
        """Split the rows into columns, if a look at the first two columns shows that every row is a record."""
        if self._filters or len(self._headers) < 2 or set(map(len, rows)) != {len(self._headers)}:
            return None
        columns: list[Row] = list(zip(*rows, strict=True))
        starts = "\n".join(("", *columns[0], *columns[1], ""))
        is_doubtful = _MAY_BE_NO_RECORD.search(starts) or _MAY_BE_SUBTOTAL.search(starts.lower())
        return None if is_doubtful or f"\n{self._headers[0]}\n" in starts else columns


def is_note(row: Row) -> bool:
    """Tell whether a row is only words, as in a footer. A record with the wrong separator or quotes is not."""
    texts = list(filter(None, map(str.strip, row)))
    return len(texts) == 1 and bool(_PROSE.match(texts[0])) and max(map(texts[0].count, ",;\t|")) < 2


def _find_filled_cells(row: Row) -> dict[int, str]:
    texts = ((position, row[position].strip()) for position in compress(range(len(row)), row))
    return {position: text for position, text in texts if text.strip("-=")}
