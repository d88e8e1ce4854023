"""Stored data that ClickHouse could not read.

At start, ClickHouse moves a part with a missing or truncated file to `detached/`, and then answers every query as if
its rows had never been there.
"""

from dataclasses import dataclass
from functools import cache

from msgspec import Struct

from app.errors import Conflict
from app.logs import log
from app.store.clickhouse.client import Database
from app.store.clickhouse.errors import FIX_DAMAGE, StorageMisconfigured
from app.store.clickhouse.introspect import read_tables
from app.store.clickhouse.migrate import list_own_tables

DAMAGE_CAUSE = "Stored data is damaged, so any figure may be wrong."
_GRANT = "GRANT SELECT ON system.detached_parts"
_BROKEN_PARTS = """
    SELECT table, name, ifNull(partition_id, '') FROM system.detached_parts
    WHERE database = currentDatabase() AND startsWith(name, 'broken') ORDER BY table, name
"""


class BrokenPart(Struct, frozen=True, array_like=True):
    table: str
    name: str
    partition_id: str


@dataclass(frozen=True)
class Damage:
    parts: list[BrokenPart]
    has_failed_read: bool
    """A query of this process has met a corrupt block. A part of the right size is not checked at start."""
    is_checked: bool = True
    """False if the server's user may not list detached parts."""

    @property
    def is_found(self) -> bool:
        return bool(self.parts) or self.has_failed_read


def find_damage(db: Database) -> Damage:
    """List the parts that ClickHouse has set aside as broken."""
    try:
        # The embedded engine sets parts aside only as it opens, so its answer keeps until one is dropped.
        parts = db.cached_select("DETACHED", BrokenPart, _BROKEN_PARTS)
    except StorageMisconfigured as error:
        if error.name != "ACCESS_DENIED":
            raise
        return Damage([], db.has_read_damage, is_checked=False)
    return Damage([part for part in parts if part.table in _list_data_tables()], db.has_read_damage)


def find_corrupt_parts(db: Database) -> list[BrokenPart]:
    """Read every part that is in use, and list those that fail their checksums. Sync Health learns the outcome."""
    sql = "CHECK TABLE {table:Identifier} SETTINGS check_query_single_value_result = 0"
    corrupt = []
    for table in read_tables(db).values():
        if table.holds_rows and table.name in _list_data_tables():
            for name, is_whole, _ in db.select(tuple[str, int, str], sql, table=table.name):
                if not is_whole:
                    corrupt.append(BrokenPart(table.name, name, name.partition("_")[0]))
    db.has_read_damage = bool(corrupt)
    return corrupt


def log_damage(db: Database) -> None:
    """Log any damage. If the table of clients is hit, there may be no Sync Health left to show it."""
    damage = find_damage(db)
    if damage.is_found:
        log.error("storage damaged", tables=sorted({part.table for part in damage.parts}), remedy=FIX_DAMAGE)
    if not damage.is_checked:
        log.warning("storage damage cannot be seen", remedy=f"As an administrator, run: {_GRANT} TO …")


def require_undamaged(db: Database) -> None:
    """Refuse to back up damaged data, whose copy would look whole."""
    if find_damage(db).is_found:
        raise Conflict(f"Stored data is damaged, so no backup was made, and earlier ones are kept. {FIX_DAMAGE}")


def name_partitions(db: Database) -> dict[str, str]:
    """Map a partition's id to `client/connector`, for the tables that are partitioned by connector."""
    sql = "SELECT DISTINCT partitionID(client, name), concat(client, '/', name) FROM connectors"
    return dict(db.select(tuple[str, str], sql))


def accept_damage(db: Database) -> None:
    """Delete the broken parts for good, so that what is left counts as the whole."""
    for part in find_damage(db).parts:
        sql = "ALTER TABLE {table:Identifier} DROP DETACHED PART {name:String} SETTINGS allow_drop_detached = 1"
        db.execute(sql, table=part.table, name=part.name)
    for part in find_corrupt_parts(db):
        # Named in the text, so that the table's remembered answers are forgotten.
        db.execute(f"ALTER TABLE {part.table} DROP PART {{name:String}}", name=part.name)
    db.has_read_damage = False


@cache
def _list_data_tables() -> set[str]:
    return list_own_tables() - {"write_probes"}
