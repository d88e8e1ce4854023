"""Jobs: starting them, and following them."""

from datetime import date, datetime
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from app.ledger.accounts import Connector
from app.messages import spell
from app.pipeline.imports.detect_layout import describe_kind
from app.pipeline.imports.options import list_options
from app.pipeline.queue import make_job_call
from app.reports.common.types import Money
from app.reports.health.report import Progress
from app.routers.common.body_limits import JsonRoute
from app.routers.common.dependencies import ADMIN, ClientDep, ConnectorDep, KeyScope, Service, ServiceDep
from app.routers.common.paging import Page, Paging, paginate_by_offset
from app.routers.common.schemas import NO_QUERY, Strict
from app.store.tables.jobs import ImportTask, Job, JobStatus, ReplayTask, Task

router = APIRouter(prefix="/v1", tags=["Jobs"], route_class=JsonRoute)
_CONNECTOR = "/clients/{client}/connectors/{connector}"


class JobReply(BaseModel):
    id: str
    kind: str
    client: str = Field(description="Empty for the deletion of a client.")
    connector: str = Field(description="Empty for an erasure or a deletion.")
    created_at: datetime
    status: JobStatus
    progress: Progress
    rows_written: int
    rows_rejected: int
    rows_removed: int = Field(description="The rows that a pull removed, because the vendor no longer has them.")
    amounts_removed: dict[str, Money] = Field(description="Their net revenue, by currency.")
    error: str | None
    warnings: list[str]
    mapping: dict[str, str] | None = Field(description="The column that an import reads for each field.")
    unused_columns: list[str] | None
    remembered: list[str] | None = Field(description="Options that came from the last file with these headers.")
    file_kind: str | None = Field(description="What an import took its file for.")
    formats: dict[str, str] | None = Field(description="Of the `file` and of each field, once the file is read.")
    currencies: list[str] | None = Field(description="Of an import's sales, once the file is read.")
    ad_days: tuple[date, date] | None = Field(description="The first and last day of an import's ad metrics.")
    lines: int | None
    lines_skipped: int | None = Field(description="Titles, blank rows, totals, and events that carry no money.")


class ReplayRequest(Strict):
    full: bool = Field(False, description="Every customer, not only those of the last 400 days.")
    customer: str | None = Field(None, pattern="^[0-9a-f]{64}$", description="One `customer_identity_sha`.")


@router.post(f"{_CONNECTOR}/replays", status_code=202, dependencies=ADMIN + NO_QUERY)
def start_replay(service: ServiceDep, found: ConnectorDep, wanted: ReplayRequest | None = None) -> JobReply:
    """Classify stored rows afresh, and write those that change."""
    return start_job(service, found, ReplayTask(**wanted.model_dump()) if wanted else ReplayTask())


@router.get("/clients/{client}/jobs")
def list_jobs(service: ServiceDep, client_account: ClientDep, query: Annotated[Paging, Query()]) -> Page[JobReply]:
    """The client's jobs that have not expired, newest first."""
    jobs, cursor = paginate_by_offset(query, partial(service.store.jobs.list_newest, client_account.name))
    return Page(items=list(map(build_job_reply, jobs)), next_cursor=cursor)


@router.get("/jobs/{id}", dependencies=NO_QUERY)
def read_job(service: ServiceDep, only: KeyScope, id: str) -> JobReply:
    return build_job_reply(service.store.jobs.get(id, only))


def start_job(service: Service, connector: Connector, task: Task) -> JobReply:
    return enqueue_job(service, service.store.jobs.save(Job(address=connector.address, task=task)))


def enqueue_job(service: Service, job: Job) -> JobReply:
    service.enqueue(make_job_call(job))
    return build_job_reply(job)


def build_job_reply(job: Job) -> JobReply:
    upload = job.task if isinstance(job.task, ImportTask) else None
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
        rows_removed=job.rows_removed,
        amounts_removed=job.amounts_removed,
        error=spell(job.error) if job.error else None,
        warnings=list(map(spell, job.warnings)),
        mapping=upload and upload.mapping,
        unused_columns=upload and upload.unused_columns,
        remembered=upload and list(map(str, list_options(upload.remembered))),
        file_kind=upload and describe_kind(upload),
        formats=upload and upload.formats,
        currencies=upload and list(upload.currencies),
        ad_days=upload and upload.ad_days,
        lines=upload and upload.lines,
        lines_skipped=upload and upload.skipped,
    )
