"""Telling a file's format from its bytes."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO

from app.errors import Invalid
from app.files.archives import ZIP_SIGNATURES, measure_file, read_signature, unpack
from app.files.encoding import TextFile
from app.files.formats import csv, json, parquet
from app.files.limits import MAX_BROKEN_LINES, MAX_COLUMNS, build_too_many_columns_error
from app.files.raw_table import Block, RawTable, Score

_JSON = re.compile(r'(\[\s*[\[\]{]|\{\s*["}])')


@contextmanager
def open_table(file: IO[bytes], score: Score, limit: int) -> Iterator[RawTable]:
    """Open a file of any format as a table. `limit` is the most bytes that it may expand to."""
    packed_size = measure_file(file)
    with ExitStack() as stack:
        unpacked = stack.enter_context(unpack(file, limit))
        signature = read_signature(unpacked)
        if signature == b"PAR1":
            table = parquet.open_table(unpacked, packed_size, limit)
        elif signature in ZIP_SIGNATURES:
            # Its library takes a fifth of a second to load.
            from app.files.formats import xlsx

            table = stack.enter_context(xlsx.open_table(unpacked, score, packed_size, limit))
        elif signature == b"\xd0\xcf\x11\xe0":
            raise Invalid("This is an old or password-protected Excel file. Save it as XLSX or CSV, and import that.")
        else:
            text = TextFile.detect(unpacked)
            table = json.open_table(text) if _JSON.match(text.read_start()) else csv.open_table(text, score)

        if not table.headers:
            raise Invalid("The file is empty. It needs a header and at least one line.")
        if len(table.headers) > MAX_COLUMNS:
            raise build_too_many_columns_error()
        yield table._replace(read_blocks=lambda picked: _limit_broken_lines(table.read_blocks(picked)))


def _limit_broken_lines(blocks: Iterator[Block]) -> Iterator[Block]:
    """Refuse a file with very many broken lines, since each is held in memory until it is listed as a failure."""
    first = None
    count = 0
    for block in blocks:
        if block.broken:
            first = first or block.broken[0]
            count += len(block.broken)
            if count > MAX_BROKEN_LINES:
                number, cause = first
                raise Invalid(f"More than {MAX_BROKEN_LINES:,} lines are broken. The first is line {number}: {cause}")
        yield block
