"""Rows grouped on disk by a key, so that a table of any size can be worked on one part at a time."""

import io
from collections.abc import Iterator
from typing import IO

import polars as pl

_PARTITION = "_partition"


class Partitions:
    """Rows with the same key are in the same partition, in the order in which they were added."""

    def __init__(self, file: IO[bytes], count: int) -> None:
        self._file = file
        self._places: list[list[tuple[int, int]]] = [[] for _ in range(count)]
        self._schema = pl.Schema()
        self.rows = 0

    def add(self, frame: pl.DataFrame, key: str) -> None:
        """Add rows. Every frame must have the same columns."""
        self._schema = frame.schema
        self.rows += len(frame)
        indexed = frame.with_columns((pl.col(key).hash() % len(self._places)).alias(_PARTITION))
        # A null takes as much room as a value does.
        filled = indexed.drop(column.name for column in frame if column.null_count() == len(column))
        for (index,), part in filled.partition_by(_PARTITION, include_key=False, as_dict=True).items():
            packed = part.write_ipc_stream(None, compression="lz4").getvalue()
            start = self._file.seek(0, io.SEEK_END)
            self._places[index].append((start, self._file.write(packed)))

    def __iter__(self) -> Iterator[pl.DataFrame]:
        for places in filter(None, self._places):
            parts = [self._read(start, length) for start, length in places]
            yield pl.concat(parts, how="diagonal", rechunk=True).match_to_schema(self._schema, missing_columns="insert")

    def _read(self, start: int, length: int) -> pl.DataFrame:
        self._file.seek(start)
        return pl.read_ipc_stream(self._file.read(length))


def describe_hashing() -> str:
    """Describe how keys are assigned to partitions. It differs between versions of Polars, and between machines."""
    return str(pl.Series(["key"]).hash().item())
