"""Frames to and from ClickHouse, in Arrow's format."""

from collections.abc import Mapping
from typing import Any, cast

import polars as pl
import pyarrow.ipc

from app.ledger.frames import drop_null_columns
from app.store.clickhouse.client import Database

_FORMAT = "ArrowStream"


def select_frame(db: Database, schema: Mapping[str, pl.DataType], source: str, /, **parameters: Any) -> pl.DataFrame:
    """Select the schema's columns. `source` is the rest of the query, from FROM on."""
    reply = db.select_bytes(f"SELECT {', '.join(schema)} {source}", _FORMAT, **parameters)
    # Polars' own reader would copy every buffer.
    frame = cast(pl.DataFrame, pl.from_arrow(pyarrow.ipc.open_stream(reply).read_all(), rechunk=False))
    return pl.DataFrame([_decode(frame[name], dtype) for name, dtype in schema.items()])


def insert_frame(db: Database, table: str, frame: pl.DataFrame) -> None:
    """Insert a frame as one block, which lands whole or not at all."""
    if not frame.is_empty():
        filled = drop_null_columns(frame)
        packed = filled.rechunk().write_ipc_stream(None, compat_level=pl.CompatLevel.oldest())
        db.write(table, filled.columns, packed.getvalue(), _FORMAT)


def _decode(column: pl.Series, dtype: pl.DataType) -> pl.Series:
    if isinstance(dtype, pl.Enum):
        # ClickHouse sends an enum as its numbers, which start at 1.
        return (column - 1).cast(pl.UInt8).cat.to(dtype)
    return column.cast(dtype)
