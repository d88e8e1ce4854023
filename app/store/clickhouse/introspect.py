"""What the database says that it holds."""

from msgspec import Struct

from app.store.clickhouse.client import Database

_HERE = "database = currentDatabase()"


class Table(Struct, frozen=True, array_like=True):
    name: str
    engine: str
    definition: str
    feeds: list[str]
    """The materialized views that each insert into it runs."""

    @property
    def holds_rows(self) -> bool:
        return self.engine.endswith("MergeTree")


def tables_of(db: Database) -> dict[str, Table]:
    sql = f"SELECT name, engine, create_table_query, dependencies_table FROM system.tables WHERE {_HERE} ORDER BY name"
    return {table.name: table for table in db.select(Table, sql)}


def written_columns(db: Database, table: str) -> list[str]:
    """Those that an insert gives. ClickHouse works out the others."""
    sql = f"""
        SELECT name FROM system.columns WHERE {_HERE} AND table = {{table:String}}
            AND default_kind IN ('', 'DEFAULT') ORDER BY position
    """
    return db.column(str, sql, table=table)
