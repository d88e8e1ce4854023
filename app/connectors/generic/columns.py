"""Which column of a file holds which field of the generic record."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from app.connectors.tables.columns import Column, Holds, Picked, fitting, folded, map_option, missing, pick, shown
from app.connectors.tables.moments import looks_like_time
from app.connectors.tables.table import Table
from app.errors import Invalid
from app.ledger.identity import without_emails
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
    "email": "email address, customer email, customer email address, buyer email, billing email",
    "transaction_at": "date, datetime, timestamp, created, created at, created date, date created, order date, "
    "order datetime, order timestamp, ordered at, placed at, invoice date, transaction date, purchase date, "
    "purchased at, sale date, paid at, date paid, payment date",
    "amount": "total, order total, order amount, order value, total amount, total price, grand total, "
    "line total, line amount, amount paid, sale amount, transaction amount, revenue",
    "unit_price": "price per unit, price each",
    "quantity": "qty, quantity ordered",
    "currency": "currency code, order currency",
    "product_id": "sku, product sku, product code, stock code, item id",
    "product_name": "product, product title, item, item name",
}
_PATTERNS = {"amount": r"(amount|(order |line )?total|revenue) ?\((?!net|tax|vat)([a-z]{3}|[$€£¥])\)"}
_CLOCKS = ("time", "time of day", "order time", "transaction time", "purchase time", "invoice time")

_BY_NAME = (
    *(Column(field, (field,), _HOLDS.get(field, Holds.TEXT), required=field == "order_id") for field in FIELDS),
    *(Column(field, holds=Holds.NUMBER) for field in AMOUNTS[1:]),
    Column("time_of_day", clock_of="transaction_at"),
)
COLUMNS = tuple(
    replace(
        column, headers=(column.field, *_ALSO_CALLED[column.field].split(", ")), pattern=_PATTERNS.get(column.field, "")
    )
    if column.field in _ALSO_CALLED
    else replace(column, headers=_CLOCKS if column.clock_of else column.headers)
    for column in _BY_NAME
)
_OF = {column.field: column for column in COLUMNS}
_TIME_WORDS = re.compile(r"\b(date|time|datetime|timestamp|when|created|day|datum|fecha)\b|\w (at|on)$")
_CUSTOMER_WORDS = re.compile(r"\b(customer|cust|client|buyer|shopper|purchaser|user|member|e ?mail|kunde|cliente)\b")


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
            _OF[field], headers=(*_OF[field].headers, *(() if field == "quantity" else ("price", "value")))
        )
        raise missing("No column holds amount, and none hold unit_price and quantity.", likely, headers)
    unread = [i for i in range(len(headers)) if i not in picked.values()]
    if "transaction_at" not in {*fields, *chosen}:
        _refuse_unread(table, unread, "the time of the sale", _TIME_WORDS, looks_like_time, "transaction_at")
    if {"customer_id", "email"}.isdisjoint({*fields, *chosen}):
        _refuse_unread(table, unread, "the customer", _CUSTOMER_WORDS, _is_email, "customer_id")
    return picked


def _columns_for(headers: Sequence[str], chosen: Mapping[str, str]) -> Sequence[Column]:
    """Other names are tried only where the fields' own leave out something that decides the totals."""
    gained = _fields(headers, COLUMNS, chosen) - (named := _fields(headers, _BY_NAME, chosen))
    if named & {"customer_id", "email"}:
        gained -= {"customer_id", "email"}
    if is_own_layout(headers, chosen) and not gained & {"transaction_at", "customer_id", "email", "currency"}:
        return _BY_NAME
    # A header that is spelt just as its field has no rival.
    columns = [own if own.field in headers else any_name for own, any_name in zip(_BY_NAME, COLUMNS, strict=True)]
    if "transaction_at" in named | gained:
        return columns
    # With no column of dates beside it, "Order Time" is the whole time.
    changed = {"transaction_at": _CLOCKS, "time_of_day": ()}
    return [replace(column, headers=changed.get(column.field, column.headers)) for column in columns]


def _fields(headers: Sequence[str], columns: Sequence[Column], chosen: Mapping[str, str]) -> set[str]:
    return {column.field for column in fitting(headers, columns, chosen)}


def _has_money(fields: set[str]) -> bool:
    return not fields.isdisjoint(AMOUNTS) or {"unit_price", "quantity"} <= fields


def _refuse_unread(
    table: Table, unread: list[int], what: str, words: re.Pattern[str], looks_so: Callable[[str], bool], field: str
) -> None:
    def values(i: int) -> list[str]:
        return [cell for row in table.sample if i < len(row) and (cell := row[i].strip())]

    by_value = [i for i in unread if 2 * sum(map(looks_so, values(i))) > len(values(i))]
    by_name = [i for i in unread if words.search(_in_words(table.headers[i]))]
    for header in shown([table.headers[i] for i in by_value + by_name]):
        is_email = field == "customer_id" and (by_value or "mail" in folded(header))
        raise Invalid(
            f"The column {header!r} seems to hold {what}, and nothing maps it. "
            f"Add {map_option('email' if is_email else field, header)}, or --map {field}= to import without it."
        )


def _in_words(header: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", header).lower().strip()


def _is_email(value: str) -> bool:
    return without_emails(value) == "[email]"
