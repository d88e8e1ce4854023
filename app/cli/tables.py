"""Printing the reports' tables, whose columns `app.reports.tables` describes."""

from collections.abc import Sequence
from decimal import Decimal

from app.cli import console
from app.reports.tables import Format, Row, TableColumn


def print_rows(columns: Sequence[TableColumn], rows: Sequence[Row], *, with_currency: bool = False) -> None:
    """Print rows of a reply as a table. A column's notes, if it has any, get an untitled column beside it."""
    printed: list[TableColumn] = []
    for column in columns:
        printed.append(column)
        if column.note and any(row.get(column.note) for row in rows):
            printed.append(TableColumn("", column.note))
    lines = [[_format_cell(column, row, with_currency=with_currency) for column in printed] for row in rows]
    text_columns = sum(not column.format.is_number for column in printed)
    console.print_table([column.title for column in printed], lines, text_columns)


def format_amount(amount: str | None) -> str:
    return "n/a" if amount is None else f"{Decimal(amount):,}"


def format_difference(amount: str) -> str:
    return f"{Decimal(amount):+,}"


def format_rate(share: float | None) -> str:
    return "n/a" if share is None else f"{share:.2%}"


def format_timestamp(at: str | None) -> str:
    return f"{at[:10]} {at[11:16]} UTC" if at else "never"


def _format_cell(column: TableColumn, row: Row, *, with_currency: bool) -> str:
    value = column.get_value(row)
    if value is None:
        return "n/a" if column.format.is_number else column.blank
    match column.format:
        case Format.TIME:
            return format_timestamp(value)
        case Format.COUNT:
            return f"{round(value, 2):,}"
        case Format.MONEY:
            return f"{format_amount(value)} {row['currency']}" if with_currency else format_amount(value)
        case Format.DIFFERENCE:
            return format_difference(value)
        case Format.RATE:
            return format_rate(value)
        case Format.ROAS:
            return f"{value:.2f}"
    return str(value)
