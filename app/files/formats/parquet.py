"""Parquet. It stores a repeated value once, so what a batch expands to is measured before it is expanded."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice, zip_longest
from typing import IO, Any

import pyarrow
import pyarrow.parquet
from pyarrow import types

from app.errors import Invalid, TooLarge
from app.files.archives import measure_file
from app.files.columns import CellType, Column, ColumnPositions
from app.files.limits import (
    BLOCK_CHARS,
    MAX_COLUMNS,
    MAX_RECORD_CHARS,
    Allowance,
    build_too_long_error,
    build_too_many_columns_error,
)
from app.files.raw_table import SAMPLE_LINES, Block, RawTable

_BATCH_LINES = 4_096
_BATCH_BYTES = 16 << 20
_MAX_FOOTER_BYTES = 16 << 20
_MAX_CHUNK_BYTES = 256 << 20
# The most columns or row groups that the library will parse.
_MAX_LIST_LENGTH = 20_000
_BYTES_PER_VALUE = 4
_SAMPLE_CHARS = 1_000
_WRITE_AGAIN = "Export it with fewer columns and row groups of about 100,000 rows, or as CSV."


def open_table(file: IO[bytes], packed_size: int, limit: int) -> RawTable:
    with _translate_errors():
        reader = _Reader(file)
        Allowance.for_repeated_values(packed_size, limit).use(reader.measure_pages())
        sample = _read_sample(reader, Allowance.for_repeated_values(packed_size, limit))
    headers: list[str] = reader.schema.names

    def read_blocks(picked: ColumnPositions) -> Iterator[Block]:
        names = {column: headers[position] for column, position in picked.items()}
        distinct_names = list(dict.fromkeys(names.values()))
        allowance = Allowance.for_repeated_values(packed_size, limit)
        first = 1
        with _translate_errors():
            Allowance.for_repeated_values(packed_size, limit).use(reader.count_values(distinct_names))
            for batch in reader.read_batches(distinct_names, _BATCH_LINES):
                for part in _split_batch(batch, first, allowance):
                    yield _build_block(part, first, names)
                    first += len(part)

    return RawTable("Parquet", headers, sample, read_blocks, is_typed=True)


class _Reader:
    """Reads columns in batches whose size is chosen from the file's metadata and dictionaries."""

    def __init__(self, file: IO[bytes]) -> None:
        _check_footer(file)
        plain = pyarrow.parquet.ParquetFile(file, thrift_container_size_limit=_MAX_LIST_LENGTH)
        self.schema = plain.schema_arrow
        if len(self.schema) > MAX_COLUMNS:
            raise build_too_many_columns_error()
        self._metadata = plain.metadata
        self._groups = [plain.metadata.row_group(index) for index in range(plain.num_row_groups)]
        paths = plain.reader.column_paths
        # A nested column is stored as several leaves.
        self._leaves: dict[str, list[int]] = {}
        for leaf, path in enumerate(paths):
            self._leaves.setdefault(path[0], []).append(leaf)

        coded = [leaf for leaf in range(len(paths)) if self._is_dictionary_text(leaf)]
        self._flat_coded = {leaf for leaf in coded if len(paths[leaf]) == 1}
        self._dictionaries = self._open(file, sorted(self._flat_coded))
        # One row's list can repeat a value any number of times, so nested text stays coded until it is measured.
        self._values = self._open(file, [leaf for leaf in coded if leaf not in self._flat_coded])

    def measure_pages(self) -> int:
        """Add up the size of the file's pages once they are decompressed."""
        leaves = range(self._metadata.num_columns)
        sizes = [group.column(leaf).total_uncompressed_size for group in self._groups for leaf in leaves]
        if max(sizes, default=0) > _MAX_CHUNK_BYTES:
            raise _build_chunk_error()
        return sum(sizes)

    def count_values(self, names: Sequence[str]) -> int:
        leaves = [leaf for name in names for leaf in self._leaves[name]]
        return sum(group.column(leaf).num_values for group in self._groups for leaf in leaves)

    def read_batches(self, names: Sequence[str], most_lines: int) -> Iterator[Any]:
        for index, group in enumerate(self._groups):
            if group.num_rows > 0:
                row_bytes = sum(self._estimate_row(index, name, leaf) for name in names for leaf in self._leaves[name])
                lines = min(most_lines, _BATCH_BYTES // (row_bytes + 1) + 1)
                yield from self._values.iter_batches(lines, [index], names, use_threads=False)

    def _estimate_row(self, index: int, name: str, leaf: int) -> int:
        """Estimate, on the high side, the bytes that one row of a leaf takes once the library has decoded it."""
        group = self._groups[index]
        chunk = group.column(leaf)
        slots = chunk.num_values * max(self._metadata.schema.column(leaf).length, _BYTES_PER_VALUE)
        if slots > _MAX_CHUNK_BYTES:
            raise _build_chunk_error()
        average: int = (chunk.total_uncompressed_size + slots) // group.num_rows
        if chunk.physical_type == "BYTE_ARRAY" and _has_delta_encoding(chunk):
            # Each value may repeat the one before it, and the longest is known only to fit in the chunk.
            return max(average, chunk.total_uncompressed_size // 16)
        if leaf in self._flat_coded and chunk.total_uncompressed_size * _BATCH_LINES > _BATCH_BYTES:
            first_row = next(self._dictionaries.iter_batches(1, [index], [name], use_threads=False), None)
            return max([average, *map(_find_longest_entry, first_row.columns if first_row else ())])
        return average

    def _is_dictionary_text(self, leaf: int) -> bool:
        chunks = [group.column(leaf) for group in self._groups]
        is_coded = any("DICTIONARY" in encoding for chunk in chunks for encoding in chunk.encodings)
        # The library cannot give a delta-encoded page as a dictionary.
        return is_coded and chunks[0].physical_type == "BYTE_ARRAY" and not any(map(_has_delta_encoding, chunks))

    def _open(self, file: IO[bytes], coded_leaves: list[int]) -> Any:
        return pyarrow.parquet.ParquetFile(
            file,
            metadata=self._metadata,
            read_dictionary=coded_leaves,
            # Otherwise a whole row group is read at once.
            buffer_size=1 << 16,
            pre_buffer=False,
            page_checksum_verification=True,
        )


def _check_footer(file: IO[bytes]) -> None:
    file.seek(max(measure_file(file) - 8, 0))
    length = file.read(4)
    signature = file.read(4)
    if signature == b"PAR1" and int.from_bytes(length, "little") > _MAX_FOOTER_BYTES:
        raise _build_footer_error()


def _has_delta_encoding(chunk: Any) -> bool:
    return any(encoding.startswith("DELTA") for encoding in chunk.encodings)


def _find_longest_entry(array: Any) -> int:
    """Find the length of the longest value in an array's dictionary."""
    if isinstance(array, pyarrow.ExtensionArray):
        array = array.storage
    if not types.is_dictionary(array.type):
        return int(array.nbytes)
    return _compute("max", _compute("binary_length", array.dictionary)).as_py() or 0


def _read_sample(reader: _Reader, allowance: Allowance) -> list[Sequence[str]]:
    """Read the first lines one column at a time, since the library holds a page of each column that is open."""
    columns = []
    for field in reader.schema:
        batches = () if types.is_nested(field.type) else reader.read_batches([field.name], SAMPLE_LINES)
        cells = []
        for value in islice(chain.from_iterable(batch.column(0) for batch in batches), SAMPLE_LINES):
            cell = str(value.as_py() or "")
            allowance.use(len(cell))
            cells.append(cell[:_SAMPLE_CHARS])
        columns.append(cells)
    return list(zip_longest(*columns, fillvalue=""))


def _split_batch(batch: Any, first: int, allowance: Allowance) -> Iterator[Any]:
    """Halve a batch until each part expands to no more than a block."""
    size = sum(map(_measure_expanded, batch.columns))
    if size > BLOCK_CHARS and len(batch) > 1:
        half = len(batch) // 2
        yield from _split_batch(batch.slice(0, half), first, allowance)
        yield from _split_batch(batch.slice(half), first + half, allowance)
        return
    if size > MAX_RECORD_CHARS:
        raise build_too_long_error(f"Row {first:,}")
    allowance.use(size)
    yield batch


def _measure_expanded(array: Any) -> int:
    """Measure the bytes of an array with each repeated value written out."""
    kind = array.type
    if isinstance(array, pyarrow.ExtensionArray):
        return _measure_expanded(array.storage)
    if types.is_struct(kind):
        # Each value is written out as JSON, under its field's name.
        names = sum(len(field.name) for field in kind)
        return names * len(array) + sum(map(_measure_expanded, array.flatten()))
    if types.is_map(kind):
        start = array.offsets[0].as_py()
        end = array.offsets[-1].as_py()
        return len(array) + _measure_expanded(array.values.slice(start, end - start))
    if types.is_nested(kind):
        return len(array) + _measure_expanded(array.flatten())
    if types.is_dictionary(kind) and not types.is_primitive(kind.value_type):
        lengths = _compute("binary_length", array.dictionary).take(array.indices)
        return len(array) + (_compute("sum", lengths).as_py() or 0)
    if types.is_string_view(kind) or types.is_binary_view(kind):
        # A slice of these reports the size of the whole array's text.
        return _measure_expanded(array.cast(pyarrow.large_binary()))
    return len(array) if types.is_null(kind) else max(len(array), int(array.nbytes))


def _compute(function: str, array: Any) -> Any:
    # Loaded here because it adds to the start of every command.
    import pyarrow.compute

    return pyarrow.compute.call_function(function, [array])


def _build_block(batch: Any, first: int, names: dict[Column, str]) -> Block:
    size = len(batch)
    numbers = list(range(first, first + size))
    for column in names:
        if column.only:
            cells = _read_cells(batch[names[column]], column)
            kept = [position for position, cell in enumerate(cells) if cell.strip() in column.only]
            batch = batch.take(pyarrow.array(kept, pyarrow.int32()))
            numbers = [numbers[position] for position in kept]
    columns = [_read_cells(batch[name], column) for column, name in names.items()]
    return Block(numbers, columns, skipped=size - len(numbers))


def _read_cells(array: Any, column: Column) -> Sequence[str]:
    if not types.is_nested(array.type):
        cells: list[str] = array.cast(pyarrow.string()).fill_null("").to_pylist()
        return cells
    if column.cell_type is not CellType.NESTED:
        raise Invalid(f"The column for {column.field} is nested. It must hold text or numbers, so map another.")
    return [json.dumps(value, default=str) for value in array.to_pylist()]


def _build_footer_error() -> Invalid:
    return Invalid(f"The Parquet file has too many columns or row groups. {_WRITE_AGAIN}")


def _build_chunk_error() -> TooLarge:
    return TooLarge(f"A column of one row group holds more than {_MAX_CHUNK_BYTES:,} bytes. {_WRITE_AGAIN}")


@contextmanager
def _translate_errors() -> Iterator[None]:
    try:
        yield
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError, RecursionError) as error:
        if "Exceeded size limit" in str(error):
            raise _build_footer_error() from None
        raise Invalid("The Parquet file is cut short or damaged. Export it again.") from None
