"""The keys that an admin has issued. Only their digests are stored."""

import hashlib
import secrets
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from msgspec import Struct
from msgspec.structs import replace

from app.errors import NotFound, StorageUnavailable
from app.store.clickhouse.client import Database
from app.store.clickhouse.mutations import delete_rows

EVERY_CLIENT = ""
_USE_PRECISION = timedelta(minutes=5)


class IssuedKey(Struct, frozen=True, array_like=True):
    client: str
    id: str
    digest: str
    created_at: datetime
    label: str
    is_admin: bool
    last_used_at: datetime | None = None
    revoked: int = 0
    """It is the table's version too, so that noting a use can never undo a revocation."""


_COLUMNS = IssuedKey.__struct_fields__
_LIVE = f"SELECT {', '.join(_COLUMNS)} FROM read_keys FINAL WHERE NOT revoked"


class Keys:
    def __init__(self, db: Database) -> None:
        self._db = db

    def issue(self, client: str, label: str, *, is_admin: bool = False) -> tuple[IssuedKey, str]:
        """Create a key. Return its record and the key itself, which cannot be read again."""
        key = f"{'sla' if is_admin else 'slr'}_{secrets.token_urlsafe(32)}"
        record = IssuedKey(client, secrets.token_hex(8), _hash_key(key), datetime.now(UTC), label, is_admin)
        self._db.insert("read_keys", _COLUMNS, [record])
        return record, key

    def list_live(self, client: str | None = None) -> list[IssuedKey]:
        """List one client's own keys, or all keys."""
        found = self._db.select(IssuedKey, f"{_LIVE} ORDER BY created_at")
        return [key for key in found if client in (None, key.client)]

    def use(self, key: str) -> IssuedKey | None:
        """Find a live key's record, and note that it was used."""
        found = self._db.select(IssuedKey, f"{_LIVE} AND digest = {{digest:String}}", digest=_hash_key(key))
        now = datetime.now(UTC)
        for record in found:
            if record.last_used_at is None or abs(now - record.last_used_at) > _USE_PRECISION:
                # Reports can still be read while the disk is full.
                with suppress(StorageUnavailable):
                    self._db.insert("read_keys", _COLUMNS, [replace(record, last_used_at=now)])
        return next(iter(found), None)

    def revoke(self, key_id: str, client: str | None = None) -> None:
        found = [replace(key, revoked=1) for key in self.list_live(client) if key.id == key_id]
        if not found:
            raise NotFound("There is no such key. It may have been revoked already: list the keys to see.")
        self._db.insert("read_keys", _COLUMNS, found)

    def delete_all(self, client: str) -> None:
        """Delete a client's own keys, revoked ones too."""
        assert client != EVERY_CLIENT
        delete_rows(self._db, "read_keys", "client = {client:String}", client=client)


def _hash_key(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()
