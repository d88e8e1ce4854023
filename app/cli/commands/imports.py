"""The commands that import files, list past imports, and undo one."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from charset_normalizer import from_bytes

from app.cli import console, views
from app.cli.api import ApiClient, Json, build_path, check_name, connect
from app.cli.options import ClientOption
from app.cli.outcomes import show_outcome, show_rejected
from app.cli.tables import format_timestamp
from app.errors import Invalid, Problem
from app.files.profile import MAX_PROFILE_CHARS
from app.files.raw_table import build_too_large_error
from app.files.values.dates import DateOrder
from app.files.values.numbers import DecimalMark
from app.ledger.accounts import Role
from app.ledger.models import AbsentAction

# When several files are given, those up to this size are previewed before the first is imported.
_MAX_PREVIEWED_BYTES = 2 << 20


def import_files(
    files: Annotated[
        list[Path], typer.Argument(help="CSV, TSV, XLSX, JSON, JSON Lines or Parquet, or a ZIP or gzip of one.")
    ],
    client: ClientOption,
    connector: Annotated[str | None, typer.Option(help="Default: the client's connector for such files.")] = None,
    vendor: Annotated[str | None, typer.Option(help="Of a new connector. Default: by the file's columns.")] = None,
    role: Annotated[Role | None, typer.Option(help="Of a new connector, if the client has another.")] = None,
    profile: Annotated[
        str | None, typer.Option(metavar="NAME|FILE", help="The file's layout. Default: found from its headers.")
    ] = None,
    rules: Annotated[
        list[str] | None, typer.Option("--rule", metavar="COLUMN=VALUE:RESULT", help="What a status or type means.")
    ] = None,
    pairs: Annotated[
        list[str] | None, typer.Option("--map", metavar="FIELD=COLUMN", help="Repeat it for each field.")
    ] = None,
    currency: Annotated[str | None, typer.Option(help="Of a new client, and of lines that state none.")] = None,
    timezone: Annotated[str | None, typer.Option(help="Of a new client, and of times without an offset.")] = None,
    date_order: Annotated[DateOrder | None, typer.Option(help="Of dates such as 02/03/2026.")] = None,
    decimal_mark: Annotated[DecimalMark | None, typer.Option(help="Of numbers such as 1,234.")] = None,
    absent: Annotated[
        AbsentAction | None, typer.Option(help="What to do with stored lines that the file lacks.")
    ] = None,
    legacy: Annotated[bool, typer.Option("--legacy", help="The lines are an earlier system's totals.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would change, and write nothing.")] = False,
) -> None:
    """Import files in turn, creating the client and connector if they are new. Exits with 1 if a line is rejected."""
    from app.settings import load_settings

    settings = load_settings()
    for file in files:
        _require_file(file, settings.max_file_bytes)
    query: Json = {"connector": connector, "vendor": vendor, "role": role, "absent": absent, "legacy": legacy}
    query |= {"profile": profile and _load_profile(profile), "map": pairs, "rule": rules}
    query |= {"currency": currency, "timezone": timezone, "date_order": date_order, "decimal_mark": decimal_mark}
    path = f"{build_path(client)}/imports"
    if connector is not None:
        check_name(connector)
    with connect() as api:
        if dry_run:
            previews = [_show_preview(api, path, file, query) for file in files]
            console.print_line("This was a dry run. Nothing was written.")
            raise typer.Exit(any(preview["rejected"] or preview["conflict"] for preview in previews))
        if len(files) > 1:
            _check_together(api, path, files, query)
        jobs = [_import(api, path, file, query) for file in files]
        destination = api.call("GET", build_path(client, jobs[-1]["connector"]))
        report_connector = destination["name"] if destination["role"] == Role.EVIDENCE else None
        # A report in the client's currency would show 0.00 for a file that is all in another.
        codes = {code for job in jobs for code in job["currencies"]}
        report_currency = codes.pop() if len(codes) == 1 else currency
        show_outcome(api, client, [destination], {"connector": report_connector, "currency": report_currency})
    raise typer.Exit(any(job["rows_rejected"] for job in jobs))


def list_imports(
    client: ClientOption, limit: Annotated[int, typer.Option(min=1, max=1_000, help="How many to show.")] = 20
) -> None:
    """List past imports, newest first, with the id that undoes each."""
    with connect() as api:
        imports = api.call("GET", f"{build_path(client)}/imports", {"limit": limit})["items"]
    if not imports:
        console.print_line(f"No file has been imported for {client}.")
        return
    for past in imports:
        state = "undone" if past["is_undone"] else past["status"]
        when = format_timestamp(past["created_at"])
        console.print_line(f"{past['id']}  {past['name'] or 'a file'}", "bold")
        console.print_line(f"  {when}, into {past['connector']}, {state}. {_describe_outcome(past)}")
    if any(past["can_undo"] for past in imports):
        console.print_line(f"To undo one: salesledger undo ID --client {client}")


def undo_import(
    import_id: Annotated[str, typer.Argument(metavar="ID", help="As `salesledger imports` lists it.")],
    client: ClientOption,
) -> None:
    """Undo an import. Each record that it wrote returns to its earlier state, unless a newer one has replaced it."""
    if not import_id.isalnum():
        raise Invalid(f"That is not the id of an import. List them with: salesledger imports --client {client}")
    with connect() as api:
        job = api.wait_for_job(api.call("DELETE", f"{build_path(client)}/imports/{import_id}"), "Undoing the import")
        console.print_line(f"The import is undone. Rows changed: {job['rows_written']:,}.")
        show_outcome(api, client, [api.call("GET", build_path(client, job["connector"]))], {})


@contextmanager
def _name_file_in_errors(file: Path) -> Iterator[None]:
    try:
        yield
    except Problem as problem:
        raise Problem(f"{file.name}: {problem}") from None


def _require_file(file: Path, limit: int) -> None:
    if not file.is_file():
        raise Invalid(f"There is no file at {file}. Check the path.")
    with _name_file_in_errors(file):
        if file.stat().st_size > limit:
            raise build_too_large_error(limit)


def _load_profile(option: str) -> str:
    """Give the YAML of the file that the option names, or else the option itself, which names a built-in profile."""
    path = Path(option)
    if len(option) > 255 or not path.is_file():
        return option
    if path.stat().st_size > MAX_PROFILE_CHARS:
        raise Invalid(f"{path.name} is longer than {MAX_PROFILE_CHARS:,} characters, so it is not a profile.")
    text = from_bytes(path.read_bytes(), cp_isolation=["utf_8", "utf_16", "cp1252"]).best() or ""
    # The line break keeps a file of one word from being taken for a name.
    return f"{text}\n"


def _check_together(api: ApiClient, path: str, files: Sequence[Path], query: Json) -> None:
    """Preview the small files, so that a wrong one among them leaves nothing behind."""
    found: dict[str, Path] = {}
    for file in files:
        if file.stat().st_size <= _MAX_PREVIEWED_BYTES:
            preview = _preview(api, path, file, query)
            found.setdefault(preview["vendor"], file)
    if len(found) > 1:
        kinds = " and ".join(f"{file.name} is for {name}" for name, file in found.items())
        raise Invalid(f"{kinds}. Import each vendor's files with a command of their own.")


def _preview(api: ApiClient, path: str, file: Path, query: Json) -> Json:
    with _name_file_in_errors(file):
        return _upload(api, f"{path}/preview", file, query)


def _show_preview(api: ApiClient, path: str, file: Path, query: Json) -> Json:
    preview = _preview(api, path, file, query)
    _print_preview(file, preview)
    return preview


def _import(api: ApiClient, path: str, file: Path, query: Json) -> Json:
    with _name_file_in_errors(file):
        job = api.wait_for_job(_upload(api, path, file, query), f"Importing {file.name}")
    _print_what_was_read(file, job, _describe_outcome(job))
    show_rejected(api, job)
    return job


def _describe_outcome(job: Json) -> str:
    return f"Rows written: {job['rows_written']:,}. Rejected: {job['rows_rejected']:,}."


def _upload(api: ApiClient, path: str, file: Path, query: Json) -> Json:
    def read_blocks() -> Iterator[bytes]:
        with file.open("rb") as stream, console.show_progress(f"Uploading {file.name}") as show:
            for block in iter(partial(stream.read, 1 << 20), b""):
                yield block
                show(stream.tell(), file.stat().st_size)

    name = file.name.encode(errors="replace").decode()
    return api.call("POST", path, query | {"name": name}, content=read_blocks())


def _print_what_was_read(file: Path, read: Json, outcome: str) -> None:
    formats = dict(read["formats"])
    console.print_line(f"{file.name} is {read['file_kind']} ({formats.pop('file')}).", "bold")
    console.print_line(f"Columns read: {', '.join(f'{field}={column}' for field, column in read['mapping'].items())}")
    if formats:
        console.print_line(f"Formats: {'; '.join(f'{field}: {words}' for field, words in formats.items())}")
    if read["remembered"]:
        console.print_line(f"Remembered from the last such file: {' '.join(read['remembered'])}")
    if read["unused_columns"]:
        console.print_line(f"Columns not read: {', '.join(read['unused_columns'])}")
    skipped = f" Skipped: {read['lines_skipped']:,}." if read["lines_skipped"] else ""
    console.print_line(f"Lines: {read['lines']:,}.{skipped} {outcome}")
    views.print_warnings(read)


def _print_preview(file: Path, preview: Json) -> None:
    _print_what_was_read(file, preview, f"Records: {preview['records']:,}. Rejected: {preview['rejected']:,}.")
    for rejection in preview["first_rejected"]:
        console.print_line(f"  line {rejection['line']}: {rejection['cause']}")
    rows = [
        (
            *map(row.get, ("line", "order_id", "transaction_at", "transaction_type", "status", "product")),
            "known" if row["has_customer"] else "none",
            f"{row['net_value']} {row['currency']}",
        )
        for row in preview["first_rows"]
    ]
    if rows:
        console.print_table(["Line", "Order", "Time", "Type", "Status", "Product", "Customer", "Amount"], rows, 7)
    _print_sums("In the file", preview["totals"], label_field="name")
    _print_sums(f"In {preview['connector']}", preview["changes"], label_field="change")
    if preview["totals"] and not preview["changes"]:
        console.print_line(f"Nothing in {preview['connector']} would change.")
    if preview["conflict"]:
        console.print_line(preview["conflict"])


def _print_sums(title: str, sums: list[Json], label_field: str) -> None:
    rows = []
    for total in sums:
        label = total[label_field].replace("_", " ").capitalize()
        rows.append((label, f"{total['rows']:,}", f"{total['amount']} {total['currency']}"))
    if rows:
        console.print_table([title, "Rows", "Amount"], rows)
