"""Parquet."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import IO, Any

import pyarrow
import pyarrow.parquet

from app.errors import Invalid
from app.files.columns import Column, Holds, Picked
from app.files.raw_table import SAMPLE_LINES, Block, Table, too_large

_BATCH_LINES = 4_096


def table(file: IO[bytes], limit: int) -> Table:
    with _reading():
        parquet = pyarrow.parquet.ParquetFile(file, page_checksum_verification=True)
        if sum(parquet.metadata.row_group(i).total_byte_size for i in range(parquet.num_row_groups)) > limit:
            raise too_large(limit)
        schema = parquet.schema_arrow
        headers: list[str] = schema.names
        flat = [field.name for field in schema if not pyarrow.types.is_nested(field.type)]
        first = next(parquet.iter_batches(SAMPLE_LINES, columns=flat), None)
        sample: list[Sequence[str]] = [
            [str(row.get(name) or "") for name in headers] for row in (first.to_pylist() if first else ())
        ]

    def blocks(picked: Picked) -> Iterator[Block]:
        names, start = {column: headers[i] for column, i in picked.items()}, 1
        with _reading():
            for batch in parquet.iter_batches(_BATCH_LINES, columns=list(dict.fromkeys(names.values()))):
                size = len(batch)
                numbers = list(range(start, start := start + size))
                for column in (column for column in names if column.only):
                    cells = _cells(batch[names[column]], column)
                    kept = [i for i, cell in enumerate(cells) if cell.strip() in column.only]
                    batch, numbers = batch.take(pyarrow.array(kept, pyarrow.int32())), [numbers[i] for i in kept]
                columns = [_cells(batch[name], column) for column, name in names.items()]
                yield Block(numbers, columns, skipped=size - len(numbers))

    return Table("Parquet", headers, sample, blocks, is_typed=True)


def _cells(array: Any, column: Column) -> Sequence[str]:
    if not pyarrow.types.is_nested(array.type):
        cells: list[str] = array.cast(pyarrow.string()).fill_null("").to_pylist()
        return cells
    if column.holds is not Holds.NESTED:
        raise Invalid(f"The column for {column.field} is nested. It must hold text or numbers, so map another.")
    return [json.dumps(value, default=str) for value in array.to_pylist()]


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError):
        raise Invalid("The Parquet file is cut short or damaged. Export it again.") from None
