"""What CSV files and spreadsheets share: a header to find, and rows that are not records."""

import re
from collections.abc import Sequence
from itertools import islice

from app.files.columns import Holds, Picked, is_record
from app.files.raw_table import Block, Score, block_of

TITLE_LINES = 50
Row = Sequence[str]

_LABEL = r"(?:(?:grand|sub|overall|report)[ -]?)?totals?|sum|summe|gesamt(?:summe)?|totaa?le?"
_TOTAL = re.compile(rf"(?:{_LABEL})(?: ?[:(].*| - .*| \d.*| (?:general|général|sales|revenue|amount))?", re.IGNORECASE)
# As a spreadsheet labels the subtotal of a group.
_SUMMED = "totals?|ergebnis|average"
SUBTOTAL = re.compile(rf"(?:.+ )?(?:{_SUMMED})", re.IGNORECASE)
_SECTION_TOTAL = re.compile(r"total: \S.*", re.IGNORECASE)
_MAY_BE_NO_RECORD = re.compile(rf"\n(?!\d)[ \t-]*(?:\n|#\D|{_LABEL})", re.IGNORECASE)
_MAY_BE_SUBTOTAL = re.compile(rf"(?:{_SUMMED}) *\n")
_PROSE = re.compile(r"#\D|.*?[^\W\d]{2}:? \w")


def header_rank(cells: Row, score: Score) -> tuple[int, bool, int]:
    """The first row of the highest rank is the header. Its looks and width count only where no name is known."""
    width = sum(1 for cell in cells if cell.strip())
    known = min(score(cells), 2) if width > 1 else 0
    return (known, True, 0) if known else (0, width > 1 and not is_record(cells), width)


def without_blank_end(cells: Row) -> list[str]:
    return list(cells[: max((i + 1 for i, cell in enumerate(cells) if cell.strip()), default=0)])


class Grid:
    """Sorts the rows under a header into lines, broken lines, and those to skip."""

    def __init__(self, headers: list[str], picked: Picked, separator: str = ",") -> None:
        self._headers = headers
        self._picked = picked
        self._separator = separator
        self._times = [i for column, i in picked.items() if column.holds is Holds.TIME]
        self._required = [i for column, i in picked.items() if column.required]
        self._filters = [(i, column.only) for column, i in picked.items() if column.only]

    def block(self, numbers: Sequence[int], rows: Sequence[Row]) -> Block:
        if columns := self._plain_columns(rows):
            return Block(numbers, [columns[i] for i in self._picked.values()])
        lines, broken, width = [], [], len(self._headers)
        for number, row in zip(numbers, rows, strict=True):
            if self.is_no_record(row):
                continue
            if len(row) < width or "".join(row[width:]).strip():
                cause = f"The line has {len(row)} cells where the header has {width}."
                broken.append((number, f"{cause} Put quotes around values that hold {self._separator!r}."))
            elif all(row[i].strip() in wanted for i, wanted in self._filters):
                lines.append((number, [row[i] for i in self._picked.values()]))
        return block_of(lines, len(self._picked), broken, len(rows) - len(lines) - len(broken))

    def is_no_record(self, row: Row) -> bool:
        filled = _filled(row)
        if not filled or (row[0] == self._headers[0] and without_blank_end(row) == self._headers):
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

    def _plain_columns(self, rows: Sequence[Row]) -> list[Row] | None:
        """The columns, if a look at the first two shows that every row is a line."""
        if self._filters or len(self._headers) < 2 or set(map(len, rows)) != {len(self._headers)}:
            return None
        columns: list[Row] = list(zip(*rows, strict=True))
        starts = "\n".join(("", *columns[0], *columns[1], ""))
        is_doubtful = _MAY_BE_NO_RECORD.search(starts) or _MAY_BE_SUBTOTAL.search(starts.lower())
        return None if is_doubtful or f"\n{self._headers[0]}\n" in starts else columns


def is_note(row: Row) -> bool:
    """Words alone on their row, as in a footer. A record with the wrong separator or quotes is not a note."""
    texts = list(filter(None, map(str.strip, row)))
    return len(texts) == 1 and bool(_PROSE.match(texts[0])) and max(map(texts[0].count, ",;\t|")) < 2


def _filled(row: Row) -> dict[int, str]:
    return {i: text for i, cell in enumerate(row) if (text := cell.strip()).strip("-=")}
