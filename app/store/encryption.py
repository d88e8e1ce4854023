"""The installation's secret key, and the keys made from it."""

import hmac
import os
from functools import partial

from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from app.errors import Conflict
from app.store.clickhouse.client import Database
from app.store.clickhouse.locks import run_once

_NONCE = 12
_FIX_KEY = (
    "A new one would split every customer in two. "
    "Set SALESLEDGER_SECRET_KEY to the original, or put back the secret_key file of the data folder. "
    "A backup holds a generated key, which `unzip -p BACKUP keys/secret_key` prints."
)
_WRONG_KEY = f"This data was made with another secret key. {_FIX_KEY}"


class Keyring:
    """The keys that are derived from the installation's secret key."""

    def __init__(self, secret_key: str) -> None:
        def derive(purpose: bytes) -> bytes:
            return hmac.digest(secret_key.encode(), b"salesledger " + purpose, "sha256")

        self.identity_key = derive(b"identity")
        self.fingerprint = derive(b"fingerprint").hex()
        self._digest_key = derive(b"digest")
        self._cipher = AESGCM(derive(b"encryption"))

    def encrypt(self, plain: bytes) -> bytes:
        nonce = os.urandom(_NONCE)
        return nonce + self._cipher.encrypt(nonce, plain, None)

    def decrypt(self, sealed: bytes) -> bytes:
        return self._cipher.decrypt(sealed[:_NONCE], sealed[_NONCE:], None)

    def digest(self, data: bytes) -> str:
        """Hash data under a secret key, so that nobody can test a guess against the result."""
        return hmac.digest(self._digest_key, data, "sha256")[:16].hex()


def read_fingerprint(db: Database) -> str | None:
    """Read the fingerprint of the key that the data was made with. A new store has none."""
    if not db.select_column(str, "SHOW TABLES LIKE 'installation'"):
        return None
    fingerprints = db.select_column(str, "SELECT key_fingerprint FROM installation ORDER BY created_at LIMIT 1")
    return fingerprints[0] if fingerprints else None


def require_key(key: str | None, fingerprint: str | None) -> str:
    """Return the key if it is the one that the data was made with, and refuse it otherwise."""
    if key is None:
        raise Conflict(f"The secret key of this data is missing. {_FIX_KEY}")
    if Keyring(key).fingerprint != fingerprint:
        raise Conflict(_WRONG_KEY)
    return key


def check_key(db: Database, keyring: Keyring) -> None:
    """Tie new data to this key, and refuse data that was made with another."""
    record = partial(db.insert, "installation", ["key_fingerprint"], [(keyring.fingerprint,)])
    run_once(db, "key", lambda: read_fingerprint(db) is not None, [record])
    if read_fingerprint(db) != keyring.fingerprint:
        raise Conflict(_WRONG_KEY)
