"""A report as JSON, a page at a time, or as CSV."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypeVar

from fastapi import Response
from pydantic import Field

from app.reports.common.envelope import Dated
from app.reports.common.groups import ALL_GROUPS, Grouped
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


def build_csv_reply(report: Dated, name: str, rows: Iterable[Mapping[str, Any]], fields: Iterable[str]) -> Response:
    """Build the download of a report's rows. `fields` make the header if there are none."""
    lines = [_flatten(row) for row in rows]
    header = list(dict.fromkeys(field for line in lines for field in line) or fields)
    body = encode_csv_lines([header, *([line.get(field) for field in header] for line in lines)])
    file_name = "-".join(map(str, filter(None, [report.client, name, report.start, report.end])))
    return Response(
        body, media_type="text/csv", headers={"Content-Disposition": f'attachment; filename="{file_name}.csv"'}
    )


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
