"""Rows grouped on disk by a key, so that a table of any size can be worked on one part at a time."""

import io
from collections.abc import Iterator
from typing import IO

import polars as pl

from app.ledger.frames import drop_null_columns, pack_frame, unpack_frames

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
        indexed = drop_null_columns(frame).with_columns((frame[key].hash() % len(self._places)).alias(_PARTITION))
        for (index,), part in indexed.partition_by(_PARTITION, include_key=False, as_dict=True).items():
            packed = pack_frame(part)
            start = self._file.seek(0, io.SEEK_END)
            self._places[index].append((start, self._file.write(packed)))

    def __iter__(self) -> Iterator[pl.DataFrame]:
        for places in filter(None, self._places):
            yield unpack_frames([self._read(start, length) for start, length in places], self._schema)

    def _read(self, start: int, length: int) -> bytes:
        self._file.seek(start)
        return self._file.read(length)


def describe_hashing() -> str:
    """Describe how keys are assigned to partitions. It differs between versions of Polars, and between machines."""
    return str(pl.Series(["key"]).hash().item())
