"""Ledger rows as CSV and as JSON Lines."""

import csv
import io
from collections.abc import Iterable, Iterator
from datetime import datetime

import msgspec

from app.ledger.models import ClassifiedRow
from app.reports.transactions.report import FIELDS, serialize_row

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def encode_ndjson(pages: Iterable[list[ClassifiedRow]]) -> Iterator[bytes]:
    for rows in pages:
        yield msgspec.json.Encoder().encode_lines([serialize_row(row) for row in rows])


def encode_csv(pages: Iterable[list[ClassifiedRow]]) -> Iterator[bytes]:
    yield encode_csv_lines([FIELDS])
    for rows in pages:
        yield encode_csv_lines(serialize_row(row).values() for row in rows)


def encode_csv_lines(lines: Iterable[Iterable[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(map(_format_cell, line) for line in lines)
    return text.getvalue().encode()


def _format_cell(value: object) -> object:
    if isinstance(value, str):
        # A spreadsheet would run this as a formula. Amounts are not text, so they keep their sign.
        return f"'{value}" if value.startswith(_FORMULA_STARTS) else value
    if isinstance(value, bool | dict):
        return msgspec.json.encode(value).decode()
    return msgspec.to_builtins(value) if isinstance(value, datetime) else value
