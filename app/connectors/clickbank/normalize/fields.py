"""Values as either feed spells them. In the API's JSON, null is an object and a list of one is bare."""

import re
from collections.abc import Mapping
from datetime import datetime
from decimal import Decimal
from typing import Any

from app.connectors.base import rows
from app.connectors.base.contract import Source
from app.connectors.base.decoding import text_at
from app.errors import Invalid
from app.ledger.models import TimestampTrust
from app.ledger.money import parse_amount
from app.ledger.times import parse_time

Fields = Mapping[str, Any]

REMEDY = "Check the receipt in ClickBank."
_BASIC_DATE = re.compile(r"^(\d{4})(\d\d)(\d\d)T")


def is_nil(given: object) -> bool:
    return given is None or (isinstance(given, dict) and "@nil" in given)


def label(fields: Fields, *path: str) -> str | None:
    return rows.text(text_at(fields, *path))


def number(fields: Fields, name: str) -> Decimal | None:
    given = fields.get(name)
    if is_nil(given) or given == "":
        return None
    return parse_amount(text_at(fields, name), name)


def several(given: object) -> list[Any]:
    return [] if is_nil(given) else given if isinstance(given, list) else [given]


def time_of(source: Source, fields: Fields) -> tuple[datetime, TimestampTrust]:
    """Notifications from version 7 on write it without separators."""
    written = _BASIC_DATE.sub(r"\1-\2-\3T", text_at(fields, "transactionTime"))
    return parse_time(written, "transactionTime", source.zone, source.client.zone)


def objects(fields: Fields, name: str) -> list[Fields]:
    found = several(fields.get(name))
    if not all(isinstance(one, dict) for one in found):
        raise Invalid(f"{name} holds something other than objects. {REMEDY}")
    return found
