"""Writing the database as a ZIP archive, a block at a time, while others go on writing to it."""

from collections.abc import Iterable, Iterator
from zipfile import ZIP_DEFLATED, ZipFile

import msgspec
from clickhouse_connect.driver.binding import quote_identifier

from app.errors import Conflict, NotFound, StorageUnavailable
from app.store.backup.archive import MANIFEST, ROW_FORMAT, BackupPart, Manifest
from app.store.backup.restore import require_restored
from app.store.clickhouse.client import Database
from app.store.clickhouse.damage import require_undamaged
from app.store.clickhouse.introspect import TableInfo, read_insert_columns, read_tables
from app.store.tables.jobs import ClearTask, DeleteTask, EraseTask, ImportTask, Job, Jobs, ReplayTask, UndoTask
from app.store.tables.registry import TABLES, BackupStage, get_policy


def stream_backup(db: Database) -> Iterator[bytes]:
    """Yield the bytes of a backup. The manifest comes last, so an archive that was cut short has none."""
    require_restored(db)
    require_undamaged(db)
    tables = {name: table for name, table in read_tables(db).items() if table.holds_rows}
    if "jobs" not in tables:
        raise NotFound("There is no data here to back up. Check SALESLEDGER_DATA_DIR or SALESLEDGER_CLICKHOUSE_URL.")
    began_at = db.read_clock()
    migrations = db.select_column(int, "SELECT DISTINCT number FROM schema_migrations ORDER BY 1")
    names = [
        name
        for name in dict.fromkeys([*sorted(tables.keys() - TABLES.keys()), *TABLES])
        if name in tables and name != "schema_migrations"
    ]
    stages = {
        stage: [tables[name] for name in names if get_policy(name).backup_stage is stage] for stage in BackupStage
    }
    jobs = _read_job_versions(db)
    writer = _ArchiveWriter(db)
    yield from writer.add(stages[BackupStage.PROGRESS] + stages[BackupStage.RESULTS])
    late_jobs = _find_late_jobs(db, jobs)
    yield from writer.add(stages[BackupStage.REFERENCED])
    fingerprint = db.select_value(str, "SELECT argMin(key_fingerprint, created_at) FROM installation")
    yield writer.finish(
        Manifest(
            began_at=began_at,
            migrations=migrations,
            key_fingerprint=fingerprint,
            pieces=writer.pieces,
            late_jobs=late_jobs,
        )
    )


def _read_job_versions(db: Database) -> dict[str, int]:
    sql = "SELECT id, max(version) FROM jobs WHERE kind NOT IN ('pull', 'retry') GROUP BY id"
    return dict(db.select(tuple[str, int], sql))


def _find_late_jobs(db: Database, before: dict[str, int]) -> list[Job]:
    """Find the jobs that began during the backup, and that a restore must start again.

    A pull is not among them. Its state was read before its rows, so the next pull reads those rows again.
    """
    moved = [Jobs(db).get(job) for job, version in _read_job_versions(db).items() if version != before.get(job)]
    cleared = [job.address for job in moved if isinstance(job.task, ClearTask)]
    if cleared:
        # No order of reading survives a deletion: the cursor would be kept, and its rows would be gone.
        raise Conflict(f"{cleared[0]} was being cleared during the backup. Back up again.")
    if any(isinstance(job.task, DeleteTask | EraseTask) for job in moved):
        raise Conflict("A buyer, a connector or a client was being deleted during the backup. Back up again.")
    undone = [job.address for job in moved if isinstance(job.task, UndoTask)]
    if undone:
        raise Conflict(f"An import of {undone[0]} was being undone during the backup. Back up again.")
    late = (job for job in moved if job.id not in before and isinstance(job.task, ImportTask | ReplayTask))
    return [Job(id=job.id, address=job.address, task=job.task, created_at=job.created_at) for job in late]


class _ArchiveWriter:
    """A ZIP archive that hands over its bytes as they are made."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._buffer = _Buffer()
        self._zip = ZipFile(self._buffer, "w", ZIP_DEFLATED, compresslevel=1)
        self.pieces: list[BackupPart] = []

    def add(self, tables: Iterable[TableInfo]) -> Iterator[bytes]:
        for table in tables:
            columns = read_insert_columns(self._db, table.name)
            partitions = "SELECT DISTINCT _partition_id FROM {table:Identifier} ORDER BY 1"
            for partition in self._db.select_column(str, partitions, table=table.name):
                part = BackupPart(f"tables/{table.name}/{partition}.tsv", table.name, columns)
                self.pieces.append(part)
                with self._zip.open(part.member, "w", force_zip64=True) as member:
                    for block in _stream_rows(self._db, table, columns, partition):
                        member.write(block)
                        yield self._buffer.take()

    def finish(self, manifest: Manifest) -> bytes:
        self._zip.writestr(MANIFEST, msgspec.json.encode(manifest))
        self._zip.close()
        return self._buffer.take()


def _stream_rows(db: Database, table: TableInfo, columns: list[str], partition: str) -> Iterator[bytes]:
    # Of two rows with one version the later insert wins, and only FINAL still knows which that was.
    sql = f"""
        SELECT {", ".join(map(quote_identifier, columns))}
        FROM {{table:Identifier}} {"FINAL" if "Replacing" in table.engine else ""}
        WHERE _partition_id = {{partition:String}} SETTINGS max_threads = 1, max_block_size = 2048
    """
    lines = tabs = 0
    for block in db.stream(sql, ROW_FORMAT, table=table.name, partition=partition):
        lines += block.count(b"\n")
        tabs += block.count(b"\t")
        yield block
    # A server that fails after it has sent its 200 writes the error among the rows.
    if tabs != lines * (len(columns) - 1):
        raise StorageUnavailable(f"the rows of {table.name} were cut short")


class _Buffer:
    def __init__(self) -> None:
        self._blocks: list[bytes] = []

    def write(self, block: bytes, /) -> int:
        self._blocks.append(block)
        return len(block)

    def take(self) -> bytes:
        blocks = self._blocks
        self._blocks = []
        return b"".join(blocks)

    def flush(self) -> None:
        pass

    close = flush
