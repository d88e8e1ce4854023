"""Numbered migrations. Each statement can run twice, so an interrupted one is simply run again."""

from importlib.resources import files

from app.errors import Conflict
from app.store.database import Database


def migrate(db: Database) -> None:
    db.create()
    db.execute(
        "CREATE TABLE IF NOT EXISTS schema_migrations (number UInt32, applied_at DateTime DEFAULT now()) "
        "ENGINE = ReplacingMergeTree ORDER BY number SETTINGS fsync_after_insert = 1, fsync_part_directory = 1"
    )
    folder = files("app.store") / "migrations"
    known = {int(file.name[:4]): file for file in folder.iterdir() if file.name.endswith(".sql")}
    applied = set(db.column(int, "SELECT number FROM schema_migrations"))
    if applied - known.keys():
        raise Conflict("This data was written by a newer salesledger. Upgrade, then start again.")
    for number in sorted(known.keys() - applied):
        for statement in known[number].read_text().split(";\n"):
            if statement.strip():
                db.execute(statement)
        db.insert("schema_migrations", ["number"], [(number,)])
