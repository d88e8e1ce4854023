"""Which column of a file holds which field of the generic record."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from app.connectors.generic.unread import refuse_time_or_customer
from app.errors import Invalid
from app.files.columns import Column, Holds, Picked, fitting, missing, pick
from app.files.raw_table import Table
from app.ledger.row import UTM_FIELDS

FIELDS = (
    *("order_id", "txn_id", "customer_id", "email", "transaction_at", "amount", "unit_price", "quantity"),
    *("type", "status", "currency", "updated_at", "legacy", "parent_txn_id", "product_id", "product_name"),
    *UTM_FIELDS,
)
AMOUNTS = ("amount", "line_amount", "order_total")
"""The last two are an amount of which the user has said whether it is the line's own or its order's."""

_HOLDS = dict.fromkeys((*AMOUNTS, "unit_price", "quantity"), Holds.NUMBER)
_HOLDS |= dict.fromkeys(("transaction_at", "updated_at"), Holds.TIME)
_ALSO_CALLED = {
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
}
_PATTERNS = {
    "amount": r"(amount|(order |line )?total|revenue) ?\((?!net|tax|vat)([a-z]{3}|[$€£¥])\)",
    "transaction_at": r"((order |created )?date|created( at)?) ?\((utc|gmt)\)",
}
_CLOCKS = ("time", "time of day", "order time", "transaction time", "purchase time", "invoice time")

_BY_NAME = (
    *(Column(field, (field,), _HOLDS.get(field, Holds.TEXT), required=field == "order_id") for field in FIELDS),
    *(Column(field, holds=Holds.NUMBER) for field in AMOUNTS[1:]),
    Column("time_of_day", clock_of="transaction_at"),
    Column("time_zone", zone_of="transaction_at"),
)
COLUMNS = tuple(
    replace(
        column, headers=(column.field, *_ALSO_CALLED[column.field].split(", ")), pattern=_PATTERNS.get(column.field, "")
    )
    if column.field in _ALSO_CALLED
    else replace(column, headers=_CLOCKS if column.clock_of else ("time zone",) if column.zone_of else column.headers)
    for column in _BY_NAME
)
_OF = {column.field: column for column in COLUMNS}
_DECISIVE = {"transaction_at", "customer_id", "email", "currency"}
_IN_UTC = re.compile(r".*[\W_](utc|gmt)\W*", re.IGNORECASE)


def is_own_layout(headers: Sequence[str], chosen: Mapping[str, str]) -> bool:
    """Whether the fields' own names and the user's map are enough to find the order and the money."""
    found = _fields(headers, _BY_NAME, chosen)
    return "order_id" in found and _has_money(found)


def picked_from(table: Table, chosen: Mapping[str, str]) -> Picked:
    """The file's columns. Raises where one is lacking, two fit a field, or one that matters would go unread."""
    headers = table.headers
    if len(amounts := [field for field in AMOUNTS if chosen.get(field)]) > 1:
        raise Invalid(f"{' and '.join(amounts)} are both mapped. Keep the --map for one of them.")
    if amounts or chosen.get("unit_price"):
        # Or a column that happens to be called Amount, and holds the order's total, would be read too.
        chosen = {"amount": "", **chosen}
    picked = pick(headers, _columns_for(headers, chosen), chosen)
    fields = {column.field for column in picked}
    if not _has_money(fields):
        field = "quantity" if "unit_price" in fields else "unit_price" if "quantity" in fields else "amount"
        likely = replace(
            _OF[field], headers=(*_OF[field].headers, *(() if field == "quantity" else ("price", "value", "gross")))
        )
        raise missing("No column holds amount, and none hold unit_price and quantity.", likely, headers)
    refuse_time_or_customer(table, picked, chosen)
    return picked


def zone_in_header(mapping: Mapping[str, str]) -> str | None:
    """As in Stripe's "Created date (UTC)". Like an offset, it outranks every setting."""
    return "UTC" if _IN_UTC.fullmatch(mapping.get("transaction_at", "")) else None


def _columns_for(headers: Sequence[str], chosen: Mapping[str, str]) -> Sequence[Column]:
    """Other names are tried only where the fields' own leave out something that decides the totals."""
    gained = _fields(headers, COLUMNS, chosen) - (named := _fields(headers, _BY_NAME, chosen))
    if named & {"customer_id", "email"}:
        gained -= {"customer_id", "email"}
    # A header that is spelt just as its field has no rival.
    kept = {column.field for column in _BY_NAME if column.field in headers}
    if is_own_layout(headers, chosen):
        # Another name must not change the amounts of such a file, nor its derived ids unless a new time does.
        kept |= {*AMOUNTS, "unit_price"} if "transaction_at" in gained else _OF.keys() - (gained & _DECISIVE)
    columns = [own if own.field in kept else any_name for own, any_name in zip(_BY_NAME, COLUMNS, strict=True)]
    changed: dict[str, tuple[str, ...]] = {}
    if "transaction_at" not in named | gained:
        # With no column of dates beside it, "Order Time" is the whole time.
        changed = {"transaction_at": _CLOCKS, "time_of_day": ()}
    if changed or "time_of_day" not in _fields(headers, columns, chosen):
        # Beside a whole time, a zone is more likely the customer's.
        changed["time_zone"] = ()
    return [replace(column, headers=changed.get(column.field, column.headers)) for column in columns]


def _fields(headers: Sequence[str], columns: Sequence[Column], chosen: Mapping[str, str]) -> set[str]:
    return {column.field for column in fitting(headers, columns, chosen)}


def _has_money(fields: set[str]) -> bool:
    return not fields.isdisjoint(AMOUNTS) or {"unit_price", "quantity"} <= fields
