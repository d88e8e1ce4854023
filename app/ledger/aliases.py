"""The names under which replies show buyers.

A buyer's stored hash is the same in every client. If replies showed it, two clients could match their buyers. So each
client sees the hash encrypted under a key of its own, which can be reversed when a caller names a customer.
"""

import hmac
import re
import threading

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from msgspec.structs import replace

from app.ledger.models import LedgerRow

_HASH = re.compile(r"\b[0-9a-f]{64}\b")


class CustomerAliases:
    def __init__(self, identity_key: bytes, client: str) -> None:
        key = hmac.digest(identity_key, f"aliases of {client}".encode(), "sha256")
        # ECB gives one input one output, which is the point here. A hash has no pattern for it to show.
        self._cipher = Cipher(algorithms.AES(key), modes.ECB())
        self._encryptor = self._cipher.encryptor()
        self._lock = threading.Lock()

    def hide(self, stored: str | None) -> str | None:
        """Give the alias of a stored hash."""
        return stored and _HASH.sub(lambda found: self._encrypt(found[0]), stored)

    def reveal(self, alias: str) -> str:
        """Give the stored hash behind an alias."""
        return self._cipher.decryptor().update(bytes.fromhex(alias)).hex()

    def hide_in_row(self, row: LedgerRow) -> LedgerRow:
        """Replace each hash of a row, those that its payload keeps included."""
        return replace(
            row,
            customer_identity_sha=self.hide(row.customer_identity_sha),
            email_sha=self.hide(row.email_sha),
            source_payload=self.hide(row.source_payload) or "{}",
        )

    def _encrypt(self, stored: str) -> str:
        # An export hides millions, and making an encryptor costs more than using one.
        with self._lock:
            return self._encryptor.update(bytes.fromhex(stored)).hex()
