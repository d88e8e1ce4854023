"""A client's past imports. They are its import jobs, read beside the jobs that undid them or cleared their data."""

from datetime import timedelta
from typing import NamedTuple

import msgspec
from msgspec.structs import asdict

from app.ledger.accounts import ConnectorAddress
from app.store.clickhouse.client import OF_CONNECTOR, Database
from app.store.tables.jobs import ImportOptions, ImportTask, Job

UNDO_PERIOD = timedelta(days=30)

_JOBS = "FROM jobs FINAL WHERE client = {client:String}"
_HAS_NOT_FAILED = "JSONExtractString(document, 'status') != 'failed'"
_IS_UNDONE = f"""
    id IN (SELECT JSONExtractString(document, 'task', 'import_id') {_JOBS} AND kind = 'undo' AND {_HAS_NOT_FAILED})
"""
_CLEARINGS = f"SELECT connector, max(created_at) AS cleared_at {_JOBS} AND kind = 'clear' GROUP BY connector"
_IMPORTS = f"""
    SELECT *, {_IS_UNDONE} AS is_undone, created_at < cleared_at AS is_cleared
    FROM (SELECT id, client, connector, created_at, document {_JOBS} AND kind = 'import') AS imports
    LEFT JOIN ({_CLEARINGS}) AS clearings USING connector
"""
_STANDING = f"FROM ({_IMPORTS}) WHERE NOT is_undone AND JSONExtractString(document, 'status') = 'succeeded'"


class PastImport(NamedTuple):
    job: Job
    is_undone: bool
    is_cleared: bool


class ImportHistory:
    def __init__(self, db: Database) -> None:
        self._db = db

    def list_page(self, client: str, offset: int, limit: int) -> list[PastImport]:
        """List a client's imports, newest first."""
        return self._select(f"1 ORDER BY created_at DESC, id LIMIT {limit:d} OFFSET {offset:d}", client=client)

    def find(self, client: str, import_id: str) -> PastImport | None:
        return next(iter(self._select("id = {id:String}", client=client, id=import_id)), None)

    def list_undone(self, address: ConnectorAddress) -> list[Job]:
        """List the connector's imports that are undone or being undone, newest first."""
        condition = f"{OF_CONNECTOR} AND is_undone AND NOT is_cleared ORDER BY created_at DESC"
        return [past.job for past in self._select(condition, **asdict(address))]

    def list_uploads_of(self, address: ConnectorAddress, digest: str) -> dict[str, ImportTask]:
        """List the imports of one file, by id."""
        condition = f"{OF_CONNECTOR} AND JSONExtractString(document, 'task', 'digest') = {{digest:String}}"
        jobs = [past.job for past in self._select(condition, digest=digest, **asdict(address))]
        return {job.id: job.task for job in jobs if isinstance(job.task, ImportTask)}

    def read_last_options(self, client: str) -> dict[tuple[str, str], ImportOptions]:
        """Find, for each connector and digest of headers, the options of the last import that worked."""
        sql = f"""
            SELECT connector, JSONExtractString(document, 'task', 'headers_digest') AS headers,
                argMax(JSONExtractRaw(document, 'task', 'options'), created_at)
            {_STANDING} AND headers != '' GROUP BY connector, headers
        """
        found = self._db.select(tuple[str, str, str], sql, client=client)
        return {(name, headers): msgspec.json.decode(text, type=ImportOptions) for name, headers, text in found}

    def list_layouts(self, address: ConnectorAddress, source: str) -> list[str]:
        """List the names of one source's profiles whose rows the connector holds."""
        sql = f"""
            SELECT DISTINCT JSONExtractString(document, 'task', 'profile', 'name') {_STANDING}
            AND {OF_CONNECTOR} AND NOT is_cleared
            AND JSONExtractString(document, 'task', 'profile', 'source') = {{source:String}}
        """
        return self._db.select_column(str, sql, source=source, **asdict(address))

    def _select(self, condition: str, **parameters: str) -> list[PastImport]:
        sql = f"SELECT document, toBool(is_undone), toBool(is_cleared) FROM ({_IMPORTS}) WHERE {condition}"
        found = self._db.select(tuple[str, bool, bool], sql, **parameters)
        return [PastImport(msgspec.json.decode(document, type=Job), *marks) for document, *marks in found]
