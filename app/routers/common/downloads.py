"""A report as JSON, a page at a time, or as CSV."""

from collections.abc import Iterable, Mapping
from datetime import date
from typing import Any, Literal, TypeVar

from fastapi import Response
from pydantic import BaseModel, Field

from app.reports.common.groups import ALL_GROUPS, Grouped
from app.reports.common.scope import Dates
from app.reports.transactions.export import encode_csv_lines
from app.routers.common.paging import Offset, Paging, decode_cursor, encode_cursor
from app.routers.common.schemas import Strict

GroupedT = TypeVar("GroupedT", bound=Grouped)

CSV_RESPONSE: dict[int | str, dict[str, Any]] = {200: {"content": {"text/csv": {"schema": {"type": "string"}}}}}


class Formatted(Strict):
    format: Literal["json", "csv"] = Field("json", description="csv has all of the report's rows, without totals.")


class GroupPaging(Formatted, Paging):
    limit: int = Field(1_000, ge=1, le=10_000)

    @property
    def page(self) -> slice:
        return ALL_GROUPS if self.format == "csv" else choose_page(self)


def choose_page(paging: Paging) -> slice:
    offset = decode_cursor(paging.cursor, Offset) if paging.cursor else 0
    return slice(offset, offset + paging.limit)


def add_cursor(report: GroupedT, page: slice) -> GroupedT:
    """Add the cursor of the next page, if there is one."""
    is_last = page.stop is None or page.stop >= report.groups
    return report if is_last else report.model_copy(update={"next_cursor": encode_cursor(page.stop)})


def build_csv_reply(
    name: str, query: Dates, rows: Iterable[Mapping[str, Any] | BaseModel], fields: Iterable[str]
) -> Response:
    """Build the download of a report's rows. `fields` make the header if there are none."""
    lines = [_flatten(row.model_dump() if isinstance(row, BaseModel) else row) for row in rows]
    header = list(dict.fromkeys(field for line in lines for field in line) or fields)
    values = [[line.get(field) for field in header] for line in lines]
    body = encode_csv_lines([header, *values])
    attachment = build_attachment_header(name_file(name, query.start, query.end))
    return Response(body, media_type="text/csv", headers=attachment)


def name_file(content: str, start: date | None, end: date | None) -> str:
    """Name a download by its content and its days."""
    if start and end:
        return f"{content}-{start}-to-{end}"
    if start:
        return f"{content}-from-{start}"
    if end:
        return f"{content}-to-{end}"
    return f"{content}-all-time"


def build_attachment_header(file_name: str, extension: str = "csv") -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{file_name}.{extension}"'}


def _flatten(row: Mapping[str, Any]) -> dict[str, Any]:
    """Give each value a column. An item of a list is named by its first field, as in `ltv_30_revenue`."""
    flat = {}
    for field, value in row.items():
        if field == "unavailable":
            flat[field] = " ".join(dict.fromkeys(value.values()))
        elif isinstance(value, list):
            for item in value:
                (_, label), *others = item.items()
                flat |= {f"{field}_{label}_{name}": inner for name, inner in others}
        else:
            flat[field] = value
    return flat
