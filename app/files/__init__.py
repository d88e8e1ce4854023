"""The one reader of files: CSV, TSV, XLSX, JSON, JSON Lines and Parquet, as people really save them."""

from app.files.columns import CellType, Column
from app.files.formats.json import load_json
from app.files.parsed_table import Line, ParsedTable

__all__ = ["CellType", "Column", "Line", "ParsedTable", "load_json"]
