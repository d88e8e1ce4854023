"""Guessing, from its headers, which column of a file in no known layout holds which field."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from app.connectors.generic.normalize.fields import CLOCK_FIELDS, DETAIL_FIELDS, FILE_FIELDS
from app.files.columns import Column, match_columns
from app.files.profile import ORDER_AMOUNTS

Chosen = Mapping[str, str]
"""The header that the user named for each field."""

_USUAL_HEADERS = {
    "order_id": "order, order number, order no, order nr, order num, order ref, order reference, "
    "invoice, invoice id, invoice number, invoice no, receipt number, receipt no",
    "customer_id": "customer number, customer no, cust id, buyer id",
    "email": "email address, customer email, customer email address, buyer email, billing email, email billing",
    "transaction_at": "date, datetime, timestamp, created, created at, created date, date created, order date, "
    "order datetime, order timestamp, ordered at, placed at, invoice date, transaction date, purchase date, "
    "purchased at, sale date, paid at, date paid, payment date",
    "amount": "total, order total, order amount, order value, total amount, order total amount, total price, "
    "grand total, line total, line amount, amount paid, sale amount, transaction amount, revenue",
    "unit_price": "price per unit, price each",
    "quantity": "qty, quantity ordered",
    "currency": "currency code, order currency",
    "product_id": "sku, product sku, product code, stock code, item id",
    "product_name": "product, product title, item, item name",
    "time_of_day": "time, order time, transaction time, purchase time, invoice time",
}
_USUAL_PATTERNS = {
    "amount": r"(amount|(order |line )?total|revenue) ?\((?!net|tax|vat)([a-z]{3}|[$€£¥])\)",
    "transaction_at": r"((order |created )?date|created( at)?) ?\((utc|gmt)\)",
}
_LAST_RESORT = Column("amount", ("sales", "gross", "gross amount"))
_GROSS = Column("amount", ("gross", "gross amount"))
_FEE = Column("fee", ("fee", "fees"))
_DECISIVE = {"transaction_at", "customer_id", "email", "currency"}
_CUSTOMER = {"customer_id", "email"}
_ONLY_BY_MAP = ("line_amount", "order_total", "line_refunded", "order_refunded")
_BY_VALUES = ("refunded", "charged_back", "refunded_at", "charged_back_at")
"""A column called Refunded may hold amounts, flags or dates."""

_BY_OWN_NAME = {
    field: Column(field, () if field in (*_ONLY_BY_MAP, *_BY_VALUES, *CLOCK_FIELDS, *DETAIL_FIELDS) else (field,))
    for field in FILE_FIELDS
}
_BY_ANY_NAME = {
    **_BY_OWN_NAME,
    **{
        field: Column(field, (field, *headers.split(", ")), pattern=_USUAL_PATTERNS.get(field, ""))
        for field, headers in _USUAL_HEADERS.items()
    },
    "time_zone": Column("time_zone", ("time zone",)),
}


def match_headers(headers: Sequence[str], chosen: Chosen) -> dict[str, list[int]]:
    """Find the positions of the columns that fit each field. Several for one field are in doubt."""
    found = _find(headers, _choose_names(headers, chosen), chosen)
    if not has_money(found) and "amount" not in chosen:
        found |= _find(headers, [_LAST_RESORT], chosen)
    elif "amount" in found and "amount" not in (*chosen, *headers) and any(map(_FEE.matches, headers)):
        # Beside a gross amount and a fee, the total is what is left after the fee.
        found |= _find(headers, [_GROSS], chosen)
    # A column called Shipping or Country may hold anything, so only the field's exact name counts.
    details = {field: [headers.index(field)] for field in DETAIL_FIELDS if field in headers and field not in chosen}
    return found | details


def is_own_layout(headers: Sequence[str], chosen: Chosen) -> bool:
    """Tell whether the fields' own names and the user's map are enough to find the order and the money."""
    found = _find(headers, _BY_OWN_NAME.values(), chosen)
    return "order_id" in found and has_money(found)


def find_usual_fields(headers: Sequence[str], chosen: Chosen) -> Collection[str]:
    return _find(headers, _BY_ANY_NAME.values(), chosen).keys()


def may_be_amount(header: str) -> bool:
    return _BY_ANY_NAME["amount"].matches(header)


def has_money(fields: Collection[str]) -> bool:
    return any(field in fields for field in ORDER_AMOUNTS) or ("unit_price" in fields and "quantity" in fields)


def _choose_names(headers: Sequence[str], chosen: Chosen) -> list[Column]:
    """Decide, for each field, whether only its own name counts or its usual headers too."""
    own = set(_find(headers, _BY_OWN_NAME.values(), chosen))
    gained = set(find_usual_fields(headers, chosen)) - own
    if own & _CUSTOMER:
        gained -= _CUSTOMER
    # A header that is spelt just as its field has no rival.
    strict = {field for field in FILE_FIELDS if field in headers}
    if is_own_layout(headers, chosen):
        # Another name must not change the amounts of such a file, nor its derived ids unless a new time does.
        is_time_gained = "transaction_at" in gained
        strict |= {*ORDER_AMOUNTS, "unit_price"} if is_time_gained else set(FILE_FIELDS) - (gained & _DECISIVE)
    columns = {field: _BY_OWN_NAME[field] if field in strict else _BY_ANY_NAME[field] for field in FILE_FIELDS}

    if "transaction_at" not in own | gained:
        # With no column of dates beside it, "Order Time" is the whole time.
        columns["transaction_at"] = replace(columns["transaction_at"], headers=_BY_ANY_NAME["time_of_day"].headers)
        columns["time_of_day"] = Column("time_of_day")
    if "time_of_day" not in _find(headers, columns.values(), chosen):
        # Beside a whole time, a zone is more likely the customer's.
        columns["time_zone"] = Column("time_zone")
    return list(columns.values())


def _find(headers: Sequence[str], columns: Collection[Column], chosen: Chosen) -> dict[str, list[int]]:
    return {column.field: positions for column, positions in match_columns(headers, list(columns), chosen).items()}
