"""The lines of Shopify's orders export, gathered into orders wherever a spreadsheet has moved them."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

import msgspec

from app.files import Column, Holds, Sheet

COLUMNS = (
    Column("name", ("Name",), required=True),
    # Not required, so that an export without it is still recognised, and never read as generic records.
    Column("id", ("Id",)),
    Column("email", ("Email",)),
    Column("phone", ("Phone",)),
    Column("created_at", ("Created at",), Holds.TIME),
    Column("cancelled_at", ("Cancelled at", "Canceled at"), Holds.TIME),
    Column("financial_status", ("Financial Status",), required=True),
    Column("currency", ("Currency",)),
    Column("total", ("Total",), Holds.NUMBER, required=True),
    Column("refunded_amount", ("Refunded Amount",), Holds.NUMBER),
    Column("outstanding_balance", ("Outstanding Balance",), Holds.NUMBER),
    Column("payment_method", ("Payment Method",)),
    Column("source", ("Source",)),
    Column("tags", ("Tags",)),
    Column("quantity", ("Lineitem quantity",), Holds.NUMBER, required=True),
    Column("price", ("Lineitem price",), Holds.NUMBER, required=True),
    Column("discount", ("Lineitem discount",), Holds.NUMBER),
    Column("sku", ("Lineitem sku",)),
    Column("product", ("Lineitem name",)),
)
_ID = re.compile(r"'?0*([1-9]\d{0,17})(?:[.,]0+)?", re.ASCII)
# A spreadsheet saves six digits of a long number, and on a second save may spell the rest as zeros.
_ZEROED = "length(id) >= 12 AND id LIKE '%000000'"

Cells = dict[str, str]
"""A line's cells by field, without the blank ones."""


class Gathered(NamedTuple):
    number: int
    """Of its first line in the file."""
    id: str
    """Empty unless its lines give one id, which is whole and no other order's."""
    lines: list[Cells]
    fault: str
    """Why a cell could not be read, if one could not."""


def gathered(sheet: Sheet) -> Iterator[Gathered]:
    """The lines of each `Name`. They are sorted on disk, in a database that goes when it is closed."""
    with closing(sqlite3.connect("")) as db:
        db.execute("CREATE TABLE lines (name TEXT, number INTEGER, id TEXT, cells BLOB, fault TEXT)")
        db.executemany("INSERT INTO lines VALUES (?, ?, ?, ?, ?)", _lines(sheet))
        doubtful = _rounded_ids(db)
        by_name = db.execute("SELECT * FROM lines ORDER BY length(name), name, number")
        for _, group in groupby(by_name, itemgetter(0)):
            _, numbers, ids, packed, faults = zip(*group, strict=True)
            given = set(ids) - {None}
            order_id = given.pop() if len(given) == 1 and given.isdisjoint(doubtful) else ""
            yield Gathered(numbers[0], order_id, list(map(msgspec.msgpack.decode, packed)), max(faults))


def _lines(sheet: Sheet) -> Iterator[tuple[str, int, str | None, bytes, str]]:
    for numbers, columns, faults in sheet.blocks():
        for number, texts in zip(numbers, zip(*columns.values(), strict=True), strict=True):
            cells = {field: cell for field, text in zip(columns, texts, strict=True) if (cell := text.strip())}
            found = _ID.fullmatch(cells.get("id", ""))
            fault = min(faults[number].values()) if number in faults else ""
            yield cells.get("name", ""), number, found[1] if found else None, msgspec.msgpack.encode(cells), fault


def _rounded_ids(db: sqlite3.Connection) -> set[str]:
    """Those that two orders share, and those that end in zeros if most do. One in a million does so by chance."""
    [(most,)] = db.execute(f"SELECT avg({_ZEROED}) > 0.5 FROM lines WHERE id NOT NULL")
    sql = f"SELECT id FROM lines WHERE id NOT NULL GROUP BY id HAVING min(name) != max(name) OR (? AND {_ZEROED})"
    return {order_id for (order_id,) in db.execute(sql, [most])}
