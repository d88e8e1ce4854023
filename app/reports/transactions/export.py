"""Ledger rows as CSV and as JSON Lines."""

import csv
import io
from collections.abc import Iterable, Iterator
from datetime import datetime

import msgspec

from app.ledger.models import ClassifiedRow
from app.reports.transactions.report import FIELDS, shown

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def as_ndjson(pages: Iterable[list[ClassifiedRow]]) -> Iterator[bytes]:
    for rows in pages:
        yield msgspec.json.Encoder().encode_lines([shown(row) for row in rows])


def as_csv(pages: Iterable[list[ClassifiedRow]]) -> Iterator[bytes]:
    yield csv_of([FIELDS])
    for rows in pages:
        yield csv_of(shown(row).values() for row in rows)


def csv_of(lines: Iterable[Iterable[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(map(_cell, line) for line in lines)
    return text.getvalue().encode()


def _cell(value: object) -> object:
    if isinstance(value, str):
        # A spreadsheet would run this as a formula. Amounts are not text, so they keep their sign.
        return f"'{value}" if value.startswith(_FORMULA_STARTS) else value
    if isinstance(value, bool | dict):
        return msgspec.json.encode(value).decode()
    return msgspec.to_builtins(value) if isinstance(value, datetime) else value
