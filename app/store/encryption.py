"""The installation's secret key, and the keys made from it."""

import hmac
import os
from functools import partial

from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from app.errors import Conflict
from app.store.clickhouse.client import Database
from app.store.clickhouse.locks import once

_NONCE = 12
_FIX_KEY = (
    "A new one would split every customer in two. "
    "Set SALESLEDGER_SECRET_KEY to the original, or put back the secret_key file of the data folder. "
    "A backup holds a generated key, which `unzip -p BACKUP keys/secret_key` prints."
)
_WRONG_KEY = f"This data was made with another secret key. {_FIX_KEY}"


class Vault:
    def __init__(self, secret_key: str) -> None:
        def derived(purpose: bytes) -> bytes:
            return hmac.digest(secret_key.encode(), b"salesledger " + purpose, "sha256")

        self.identity_key = derived(b"identity")
        self.fingerprint = derived(b"fingerprint").hex()
        self._digest_key = derived(b"digest")
        self._cipher = AESGCM(derived(b"encryption"))

    def seal(self, plain: bytes) -> bytes:
        nonce = os.urandom(_NONCE)
        return nonce + self._cipher.encrypt(nonce, plain, None)

    def open(self, sealed: bytes) -> bytes:
        return self._cipher.decrypt(sealed[:_NONCE], sealed[_NONCE:], None)

    def digest(self, data: bytes) -> str:
        """Names data without letting anyone test a guess at it."""
        return hmac.digest(self._digest_key, data, "sha256")[:16].hex()


def read_fingerprint(db: Database) -> str | None:
    """Read the fingerprint of the key that the data was made with. A new store has none."""
    if not db.column(str, "SHOW TABLES LIKE 'installation'"):
        return None
    fingerprints = db.column(str, "SELECT key_fingerprint FROM installation ORDER BY created_at LIMIT 1")
    return fingerprints[0] if fingerprints else None


def require_key(key: str | None, fingerprint: str | None) -> str:
    """Return the key if it is the one that the data was made with, and refuse it otherwise."""
    if key is None:
        raise Conflict(f"The secret key of this data is missing. {_FIX_KEY}")
    if Vault(key).fingerprint != fingerprint:
        raise Conflict(_WRONG_KEY)
    return key


def bind(db: Database, vault: Vault) -> None:
    """Tie new data to this key, and refuses data made with another."""
    record = partial(db.insert, "installation", ["key_fingerprint"], [(vault.fingerprint,)])
    once(db, "key", lambda: read_fingerprint(db) is not None, [record])
    if read_fingerprint(db) != vault.fingerprint:
        raise Conflict(_WRONG_KEY)
