"""The ways of signing a webhook that several vendors share."""

import base64
import hmac
import re
import time

TOLERANCE_SECONDS = 300


def is_base64_signed(secret: str | None, signature: str, body: bytes) -> bool:
    """Check a signature that is the body's HMAC-SHA256 in base64."""
    if not secret:
        return False
    expected = base64.b64encode(hmac.digest(secret.encode(), body, "sha256"))
    return hmac.compare_digest(expected, signature.encode())


def is_freshly_signed(secret: str | None, header: str, body: bytes) -> bool:
    """Check a header of the form `t=TIME,v1=HEX`. Each retry is signed afresh, so an old time is never the vendor's."""
    parts = [part.strip().partition("=") for part in header.split(",")]
    sent = next((value for name, _, value in parts if name == "t"), "")
    is_fresh = re.fullmatch("[0-9]{1,12}", sent) and abs(time.time() - int(sent)) <= TOLERANCE_SECONDS
    if not (secret and is_fresh):
        return False
    expected = hmac.digest(secret.encode(), f"{sent}.".encode() + body, "sha256").hex().encode()
    return any(hmac.compare_digest(expected, value.encode()) for name, _, value in parts if name == "v1")
