"""Hashing buyers' identities, and removing their contact details from text."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.hmac import HMAC

from app.grouping import find_connected

# Hashing one of these would make a single customer out of every buyer who has it.
PLACEHOLDERS = frozenset(
    {"", "0", "0.0", "-", "-1", "null", "\\n", "nil", "none", "nan", "n/a", "#n/a", "na", "undefined"}
    | {"unknown", "guest", "anonymous", "(not set)", "false", "true"}
)
HASHED_EMAIL = "email-"
"""The prefix of the hash that replaces an email inside an order id or a transaction id."""
HASH_LENGTH = 64
HASH = re.compile(rf"\b[0-9a-f]{{{HASH_LENGTH}}}\b")
_MIN_PHONE_DIGITS = 7
# The look-behind keeps the search linear on long text.
_EMAIL = re.compile(
    # A link may have been encoded more than once, which turns %40 into %2540.
    r"(?<![\w.+%'\u2019-])[\w.+%'\u2019-]+(?:@|%(?:25)*40)[\w-]+(?:\.|%(?:25)*2[eE])(?:[\w.-]|%(?:25)*2[eE])+"
)
# Bare digits are left alone: they are how ad platforms name a campaign.
_PHONE = re.compile(
    r"(?<![\w+])(?:\+|%(?:25)*2B)\d(?:[ ().-]{0,2}\d){7,14}(?!\d)"
    r"|(?<![\d-])(?:1[ .-])?(?:\(\d{3}\) ?|\d{3}[ .-])\d{3}[ .-]\d{4}(?![\d-])"
    r"|(?:tel|phone|mobile)[:=_-](?:\+|%2B)?\d{7,15}(?!\d)",
    re.IGNORECASE,
)


class Identity(NamedTuple):
    sha: str | None = None
    source: str | None = None
    email_sha: str | None = None


# A customer's sales come close together.
@lru_cache(64)
def identify(key: bytes, customer_id: str | None = None, email: str | None = None) -> Identity:
    """Identify a buyer by customer id where there is one, and otherwise by email."""
    email_sha = hash_email(key, email or "")
    id_sha = hash_customer_id(key, customer_id or "")
    if id_sha:
        return Identity(id_sha, "customer_id", email_sha)
    return Identity(email_sha, "email", email_sha) if email_sha else Identity()


def identify_by_email_first(key: bytes, email: str | None, customer_id: str | None) -> Identity:
    """Identify a buyer by email where there is one, and otherwise by customer id. It suits vendors that have guests."""
    by_email = identify(key, email=email)
    return by_email if by_email.sha else identify(key, customer_id)


def hash_email(key: bytes, email: str) -> str | None:
    return _hash_identifier(key, "email", email.lower())


def hash_customer_id(key: bytes, customer_id: str) -> str | None:
    return _hash_identifier(key, "customer_id", _strip_decimal_zero(customer_id))


def identify_by_phone(key: bytes, phone: str) -> Identity:
    """Identify a buyer by the digits of a phone number. One that a spreadsheet has rounded is nobody's."""
    digits = re.sub(r"\D", "", _strip_decimal_zero(phone))
    is_number = len(digits) >= _MIN_PHONE_DIGITS and "e" not in phone.lower() and len(set(digits)) > 1
    return Identity(_hash_identifier(key, "phone", digits), "phone") if is_number else Identity()


def resolve_merges(merges: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Map each merged identity to the least of those that it is tied to, so that the order of merges is irrelevant."""
    return find_connected(merges)


def _strip_decimal_zero(customer_id: str) -> str:
    # A data frame writes 17850 as 17850.0 once its column has a blank.
    return customer_id[:-2] if customer_id.endswith(".0") and customer_id[:-2].isdecimal() else customer_id


def is_placeholder(value: str) -> bool:
    return value.strip().lower() in PLACEHOLDERS


def _hash_identifier(key: bytes, kind: str, value: str) -> str | None:
    if is_placeholder(value):
        return None
    digest = _make_hmac(key).copy()
    digest.update(f"{kind}:{value.strip()}".encode())
    return digest.finalize().hex()


@lru_cache(1)
def _make_hmac(key: bytes) -> HMAC:
    # Setting the key costs more than hashing an identifier.
    return HMAC(key, SHA256())


def redact_emails(text: str) -> str:
    """Replace the emails in free text, so that it is safe to store."""
    return _EMAIL.sub("[email]", text) if "@" in text or "%" in text else text


def redact_contacts(text: str) -> str:
    """Replace emails and phone numbers. Mailing and texting tools put the reader's own into UTM values."""
    return _PHONE.sub("[phone]", redact_emails(text))


def hash_emails(key: bytes, client: str, its_id: str) -> str:
    """Replace each email in an id by a hash that only this client has, so that ids which differ still do."""
    if "@" not in its_id and "%" not in its_id:
        return its_id
    return _EMAIL.sub(lambda found: f"{HASHED_EMAIL}{str(_hash_identifier(key, client, found[0]))[:24]}", its_id)
