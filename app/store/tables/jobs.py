"""Work that takes more than one step, and how far it has got."""

import secrets
import uuid
from datetime import UTC, date, datetime
from decimal import Decimal
from enum import StrEnum

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, replace

from app.errors import NotFound
from app.files.profile import Profile
from app.ledger.accounts import ConnectorAddress, get_client_address
from app.ledger.erasure import Buyer
from app.ledger.models import AbsentAction
from app.messages import Message
from app.store.clickhouse.client import OF_CONNECTOR, Database
from app.store.clickhouse.mutations import delete_rows


class JobStatus(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"


class ImportOptions(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What the user said about how a file is to be read. A connector remembers these for the file's headers."""

    profile: str | None = None
    map: tuple[str, ...] = ()
    rule: tuple[str, ...] = ()
    currency: str | None = None
    timezone: str | None = None
    date_order: str | None = None
    decimal_mark: str | None = None


class ImportTask(Struct, frozen=True, kw_only=True, tag="import"):
    digest: str
    """The same for two uploads of one file."""
    name: str = ""
    file_kind: str | None = None
    """The title of the vendor's kind of file, or None for generic records."""
    mapping: dict[str, str]
    profile: Profile | None = None
    """How generic records are read from this very file."""
    unused_columns: list[str]
    headers_digest: str = ""
    """The same for two files with the same headers. It is empty for an import that kept no journal to undo it by."""
    options: ImportOptions = ImportOptions()
    remembered: ImportOptions = ImportOptions()
    """The part of the options that came from an earlier import."""
    absent: AbsentAction | None = None
    legacy: bool = False
    # Fixed at the upload, so that reading the file again gives the same rows.
    currency: str
    timezone: str
    date_order: str | None = None
    decimal_mark: str | None = None

    # Known once the file has been read.
    formats: dict[str, str] = {}
    currencies: tuple[str, ...] = ()
    """Of its sales, where it has any."""
    ad_days: tuple[date, date] | None = None
    """The first and last day of its ad metrics, where it has any."""
    lines: int = 0
    skipped: int = 0
    chunking: str = ""
    """How its lines fall into chunks. A job's progress holds only while this stays the same."""


class UndoTask(Struct, frozen=True, kw_only=True, tag="undo"):
    import_id: str


class ReplayTask(Struct, frozen=True, kw_only=True, tag="replay"):
    full: bool = False
    customer: str | None = None
    restates: bool = False
    """It applies changed options to the stored rows."""
    new_rules: int = 0
    """The version of the classifier whose arrival it was started for."""


class RetryTask(Struct, frozen=True, tag="retry"):
    pass


class ClearTask(Struct, frozen=True, tag="clear"):
    pass


class EraseTask(Struct, frozen=True, kw_only=True, tag="erase"):
    """It is emptied when the work is done, since it names the buyer."""

    buyer: Buyer | None = None
    salt: str = ""
    """Makes the same pseudonyms if the job is started again. Without it, they cannot be traced back."""
    hashes: dict[str, list[str]] | None = None
    """All of the buyer's hashes in each connector, once they have been found."""
    emails: tuple[str, ...] = ()
    """Those of them that are of emails."""


class DeleteTask(Struct, frozen=True, kw_only=True, tag="delete"):
    """It is emptied when the work is done, since it names what was deleted."""

    client: str = ""
    connectors: tuple[str, ...] = ()
    is_whole_client: bool = False

    def covers(self, address: ConnectorAddress) -> bool:
        return address.client == self.client and (self.is_whole_client or address.connector in self.connectors)


class PullKind(StrEnum):
    CHANGES = "changes"
    HISTORY = "history"
    """The changes, and the days that a first pull takes."""
    DAILY = "daily"
    """The changes, late reversals, and recent days."""
    BACKFILL = "backfill"
    REREAD = "reread"
    METRICS = "figures"
    """The daily metrics of a vendor that has no orders. Other pulls end with them."""


class PullTask(Struct, frozen=True, kw_only=True, tag="pull"):
    purpose: PullKind
    days: tuple[date, date] | None = None
    """The first and last day to read and replace."""
    is_scheduled: bool = False
    confirmed_hold: str = ""
    """The id of the held removal that has been confirmed."""

    # How far it has got.
    phase: int = 0
    began_at: datetime | None = None
    records: int = 0
    stride: int = 8
    metric_days_read: int = msgspec.field(default=0, name="figure_days")

    # What its slices have found missing.
    missing_sets: tuple[str, ...] = ()
    empty_days: tuple[date, ...] = ()
    vanished_campaigns: tuple[str, ...] = ()


Task = ClearTask | DeleteTask | EraseTask | ImportTask | PullTask | ReplayTask | RetryTask | UndoTask


class Job(Struct, frozen=True, kw_only=True):
    id: str = msgspec.field(default_factory=lambda: uuid.uuid4().hex)
    address: ConnectorAddress
    task: Task
    created_at: datetime = msgspec.field(default_factory=lambda: datetime.now(UTC))
    status: JobStatus = JobStatus.QUEUED
    done: int = 0
    total: int | None = None
    rows_written: int = 0
    rows_rejected: int = 0
    rows_removed: int = 0
    amounts_removed: dict[str, Decimal] = {}
    """The net revenue of the removed rows, by currency."""
    error: Message | None = None
    warnings: list[Message] = []
    attempts: int = 0
    """How often it has been started since it last made progress."""
    version: int = 0

    @property
    def kind(self) -> str:
        return str(self.task.__struct_config__.tag)

    @property
    def is_open(self) -> bool:
        return self.status in (JobStatus.QUEUED, JobStatus.RUNNING)


class Jobs:
    def __init__(self, db: Database) -> None:
        self._db = db

    def save(self, job: Job) -> Job:
        job = replace(job, version=job.version + 1)
        record = job.id, job.kind, job.is_open, job.created_at, msgspec.json.encode(job).decode(), job.version
        columns = ["id", "kind", "is_open", "created_at", "document", "version"]
        self._db.insert("jobs", columns, [record], **asdict(job.address))
        return job

    def get(self, job_id: str, client: str | None = None) -> Job:
        found = self._select("id = {id:String}", id=job_id)
        if found and client in (None, found[0].address.client):
            return found[0]
        raise NotFound("There is no such job. Use the id in the reply that started it.")

    def list_open(self, address: ConnectorAddress | None = None) -> list[Job]:
        """List unfinished jobs, oldest first."""
        if address is None:
            return self._select("is_open")
        return self._select(f"is_open AND {OF_CONNECTOR}", **asdict(address))

    def list_of_kind(self, address: ConnectorAddress, kind: str) -> list[Job]:
        """List the jobs of one kind that have not expired."""
        return self._select(f"{OF_CONNECTOR} AND kind = {{kind:String}}", kind=kind, **asdict(address))

    def list_unfinished_removals(self) -> list[Job]:
        """List the erasures and deletions that are open or have failed."""
        return self._select("kind IN ('erase', 'delete') AND JSONExtractString(document, 'status') != 'succeeded'")

    def delete_old_versions(self, job_id: str) -> None:
        condition = "id = {id:String} AND version < {version:UInt64}"
        delete_rows(self._db, "jobs", condition, id=job_id, version=self.get(job_id).version)

    def list_newest(self, client: str, offset: int, limit: int) -> list[Job]:
        sql = f"""
            SELECT document FROM jobs FINAL WHERE client = {{client:String}}
            ORDER BY created_at DESC, id LIMIT {limit:d} OFFSET {offset:d}
        """
        return [msgspec.json.decode(document, type=Job) for document in self._db.select_column(str, sql, client=client)]

    def _select(self, condition: str, **parameters: str) -> list[Job]:
        sql = f"SELECT document FROM jobs FINAL WHERE {condition} ORDER BY created_at, id"
        found = self._db.cached_select("jobs", tuple[str], sql, **parameters)
        return [msgspec.json.decode(document, type=Job) for (document,) in found]


def make_erasure_job(client: str, buyer: Buyer) -> Job:
    return Job(address=get_client_address(client), task=EraseTask(buyer=buyer, salt=secrets.token_hex()))
