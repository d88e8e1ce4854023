"""The import command."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from app.cli import screen, views
from app.cli.api import Api, Json, connect, given, path_of
from app.cli.paid import show_outcome
from app.cli.reading import Client
from app.cli.writing import show_rejected
from app.errors import Invalid, Problem
from app.files.columns import parse_map
from app.files.raw_table import Table, too_large
from app.files.values.dates import DateOrder
from app.files.values.numbers import DecimalMark
from app.ledger.accounts import Role
from app.pipeline.layouts import layout_of, table_of
from app.settings import load_settings
from app.store.jobs import Absent

# A file up to this size is read through before a client or connector is made for it.
_QUICK_BYTES = 2 << 20


def import_files(
    files: Annotated[list[Path], typer.Argument(help="CSV, TSV, XLSX, JSON, JSON Lines or Parquet, gzipped or not.")],
    client: Client,
    connector: Annotated[str | None, typer.Option(help="Default: named after its vendor.")] = None,
    vendor: Annotated[str | None, typer.Option(help="Of a new connector. Default: by the file's columns.")] = None,
    role: Annotated[Role | None, typer.Option(help="Of a new connector, if the client has another.")] = None,
    pairs: Annotated[
        list[str] | None, typer.Option("--map", metavar="FIELD=COLUMN", help="Repeat it for each field.")
    ] = None,
    currency: Annotated[str | None, typer.Option(help="Of a new client, and of lines that state none.")] = None,
    timezone: Annotated[str | None, typer.Option(help="Of a new client, and of times without an offset.")] = None,
    date_order: Annotated[DateOrder | None, typer.Option(help="Of dates such as 02/03/2026.")] = None,
    decimal_mark: Annotated[DecimalMark | None, typer.Option(help="Of numbers such as 1,234.")] = None,
    absent: Annotated[Absent | None, typer.Option(help="What to do with stored lines that the file lacks.")] = None,
    legacy: Annotated[bool, typer.Option("--legacy", help="The lines are an earlier system's totals.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would be read, and write nothing.")] = False,
) -> None:
    """Imports files in turn, creating the client and connector if they are new. Exits with 1 if a line is rejected."""
    settings, chosen = load_settings(), parse_map(pairs or [])
    query = {"map": pairs, "absent": absent, "legacy": legacy, "currency": currency, "timezone": timezone}
    query |= {"date_order": date_order, "decimal_mark": decimal_mark}
    # Every header is checked here, while the data is being opened, so that a wrong file leaves nothing behind.
    opened = ThreadPoolExecutor(1).submit(lambda: [_table(file, chosen, settings.max_file_bytes) for file in files])
    with connect(settings) as api:
        if connector and not vendor:
            vendor = (api.find(path_of(client, connector)) or {}).get("vendor")
        vendor = _vendor_of(files, opened.result(), vendor, chosen, legacy)
        name = connector or vendor
        path = path_of(client, name)
        stored = api.find(path) or {}
        if role and stored.get("role") not in (None, role):
            raise Invalid(f"The role of {name} is {stored['role']}. Leave out --role, or name a new --connector.")
        if dry_run:
            rejected = [_show_preview(file, _preview(api, path, file, query, vendor)) for file in files]
            screen.say("This was a dry run. Nothing was written.")
            raise typer.Exit(any(rejected))

        if not stored and files[0].stat().st_size <= _QUICK_BYTES:
            _preview(api, path, files[0], query, vendor)
        if not api.find(path_of(client)):
            api.call("PUT", path_of(client), json=given({"currency": currency, "timezone": timezone}))
        made = api.call("PUT", path, json=given({"vendor": vendor, "role": role}))
        views.warnings(made)
        rejected = [_import(api, path, file, query) for file in files]
        only = name if made["role"] == Role.EVIDENCE else None
        show_outcome(api, client, [made], {"connector": only, "currency": currency})
    raise typer.Exit(any(rejected))


@contextmanager
def _about(file: Path) -> Iterator[None]:
    try:
        yield
    except Problem as problem:
        raise Problem(f"{file.name}: {problem}") from None


def _table(file: Path, chosen: dict[str, str], limit: int) -> Table:
    """The file's header and first lines."""
    if not file.is_file():
        raise Invalid(f"There is no file at {file}. Check the path.")
    with _about(file):
        if file.stat().st_size > limit:
            raise too_large(limit)
        with file.open("rb") as stream, table_of(stream, chosen, limit) as table:
            return table._replace(blocks=lambda picked: iter(()))


def _vendor_of(
    files: Sequence[Path], tables: Sequence[Table], vendor: str | None, chosen: dict[str, str], legacy: bool
) -> str:
    found: dict[str, Path] = {}
    for file, table in zip(files, tables, strict=True):
        with _about(file):
            found.setdefault(layout_of(table, vendor, chosen, legacy=legacy).vendor, file)
    if len(found) > 1:
        kinds = " and ".join(f"{file.name} is for {name}" for name, file in found.items())
        raise Invalid(f"{kinds}. Import each vendor's files with a command of their own.")
    return next(iter(found))


def _preview(api: Api, path: str, file: Path, query: Json, vendor: str) -> Json:
    with _about(file):
        return _upload(api, f"{path}/imports/preview", file, query | {"vendor": vendor})


def _import(api: Api, path: str, file: Path, query: Json) -> bool:
    """Returns whether any line was rejected."""
    with _about(file):
        job = api.follow(_upload(api, f"{path}/imports", file, query), f"Importing {file.name}")
    _show_what_was_read(file, job, f"Rows written: {job['rows_written']:,}. Rejected: {job['rows_rejected']:,}.")
    show_rejected(api, job)
    return bool(job["rows_rejected"])


def _upload(api: Api, path: str, file: Path, query: Json) -> Json:
    def blocks() -> Iterator[bytes]:
        with file.open("rb") as stream, screen.progress(f"Uploading {file.name}") as show:
            while block := stream.read(1 << 20):
                yield block
                show(stream.tell(), file.stat().st_size)

    return api.call("POST", path, query | {"name": file.name.encode(errors="replace").decode()}, content=blocks())


def _show_what_was_read(file: Path, read: Json, outcome: str) -> None:
    formats = dict(read["formats"])
    screen.say(f"{file.name} is {read['file_kind']} ({formats.pop('file')}).", "bold")
    screen.say(f"Columns read: {', '.join(f'{field}={column}' for field, column in read['mapping'].items())}")
    if formats:
        screen.say(f"Formats: {'; '.join(f'{field}: {words}' for field, words in formats.items())}")
    if read["unused_columns"]:
        screen.say(f"Columns not read: {', '.join(read['unused_columns'])}")
    skipped = f" Skipped: {read['lines_skipped']:,}." if read["lines_skipped"] else ""
    screen.say(f"Lines: {read['lines']:,}.{skipped} {outcome}")


def _show_preview(file: Path, seen: Json) -> bool:
    """Returns whether any line would be rejected."""
    _show_what_was_read(file, seen, f"Records: {seen['records']:,}. Rejected: {seen['rejected']:,}.")
    for one in seen["first_rejected"]:
        screen.say(f"  line {one['line']}: {one['cause']}")
    rows = [
        (
            *map(row.get, ("line", "order_id", "transaction_at", "transaction_type", "status", "product")),
            "known" if row["has_customer"] else "none",
            f"{row['net_value']} {row['currency']}",
        )
        for row in seen["first_rows"]
    ]
    if rows:
        screen.table(["Line", "Order", "Time", "Type", "Status", "Product", "Customer", "Amount"], rows, 7)
    return bool(seen["rejected"])
