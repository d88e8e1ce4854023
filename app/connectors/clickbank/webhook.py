"""Instant notifications, versions 6 to 8. They carry no signature, so they are verified by decrypting them."""

import base64
import hashlib
from collections.abc import Iterator

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.padding import PKCS7

from app.connectors.base.contract import Accepted, Headers, IngestSource, Outcome, Rejected
from app.connectors.base.fields import get_text
from app.connectors.clickbank.normalize.transactions import normalize_transaction
from app.errors import Invalid
from app.files import load_json
from app.ledger.accounts import Secrets
from app.ledger.models import Status

# An altered IV changes the first 16 bytes of the JSON, which hold the name of the first of these fields.
_REQUIRED_FIELDS = "transactionTime", "transactionType", "vendor"
# Sources disagree on whether INSF takes money back or reports a rebill that never counted.
_RETURNED_CHECK = (
    "ClickBank reported a returned eCheck, and does not say whether its payment had counted. If this receipt has a "
    "paid row, record the loss with type chargeback in a generic connector whose role is revenue. Then dismiss this."
)


def verify(secrets: Secrets, headers: Headers, body: bytes) -> bool:
    """Check that the body decrypts to a notification.

    Every failure looks the same, since a reply that told bad padding from bad JSON would help to forge one.
    """
    if not secrets.webhook_secret:
        return False
    try:
        notification = load_json(decrypt(secrets, body))
    except (Invalid, ValueError):
        return False
    return all(get_text(notification, name) for name in _REQUIRED_FIELDS)


def decrypt(secrets: Secrets, body: bytes) -> bytes:
    envelope = load_json(body)
    # The key is hexadecimal text, not the bytes that it spells.
    key = hashlib.sha1((secrets.webhook_secret or "").encode()).hexdigest()[:32].encode()
    iv = _decode_base64(get_text(envelope, "iv"))
    ciphertext = _decode_base64(get_text(envelope, "notification"))
    decryptor = Cipher(algorithms.AES(key), modes.CBC(iv)).decryptor()
    padded = decryptor.update(ciphertext) + decryptor.finalize()
    unpadder = PKCS7(algorithms.AES.block_size).unpadder()
    return unpadder.update(padded) + unpadder.finalize()


def read(source: IngestSource, headers: Headers, body: bytes) -> Iterator[Outcome]:
    outcome = normalize_transaction(source, load_json(body))
    if outcome:
        yield outcome
    if isinstance(outcome, Accepted) and _is_returned_check(outcome):
        yield Rejected(_RETURNED_CHECK, order_id=outcome.row.order_id, record_id=outcome.row.record_id)


def _is_returned_check(accepted: Accepted) -> bool:
    row = accepted.row
    return row.transaction_type == "INSF" and row.status is not Status.TEST and bool(row.order_total)


def _decode_base64(encoded: str) -> bytes:
    # Older envelopes have line breaks inside the base64.
    return base64.b64decode("".join(encoded.split()), validate=True)
