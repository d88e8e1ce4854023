"""The format of a backup: a ZIP archive of tables, keys and a manifest, each under a checksum."""

import zlib
from collections.abc import Iterator, Mapping
from datetime import datetime
from pathlib import Path
from typing import IO
from zipfile import BadZipFile, ZipFile

import msgspec
from msgspec import Struct

from app.errors import Conflict, Invalid
from app.store.clickhouse.migrate import list_migrations
from app.store.tables.jobs import Job

MANIFEST = "manifest.json"
ROW_FORMAT = "TabSeparated"
"""It keeps every value exactly, and a row is a line, so a restore can take any number at a time."""

_BLOCK_BYTES = 16 << 20
# What zipfile raises depends on which byte is wrong.
_DAMAGE = (BadZipFile, zlib.error, EOFError, KeyError, OSError, RuntimeError, ValueError, msgspec.DecodeError)


class BackupPart(Struct, frozen=True):
    """One partition of a table."""

    member: str
    table: str
    columns: list[str]


class _ManifestHeader(Struct, frozen=True):
    """The part of the manifest that every release can read."""

    migrations: list[int]


class Manifest(_ManifestHeader, frozen=True, kw_only=True):
    began_at: datetime
    key_fingerprint: str
    pieces: list[BackupPart]
    late_jobs: list[Job]
    """Jobs that began during the backup, so the rows may hold part of their work. A restore starts them afresh."""

    @property
    def has_clients(self) -> bool:
        return any(piece.table == "clients" for piece in self.pieces)

    def may_replace(self, earlier: "Manifest") -> bool:
        """Tell whether this backup may replace an earlier one.

        After a data folder is lost, the next command starts an empty store, whose backup must not replace the good one.
        """
        if not earlier.has_clients:
            return True
        return self.has_clients and self.key_fingerprint == earlier.key_fingerprint


class Archive:
    """A backup that has been read to its end and verified."""

    def __init__(self, file: IO[bytes]) -> None:
        try:
            self._zip = ZipFile(file)
            text = self._zip.read(MANIFEST)
            if set(msgspec.json.decode(text, type=_ManifestHeader).migrations) - list_migrations().keys():
                raise Conflict("This backup is of data from a newer salesledger. Upgrade, then try again.")
            self.manifest = msgspec.json.decode(text, type=Manifest)
            if self._zip.testzip() or {piece.member for piece in self.manifest.pieces} - set(self._zip.namelist()):
                raise BadZipFile
        except _DAMAGE:
            raise Invalid("The file is cut short, damaged, or not a backup. Use another copy.") from None
        names = [name for name in self._zip.namelist() if name.startswith("keys/")]
        self.keys = {name.removeprefix("keys/"): self._zip.read(name).decode() for name in names}

    def read_blocks(self, part: BackupPart) -> Iterator[bytes]:
        """Read a part in blocks of whole rows."""
        with self._zip.open(part.member) as member:
            while block := member.read(_BLOCK_BYTES):
                yield block + member.readline()


def read_manifest(file: Path) -> Manifest | None:
    """Read a backup's manifest without checking its tables. Return None for any other file."""
    with file.open("rb") as opened:
        try:
            return msgspec.json.decode(ZipFile(opened).read(MANIFEST), type=Manifest)
        except _DAMAGE:
            return None


def add_keys(file: IO[bytes], keys: Mapping[str, str]) -> None:
    with ZipFile(file, "a") as archive:
        for name, key in keys.items():
            archive.writestr(f"keys/{name}", key)
