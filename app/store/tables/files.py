"""Uploaded files, encrypted, until they expire."""

from typing import IO

from app.errors import NotFound
from app.store.clickhouse.client import Database
from app.store.encryption import Vault

_PART_BYTES = 8 << 20


class Files:
    def __init__(self, db: Database, vault: Vault) -> None:
        self._db = db
        self._vault = vault

    def save(self, delivery_id: str, file: IO[bytes]) -> None:
        file.seek(0)
        for part, block in enumerate(iter(lambda: file.read(_PART_BYTES), b"")):
            record = delivery_id, part, self._vault.seal(block)
            self._db.insert("inbox_files", ["delivery_id", "part", "sealed"], [record])

    def copy(self, delivery_id: str, file: IO[bytes]) -> None:
        of_file = "FROM inbox_files WHERE delivery_id = {id:String}"
        parts = self._db.column(int, f"SELECT DISTINCT part {of_file} ORDER BY part", id=delivery_id)
        if not parts:
            raise NotFound("The uploaded file has expired. Import it again.")
        for part in parts:
            sql = f"SELECT sealed {of_file} AND part = {{part:UInt32}} LIMIT 1"
            file.write(self._vault.open(self._db.column(bytes, sql, id=delivery_id, part=part)[0]))
        file.flush()
