"""Batches kept on disk, so that a file can be read to its end before any of it is used."""

from collections.abc import Iterator
from typing import IO


class Spool:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._places: list[tuple[int, int]] = []
        self.size = 0

    def add(self, batch: bytes) -> None:
        self._file.seek(self.size)
        self._places.append((self.size, self._file.write(batch)))
        self.size += len(batch)

    def __iter__(self) -> Iterator[bytes]:
        for start, length in self._places:
            self._file.seek(start)
            yield self._file.read(length)
