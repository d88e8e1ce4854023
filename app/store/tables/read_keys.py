"""Keys that read one client. Only their digests are stored."""

import hashlib
import secrets
from datetime import UTC, datetime

from msgspec import Struct
from msgspec.structs import replace

from app.errors import NotFound
from app.store.clickhouse.client import Database


class ReadKey(Struct, frozen=True, array_like=True):
    client: str
    id: str
    digest: str
    created_at: datetime
    revoked: int = 0


_COLUMNS = ReadKey.__struct_fields__
_LIVE = f"SELECT {', '.join(_COLUMNS)} FROM read_keys FINAL WHERE NOT revoked"


class ReadKeys:
    def __init__(self, db: Database) -> None:
        self._db = db

    def issue(self, client: str) -> tuple[ReadKey, str]:
        """Create a key. Return its record and the key itself, which cannot be read again."""
        key = f"slr_{secrets.token_urlsafe(32)}"
        record = ReadKey(client, secrets.token_hex(8), _hash_key(key), datetime.now(UTC))
        self._db.insert("read_keys", _COLUMNS, [record])
        return record, key

    def list_for_client(self, client: str) -> list[ReadKey]:
        return self._db.select(ReadKey, f"{_LIVE} AND client = {{client:String}} ORDER BY created_at", client=client)

    def find_client(self, key: str) -> str | None:
        found = self._db.select(ReadKey, f"{_LIVE} AND digest = {{digest:String}}", digest=_hash_key(key))
        return found[0].client if found else None

    def revoke(self, client: str, key_id: str) -> None:
        found = [replace(key, revoked=1) for key in self.list_for_client(client) if key.id == key_id]
        if not found:
            raise NotFound(f"The client has no such key. GET /v1/clients/{client}/keys lists their ids.")
        self._db.insert("read_keys", _COLUMNS, found)


def _hash_key(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()
