"""Files: importing one, and seeing first what an import would read."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from itertools import islice
from tempfile import TemporaryFile
from typing import IO, Annotated

from fastapi import APIRouter, Path, Query, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field

from app.errors import Conflict
from app.files.values.dates import DateOrder
from app.files.values.numbers import DecimalMark
from app.ledger.accounts import Client
from app.ledger.identity import without_emails
from app.ledger.money import written
from app.ledger.row import Row, Status
from app.pipeline.layouts import GENERIC_TITLE
from app.pipeline.previews import SHOWN, Preview, preview
from app.pipeline.uploads import Wishes, accept_upload
from app.reports.fields import Currency, Money
from app.routers.bodies import JsonRoute, limited, raw_body
from app.routers.jobs import JobReply, reply_of
from app.routers.service import ADMIN, Service, TheConnector, TheService
from app.routers.shapes import NAME, Strict, Zone
from app.store.jobs import Absent

router = APIRouter(
    prefix="/v1/clients/{client}/connectors/{connector}/imports",
    tags=["Jobs"],
    dependencies=ADMIN,
    route_class=JsonRoute,
)
_FILE = raw_body("application/octet-stream")
_Name = Annotated[str, Path(pattern=NAME)]


class ImportQuery(Strict):
    map: list[str] = Field([], description="field=Column, for a column that is not found by its header.")
    name: str = Field("", max_length=255, description="The file's name, where its vendor gives that a meaning.")
    absent: Absent | None = Field(None, description="What to do with stored lines that the file lacks.")
    legacy: bool = Field(False, description="The lines are order totals from an earlier system.")
    currency: Currency | None = Field(None, description="Of lines that state none. Default: the client's.")
    timezone: Zone | None = Field(None, description="Of times without an offset. Default: the connector's.")
    date_order: DateOrder | None = Field(None, description="Of dates such as 02/03/2026, if the file cannot tell.")
    decimal_mark: DecimalMark | None = Field(None, description="Of numbers such as 1,234, if the file cannot tell.")


class PreviewQuery(ImportQuery):
    vendor: str | None = Field(None, description="Of a connector that does not exist yet. Default: by the columns.")


class PreviewRow(BaseModel):
    line: int
    order_id: str
    transaction_at: datetime | None
    transaction_type: str | None
    status: Status
    has_customer: bool
    product: str | None
    net_value: Money
    currency: str


class PreviewRejection(BaseModel):
    line: int
    cause: str


class PreviewReply(BaseModel):
    vendor: str
    file_kind: str
    mapping: dict[str, str]
    formats: dict[str, str]
    unused_columns: list[str]
    lines: int
    lines_skipped: int
    records: int
    rejected: int
    first_rows: list[PreviewRow]
    first_rejected: list[PreviewRejection]


@router.post("", status_code=202, openapi_extra=_FILE)
async def start_import(
    request: Request, service: TheService, found: TheConnector, query: Annotated[ImportQuery, Query()]
) -> JobReply:
    """Takes generic records or the vendor's own export: CSV, TSV, XLSX, JSON, JSON Lines or Parquet, gzipped or not."""
    limit, wishes = service.settings.max_file_bytes, Wishes(**query.model_dump())
    async with received(request, limit) as file:
        job = await run_in_threadpool(accept_upload, service.store, found, file, limit, wishes)
    service.wake(job.address)
    return reply_of(job)


@router.post("/preview", openapi_extra=_FILE)
async def preview_import(
    request: Request, service: TheService, client: _Name, connector: _Name, query: Annotated[PreviewQuery, Query()]
) -> PreviewReply:
    """Reads a file as an import would, and stores nothing. The client and the connector need not exist."""
    async with received(request, service.settings.max_file_bytes) as file:
        seen = await run_in_threadpool(_preview, service, client, connector, file, query)
    rows = (_row(record.line, row) for record in seen.first_records for row in record.state)
    return PreviewReply(
        vendor=seen.vendor,
        file_kind=seen.task.file_kind or GENERIC_TITLE,
        mapping=seen.task.mapping,
        formats=seen.task.formats,
        unused_columns=seen.task.unused_columns,
        lines=seen.task.lines,
        lines_skipped=seen.task.skipped,
        records=seen.records,
        rejected=seen.rejected,
        first_rows=list(islice(rows, SHOWN)),
        first_rejected=[PreviewRejection(line=one.line, cause=one.cause) for one in seen.first_rejected],
    )


@asynccontextmanager
async def received(request: Request, limit: int) -> AsyncIterator[IO[bytes]]:
    with TemporaryFile() as file:
        async for block in limited(request, limit, "Split the file, and import each part."):
            file.write(block)
        yield file


def _preview(service: Service, client: str, connector: str, file: IO[bytes], query: PreviewQuery) -> Preview:
    accounts = service.store.accounts
    settings = query.model_dump(include={"currency", "timezone"}, exclude_none=True)
    owner = next(iter(accounts.clients(client)), None) or Client(name=client, created_at=datetime.now(UTC), **settings)
    stored = next((one for one in accounts.connectors(client) if one.name == connector), None)
    if stored and query.vendor not in (None, stored.vendor):
        raise Conflict(f"This connector's rows are from {stored.vendor}. Name a new connector for another vendor.")
    wishes = Wishes(**query.model_dump(exclude={"vendor"}))
    return preview(file, service.settings.max_file_bytes, owner, stored or query.vendor, wishes)


def _row(line: int, row: Row) -> PreviewRow:
    product = row.product_name or row.product_id
    return PreviewRow(
        line=line,
        order_id=without_emails(row.order_id),
        transaction_at=row.transaction_at,
        transaction_type=row.transaction_type,
        status=row.status,
        has_customer=row.customer_identity_sha is not None,
        product=product and without_emails(product),
        net_value=written(row.net_value, row.currency),
        currency=row.currency,
    )
