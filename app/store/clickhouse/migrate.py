"""Numbered migrations. Each statement can run twice, so an interrupted one is simply run again."""

import re
from collections.abc import Collection
from functools import partial
from importlib.resources import files
from importlib.resources.abc import Traversable

from app.errors import Conflict
from app.store.clickhouse.client import Database
from app.store.clickhouse.introspect import read_tables
from app.store.clickhouse.locks import run_once
from app.store.clickhouse.replication import KEEP_EMPTY_PARTS, make_replicated
from app.store.views import VIEWS

_CREATED_NAME = re.compile(
    r"^CREATE (?:OR REPLACE |MATERIALIZED )?(?:TABLE|VIEW) (?:IF NOT EXISTS )?(\w+)", re.MULTILINE
)


def list_migrations() -> dict[int, Traversable]:
    folder = files("app.store") / "migrations"
    return {int(file.name[:4]): file for file in folder.iterdir() if file.name.endswith(".sql")}


def list_own_tables() -> set[str]:
    """Name the tables and views that salesledger makes. Any other in its database is the user's."""
    names = {"schema_migrations", *VIEWS}
    for file in list_migrations().values():
        names.update(_CREATED_NAME.findall(file.read_text()))
    return names


def migrate(db: Database, only: Collection[int] | None = None) -> None:
    """Apply the migrations that are missing.

    With `only`, create the tables of an older release, to restore its backup.
    """
    db.create()
    _execute_ddl(
        db,
        "CREATE TABLE IF NOT EXISTS schema_migrations (number UInt32, applied_at DateTime DEFAULT now()) "
        "ENGINE = ReplacingMergeTree ORDER BY number SETTINGS fsync_after_insert = 1, fsync_part_directory = 1",
    )
    known = {number: file for number, file in list_migrations().items() if only is None or number in only}
    applied = _read_applied(db)
    if applied - known.keys():
        raise Conflict("This data was written by a newer salesledger. Upgrade, then start again.")
    for number in sorted(known.keys() - applied):
        _apply(db, number, known[number].read_text())
    if db.is_replicated:
        _keep_empty_parts(db)


def _keep_empty_parts(db: Database) -> None:
    """Make deletions safe in each replicated table, whichever release created it."""
    own_tables = list_own_tables()
    for table in read_tables(db).values():
        if table.name in own_tables and table.holds_rows and KEEP_EMPTY_PARTS not in table.definition:
            db.execute(f"ALTER TABLE {table.name} MODIFY SETTING {KEEP_EMPTY_PARTS}")


def _apply(db: Database, number: int, script: str) -> None:
    statements = [statement for statement in script.split(";\n") if statement.strip()]
    if number == max(list_migrations()):
        statements += [f"CREATE OR REPLACE VIEW {name} AS {query}" for name, query in VIEWS.items()]
    steps = [partial(_execute_ddl, db, statement) for statement in statements]
    record = partial(db.insert, "schema_migrations", ["number"], [(number,)])
    run_once(db, f"migration_{number}", lambda: number in _read_applied(db), [*steps, record])


def _read_applied(db: Database) -> set[int]:
    return set(db.select_column(int, "SELECT number FROM schema_migrations"))


def _execute_ddl(db: Database, statement: str) -> None:
    db.execute(make_replicated(statement) if db.is_replicated else statement)
