"""Changing and deleting stored rows in place.

A mutation rewrites whole parts, so none is begun unless some row matches. ClickHouse keeps its text on disk, so it
must not name what it is meant to erase.
"""

from typing import Any

from app.store.clickhouse.client import Database

_SETTINGS = "SETTINGS mutations_sync = 2, allow_nondeterministic_mutations = 1"


def has_rows(db: Database, table: str, condition: str, /, **parameters: Any) -> bool:
    return bool(db.select_column(int, f"SELECT 1 FROM {table} WHERE {condition} LIMIT 1", **parameters))


def delete_rows(db: Database, table: str, condition: str, /, **parameters: Any) -> None:
    if has_rows(db, table, condition, **parameters):
        db.execute(f"ALTER TABLE {table} DELETE WHERE {condition} {_SETTINGS}", **parameters)


def update_rows(db: Database, table: str, assignments: str, condition: str, /, **parameters: Any) -> None:
    if has_rows(db, table, condition, **parameters):
        db.execute(f"ALTER TABLE {table} UPDATE {assignments} WHERE {condition} {_SETTINGS}", **parameters)
