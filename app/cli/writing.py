"""The commands that start jobs: import and replay."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated

import typer

from app.cli import screen, views
from app.cli.api import Api, Json, connect, given, path_of
from app.cli.reading import AnyClient, AnyConnector, Client, connectors_of, show_report
from app.connectors.generic.columns import parse_map
from app.connectors.generic.files import layout
from app.connectors.tables import too_large, unpacked
from app.errors import Invalid
from app.ledger.accounts import Role
from app.settings import load_settings
from app.store.jobs import Absent


def import_file(
    file: Annotated[Path, typer.Argument(help="CSV, JSON, JSON Lines or Parquet, gzipped or not.")],
    client: Client,
    connector: Annotated[str | None, typer.Option(help="Default: named after its vendor.")] = None,
    vendor: Annotated[str | None, typer.Option(help="Of a new connector. Default: generic.")] = None,
    role: Annotated[Role | None, typer.Option(help="Of a new connector, if the client has another.")] = None,
    pairs: Annotated[
        list[str] | None, typer.Option("--map", metavar="FIELD=COLUMN", help="Repeat it for each field.")
    ] = None,
    currency: Annotated[str | None, typer.Option(help="Of a new client, and of lines that state none.")] = None,
    timezone: Annotated[str | None, typer.Option(help="Of a new client, and of times without an offset.")] = None,
    absent: Annotated[Absent | None, typer.Option(help="What to do with stored lines that the file lacks.")] = None,
    legacy: Annotated[bool, typer.Option("--legacy", help="The lines are an earlier system's totals.")] = False,
) -> None:
    """Imports a file, creating the client and connector if they are new. Exits with 1 if a line is rejected."""
    settings = load_settings()
    name = connector or vendor or "generic"
    path = path_of(client, name)
    # Checked here too, while the data is being opened, so that a wrong file leaves no empty client behind.
    checked = ThreadPoolExecutor(1).submit(_check, file, pairs or [], settings.max_file_bytes)
    with connect(settings) as api:
        checked.result()
        if not api.find(path_of(client)):
            api.call("PUT", path_of(client), json=given({"currency": currency, "timezone": timezone}))
        stored = api.find(path) or {}
        if role and stored.get("role", role) != role:
            raise Invalid(f"The role of {name} is {stored['role']}. Leave out --role, or name a new --connector.")
        api.call("PUT", path, json=given({"vendor": vendor or stored.get("vendor", "generic"), "role": role}))

        query = {"map": pairs, "absent": absent, "legacy": legacy, "currency": currency, "timezone": timezone}
        job = api.follow(api.call("POST", f"{path}/imports", query, content=_blocks(file)), f"Importing {file.name}")
        _show_what_was_read(api, job)
        is_evidence = (role or stored.get("role")) == Role.EVIDENCE
        show_report(api, client, {"connector": name if is_evidence else None, "currency": currency}, {})
    raise typer.Exit(job["rows_rejected"] > 0)


def _check(file: Path, pairs: list[str], limit: int) -> None:
    if not file.is_file():
        raise Invalid(f"There is no file at {file}. Check the path.")
    if file.stat().st_size > limit:
        raise too_large(limit)
    with file.open("rb") as packed, unpacked(packed, limit) as plain:
        layout(plain, parse_map(pairs), limit)


def _blocks(file: Path) -> Iterator[bytes]:
    with file.open("rb") as stream, screen.progress(f"Uploading {file.name}") as show:
        while block := stream.read(1 << 20):
            yield block
            show(stream.tell(), file.stat().st_size)


def _show_what_was_read(api: Api, job: Json) -> None:
    screen.say(f"Columns read: {', '.join(f'{field}={column}' for field, column in job['mapping'].items())}")
    if job["unused_columns"]:
        screen.say(f"Columns not read: {', '.join(job['unused_columns'])}")
    screen.say(
        f"Lines: {job['progress']['total']:,}. Rows written: {job['rows_written']:,}. "
        f"Rejected: {job['rows_rejected']:,}."
    )
    show_rejected(api, job)


def show_rejected(api: Api, job: Json) -> None:
    if job["rows_rejected"]:
        path = f"{path_of(job['client'], job['connector'])}/failures"
        views.failures(api.call("GET", path, {"delivery_id": job["id"], "limit": 10}))
    screen.say()


def replay(
    client: AnyClient = None,
    connector: AnyConnector = None,
    full: Annotated[bool, typer.Option("--full", help="Every customer, not only the last 400 days'.")] = False,
    customer: Annotated[str | None, typer.Option(help="One customer_identity_sha.")] = None,
) -> None:
    """Classifies stored rows afresh, and writes those that change."""
    if connector and not client:
        raise Invalid("--connector is about one client. Add --client.")
    with connect(load_settings()) as api:
        for owner in [client] if client else [found["name"] for found in api.call("GET", "/v1/clients")["items"]]:
            for name in connectors_of(api, owner, connector):
                job = api.call("POST", f"{path_of(owner, name)}/replays", json={"full": full, "customer": customer})
                job = api.follow(job, f"Replaying {owner}/{name}")
                orders = job["progress"]["total"] or 0
                screen.say(f"{owner}/{name}: Orders replayed: {orders:,}. Rows written: {job['rows_written']:,}.")
