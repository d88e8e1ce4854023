"""The limits that keep a reader's time and memory in bounds, whatever the file holds."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from app.errors import Invalid, TooLarge
from app.files.raw_table import BLOCK_LINES, build_too_large_error

T = TypeVar("T")

MAX_COLUMNS = 2_000
MAX_RECORD_CHARS = 1 << 20
MAX_BROKEN_LINES = 100_000
BLOCK_CHARS = 1 << 20
"""A block ends with the record that takes it past this size."""


class Allowance:
    """Counts the bytes that a packed file expands to, and refuses the file once they are too many."""

    def __init__(self, packed_size: int, limit: int, *, ratio: int, free: int, remedy: str) -> None:
        """Allow a file to expand to `free` bytes, and beyond that to `ratio` times its own size."""
        self._plausible = max(free, ratio * packed_size)
        self._limit = limit
        self._ratio = ratio
        self._remedy = remedy
        self._used = 0

    @classmethod
    def for_compression(cls, packed_size: int, limit: int) -> "Allowance":
        remedy = "Unpack it and import the file inside, or save a workbook as CSV."
        return cls(packed_size, limit, ratio=250, free=4 << 20, remedy=remedy)

    @classmethod
    def for_repeated_values(cls, packed_size: int, limit: int) -> "Allowance":
        """Make the allowance for Parquet and XLSX, which store a repeated value once."""
        return cls(packed_size, limit, ratio=1_000, free=32 << 20, remedy="Check its contents, and export it as CSV.")

    def use(self, size: int) -> None:
        self._used += size
        if self._used > self._limit:
            raise build_too_large_error(self._limit)
        if self._used > self._plausible:
            raise TooLarge(f"The file expands to more than {self._ratio:,} times its size. {self._remedy}")


def split_into_blocks(records: Iterable[T], measure: Callable[[T], int]) -> Iterator[list[T]]:
    """Group records into lists that are bounded both in number and in characters."""
    block: list[T] = []
    chars = 0
    for record in records:
        block.append(record)
        chars += measure(record)
        if len(block) == BLOCK_LINES or chars > BLOCK_CHARS:
            yield block
            block = []
            chars = 0
    if block:
        yield block


def build_too_many_columns_error() -> Invalid:
    return Invalid(f"The file has more than {MAX_COLUMNS:,} columns. Export only those that you need.")


def build_too_long_error(which: str) -> Invalid:
    return Invalid(
        f"{which} is longer than {MAX_RECORD_CHARS:,} characters. "
        "Export one record for each sale, without the columns that hold long text."
    )
