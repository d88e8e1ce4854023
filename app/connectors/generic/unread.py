"""Columns that nothing maps, and without which a file would be misread."""

import re
from collections.abc import Callable, Collection, Iterator
from functools import partial

from babel.numbers import is_currency

from app.errors import Invalid
from app.files.columns import Column, Holds, Picked, folded, map_option, shown
from app.files.raw_table import Table
from app.files.values.dates import looks_like_time
from app.files.values.numbers import sign_in_header
from app.ledger.identity import without_emails

_TIME_WORDS = re.compile(r"\b(date|time|datetime|timestamp|when|created|day|datum|fecha)\b|\w (at|on)$")
_CUSTOMER_WORDS = re.compile(
    r"\b(customer|cust|client|buyer|shopper|purchaser|user|member|e ?mail|kunde|cliente)\b(?! (agent|notes?|type)$)"
)
_REVERSED = "refund|return|revers|charge ?back|dispute|credit (?:note|memo)"
# By field: the headers that may hold it, and the values which show that a line is no paid sale.
_NOT_A_SALE = {
    "status": (
        re.compile(r"(order|payment|financial|transaction|invoice|post) ?(status|state)|state"),
        re.compile(rf"\b(?:cancel|fail|declin|denied|void|pending|unpaid|on.hold|draft|test|{_REVERSED})", re.I),
    ),
    "type": (
        re.compile(r"(order|payment|transaction|txn|invoice|document|event|record|line) ?(type|kind)|kind"),
        re.compile(rf"\b(?:{_REVERSED})", re.I),
    ),
}
_REFUNDS = re.compile(r"((order|total|amount) )*refund(s|ed)?( (amount|total))?")
_NOT_ZERO = re.compile("[1-9]")
_MINUS = re.compile("[-(\u2212]")


def refuse_time_or_customer(table: Table, picked: Picked, chosen: Collection[str]) -> None:
    settled = _settled(picked, chosen)
    if "transaction_at" not in settled:
        for header, _ in _seeming(table, picked, _TIME_WORDS, looks_like_time):
            raise _unread(header, "the time of the sale", "transaction_at", "transaction_at")
    if settled.isdisjoint({"customer_id", "email"}):
        for header, by_value in _seeming(table, picked, _CUSTOMER_WORDS, _is_email):
            field = "email" if by_value or "mail" in folded(header) else "customer_id"
            raise _unread(header, "the customer", field, "customer_id")


def refuse_other_money(table: Table, picked: Picked, chosen: Collection[str], currency: str) -> None:
    """Raises if a line would count as a whole paid sale in `currency`, and an unread column says that it is not."""
    settled = _settled(picked, chosen)
    figures = {column: i for column, i in picked.items() if column.holds is Holds.NUMBER}
    knows_currency = "currency" in settled or any(sign_in_header(table.headers[i]) for i in figures.values())
    for i in _positions(table, picked):
        header, first = table.headers[i], _first_values(table, i)
        words, cells = _in_words(header), partial(_cells, table, i)
        for field, (names, values) in _NOT_A_SALE.items():
            if field not in settled and names.fullmatch(words) and any(map(values.search, cells(figures))):
                raise _unread(header, f"the {field} of lines that are not paid sales", field, field)
        if "type" not in settled and _REFUNDS.fullmatch(words) and any(map(_NOT_ZERO.search, cells(figures))):
            raise Invalid(
                f"The column {header!r} holds refunds, which would not be counted. Give each refund a line "
                "with a negative amount, and delete the column. Or add --map type= to import without it."
            )
        if not knows_currency and first and all(map(is_currency, first)):
            for code in (code for code in cells({}) if code != currency and is_currency(code)):
                raise _unread(header, f"the currency, such as {code}", "currency", "currency")


def _unread(header: str, what: str, field: str, waived: str) -> Invalid:
    [header] = shown([header])
    return Invalid(
        f"The column {header!r} seems to hold {what}, and nothing maps it. "
        f"Add {map_option(field, header)}, or --map {waived}= to import without it."
    )


def _seeming(
    table: Table, picked: Picked, words: re.Pattern[str], looks_so: Callable[[str], bool]
) -> list[tuple[str, bool]]:
    """The headers that seem so, each with whether its values do. Those come first."""
    named = [(table.headers[i], _first_values(table, i)) for i in _positions(table, picked)]
    by_value = [(header, True) for header, values in named if 2 * sum(map(looks_so, values)) > len(values)]
    return by_value + [(header, False) for header, _ in named if words.search(_in_words(header))]


def _settled(picked: Picked, chosen: Collection[str]) -> set[str]:
    return {*chosen, *(column.field for column in picked)}


def _positions(table: Table, picked: Picked) -> list[int]:
    return [i for i, header in enumerate(table.headers) if header.strip() and i not in picked.values()]


def _first_values(table: Table, i: int) -> list[str]:
    return [cell for row in table.sample if i < len(row) and (cell := row[i].strip())]


def _cells(table: Table, i: int, figures: Picked) -> Iterator[str]:
    """A whole column, but for lines with a negative figure, which are refunds already."""
    for block in table.blocks({Column("unread", holds=Holds.NESTED): i, **figures}):
        for cell, *numbers in zip(*block.columns, strict=True):
            if not _MINUS.search("".join(numbers)):
                yield cell.strip()


def _in_words(header: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", header).lower().strip()


def _is_email(value: str) -> bool:
    return without_emails(value) == "[email]"
