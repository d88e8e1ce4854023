"""Jobs: starting them, and following them."""

import asyncio
from datetime import datetime
from tempfile import TemporaryFile
from typing import Annotated

from fastapi import APIRouter, Query, Request
from pydantic import BaseModel, Field

from app.ledger.accounts import Connector
from app.pipeline.uploads import accept_upload
from app.reports.fields import Currency
from app.reports.health import Progress
from app.routers.bodies import JsonRoute, limited, raw_body
from app.routers.service import ADMIN, OnlyClient, Service, TheConnector, TheService
from app.routers.shapes import NO_QUERY, Strict, Zone
from app.store.jobs import Absent, Import, Job, JobStatus, Replay, Task

router = APIRouter(prefix="/v1", tags=["Jobs"], route_class=JsonRoute)
_CONNECTOR = "/clients/{client}/connectors/{connector}"


class JobReply(BaseModel):
    id: str
    kind: str
    client: str
    connector: str
    created_at: datetime
    status: JobStatus
    progress: Progress
    rows_written: int
    rows_rejected: int
    error: str | None
    warnings: list[str]
    mapping: dict[str, str] | None = Field(description="The column that an import reads for each field.")
    unused_columns: list[str] | None


class ImportQuery(Strict):
    map: list[str] = Field([], description="field=Column, for a column that is not named after its field.")
    absent: Absent | None = Field(None, description="What to do with stored lines that the file lacks.")
    legacy: bool = Field(False, description="The lines are order totals from an earlier system.")
    currency: Currency | None = Field(None, description="Of lines that state none. Default: the client's.")
    timezone: Zone | None = Field(None, description="Of times without an offset. Default: the connector's.")


class ReplayRequest(Strict):
    full: bool = Field(False, description="Every customer, not only those of the last 400 days.")
    customer: str | None = Field(None, pattern="^[0-9a-f]{64}$", description="One `customer_identity_sha`.")


@router.post(
    f"{_CONNECTOR}/imports",
    status_code=202,
    dependencies=ADMIN,
    openapi_extra=raw_body("application/octet-stream"),
)
async def start_import(
    request: Request, service: TheService, found: TheConnector, query: Annotated[ImportQuery, Query()]
) -> JobReply:
    """Takes a CSV, JSON, JSON Lines or Parquet file of generic records, gzipped or not."""
    limit = service.settings.max_file_bytes
    with TemporaryFile() as file:
        async for block in limited(request, limit, "Split the file, and import each part."):
            file.write(block)
        job = await asyncio.to_thread(
            accept_upload,
            service.store,
            found,
            file,
            limit,
            pairs=query.map,
            **query.model_dump(exclude={"map"}),
        )
    service.wake(job.address)
    return _reply(job)


@router.post(f"{_CONNECTOR}/replays", status_code=202, dependencies=ADMIN + NO_QUERY)
def start_replay(service: TheService, found: TheConnector, wanted: ReplayRequest | None = None) -> JobReply:
    """Classifies stored rows afresh, and writes those that change."""
    return start(service, found, Replay(**wanted.model_dump()) if wanted else Replay())


@router.get("/jobs/{id}", dependencies=NO_QUERY)
def read_job(service: TheService, only: OnlyClient, id: str) -> JobReply:
    return _reply(service.store.jobs.get(id, only))


def start(service: Service, connector: Connector, task: Task) -> JobReply:
    job = service.store.jobs.save(Job(address=connector.address, task=task))
    service.wake(job.address)
    return _reply(job)


def _reply(job: Job) -> JobReply:
    upload = job.task if isinstance(job.task, Import) else None
    return JobReply(
        id=job.id,
        kind=job.kind,
        client=job.address.client,
        connector=job.address.connector,
        created_at=job.created_at,
        status=job.status,
        progress=Progress(done=job.done, total=job.total),
        rows_written=job.rows_written,
        rows_rejected=job.rows_rejected,
        error=job.error,
        warnings=job.warnings,
        mapping=upload and upload.mapping,
        unused_columns=upload and upload.unused_columns,
    )
