"""Files read as an import reads them, with no service."""

import io
from contextlib import contextmanager
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import openpyxl
import pyarrow
import pyarrow.parquet

from app.files.columns import locate_columns, match_columns, parse_map
from app.files.detect import open_table
from app.files.parsed_table import ReadingDefaults, parse_table
from app.ledger.accounts import Client
from app.pipeline.imports.contents import read_contents, refuse_unreadable
from app.pipeline.imports.destinations import Destination, RequestedDestination, draft_connector
from app.pipeline.imports.detect_layout import find_layout, open_upload
from app.pipeline.imports.options import Upload
from app.pipeline.imports.previews import Preview, build_preview_source
from app.pipeline.imports.uploads import Inspection, build_task
from app.store.tables.jobs import ImportOptions

LIMIT = 16 << 20


def _file(content):
    return io.BytesIO(content.encode() if isinstance(content, str) else content)


@contextmanager
def sheet(content, columns, *pairs, name="", currency="USD", zone="UTC", **hints):
    """The file as a vendor's reader is given it."""
    chosen = parse_map(pairs)
    with open_table(_file(content), lambda cells: min(len(match_columns(cells, columns, chosen)), 2), LIMIT) as table:
        picked, fields = locate_columns(table.headers, columns, chosen), [column.field for column in columns]
        with parse_table(
            table, fields, picked, ReadingDefaults(name, currency, ZoneInfo(zone), **hints), LIMIT
        ) as read:
            yield read


def previewed(content, *pairs, vendor=None, name="", legacy=False, **options):
    """What a USD, UTC client would read from the file, without comparing it with any ledger."""
    client = Client(name="acme", created_at=datetime.now(UTC))
    upload = Upload(name, ImportOptions(map=pairs, **options), legacy=legacy)
    with open_upload(_file(content), upload.options, (), LIMIT) as table:
        layout = find_layout(table.headers, vendor, upload.options, legacy=legacy)
        destination = Destination(client, draft_connector(RequestedDestination("acme"), layout.vendor, []))
        task = build_task(Inspection(table, destination, layout, upload), LIMIT)
        with read_contents(table, build_preview_source(destination, task, b"key"), task, LIMIT) as contents:
            refuse_unreadable(contents)
            seen = Preview(destination, contents.task)
            for chunk in contents.read_chunks():
                seen.count(chunk.read())
    return seen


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


def rows_of(content, *pairs, **options):
    """The rows of a file of up to ten records, none of which may be rejected."""
    seen = previewed(content, *pairs, **options)
    assert (seen.rejected, seen.records) == (0, len(seen.first_records)), seen.first_rejected
    return [row for record in seen.first_records for row in record.version]


def net_revenue(content, *pairs, **options):
    return sum(row.net_value for row in rows_of(content, *pairs, **options) if row.status == "paid")
