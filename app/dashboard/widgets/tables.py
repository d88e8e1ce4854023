"""Tables of cells, which are either shown on a page or downloaded."""

from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from itertools import chain
from typing import Any
from zoneinfo import ZoneInfo

from fastapi import Response
from fastapi.responses import StreamingResponse
from msgspec import Struct
from msgspec.structs import replace

from app.dashboard import formatting
from app.errors import NotFound
from app.ledger.money import quantize_for_display
from app.reports.tables import Format, Row, TableColumn
from app.reports.transactions.export import SPREADSHEET_TIME, encode_csv_lines
from app.routers.common.downloads import build_attachment_header


class Cell(Struct, frozen=True):
    value: object
    """What a download holds."""
    text: str
    href: str | None = None
    is_number: bool = False
    currency: str | None = None
    note: str | None = None
    """A second, quieter line."""
    why: str | None = None
    """Why there is no value."""
    tone: str | None = None
    """A class of revenue, a state of health, or whether a change is good."""
    share: float | None = None
    """The length of a bar beside it, from 0 to 1."""
    shade: int | None = None
    """How dark it is in a heat table, from 1 to 6."""

    def with_changes(self, **changes: Any) -> "Cell":
        return replace(self, **changes)


def build_text_cell(value: str | None, href: str | None = None, **style: Any) -> Cell:
    return Cell(value, value or "", href, **style)


def build_money_cell(amount: Decimal, currency: str, href: str | None = None, *, signed: bool = False) -> Cell:
    text = formatting.format_money(amount, currency, signed=signed)
    return Cell(quantize_for_display(amount, currency), text, href, is_number=True, currency=currency)


def build_number_cell(value: float, href: str | None = None) -> Cell:
    return Cell(value, formatting.format_number(value), href, is_number=True)


def build_rate_cell(share: float, href: str | None = None) -> Cell:
    return Cell(share, formatting.format_percent(share), href, is_number=True)


def build_missing_cell(why: str | None = None) -> Cell:
    return Cell(None, formatting.DASH, is_number=True, why=why)


def build_day_cell(value: date | None, href: str | None = None) -> Cell:
    return Cell(value, formatting.format_day(value) if value else "Undated", href)


def build_time_cell(value: datetime | None, zone: ZoneInfo, otherwise: str = "Undated") -> Cell:
    return Cell(value and value.astimezone(zone), formatting.format_time(value, zone, otherwise))


@dataclass(frozen=True)
class Table:
    name: str
    headers: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    total: Sequence[Cell] = ()

    @property
    def reasons(self) -> list[str]:
        """Why some cells have no value. Each reason is written once, under the table."""
        return list(dict.fromkeys(cell.why for row in (*self.rows, self.total) for cell in row if cell.why))


def build_cell(column: TableColumn, row: Row, zone: ZoneInfo, href: str | None = None) -> Cell:
    """Build one cell of a report's table. A row with amounts must have a `currency`."""
    value = column.get_value(row)
    if value is None and column.format.is_number:
        return build_missing_cell(row.get("unavailable", {}).get(column.field))
    match column.format:
        case Format.TEXT:
            cell = build_text_cell(value)
        case Format.TERM:
            cell = build_text_cell(value and formatting.get_label(value))
        case Format.DAY:
            cell = build_day_cell(value)
        case Format.TIME:
            cell = build_time_cell(value, zone, column.blank)
        case Format.COUNT:
            cell = build_number_cell(value)
        case Format.MONEY | Format.DIFFERENCE:
            cell = build_money_cell(value, row["currency"], signed=column.format is Format.DIFFERENCE)
        case Format.RATE:
            cell = build_rate_cell(value)
        case Format.ROAS:
            cell = Cell(value, f"{formatting.format_number(value)}\N{MULTIPLICATION SIGN}", is_number=True)
    return cell.with_changes(href=href, note=row[column.note] if column.note else None)


def build_cells(columns: Sequence[TableColumn], row: Row, zone: ZoneInfo, **hrefs: str | None) -> dict[str, Cell]:
    """Build a row's cells, by field. `hrefs` has the URL that each field links to, if any."""
    return {column.field: build_cell(column, row, zone, hrefs.get(column.field)) for column in columns}


def build_table(
    name: str,
    columns: Sequence[TableColumn],
    rows: Iterable[Mapping[str, Cell]],
    total: Mapping[str, Cell] | None = None,
) -> Table:
    """Build a table from rows of `build_cells`."""
    cells = [list(row.values()) for row in rows]
    return Table(name, [column.title for column in columns], cells, list(total.values()) if total else ())


def download(tables: Iterable[Table], name: str, file_name: str) -> Response:
    """Stream the tables of that name, which are pages of one table.

    The first is read before the reply begins, while an error can still be shown as a page.
    """
    wanted = (table for table in tables if table.name == name)
    first = next(wanted, None)
    if first is None:
        raise NotFound("This page has no such table to download.")
    header = encode_csv_lines([[*first.headers, "Currency", "Note", "Time zone"]])
    pages = (encode_csv_lines(_list_csv_lines(table)) for table in chain([first], wanted))
    return stream_csv(chain([header], pages), file_name)


def stream_csv(body: Iterable[bytes], file_name: str) -> Response:
    # Without the byte order mark, Excel reads UTF-8 as the machine's own code page.
    return StreamingResponse(chain([BOM_UTF8], body), media_type="text/csv", headers=build_attachment_header(file_name))


def _list_csv_lines(table: Table) -> Iterator[list[object]]:
    """List the rows without the total, which a spreadsheet would add in again."""
    for row in table.rows:
        currency = next((cell.currency for cell in row if cell.currency), None)
        notes = dict.fromkeys(filter(None, (cell.why or cell.note for cell in row)))
        zone = next((str(cell.value.tzinfo) for cell in row if isinstance(cell.value, datetime)), None)
        values = (
            f"{cell.value:{SPREADSHEET_TIME}}" if isinstance(cell.value, datetime) else cell.value for cell in row
        )
        yield [*values, currency, " ".join(notes), zone]


def build_chart(
    rows: Sequence[Sequence[Cell]], ticks: Sequence[str], series: Iterable[tuple[int, str, str]], currency: str
) -> dict[str, Any]:
    """Build the data that the page's script draws. Each series is a column's index, a title and a tone."""
    return {
        "currency": currency,
        "ticks": ticks,
        "titles": [row[0].text for row in rows],
        "series": [
            {
                "title": title,
                "tone": tone,
                "points": [_build_point(row, column) for row in rows],
            }
            for column, title, tone in series
            if any(row[column].value for row in rows)
        ],
    }


def _build_point(row: Sequence[Cell], column: int) -> dict[str, str | None]:
    cell = row[column]
    return {"value": str(cell.value or 0), "text": cell.text, "href": cell.href or row[0].href}
