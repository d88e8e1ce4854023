"""The one reader of files: CSV, TSV, XLSX, JSON, JSON Lines and Parquet, as people really save them."""

from app.connectors.tables.columns import Column, Holds
from app.connectors.tables.documents import load_json
from app.connectors.tables.sheet import Line, Sheet

__all__ = ["Column", "Holds", "Line", "Sheet", "load_json"]
