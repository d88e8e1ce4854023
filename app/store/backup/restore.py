"""Filling an empty database from a backup."""

import uuid

from app.errors import Conflict
from app.store.backup.archive import ROW_FORMAT, Archive
from app.store.clickhouse.client import Database
from app.store.clickhouse.introspect import TableInfo, read_tables
from app.store.clickhouse.migrate import migrate
from app.store.tables.jobs import Jobs
from app.store.tables.registry import get_policy

# A view with this prefix exists from a restore's first write to its last.
_UNFINISHED = "unfinished_restore_"
# A service that was started, and never used, has written these.
_NO_DATA = ("schema_migrations", "installation", "write_probes")


def require_restored(db: Database) -> None:
    if _is_unfinished(db):
        raise Conflict(
            "A restore into this store has not finished, so its data is incomplete. "
            "Wait for it, or run `salesledger restore` again."
        )


def require_empty(db: Database) -> None:
    """Refuse a store that has data. What an interrupted restore has left does not count."""
    db.create()
    if _is_unfinished(db):
        return
    tables = read_tables(db)
    is_foreign = bool(tables) and "schema_migrations" not in tables
    stored = (name for name, table in tables.items() if not table.engine.endswith("View") and name not in _NO_DATA)
    if is_foreign or any(
        db.select_column(int, "SELECT 1 FROM {table:Identifier} LIMIT 1", table=name) for name in stored
    ):
        raise Conflict(
            "This store is not empty, and a restore replaces nothing. "
            "Point SALESLEDGER_DATA_DIR at a new folder, or SALESLEDGER_CLICKHOUSE_URL at a new database."
        )


def restore(db: Database, archive: Archive) -> list[str]:
    """Restore a backup, and return the names of any tables that were left out because no migration creates them."""
    require_empty(db)
    earlier = read_tables(db)
    mark = _UNFINISHED + uuid.uuid4().hex
    db.execute(f"CREATE VIEW {mark} AS SELECT 1")
    for name in earlier:
        _drop(db, name)
    migrate(db, only=archive.manifest.migrations)
    tables = read_tables(db)
    stored = {piece.table for piece in archive.manifest.pieces}
    for name in sorted(stored, key=lambda name: (get_policy(name).restore_rank, name)):
        if name in tables:
            _fill_table(db, archive, tables[name], [tables[view] for view in tables[name].feeds])
    migrate(db)
    for job in archive.manifest.late_jobs:
        Jobs(db).save(job)
    _drop(db, mark)
    return sorted(stored - tables.keys())


def _fill_table(db: Database, archive: Archive, table: TableInfo, views: list[TableInfo]) -> None:
    # What the views wrote is in the backup. Left in place, they would log every row again, as of today.
    for view in views:
        _drop(db, view.name)
    for piece in archive.manifest.pieces:
        if piece.table == table.name:
            for block in archive.read_blocks(piece):
                db.write(table.name, piece.columns, block, ROW_FORMAT)
    for view in views:
        db.execute(view.definition)


def _drop(db: Database, name: str) -> None:
    db.execute("DROP TABLE {table:Identifier} SYNC", table=name)


def _is_unfinished(db: Database) -> bool:
    return bool(db.select_column(str, f"SHOW TABLES LIKE '{_UNFINISHED}%'"))
