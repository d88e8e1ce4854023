"""Telling a file's format from its bytes."""

import gzip
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryFile
from typing import IO

from app.errors import Invalid
from app.files.encoding import Text
from app.files.formats import csv, json, parquet
from app.files.raw_table import MAX_COLUMNS, Score, Table, too_large

_JSON = re.compile(r'(\[\s*[\[\]{]|\{\s*["}])')


@contextmanager
def open_table(file: IO[bytes], score: Score, limit: int) -> Iterator[Table]:
    with _unpacked(file, limit) as plain:
        table = _table(plain, score, limit)
        if not table.headers:
            raise Invalid("The file is empty. It needs a header and at least one line.")
        if len(table.headers) > MAX_COLUMNS:
            raise Invalid(f"The file has more than {MAX_COLUMNS:,} columns. Export only those that you need.")
        yield table


def _table(file: IO[bytes], score: Score, limit: int) -> Table:
    start = _start(file)
    if start.startswith(b"PAR1"):
        return parquet.table(file, limit)
    if start.startswith(b"PK\x03\x04"):
        # Its library takes a fifth of a second to load.
        from app.files.formats import xlsx

        return xlsx.table(file, score, limit)
    if start.startswith(b"\xd0\xcf\x11\xe0"):
        raise Invalid("This is an old or password-protected Excel file. Save it as XLSX or CSV, and import that.")
    text = Text.of(file)
    return json.table(text) if _JSON.match(text.start()) else csv.table(text, score)


@contextmanager
def _unpacked(file: IO[bytes], limit: int) -> Iterator[IO[bytes]]:
    """The file itself or, if it is gzipped, its contents in a temporary file."""
    if not _start(file).startswith(b"\x1f\x8b"):
        yield file
        return
    with TemporaryFile() as plain:
        try:
            with gzip.open(file, "rb") as packed:
                while block := packed.read(1 << 20):
                    if plain.tell() + len(block) > limit:
                        raise too_large(limit)
                    plain.write(block)
        except (gzip.BadGzipFile, zlib.error, EOFError):
            raise Invalid("The gzip file is cut short or damaged. Export it again.") from None
        yield plain


def _start(file: IO[bytes]) -> bytes:
    file.seek(0)
    start = file.read(4)
    file.seek(0)
    return start
