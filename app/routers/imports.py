"""Files: importing one, seeing first what an import would do, and undoing it."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from functools import partial
from tempfile import TemporaryFile
from typing import IO, Annotated

import msgspec
from fastapi import APIRouter, Path, Query, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import Field

from app.files.values.dates import DateOrder
from app.files.values.numbers import DecimalMark
from app.ledger.accounts import Role
from app.ledger.models import AbsentAction
from app.pipeline.imports.destinations import RequestedDestination
from app.pipeline.imports.options import Upload
from app.pipeline.imports.requests import accept_file, preview_file
from app.pipeline.imports.undo import explain_no_undo, start_undo
from app.reports.common.types import Currency
from app.routers.common.body_limits import JsonRoute, describe_raw_body, read_within_limit
from app.routers.common.dependencies import ADMIN, ClientDep, ConnectorDep, Service, ServiceDep
from app.routers.common.paging import Page, Paging, paginate_by_offset
from app.routers.common.previews import PreviewReply, build_preview_reply
from app.routers.common.schemas import NAME, NO_QUERY, Strict, Zone
from app.routers.jobs import JobReply, build_job_reply, enqueue_job
from app.store.tables.import_history import PastImport
from app.store.tables.jobs import ImportOptions, ImportTask

router = APIRouter(prefix="/v1/clients/{client}", tags=["Imports"], route_class=JsonRoute)
_FILE = describe_raw_body("application/octet-stream")
_Name = Annotated[str, Path(pattern=NAME)]


class ImportQuery(Strict):
    profile: str | None = Field(None, description="A built-in profile's name, or YAML. Default: by the headers.")
    map: list[str] = Field([], description="field=Column, for a column that is not found by its header.")
    rule: list[str] = Field([], description="Column=value:result, for a status or type that is not known.")
    name: str = Field("", max_length=255, description="The file's name, where its vendor gives that a meaning.")
    absent: AbsentAction | None = Field(None, description="What to do with stored lines that the file lacks.")
    legacy: bool = Field(False, description="The lines are order totals from an earlier system.")
    currency: Currency | None = Field(None, description="Of lines that state none. Default: the client's.")
    timezone: Zone | None = Field(None, description="Of times without an offset. Default: the connector's.")
    date_order: DateOrder | None = Field(None, description="Of dates such as 02/03/2026, if the file cannot tell.")
    decimal_mark: DecimalMark | None = Field(None, description="Of numbers such as 1,234, if the file cannot tell.")

    def build_upload(self) -> Upload:
        options = self.model_dump(mode="json", include=set(ImportOptions.__struct_fields__))
        return Upload(self.name, msgspec.convert(options, ImportOptions), self.absent, self.legacy)


class PreviewQuery(ImportQuery):
    vendor: str | None = Field(None, description="Of a connector that does not exist yet. Default: by the columns.")


class ClientImportQuery(PreviewQuery):
    connector: str | None = Field(None, pattern=NAME, description="Default: the client's connector for such files.")
    role: Role | None = Field(None, description="Of a new connector, if the client has another.")

    def build_target(self, client: str) -> RequestedDestination:
        return RequestedDestination(client, self.connector, self.vendor, self.role, self.currency, self.timezone)


class ImportReply(JobReply):
    name: str = Field(description="The file's.")
    is_undone: bool
    can_undo: bool


@router.post("/imports", status_code=202, dependencies=ADMIN, openapi_extra=_FILE)
async def import_into_client(
    request: Request, service: ServiceDep, client: _Name, query: Annotated[ClientImportQuery, Query()]
) -> JobReply:
    """Send a file to the client's connector for such files, and create the client and the connector if need be."""
    return await _start_import(request, service, query.build_target(client), query)


@router.post("/imports/preview", dependencies=ADMIN, openapi_extra=_FILE)
async def preview_for_client(
    request: Request, service: ServiceDep, client: _Name, query: Annotated[ClientImportQuery, Query()]
) -> PreviewReply:
    """Say where a file would go and what it would change, and store nothing. The client need not exist."""
    return await _preview(request, service, query.build_target(client), query)


@router.post("/connectors/{connector}/imports", status_code=202, dependencies=ADMIN, openapi_extra=_FILE)
async def start_import(
    request: Request, service: ServiceDep, found: ConnectorDep, query: Annotated[ImportQuery, Query()]
) -> JobReply:
    """Take generic records or the vendor's own export: CSV, TSV, XLSX, JSON, JSON Lines or Parquet, packed or not."""
    return await _start_import(request, service, RequestedDestination(found.client, found.name), query)


@router.post("/connectors/{connector}/imports/preview", dependencies=ADMIN, openapi_extra=_FILE)
async def preview_import(
    request: Request, service: ServiceDep, client: _Name, connector: _Name, query: Annotated[PreviewQuery, Query()]
) -> PreviewReply:
    """Read a file as an import would, and store nothing. The client and the connector need not exist."""
    target = RequestedDestination(client, connector, query.vendor, None, query.currency, query.timezone)
    return await _preview(request, service, target, query)


@router.get("/imports")
def list_imports(
    service: ServiceDep, client_account: ClientDep, query: Annotated[Paging, Query()]
) -> Page[ImportReply]:
    """Past imports, newest first."""
    imports, cursor = paginate_by_offset(query, partial(service.store.imports.list_page, client_account.name))
    return Page(items=list(map(describe_import, imports)), next_cursor=cursor)


@router.delete("/imports/{id}", status_code=202, dependencies=ADMIN + NO_QUERY)
def undo_import(service: ServiceDep, client_account: ClientDep, id: str) -> JobReply:
    """Return each record that the import wrote to its earlier state, unless something newer has replaced it."""
    job = start_undo(service.store, client_account.name, id, datetime.now(UTC))
    return enqueue_job(service, job)


def describe_import(past: PastImport) -> ImportReply:
    assert isinstance(past.job.task, ImportTask)
    can_undo = explain_no_undo(past, datetime.now(UTC)) is None
    return ImportReply(
        **dict(build_job_reply(past.job)), name=past.job.task.name, is_undone=past.is_undone, can_undo=can_undo
    )


@asynccontextmanager
async def receive_file(request: Request, limit: int) -> AsyncIterator[IO[bytes]]:
    with TemporaryFile() as file:
        async for block in read_within_limit(request, limit, "Split the file, and import each part."):
            file.write(block)
        yield file


async def _start_import(
    request: Request, service: Service, target: RequestedDestination, query: ImportQuery
) -> JobReply:
    limit = service.settings.max_file_bytes
    async with receive_file(request, limit) as file:
        job = await run_in_threadpool(accept_file, service.store, target, query.build_upload(), file, limit)
    return enqueue_job(service, job)


async def _preview(
    request: Request, service: Service, target: RequestedDestination, query: ImportQuery
) -> PreviewReply:
    limit = service.settings.max_file_bytes
    async with receive_file(request, limit) as file:
        preview = await run_in_threadpool(preview_file, service.store, target, query.build_upload(), file, limit)
    return build_preview_reply(preview)
