"""What each field of the generic record may hold. No error quotes a value, which might be personal."""

import re
from collections.abc import Sequence
from decimal import Decimal

from app.connectors.base.fields import MAX_ID
from app.connectors.base.rows import MAX_TEXT
from app.connectors.generic.normalize.fields import DETAIL_FIELDS
from app.connectors.generic.normalize.vocabulary import translate_word
from app.errors import Invalid
from app.files.formats.headers_and_totals import SUBTOTAL
from app.files.profile import REVERSAL_TYPES, SALE_TYPES
from app.ledger.identity import redact_contacts, redact_emails
from app.ledger.models import UTM_FIELDS
from app.ledger.money import ZERO, parse_number, round_amount

Fields = dict[str, str]
"""A record's values by field. A blank one is absent."""

_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_IDS = frozenset({"order_id", "txn_id", "parent_txn_id", "customer_id", "email"})
ROUNDED_ID = re.compile(r"\d(?:[.,]\d+)?[eE]\+\d+")
TOTAL_LABEL = re.compile(r"(grand |sub-?)?totals?:?|sum:?", re.IGNORECASE)


def name_cells(names: Sequence[str], cells: Sequence[str]) -> Fields:
    given = ((name, cell.strip()) for name, cell in zip(names, cells, strict=True))
    # A detail that cannot be kept is no reason to lose the sale.
    usable = ((name, value) for name, value in given if name not in DETAIL_FIELDS or len(value) <= MAX_ID)
    return {name: check(name, value) for name, value in usable if value}


def check(field: str, value: str) -> str:
    is_id = field in _IDS
    limit = MAX_ID if is_id else MAX_TEXT
    if len(value) > limit:
        raise Invalid(f"{field} is longer than {limit:,} characters. Shorten it.")
    if is_id and "+" in value and ROUNDED_ID.fullmatch(value):
        raise Invalid(f"A spreadsheet has rounded {field}, as in 1.2E+17. Export the column as text.")
    if field in UTM_FIELDS:
        return redact_contacts(value)
    return value if is_id else redact_emails(value)


def parse_order_id(fields: Fields) -> str:
    if "order_id" not in fields:
        raise Invalid("order_id is missing. Every record needs one.")
    if TOTAL_LABEL.fullmatch(fields["order_id"]) or SUBTOTAL.fullmatch(fields["order_id"]):
        raise Invalid("This looks like a line of totals, not an order. Delete it from the file.")
    return fields["order_id"]


def parse_amount_and_quantity(fields: Fields) -> tuple[Decimal, Decimal | None]:

    amount, price, units = map(fields.get, ("amount", "unit_price", "quantity"))
    quantity = parse_number(units, "quantity") if units else None
    if amount:
        value = parse_number(amount, "amount")
    elif price and quantity is not None:
        value = parse_number(price, "unit_price") * quantity
    else:
        raise Invalid("amount is missing. Give it, or give both unit_price and quantity.")
    return round_amount(value, "amount"), None if quantity is None else round_amount(quantity, "quantity")


def parse_reversed(fields: Fields, field: str) -> Decimal:
    """Parse the running total of a sale's refunds or chargebacks, which exports write with either sign."""
    return abs(round_amount(parse_number(fields[field], field), field)) if field in fields else ZERO


def parse_type(fields: Fields, is_negative: bool) -> str:
    if "type" not in fields:
        return "refund" if is_negative else "sale"
    stated = translate_word("type", fields["type"])
    if stated is None or stated not in SALE_TYPES + REVERSAL_TYPES:
        raise Invalid(f"type is unknown. It must be one of {', '.join(SALE_TYPES + REVERSAL_TYPES)}.")
    if stated in SALE_TYPES and is_negative:
        raise Invalid(f"The amount of this {stated} is negative. Give it the type refund or chargeback.")
    return stated


def parse_status(fields: Fields) -> str | None:
    """Parse the status into one of `STATUSES`, or None if its word is not known."""
    return translate_word("status", fields.get("status", "paid"), has_refunded="refunded" in fields)


def parse_legacy(fields: Fields, default: bool) -> bool:
    stated = fields.get("legacy", str(default)).lower()
    if stated not in _BOOLEANS:
        raise Invalid("legacy is neither true nor false. Write one of those, or leave it blank.")
    return _BOOLEANS[stated]
