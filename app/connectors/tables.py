"""Files as tables of text: CSV, JSON, JSON Lines and Parquet."""

import csv
import gzip
import io
import json
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from operator import itemgetter
from tempfile import TemporaryFile
from typing import IO, Any, NamedTuple

import pyarrow
import pyarrow.parquet

from app.errors import Invalid, TooLarge

MAX_COLUMNS = 2_000
MAX_LINE = 1 << 20
# One JSON document is parsed whole, at about ten times its size in memory.
MAX_JSON_DOCUMENT = 256 << 20
_TITLE_LINES = 20

Cells = Sequence[str] | Invalid
"""The wanted cells of one line, or why it has none."""


class Table(NamedTuple):
    columns: list[str]
    lines: Callable[[Sequence[int]], Iterator[tuple[int, Cells]]]
    """Each line's number and its cells in the given columns, of which there are at least two."""


@contextmanager
def unpacked(file: IO[bytes], limit: int) -> Iterator[IO[bytes]]:
    """The file itself or, if it is gzipped, its contents in a temporary file."""
    if not _start(file).startswith(b"\x1f\x8b"):
        yield file
        return
    with TemporaryFile() as plain:
        with _reading(), gzip.open(file, "rb") as packed:
            while block := packed.read(1 << 20):
                if plain.tell() + len(block) > limit:
                    raise too_large(limit)
                plain.write(block)
        yield plain


def too_large(limit: int) -> TooLarge:
    return TooLarge(f"The file holds more than {limit:,} bytes. Split it, and import each part.")


def open_table(file: IO[bytes], is_key_column: Callable[[str], bool], limit: int) -> Table:
    """The file's table. A CSV's header is the first line with a column that `is_key_column` knows."""
    start = _start(file).removeprefix(b"\xef\xbb\xbf").lstrip()
    with _reading():
        if start.startswith(b"PAR1"):
            table = _parquet(file, limit)
        elif start.startswith(b"PK\x03\x04"):
            raise Invalid("This is a spreadsheet or a ZIP archive. Save it as CSV (UTF-8), and import that.")
        elif start.startswith((b"[", b"{")):
            table = _json(file)
        else:
            table = _csv(file, is_key_column)
    if not table.columns:
        raise Invalid("The file is empty. It needs a header and at least one line.")
    if len(table.columns) > MAX_COLUMNS:
        raise Invalid(f"The file has more than {MAX_COLUMNS:,} columns. Export only those that you need.")
    return table


def load_json(text: str | bytes) -> Any:
    """JSON with every number left as it was spelt, so that no amount is ever a float."""
    try:
        return json.loads(text, parse_float=str, parse_int=str, parse_constant=str)
    except json.JSONDecodeError as error:
        raise Invalid(f"This is not JSON: {error}. Send it again, whole.") from None
    except (UnicodeDecodeError, RecursionError):
        raise Invalid("This is not JSON, or is nested too deeply. Send flat objects in UTF-8.") from None


def json_cells(item: Any, names: Sequence[str]) -> Cells:
    if isinstance(item, Invalid):
        return item
    if not isinstance(item, dict):
        return Invalid("This is not a JSON object. Send one object for each record.")
    cells = []
    for name in names:
        value = item.get(name)
        if isinstance(value, list | dict):
            return Invalid(f"{name} holds a list or an object. It must be text or a number.")
        cell = "" if value is None else str(value)
        # JSON can spell half of a surrogate pair, which no UTF-8 text can hold.
        cells.append(cell if cell.isascii() else cell.encode(errors="replace").decode())
    return cells


def _start(file: IO[bytes]) -> bytes:
    file.seek(0)
    start = file.read(4096)
    file.seek(0)
    return start


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError:
        raise Invalid("The file is not UTF-8 text. Save it as CSV (UTF-8), and import that.") from None
    except (gzip.BadGzipFile, zlib.error, EOFError):
        raise Invalid("The gzip file is cut short or damaged. Export it again.") from None


def _text_lines(file: IO[bytes]) -> Iterator[str]:
    file.seek(0)
    # A second reader on the descriptor, since a text wrapper would close the file that it was given.
    with _reading(), open(file.fileno(), encoding="utf-8-sig", newline="", closefd=False) as text:
        text.seek(0)
        while line := text.readline(MAX_LINE):
            if len(line) == MAX_LINE:
                raise Invalid(f"A line is longer than {MAX_LINE:,} characters. Put one record on each line.")
            yield line


def _csv(file: IO[bytes], is_key_column: Callable[[str], bool]) -> Table:
    headers = [
        (number, separator, next(csv.reader([line[: csv.field_size_limit()]], delimiter=separator)))
        for number, line in enumerate(islice(_text_lines(file), _TITLE_LINES), 1)
        for separator in ",;\t|"
        if line.strip()
    ]
    keyed = [header for header in headers if len(header[2]) > 1 and any(map(is_key_column, header[2]))]
    first = [header for header in keyed if header[0] == keyed[0][0]]
    top, separator, columns = max(first or headers or [(0, ",", [])], key=lambda h: (len(h[2]), -h[0]))

    def lines(wanted: Sequence[int]) -> Iterator[tuple[int, Cells]]:
        reader = csv.reader(islice(_text_lines(file), top, None), delimiter=separator, strict=True)
        number, width, pick = top + 1, len(columns), itemgetter(*wanted)
        try:
            for cells in reader:
                if len(cells) == width or (len(cells) > width and not any(cells[width:])):
                    if any(cells):
                        yield number, pick(cells)
                elif "".join(cells).strip():
                    cause = f"The line has {len(cells)} cells where the header has {width}."
                    yield number, Invalid(f"{cause} Put quotes around values that hold {separator!r}.")
                number = top + reader.line_num + 1
        except csv.Error as error:
            raise Invalid(f"The CSV breaks at line {number} ({error}). Mend it, or export it again.") from None

    return Table(columns, lines)


def _json(file: IO[bytes]) -> Table:
    def by_line() -> Iterator[tuple[int, Any]]:
        for number, line in enumerate(_text_lines(file), 1):
            if line.strip():
                try:
                    yield number, load_json(line)
                except Invalid as error:
                    yield number, error

    def whole() -> Iterator[tuple[int, Any]]:
        if file.seek(0, io.SEEK_END) > MAX_JSON_DOCUMENT:
            raise TooLarge(f"A JSON document may hold {MAX_JSON_DOCUMENT:,} bytes. Save it as JSON Lines.")
        file.seek(0)
        document = load_json(file.read())
        return enumerate(document if isinstance(document, list) else [document], 1)

    first_line = _start(file).removeprefix(b"\xef\xbb\xbf").lstrip().splitlines()[0].strip()
    items = whole if first_line.startswith(b"[") or first_line == b"{" else by_line
    found: dict[str, None] = {}
    for _, item in items():
        if isinstance(item, dict) and len(found) <= MAX_COLUMNS:
            found.update(dict.fromkeys(item))
    columns = [name for name in found if name.isprintable()]

    def lines(wanted: Sequence[int]) -> Iterator[tuple[int, Cells]]:
        names = [columns[i] for i in wanted]
        return ((number, json_cells(item, names)) for number, item in items())

    return Table(columns, lines)


def _parquet(file: IO[bytes], limit: int) -> Table:
    damaged = Invalid("The Parquet file is damaged, or a column that it needs is nested. Export it again.")
    try:
        parquet = pyarrow.parquet.ParquetFile(file)
    except (pyarrow.ArrowException, OSError):
        raise damaged from None
    groups = range(parquet.num_row_groups)
    if sum(parquet.metadata.row_group(i).total_byte_size for i in groups) > limit:
        raise too_large(limit)
    columns: list[str] = parquet.schema_arrow.names

    def lines(wanted: Sequence[int]) -> Iterator[tuple[int, Cells]]:
        names, number = [columns[i] for i in wanted], 1
        try:
            for batch in parquet.iter_batches(4096, columns=list(dict.fromkeys(names))):
                text = [batch[name].cast(pyarrow.string()).fill_null("").to_pylist() for name in names]
                yield from enumerate(zip(*text, strict=True), number)
                number += len(batch)
        except (pyarrow.ArrowException, OSError):
            raise damaged from None

    return Table(columns, lines)
