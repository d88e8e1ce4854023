"""The export command."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from app.cli.api import build_path, connect
from app.cli.console import print_line
from app.cli.options import AnyConnector, ClientOption, End, Start
from app.errors import Invalid

_FORMATS = {".parquet": "parquet", ".csv": "csv", ".jsonl": "ndjson", ".ndjson": "ndjson"}


def export(
    file: Annotated[Path, typer.Argument(help="A new file, whose name ends in .parquet, .csv or .jsonl.")],
    client: ClientOption,
    start: Start = None,
    end: End = None,
    connector: AnyConnector = None,
) -> None:
    """Write a client's ledger rows to a file, for DuckDB, a spreadsheet or a warehouse."""
    file_format = _FORMATS.get(file.suffix.lower())
    if file_format is None:
        raise Invalid(f"{file.name} has no known format. End its name in .parquet, .csv or .jsonl.")
    if file.exists():
        raise Invalid(f"{file} exists. Delete it, or choose another name.")
    if not file.parent.is_dir():
        raise Invalid(f"The folder {file.parent} does not exist. Create it first.")

    query = {"from": start, "to": end, "connector": connector, "format": file_format}
    # A file that was cut short must never stand under the name of a whole one.
    with connect() as api, TemporaryDirectory(dir=file.parent) as folder:
        partial = Path(folder, file.name)
        with partial.open("wb") as written:
            api.download(f"{build_path(client)}/transactions", query, written)
        partial.rename(file)
    print_line(f"Wrote {file}. Rows whose excluded_as is set are in no total.")
