"""What every format of file is read as: a header, and blocks of lines whose cells are text."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from app.errors import Invalid, TooLarge
from app.files.columns import ColumnPositions

# Few enough to stay in the processor's cache while each column is picked out.
BLOCK_LINES = 250
SAMPLE_LINES = 20

Score = Callable[[Sequence[str]], int]
"""How much some cells look like a header: 0 to 2 for the count of known names, or 3 for all that a file needs."""


class Block(NamedTuple):
    numbers: Sequence[int]
    columns: list[Sequence[str]]
    """The cells of each picked column. A nested value is JSON."""
    broken: Sequence[tuple[int, str]] = ()
    """Lines that have no cells, and why."""
    skipped: int = 0


class RawTable(NamedTuple):
    format: str
    """The format, in words."""
    headers: list[str]
    sample: list[Sequence[str]]
    """The first few lines."""
    read_blocks: Callable[[ColumnPositions], Iterator[Block]]
    is_typed: bool = False
    """Programs write this format, so 1.234 is not a thousand."""
    titles: Sequence[Sequence[str]] = ()
    """The rows above the header."""

    def get_sample(self, position: int) -> list[str]:
        """Get the non-blank values that a column has in the first lines."""
        cells = (row[position].strip() for row in self.sample if position < len(row))
        return [cell for cell in cells if cell]


def build_block(
    lines: Sequence[tuple[int, Sequence[str]]], width: int, broken: Sequence[tuple[int, str]], skipped: int
) -> Block:
    columns: list[Sequence[str]] = [[cells[i] for _, cells in lines] for i in range(width)]
    return Block([number for number, _ in lines], columns, broken, skipped)


def build_too_large_error(limit: int) -> TooLarge:
    return TooLarge(f"The file holds more than {limit:,} bytes. Split it, and import each part.")


def build_cut_short_error(line: int) -> Invalid:
    return Invalid(
        f"The file seems to be cut short in line {line:,}. Export or download it again. "
        "If it is whole, end it with a line break."
    )
