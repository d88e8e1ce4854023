"""The names under which replies show buyers.

A buyer's stored hash is the same in every client. If replies showed it, two clients could match their buyers. So each
client sees the hash encrypted under a key of its own, which can be reversed when a caller names a customer.
"""

import hmac
import threading

import polars as pl
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from msgspec.structs import replace

from app.ledger.identity import HASH, HASH_LENGTH
from app.ledger.models import LedgerRow


class CustomerAliases:
    def __init__(self, identity_key: bytes, client: str) -> None:
        key = hmac.digest(identity_key, f"aliases of {client}".encode(), "sha256")
        # ECB gives one input one output, which is the point here. A hash has no pattern for it to show.
        self._cipher = Cipher(algorithms.AES(key), modes.ECB())
        self._encryptor = self._cipher.encryptor()
        self._lock = threading.Lock()

    def hide(self, stored: str | None) -> str | None:
        """Give the alias of a stored hash."""
        return stored and HASH.sub(lambda found: self._encrypt(found[0]), stored)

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

    def hide_in_frame(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Do to a frame what `hide_in_row` does to a row."""
        hashes = pl.concat([rows["customer_identity_sha"], rows["email_sha"]]).drop_nulls().unique()
        whole = hashes.filter(hashes.str.contains(f"^{HASH.pattern}$"))
        encrypted = self._encrypt("".join(whole))
        aliases = [encrypted[start : start + HASH_LENGTH] for start in range(0, len(encrypted), HASH_LENGTH)]
        payloads = rows["source_payload"].filter(rows["source_payload"].str.contains(HASH.pattern)).unique()
        return rows.with_columns(
            pl.col("customer_identity_sha", "email_sha").replace(whole, pl.Series(aliases, dtype=pl.String)),
            pl.col("source_payload").replace(payloads, pl.Series(list(map(self.hide, payloads)), dtype=pl.String)),
        )

    def _encrypt(self, stored: str) -> str:
        # An export hides millions, and making an encryptor costs more than using one.
        with self._lock:
            return self._encryptor.update(bytes.fromhex(stored)).hex()
