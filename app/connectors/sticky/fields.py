"""An order's values. Sticky.io sends all of them as text, with several ways to say nothing."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from app.connectors import rows
from app.connectors.decoding import text_at
from app.errors import Invalid
from app.ledger.money import parse_amount

_BLANKS = frozenset({"n/a", "not available", "0000-00-00", "0000-00-00 00:00:00"})
_FLAGS = dict.fromkeys(("1", "yes", "true"), True) | dict.fromkeys(("", "0", "no", "false"), False)


def value(fields: Mapping[str, Any], name: str) -> str:
    given = fields.get(name)
    if given and isinstance(given, list | dict):
        raise Invalid(f"{name} holds a list or an object, where Sticky.io sends text. Ask its support why.")
    text = text_at(str(given or ""))
    return "" if text.lower() in _BLANKS else text


def detail(fields: Mapping[str, Any], name: str) -> str | None:
    """A value that no money depends on, so that an odd one is left out and its order is kept."""
    return rows.text(value(fields, name)) if isinstance(fields.get(name), str) else None


def flag(fields: Mapping[str, Any], name: str) -> bool:
    if (meaning := _FLAGS.get(value(fields, name).lower())) is None:
        raise Invalid(f"{name} is neither yes nor no. Ask Sticky.io's support what it means.")
    return meaning


def magnitude(fields: Mapping[str, Any], name: str) -> Decimal:
    """A reversal's amount without its sign, and zero if it is blank."""
    return abs(number(fields, name, "0"))


def number(fields: Mapping[str, Any], name: str, blank: str = "") -> Decimal:
    return parse_amount(value(fields, name) or blank, name)
