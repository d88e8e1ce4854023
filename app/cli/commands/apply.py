"""The command that makes clients and connectors match a file."""

import json
import os
from pathlib import Path
from typing import Annotated

import typer

from app.cli import views
from app.cli.api import Json, connect
from app.cli.console import print_line
from app.errors import Invalid, Problem


def apply(
    file: Annotated[Path, typer.Argument(help="YAML: clients, each with its connectors.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the difference, and change nothing.")] = False,
) -> None:
    """Make clients and connectors match a file whose secrets are ${ENV} references. Deletes nothing."""
    from app.cli.config_file import ConfigFile

    listing = ConfigFile(file, os.environ)
    with connect() as api:
        try:
            applied = api.call("POST", "/v1/apply", json=listing.document | {"dry_run": dry_run})
        except Problem as refusal:
            if not str(refusal).startswith("clients."):
                raise
            raise Invalid("\n".join(map(listing.add_line_number, str(refusal).splitlines()))) from None
    _print_changes(applied)


def _print_changes(applied: Json) -> None:
    for change in applied["changes"]:
        is_new = change["action"] == "create"
        name = "/".join(filter(None, (change["client"], change["connector"])))
        print_line(f"{'+' if is_new else '~'} {name}", "green" if is_new else "yellow")
        for setting in change["settings"]:
            before = "" if is_new else f"{_format_setting(setting['before'])} -> "
            print_line(f"    {setting['field']}: {before}{_format_setting(setting['after'])}")
    if applied["unlisted"]:
        print_line(f"Stored, not in the file, and kept: {', '.join(applied['unlisted'])}")
    views.print_warnings(applied)
    new = sum(change["action"] == "create" for change in applied["changes"])
    changed = len(applied["changes"]) - new
    if not applied["changes"]:
        print_line("Nothing to change.")
    elif applied["dry_run"]:
        print_line(f"To create: {new:,}. To change: {changed:,}. This was a dry run, so nothing was changed.")
    else:
        print_line(f"Created: {new:,}. Changed: {changed:,}.")


def _format_setting(value: object) -> str:
    if value is None:
        return "(none)"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
