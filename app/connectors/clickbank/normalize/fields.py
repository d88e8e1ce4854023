"""Values as either feed spells them. In the API's JSON, null is an object and a list of one is bare."""

import re
from collections.abc import Mapping
from datetime import datetime
from decimal import Decimal
from typing import Any

from app.connectors.base import rows
from app.connectors.base.contract import IngestSource
from app.connectors.base.fields import get_text
from app.errors import Invalid
from app.ledger.models import TimestampTrust
from app.ledger.money import parse_amount
from app.ledger.times import parse_time

Fields = Mapping[str, Any]

REMEDY = "Check the receipt in ClickBank."
_BASIC_DATE = re.compile(r"^(\d{4})(\d\d)(\d\d)T")


def is_nil(given: object) -> bool:
    return given is None or (isinstance(given, dict) and "@nil" in given)


def get_label(fields: Fields, *path: str) -> str | None:
    return rows.clean_text(get_text(fields, *path))


def parse_number(fields: Fields, name: str) -> Decimal | None:
    given = fields.get(name)
    if is_nil(given) or given == "":
        return None
    return parse_amount(get_text(fields, name), name)


def to_list(given: object) -> list[Any]:
    if is_nil(given):
        return []
    return given if isinstance(given, list) else [given]


def parse_transaction_time(source: IngestSource, fields: Fields) -> tuple[datetime, TimestampTrust]:
    """Parse the transaction's time, which notifications from version 7 on write without separators."""
    written = _BASIC_DATE.sub(r"\1-\2-\3T", get_text(fields, "transactionTime"))
    return parse_time(written, "transactionTime", source.zone, source.client.zone)


def get_objects(fields: Fields, name: str) -> list[Fields]:
    found = to_list(fields.get(name))
    if not all(isinstance(item, dict) for item in found):
        raise Invalid(f"{name} holds something other than objects. {REMEDY}")
    return found
