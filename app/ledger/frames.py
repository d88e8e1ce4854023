"""Ledger rows as a Polars frame, with a column for each field."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from decimal import Decimal
from enum import Enum
from types import NoneType
from typing import Any, get_args

import msgspec
import polars as pl
from msgspec import Struct
from msgspec.structs import astuple, fields

from app.ledger.models import Classification, ClassifiedRow, LedgerRow

KEY = ("order_id", "txn_id")
POSITION = "position"
"""The name of a column of row numbers, by which one row of a frame refers to another."""
IS_REVERSAL = pl.col("is_refund") | pl.col("is_chargeback")
PRODUCT = pl.coalesce("product_id", "product_name")
IS_LIVE_SALE = ~pl.col("removed") & ~IS_REVERSAL

_TYPES: dict[type, pl.DataType] = {
    str: pl.String(),
    bool: pl.Boolean(),
    int: pl.UInt32(),
    Decimal: pl.Decimal(18, 4),
    # The only float is a confidence, which is stored to two places.
    float: pl.Decimal(3, 2),
    datetime: pl.Datetime("us", "UTC"),
}


def _build_schema(shape: type[Struct]) -> pl.Schema:
    return pl.Schema({field.name: _choose_type(field.type) for field in fields(shape)})


def _choose_type(annotation: Any) -> pl.DataType:
    kind = next((option for option in get_args(annotation) if option is not NoneType), annotation)
    return pl.Enum(kind) if issubclass(kind, Enum) else _TYPES[kind]


FACTS = _build_schema(LedgerRow)
CLASSIFICATION = _build_schema(Classification)
WHOLE_ROW = pl.Schema({**FACTS, **CLASSIFICATION})


def to_frame(rows: Sequence[LedgerRow]) -> pl.DataFrame:
    return _build_frame(rows, FACTS)


def to_classified_frame(entries: Sequence[ClassifiedRow]) -> pl.DataFrame:
    facts = to_frame([row for row, _ in entries])
    return facts.hstack(_build_frame([classification for _, classification in entries], CLASSIFICATION))


def to_rows(frame: pl.DataFrame) -> list[LedgerRow]:
    return msgspec.convert(frame[FACTS.names()].rows(), list[LedgerRow])


def to_classified_rows(frame: pl.DataFrame) -> list[ClassifiedRow]:
    classes = frame[CLASSIFICATION.names()].with_columns(pl.col("classification_confidence").cast(pl.Float64))
    return list(zip(to_rows(frame), msgspec.convert(classes.rows(), list[Classification]), strict=True))


def count_earlier(rows: pl.DataFrame, *keys: str) -> pl.Series:
    """Count the earlier rows that have the same keys. Over many small groups, `cum_count` takes ten times as long."""
    group = rows[keys].with_row_index(POSITION).select(pl.col(POSITION).first().over(keys)).to_series()
    return group.rank("ordinal") - group.rank("min")


def add_by_position(rows: pl.DataFrame, found: pl.DataFrame) -> pl.DataFrame:
    """Add columns that were found for some of the rows, each by its `POSITION`. It is a left join, only quicker."""
    places = pl.repeat(None, len(rows), dtype=pl.UInt32, eager=True)
    places.scatter(found[POSITION], pl.int_range(len(found), dtype=pl.UInt32, eager=True))
    return rows.with_columns(column.gather(places) for column in found.drop(POSITION))


def drop_null_columns(frame: pl.DataFrame) -> pl.DataFrame:
    """Drop the columns that hold only nulls, since a null takes as much room and time as a value does."""
    return frame.drop(column.name for column in frame if column.has_nulls() and column.null_count() == len(column))


def pack_frame(frame: pl.DataFrame) -> bytes:
    """Encode a frame for a temporary file."""
    return frame.write_ipc_stream(None, compression="lz4").getvalue()


def unpack_frames(packed: Iterable[bytes], schema: pl.Schema) -> pl.DataFrame:
    """Decode frames as one. A column of the schema that any of them lacks is null there."""
    joined = pl.concat(map(pl.read_ipc_stream, packed), how="diagonal", rechunk=True)
    return joined.match_to_schema(schema, missing_columns="insert")


def _build_frame(records: Sequence[Struct], schema: pl.Schema) -> pl.DataFrame:
    if not records:
        return pl.DataFrame(schema=schema)
    columns = zip(*map(astuple, records), strict=True)
    return pl.DataFrame([_build_column(*field, values) for field, values in zip(schema.items(), columns, strict=True)])


def _build_column(name: str, dtype: pl.DataType, values: Sequence[object]) -> pl.Series:
    if isinstance(values[0], float):
        return pl.Series(name, values).cast(dtype)
    return pl.Series(name, values, dtype)
