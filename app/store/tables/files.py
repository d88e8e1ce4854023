"""Uploaded files, encrypted, until they expire."""

from typing import IO

from msgspec.structs import asdict

from app.errors import NotFound
from app.ledger.accounts import ConnectorAddress
from app.store.clickhouse.client import OF_CONNECTOR, Database
from app.store.clickhouse.mutations import delete_rows, has_rows
from app.store.encryption import Keyring

_PART_BYTES = 8 << 20


class UploadedFiles:
    def __init__(self, db: Database, keyring: Keyring) -> None:
        self._db = db
        self._keyring = keyring

    def save(self, delivery_id: str, file: IO[bytes]) -> None:
        file.seek(0)
        for part, block in enumerate(iter(lambda: file.read(_PART_BYTES), b"")):
            record = delivery_id, part, self._keyring.encrypt(block)
            self._db.insert("inbox_files", ["delivery_id", "part", "sealed"], [record])

    def has(self, delivery_id: str) -> bool:
        return has_rows(self._db, "inbox_files", "delivery_id = {id:String}", id=delivery_id)

    def copy(self, delivery_id: str, file: IO[bytes]) -> None:
        of_file = "FROM inbox_files WHERE delivery_id = {id:String}"
        parts = self._db.select_column(int, f"SELECT DISTINCT part {of_file} ORDER BY part", id=delivery_id)
        if not parts:
            raise NotFound("The uploaded file is no longer stored. Import it again.")
        for part in parts:
            sql = f"SELECT sealed {of_file} AND part = {{part:UInt32}} LIMIT 1"
            sealed = self._db.select_value(bytes, sql, id=delivery_id, part=part)
            file.write(self._keyring.decrypt(sealed))
        file.flush()

    def delete_finished(self, address: ConnectorAddress) -> None:
        """Delete the files of a connector's imports that have ended."""
        ended = f"delivery_id IN (SELECT id FROM jobs FINAL WHERE {OF_CONNECTOR} AND NOT is_open)"
        delete_rows(self._db, "inbox_files", ended, **asdict(address))
