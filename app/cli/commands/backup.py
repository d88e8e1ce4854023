"""The backup and restore commands."""

from pathlib import Path
from typing import Annotated

import typer


def backup(file: Annotated[Path, typer.Argument(dir_okay=False, help="Where to write it: ledger.zip")]) -> None:
    """Write everything that is stored, generated keys included, to one file that only you can read."""
    from app.cli.backups import write_backup

    write_backup(file)


def restore(file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="A backup.")]) -> None:
    """Fill an empty store, embedded or on a server, from a backup."""
    from app.cli.backups import restore_backup

    restore_backup(file)
