"""The installation's secret key, and the keys made from it."""

import hmac
import os
from functools import partial

from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from app.errors import Conflict
from app.store.database import Database
from app.store.once import once

_NONCE = 12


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


def bind(db: Database, vault: Vault) -> None:
    """Ties new data to this key, and refuses data made with another."""
    query = "SELECT key_fingerprint FROM installation ORDER BY created_at LIMIT 1"
    record = partial(db.insert, "installation", ["key_fingerprint"], [(vault.fingerprint,)])
    once(db, "key", lambda: bool(db.column(str, query)), [record])
    if db.column(str, query) != [vault.fingerprint]:
        raise Conflict(
            "This data was made with another secret key, and a new one would split every customer in two. "
            "Set SALESLEDGER_SECRET_KEY to the original, or put back the secret_key file of the data folder."
        )
