"""Files read as an import reads them, with no service."""

import io
from contextlib import contextmanager
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import openpyxl
import pyarrow
import pyarrow.parquet

from app.files.columns import fitting, parse_map, pick
from app.files.detect import open_table
from app.files.parsed_table import Hints, read_sheet
from app.ledger.accounts import Client
from app.pipeline.previews import preview
from app.pipeline.uploads import Wishes

LIMIT = 16 << 20


def _file(content):
    return io.BytesIO(content.encode() if isinstance(content, str) else content)


@contextmanager
def sheet(content, columns, *pairs, name="", currency="USD", zone="UTC", **hints):
    """The file as a vendor's reader is given it."""
    chosen = parse_map(pairs)
    with open_table(_file(content), lambda cells: min(len(fitting(cells, columns, chosen)), 2), LIMIT) as table:
        picked, fields = pick(table.headers, columns, chosen), [column.field for column in columns]
        with read_sheet(table, fields, picked, Hints(name, currency, ZoneInfo(zone), **hints), LIMIT) as read:
            yield read


def previewed(content, *pairs, vendor=None, **wishes):
    """What a USD, UTC client would get from the file."""
    client = Client(name="acme", created_at=datetime.now(UTC))
    return preview(_file(content), LIMIT, client, vendor, Wishes(map=pairs, **wishes))


def parquet(records):
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), file := io.BytesIO())
    return file.getvalue()


def workbook(formats=None, **sheets):
    """`formats` has the number format of some cells of the first sheet, by address."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        page = book.create_sheet(title)
        for row in rows:
            page.append(row)
    for address, number_format in (formats or {}).items():
        book.worksheets[0][address].number_format = number_format
    book.save(file := io.BytesIO())
    return file.getvalue()
