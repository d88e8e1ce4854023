"""A table is described once, and is then either shown or downloaded."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime
from decimal import Decimal
from itertools import chain
from typing import Any
from zoneinfo import ZoneInfo

from fastapi import Response
from fastapi.responses import StreamingResponse

from app.dashboard import formatting
from app.errors import NotFound
from app.ledger.money import quantize_for_display
from app.reports.transactions.export import csv_of


@dataclass(frozen=True)
class Cell:
    value: object
    """What a download holds."""
    text: str
    href: str | None = None
    is_figure: bool = False
    currency: str | None = None
    note: str | None = None
    """A second, quieter line."""
    why: str | None = None
    """Why there is no value."""
    tone: str | None = None
    """A class of revenue, a state of health, or whether a change is good."""
    share: float | None = None
    """The length of a bar beside it, from 0 to 1."""

    def but(self, **changes: Any) -> "Cell":
        return replace(self, **changes)


def text(value: str | None, href: str | None = None, **looks: Any) -> Cell:
    return Cell(value, value or "", href, **looks)


def money(amount: Decimal, currency: str, href: str | None = None, *, signed: bool = False) -> Cell:
    return Cell(
        quantize_for_display(amount, currency), formatting.money(amount, currency, signed=signed), href, True, currency
    )


def number(value: float, href: str | None = None) -> Cell:
    return Cell(value, formatting.number(value), href, True)


def rate(share: float, href: str | None = None) -> Cell:
    return Cell(share, formatting.percent(share), href, True)


def missing(why: str | None = None) -> Cell:
    return Cell(None, formatting.DASH, is_figure=True, why=why and formatting.plain(why))


def day(value: date | None, href: str | None = None) -> Cell:
    return Cell(value, formatting.day(value) if value else "Undated", href)


def moment(value: datetime | None, zone: ZoneInfo, otherwise: str = "Undated") -> Cell:
    return Cell(value, formatting.moment(value, zone, otherwise))


@dataclass(frozen=True)
class Table:
    name: str
    headers: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    total: Sequence[Cell] = ()

    @property
    def reasons(self) -> list[str]:
        """Each is written once, under the table."""
        return list(dict.fromkeys(cell.why for row in (*self.rows, self.total) for cell in row if cell.why))


def download(tables: Iterable[Table], name: str, file_name: str) -> Response:
    """The tables of that name, which are pages of one. The first is read now, while an error can still be shown."""
    wanted = (table for table in tables if table.name == name)
    first = next(wanted, None)
    if first is None:
        raise NotFound("This page has no such table to download.")
    header = csv_of([[*first.headers, "Currency", "Note"]])
    return csv_reply(chain([header], (csv_of(_lines(table)) for table in chain([first], wanted))), file_name)


def csv_reply(body: Iterable[bytes], file_name: str) -> Response:
    attachment = {"Content-Disposition": f'attachment; filename="{file_name}.csv"'}
    return StreamingResponse(body, media_type="text/csv", headers=attachment)


def _lines(table: Table) -> Iterator[list[object]]:
    """Without the total, which a spreadsheet would add in again."""
    for row in table.rows:
        currency = next((cell.currency for cell in row if cell.currency), None)
        notes = dict.fromkeys(filter(None, (cell.why or cell.note for cell in row)))
        yield [*(cell.value for cell in row), currency, " ".join(notes)]


def chart(
    rows: Sequence[Sequence[Cell]], ticks: Sequence[str], series: Iterable[tuple[int, str, str]], currency: str
) -> dict[str, Any]:
    """What the script draws: for each series a column, a title and a tone. Amounts arrive already written."""
    return {
        "currency": currency,
        "ticks": ticks,
        "titles": [row[0].text for row in rows],
        "series": [
            {
                "title": title,
                "tone": tone,
                "points": [
                    {"value": str(row[at].value or 0), "text": row[at].text, "href": row[at].href or row[0].href}
                    for row in rows
                ],
            }
            for at, title, tone in series
            if any(row[at].value for row in rows)
        ],
    }
