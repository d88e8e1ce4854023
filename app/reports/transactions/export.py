"""Ledger rows as CSV, JSON Lines and Parquet."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import chain

import msgspec
import polars as pl
import pyarrow.parquet as pq

from app.ledger.frames import to_classified_rows
from app.ledger.money import quantize_for_display
from app.reports.transactions.report import AMOUNTS, FIELDS, serialize_row

SPREADSHEET_TIME = "%Y-%m-%d %H:%M:%S"
"""Spreadsheets read a time only if it has no offset."""
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def encode_ndjson(pages: Iterable[pl.DataFrame]) -> Iterator[bytes]:
    for rows in pages:
        yield msgspec.json.Encoder().encode_lines([serialize_row(row) for row in to_classified_rows(rows)])


def encode_csv(pages: Iterable[pl.DataFrame], leading: Sequence[pl.Expr] = ()) -> Iterator[bytes]:
    """Encode rows as CSV. The `leading` columns go before the fields, and are computed from the fields' text."""
    yield encode_csv_lines([[*(column.meta.output_name() for column in leading), *FIELDS]])
    for rows in pages:
        cells = rows[FIELDS].with_columns(
            _guard_formulas(pl.col(pl.String)),
            pl.col(pl.Datetime).dt.to_string("%Y-%m-%dT%H:%M:%S%.6fZ").str.replace(".000000Z", "Z", literal=True),
            pl.col("quantity").cast(pl.String).str.replace(r"\.?0*$", ""),
            pl.col("classification_confidence").cast(pl.Float64),
            *(_format_amounts(rows, name) for name in AMOUNTS),
        )
        yield cells.select(*leading, *FIELDS).write_csv(include_header=False, line_terminator="\r\n").encode()


def encode_parquet(pages: Iterable[pl.DataFrame]) -> Iterator[bytes]:
    """Encode one Parquet file, with a row group for each page. Amounts stay decimals, and times are in UTC."""
    tables = (rows[FIELDS].cast({pl.Enum: pl.String}).to_arrow() for rows in pages)
    first = next(tables)
    written = io.BytesIO()
    with pq.ParquetWriter(written, first.schema, compression="zstd") as writer:
        for table in chain([first], tables):
            writer.write_table(table)
            yield written.getvalue()
            written.seek(0)
            written.truncate()
    yield written.getvalue()


def _guard_formulas(text: pl.Expr) -> pl.Expr:
    return text.str.replace(f"^([{re.escape(''.join(_FORMULA_STARTS))}])", "'$1")


def _format_amounts(rows: pl.DataFrame, name: str) -> pl.Series:
    """Format a column of amounts as replies do. Each distinct amount is formatted only once, for speed."""
    amounts = rows[name, "currency"]
    distinct = amounts.drop_nulls().unique()
    texts = pl.Series([f"{quantize_for_display(*pair):f}" for pair in distinct.iter_rows()], dtype=pl.String)
    joined = amounts.join(distinct.with_columns(text=texts), amounts.columns, "left", maintain_order="left")
    return joined["text"].alias(name)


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
