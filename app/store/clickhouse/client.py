"""A pool of ClickHouse clients, embedded or remote, that reads and writes typed records."""

import time
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path
from typing import IO, Any, TypeVar, cast
from urllib.parse import urlsplit

import clickhouse_connect
import msgspec
from clickhouse_connect.driver.binding import quote_identifier
from clickhouse_connect.driver.client import Client
from clickhouse_connect.driver.exceptions import ClickHouseError, DatabaseError
from clickhouse_connect.driver.httpclient import HttpClient
from msgspec import Struct
from msgspec.structs import astuple
from urllib3 import Timeout
from urllib3.exceptions import HTTPError

from app.batching import split_by_weight
from app.errors import StorageUnavailable
from app.store.clickhouse.errors import DAMAGE_ERRORS, StorageMisconfigured, translate_error
from app.store.clickhouse.replication import ANOTHER_INSERT, SETTINGS_BY_ENGINE
from app.store.clickhouse.requirements import require_grants, require_supported_version

T = TypeVar("T")

TIME = "DateTime64(6, 'UTC')"
_FORMAT = "JSONCompactEachRow"
_DEFAULT_NAME = "salesledger"
MAX_QUERY_BYTES = 2 << 30
_SETTINGS = {
    # Decimals cross as text in both directions, so no amount is ever a float.
    "output_format_json_quote_decimals": 1,
    "output_format_json_quote_64bit_integers": 0,
    "output_format_json_named_tuples_as_objects": 0,
    "input_format_json_named_tuples_as_objects": 0,
    # Escaping slashes makes stored deliveries slow to read back, since their base64 is full of them.
    "output_format_json_escape_forward_slashes": 0,
    "output_format_arrow_compression_method": "none",
    "date_time_output_format": "iso",
    "date_time_input_format": "best_effort",
    # No record has a gap to fill and no block repeats a key. Looking for either doubles an insert's cost.
    "input_format_null_as_default": 0,
    "input_format_defaults_for_omitted_fields": 0,
    "optimize_on_insert": 0,
    # One thread parses a block in time, and leaves the other cores to the Python that prepares the next.
    "input_format_parallel_parsing": 0,
    # An insert must be on disk when it returns, and one block, so that it lands whole or not at all.
    "async_insert": 0,
    "max_insert_block_size": 1 << 30,
    "min_insert_block_size_rows": 1 << 30,
    "min_insert_block_size_bytes": 0,
    # Rows that are sent again after a deletion must land, and a server may drop a block that repeats an earlier one.
    "insert_deduplicate": 0,
    "deduplicate_insert": "disable",
    "deduplicate_insert_select": "disable",
    "deduplicate_blocks_in_dependent_materialized_views": 0,
    # Large groupings and sorts wait on disk, so that only a query that has gone wrong meets the limit.
    "max_memory_usage": MAX_QUERY_BYTES,
    "max_bytes_before_external_group_by": 256 << 20,
    "max_bytes_before_external_sort": 256 << 20,
    # Most reads are of a few small parts, where handing each to another thread costs more than reading it.
    "local_filesystem_read_method": "pread",
}
# ClickHouse's native Arrow writer takes two thirds of the time of chDB's default one. Recent servers always use it.
_EMBEDDED = {"output_format_arrow_use_native_writer": 1}
# A server refuses a bound value of more than 128 KiB.
_MAX_BOUND_CHARACTERS = 100_000
_MAX_EMBEDDED_IDS = 200_000
_MAX_CACHED_RESULTS = 2_000
# Read timeouts: the short one is for an insert or a look-up, and the long one for a report or a merge.
_SHORT_SECONDS = 30
_LONG_SECONDS = 300
_CONNECT_SECONDS = 10


class Database:
    def __init__(self, name: str, connect: Callable[[dict[str, Any]], Client], *, is_shared: bool) -> None:
        self._name = name
        self._connect = connect
        # A chDB client runs one query at a time, so each thread takes its own.
        self._idle: list[Client] = []
        self.is_shared = is_shared
        self.has_read_damage = False
        self._engine = ""
        self._cache: dict[str, dict[object, list[Any]]] = {}

    @classmethod
    def open_embedded(cls, folder: Path, name: str = _DEFAULT_NAME) -> "Database":
        def connect(settings: dict[str, Any]) -> Client:
            return clickhouse_connect.get_client(interface="chdb", path=str(folder), settings=settings | _EMBEDDED)

        return cls(name, connect, is_shared=False)

    @classmethod
    def open_remote(cls, url: str) -> "Database":
        parts = urlsplit(url)

        def connect(settings: dict[str, Any]) -> Client:
            return clickhouse_connect.get_client(
                dsn=parts._replace(path="").geturl(),
                # The driver ignores the scheme. Left to itself, it uses TLS on ports 443 and 8443 only.
                interface="https" if parts.scheme == "https" else None,
                # Each thread takes a client of its own. The pool that they would share keeps only 8 connections.
                dedicated_pool=True,
                settings=settings,
                autogenerate_session_id=False,
                send_receive_timeout=_SHORT_SECONDS,
            )

        return cls(parts.path.strip("/") or _DEFAULT_NAME, connect, is_shared=True)

    @property
    def is_replicated(self) -> bool:
        return self._engine == "Replicated"

    def create(self) -> None:
        """Create the database if it is missing. On a server, also check the version and learn the engine."""
        if not self.is_shared:
            with self._borrow_client() as client:
                self._create_if_missing(client)
        elif not self._engine:
            # With no settings, because a server that is too old would refuse them before it told its version.
            with _translate_errors(), closing(self._connect({})) as client:
                require_supported_version(client)
                self._create_if_missing(client)
                sql = "SELECT engine FROM system.databases WHERE name = {name:String}"
                self._engine = str(client.command(sql, {"name": self._name}))
            # Clients keep the settings that they were made with.
            self.close()

    def _create_if_missing(self, client: Client) -> None:
        client.database = None
        # A user who may not create databases can still be given one.
        if not client.command(f"EXISTS DATABASE {quote_identifier(self._name)}"):
            client.command(f"CREATE DATABASE IF NOT EXISTS {quote_identifier(self._name)}")

    def require_grants(self) -> None:
        """Refuse a server's user who lacks a grant that the service needs."""
        if self.is_shared:
            with self._borrow_client() as client:
                require_grants(client, self._name)

    def select(self, shape: type[T], sql: str, /, **parameters: Any) -> list[T]:
        """Run a query, and decode each row as `shape`: a tuple type, or an array-like struct in the columns' order."""
        return self._select(shape, sql, parameters, _LONG_SECONDS)

    def select_bytes(self, sql: str, fmt: str, /, **parameters: Any) -> bytes:
        with self._borrow_client(_LONG_SECONDS) as client:
            return client.raw_query(sql, parameters, fmt=fmt)

    def split_ids(self, ids: Iterable[str]) -> Iterator[str]:
        """Encode ids for `IDS`, in as few values as this database can bind."""
        if self.is_shared:
            yield from map(encode_ids, split_for_binding(ids))
        else:
            yield from map(encode_ids, split_by_weight(ids, _MAX_EMBEDDED_IDS))

    def select_by_ids(self, shape: type[T], sql: str, ids: Iterable[str], /, **parameters: Any) -> list[T]:
        """Run a query that binds `ids`, as many times as it takes to bind them all."""
        return [row for batch in self.split_ids(ids) for row in self.select(shape, sql, ids=batch, **parameters)]

    def stream(self, sql: str, fmt: str, /, **parameters: Any) -> Iterator[bytes]:
        """Stream a result of any size, a block of bytes at a time."""
        with self._borrow_client(_LONG_SECONDS) as client, client.raw_stream(sql, parameters, fmt=fmt) as reply:
            while block := cast(IO[bytes], reply).read(1 << 20):
                yield block

    def select_in_blocks(self, shape: type[T], sql: str, /, **parameters: Any) -> Iterator[list[T]]:
        """Run a query of any size as `select` does, and give its rows some at a time."""
        decoder = msgspec.json.Decoder(dict[str, shape], strict=False)  # type: ignore[valid-type]
        rest = b""
        # For an embedded database, the driver streams this format, and would hold all of a compact one in memory.
        for block in self.stream(f"SELECT tuple(*) AS row FROM ({sql})", "JSONEachRow", **parameters):
            lines, _, rest = (rest + block).rpartition(b"\n")
            yield [line["row"] for line in decoder.decode_lines(lines)]
        if rest:
            raise StorageUnavailable("a reply was cut short")

    def select_column(self, shape: type[T], sql: str, /, **parameters: Any) -> list[T]:
        return [value for (value,) in self.select(tuple[shape], sql, **parameters)]  # type: ignore[valid-type]

    def select_value(self, shape: type[T], sql: str, /, **parameters: Any) -> T:
        """Run a query that gives exactly one value."""
        [value] = self.select_column(shape, sql, **parameters)
        return value

    def cached_select(self, tables: str, shape: type[T], sql: str, /, **parameters: Hashable) -> Sequence[T]:
        """Run a small query over `tables`, whose names are separated by spaces.

        An embedded database has no other writer, so the result is cached until this process writes to one of them.
        """
        # A write drops this dictionary, and with it any answer that was being read at the time.
        cache = {} if self.is_shared else self._cache.setdefault(tables, {})
        key = (sql, *parameters.items())
        found = cache.get(key)
        if found is None:
            found = self._select(shape, f"{sql} SETTINGS max_threads = 1", parameters, _SHORT_SECONDS)
            if len(cache) < _MAX_CACHED_RESULTS:
                cache[key] = found
        return found

    def insert(
        self, table: str, columns: Sequence[str], records: Sequence[Struct | tuple[object, ...]], **shared: object
    ) -> None:
        """Write tuples or array-like structs in the order of `columns`, with the `shared` values in each."""
        rows = [(*(astuple(record) if isinstance(record, Struct) else record), *shared.values()) for record in records]
        self.write(table, [*columns, *shared], msgspec.json.Encoder().encode_lines(rows))

    def write(self, table: str, columns: Sequence[str], lines: bytes, fmt: str = _FORMAT) -> None:
        """Insert encoded rows, by default one JSON array on each line.

        The insert lands whole or not at all, and is on disk when this returns.
        """
        if lines:
            try:
                with self._borrow_client() as client:
                    _insert_with_retry(client, table, columns, lines, fmt)
            finally:
                self._invalidate_cache(table)

    def execute(self, sql: str, /, **parameters: Any) -> None:
        try:
            with self._borrow_client(_LONG_SECONDS) as client:
                client.command(sql, parameters)
        finally:
            self._invalidate_cache(sql)

    def _invalidate_cache(self, written: str) -> None:
        """Drop the cached results of the tables that `written` names. It is a table's name, or a whole statement."""
        for tables in list(self._cache):
            if any(table in written for table in tables.split()):
                self._cache.pop(tables, None)

    def read_clock(self) -> datetime:
        """Read ClickHouse's time, which is the one clock that every process shares."""
        return self._select(tuple[datetime], "SELECT now64(6)", {}, _SHORT_SECONDS)[0][0]

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def _select(self, shape: type[T], sql: str, parameters: dict[str, Any], seconds: float) -> list[T]:
        with self._borrow_client(seconds) as client:
            reply = client.raw_query(sql, parameters, fmt=_FORMAT)
        return msgspec.json.Decoder(shape, strict=False).decode_lines(reply)

    @contextmanager
    def _borrow_client(self, seconds: float = _SHORT_SECONDS) -> Iterator[Client]:
        with self._note_damage(), _translate_errors():
            try:
                client = self._idle.pop()
            except IndexError:
                client = self._connect(_SETTINGS | SETTINGS_BY_ENGINE.get(self._engine, {}))
            client.database = self._name
            if isinstance(client, HttpClient):
                client.timeout = Timeout(connect=_CONNECT_SECONDS, read=seconds)
            try:
                yield client
            finally:
                self._idle.append(client)

    @contextmanager
    def _note_damage(self) -> Iterator[None]:
        try:
            yield
        except StorageMisconfigured as error:
            if error.name in DAMAGE_ERRORS:
                self.has_read_damage = True
            raise


@contextmanager
def _translate_errors() -> Iterator[None]:
    try:
        yield
    except (ClickHouseError, HTTPError, OSError) as error:
        raise translate_error(error) from error


def _insert_with_retry(client: Client, table: str, columns: Sequence[str], lines: bytes, fmt: str) -> None:
    """Insert, and retry while a replicated table refuses because the insert before awaits its quorum."""
    deadline = time.monotonic() + _SHORT_SECONDS
    while True:
        try:
            client.raw_insert(table, columns, lines, fmt=fmt)
            return
        except DatabaseError as error:
            if error.name != ANOTHER_INSERT or time.monotonic() > deadline:
                raise
        time.sleep(0.02)


def split_for_binding(values: Iterable[str]) -> Iterator[list[str]]:
    """Sort the values, and split them into lists that are each small enough to bind to a query."""
    batch: list[str] = []
    size = 0
    for value in sorted(values):
        cost = len(value) * (1 if value.isalnum() and value.isascii() else 8) + 4
        if size + cost > _MAX_BOUND_CHARACTERS:
            yield batch
            batch = []
            size = 0
        batch.append(value)
        size += cost
    if batch:
        yield batch


OF_CONNECTOR = "client = {client:String} AND connector = {connector:String}"
IDS = "(SELECT arrayJoin(JSONExtract({ids:String}, 'Array(String)')))"
"""The set that `encode_ids` binds. ClickHouse reads it in a third of the time that it takes over an array."""


def encode_ids(values: Sequence[str]) -> str:
    return msgspec.json.encode(values).decode()
