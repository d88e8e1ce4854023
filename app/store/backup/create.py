"""Everything in the database as a ZIP archive, made a block at a time while others go on writing."""

from collections.abc import Iterable, Iterator
from zipfile import ZIP_DEFLATED, ZipFile

import msgspec
from clickhouse_connect.driver.binding import quote_identifier

from app.errors import Conflict, NotFound, StorageUnavailable
from app.store.backup.archive import MANIFEST, ROWS, Manifest, Piece
from app.store.backup.restore import require_whole
from app.store.clickhouse.client import Database
from app.store.clickhouse.damage import require_undamaged
from app.store.clickhouse.introspect import Table, tables_of, written_columns
from app.store.tables.jobs import Clear, Import, Job, Jobs, Replay, Undo

# Each table is read at its own moment. What says that work is done is read before the results of that work, so a
# restore may repeat work but cannot skip any. A re-read or a failure is a result while open, and a mark once closed.
# The log comes before the ledger because its writer can catch a log up, but cannot take an entry back.
_MARKS = ("jobs", "pull_states", "inbox_done", "rereads", "failures", "sales_log_marks", "sales_log")
# What the results name is read after them, so that it is there. Every table that is not listed counts as a result.
_NAMED = ("import_journal", "inbox", "inbox_files", "connectors", "clients")


def back_up(db: Database) -> Iterator[bytes]:
    """The manifest comes last, so an archive that was cut short has none."""
    require_whole(db)
    require_undamaged(db)
    tables = {name: table for name, table in tables_of(db).items() if table.holds_rows}
    if "jobs" not in tables:
        raise NotFound("There is no data here to back up. Check SALESLEDGER_DATA_DIR or SALESLEDGER_CLICKHOUSE_URL.")
    began_at = db.now()
    migrations = db.column(int, "SELECT DISTINCT number FROM schema_migrations ORDER BY 1")
    marks, named = ([tables[name] for name in names if name in tables] for names in (_MARKS, _NAMED))
    results = [table for name, table in tables.items() if name not in (*_MARKS, *_NAMED, "schema_migrations")]
    jobs = _job_versions(db)
    writer = _Writer(db)
    yield from writer.add([*marks, *results])
    late_jobs = _late_jobs(db, jobs)
    yield from writer.add(named)
    fingerprint = db.column(str, "SELECT argMin(key_fingerprint, created_at) FROM installation")[0]
    yield writer.finish(
        Manifest(
            began_at=began_at,
            migrations=migrations,
            key_fingerprint=fingerprint,
            pieces=writer.pieces,
            late_jobs=late_jobs,
        )
    )


def _job_versions(db: Database) -> dict[str, int]:
    sql = "SELECT id, max(version) FROM jobs WHERE kind IN ('clear', 'import', 'replay', 'undo') GROUP BY id"
    return dict(db.select(tuple[str, int], sql))


def _late_jobs(db: Database, before: dict[str, int]) -> list[Job]:
    """A late pull needs nothing: the pull state, which was read before its rows, does not claim them."""
    moved = [Jobs(db).get(job) for job, version in _job_versions(db).items() if version != before.get(job)]
    cleared = [job.address for job in moved if isinstance(job.task, Clear)]
    if cleared:
        # No order of reading survives a deletion: the cursor would be kept, and its rows would be gone.
        raise Conflict(f"{cleared[0]} was being cleared during the backup. Back up again.")
    undone = [job.address for job in moved if isinstance(job.task, Undo)]
    if undone:
        raise Conflict(f"An import of {undone[0]} was being undone during the backup. Back up again.")
    late = (job for job in moved if job.id not in before and isinstance(job.task, Import | Replay))
    return [Job(id=job.id, address=job.address, task=job.task, created_at=job.created_at) for job in late]


class _Writer:
    """A ZIP archive that hands over its bytes as they are made."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._outbox = _Outbox()
        self._zip = ZipFile(self._outbox, "w", ZIP_DEFLATED, compresslevel=1)
        self.pieces: list[Piece] = []

    def add(self, tables: Iterable[Table]) -> Iterator[bytes]:
        for table in tables:
            columns = written_columns(self._db, table.name)
            partitions = "SELECT DISTINCT _partition_id FROM {table:Identifier} ORDER BY 1"
            for partition in self._db.column(str, partitions, table=table.name):
                piece = Piece(f"tables/{table.name}/{partition}.tsv", table.name, columns)
                self.pieces.append(piece)
                with self._zip.open(piece.member, "w", force_zip64=True) as member:
                    for block in _rows(self._db, table, columns, partition):
                        member.write(block)
                        yield self._outbox.take()

    def finish(self, manifest: Manifest) -> bytes:
        self._zip.writestr(MANIFEST, msgspec.json.encode(manifest))
        self._zip.close()
        return self._outbox.take()


def _rows(db: Database, table: Table, columns: list[str], partition: str) -> Iterator[bytes]:
    # Of two rows with one version the later insert wins, and only FINAL still knows which that was.
    sql = f"""
        SELECT {", ".join(map(quote_identifier, columns))}
        FROM {{table:Identifier}} {"FINAL" if "Replacing" in table.engine else ""}
        WHERE _partition_id = {{partition:String}} SETTINGS max_threads = 1, max_block_size = 2048
    """
    lines = tabs = 0
    for block in db.stream(sql, ROWS, table=table.name, partition=partition):
        lines = lines + block.count(b"\n")
        tabs = tabs + block.count(b"\t")
        yield block
    # A server that fails after it has sent its 200 writes the error among the rows.
    if tabs != lines * (len(columns) - 1):
        raise StorageUnavailable(f"the rows of {table.name} were cut short")


class _Outbox:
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
