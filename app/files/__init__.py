"""The one reader of files: CSV, TSV, XLSX, JSON, JSON Lines and Parquet, as people really save them."""

from app.files.columns import Column, Holds
from app.files.formats.json import load_json
from app.files.parsed_table import Line, Sheet

__all__ = ["Column", "Holds", "Line", "Sheet", "load_json"]
