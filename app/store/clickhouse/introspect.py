"""Asking ClickHouse which tables and columns it holds."""

from msgspec import Struct

from app.store.clickhouse.client import Database

_HERE = "database = currentDatabase()"


class TableInfo(Struct, frozen=True, array_like=True):
    name: str
    engine: str
    definition: str
    feeds: list[str]
    """The materialized views that each insert into it runs."""

    @property
    def holds_rows(self) -> bool:
        return self.engine.endswith("MergeTree")


def read_tables(db: Database) -> dict[str, TableInfo]:
    sql = f"SELECT name, engine, create_table_query, dependencies_table FROM system.tables WHERE {_HERE} ORDER BY name"
    return {table.name: table for table in db.select(TableInfo, sql)}


def read_insert_columns(db: Database, table: str) -> list[str]:
    """List the columns that an insert gives. ClickHouse computes the others."""
    sql = f"""
        SELECT name FROM system.columns WHERE {_HERE} AND table = {{table:String}}
            AND default_kind IN ('', 'DEFAULT') ORDER BY position
    """
    return db.select_column(str, sql, table=table)
