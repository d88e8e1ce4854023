"""Parsing the fields of a vendor's records."""

from decimal import Decimal
from typing import Any

from app.errors import Invalid
from app.ledger.money import parse_amount, round_amount

MAX_ID = 255


def get_text(found: Any, *path: str) -> str:
    """Get a value from a document that `load_json` made. It is empty if it is missing, a list or an object."""
    for name in path:
        found = found.get(name) if isinstance(found, dict) else None
    # JSON can spell half of a surrogate pair, which no UTF-8 text can hold.
    return str(found).encode(errors="replace").decode().strip() if isinstance(found, str | bool) else ""


def parse_id(value: str | int | None) -> str:
    """Parse an id. It is empty if it is missing or too long to store."""
    text = str(value or "").strip()
    return text if len(text) <= MAX_ID else ""


def is_plain_id(value: object) -> bool:
    """Tell whether a value is an id of ASCII letters and digits alone, which is safe to send back to a vendor."""
    return isinstance(value, str) and value.isascii() and value.isalnum() and len(value) <= MAX_ID


def parse_optional_amount(value: object, field: str) -> Decimal | None:
    return None if value is None or value == "" else parse_amount(str(value), field)


def round_optional_amount(value: Decimal | None, field: str) -> Decimal | None:
    return None if value is None else round_amount(value, field)


def parse_detail_amount(value: object) -> Decimal | None:
    """Parse an amount that no total depends on, such as tax. One that cannot be read is not known."""
    try:
        return parse_optional_amount(value, "")
    except Invalid:
        return None
