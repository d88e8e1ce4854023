"""The errors for a file whose columns cannot be told. A column is named only if its header and its values both fit."""

import re
from collections.abc import Callable, Sequence
from decimal import Decimal, InvalidOperation

from app.errors import Invalid
from app.files.columns import CellType, Column, build_map_option, fold_header, is_record, redact_headers, split_words
from app.files.parsed_table import ReadingDefaults, parse_table
from app.files.raw_table import RawTable
from app.files.values.dates import looks_like_time
from app.ledger.identity import redact_emails
from app.ledger.money import quantize_for_display
from app.messages import Message, Option, compose, join_parts

_MAX_CANDIDATES = 6
_NOT_THE_AMOUNT = re.compile(
    r"\b(fees?|tax(es)?|vat|gst|mwst|net|netto|payouts?|earnings?|commissions?|discounts?|profit|margin|costs?|cogs"
    r"|shipping|postage|tips?|refund\w*|balance|due|outstanding|converted|subtotal|sub total|excl?\w*|rate|percent"
    r"|cents|pence|minor"
    r"|id|no|number|code|zip|postal|phone|qty|quantity|count|items|units|weight|year|month|day|age|rating|row)\b"
)
_MONEY_WORDS = re.compile(r"\b(amount|total|price|value|gross|sales?|revenue|paid|sum|charged?)\b")
_PRICE_WORDS = re.compile(r"\b(price|each)\b")
_TOTAL_WORDS = re.compile(r"\b(total|extended|line)\b")
_COUNT_WORDS = re.compile(r"\b(qty|quantity|units|count|items|pieces)\b")
_ID_WORDS = re.compile(r"\b(id|ref|reference|number|no|nr|receipt|order|transaction|txn|invoice)\b")
_NOT_THE_ORDER = re.compile(
    r"\b(customer|buyer|user|product|item|sku|card|phone|store|shop|campaign|ad|affiliate|row|date|time|status|type"
    r"|total|amount|value|tax|vat|notes?)\b"
)
_TIME_WORDS = re.compile(r"\b(date|time|datetime|timestamp|when|created|day|datum|fecha)\b|\w (at|on)$")
_OTHER_TIMES = re.compile(r"\b(ship\w*|deliver\w*|due|birth|payout|available|expir\w*|refund\w*|updated|cancel\w*)\b")
_CUSTOMER_WORDS = re.compile(
    r"\b(customer|cust|client|buyer|shopper|purchaser|user|member|e ?mail|kunde|cliente)\b"
    r"(?! (agent|notes?|type|facing \w+|segment|country|city)$)"
)
_NUMBER = re.compile(r"\D{0,5}\d[\d\s.,'\u2019]*\D{0,5}")


def ask_for_order_id(table: RawTable, unmapped: Sequence[int]) -> Invalid:
    def fits(position: int) -> bool:
        words = split_words(table.headers[position])
        is_id = not any(looks_like_time(cell) or _is_email(cell) for cell in table.get_sample(position))
        return is_id and bool(_ID_WORDS.search(words)) and not _NOT_THE_ORDER.search(words)

    candidates = _get_headers(table, [position for position in unmapped if fits(position)])
    headers = candidates[:_MAX_CANDIDATES] or ["COLUMN"]
    options = join_parts(" or ", (build_map_option("order_id", header) for header in headers))
    return _ask(
        table,
        "No column holds order_id.",
        compose("Name the one that identifies an order, as in ", options),
        "order_id",
    )


def ask_for_amount(
    table: RawTable, unmapped: Sequence[int], mapped: dict[str, int], hints: ReadingDefaults, limit: int
) -> Invalid:
    """Ask which column holds the money, and give the total that each likely answer would lead to."""
    numeric = [position for position in unmapped if _holds_numbers(table, position)]
    words = {position: split_words(table.headers[position]) for position in numeric}
    choices: dict[Option, list[int]] = {}
    if "unit_price" in mapped:
        for position in (position for position in numeric if _COUNT_WORDS.search(words[position])):
            choices[_build_option("quantity", table, position)] = [mapped["unit_price"], position]
    possible = [position for position in numeric if not _NOT_THE_AMOUNT.search(words[position])]
    likely = [position for position in possible if _MONEY_WORDS.search(words[position])]
    for position in (likely or possible)[:_MAX_CANDIDATES]:
        is_price = _PRICE_WORDS.search(words[position]) and not _TOTAL_WORDS.search(words[position])
        if is_price and "quantity" in mapped:
            choices[_build_option("unit_price", table, position)] = [position, mapped["quantity"]]
        choices[_build_option("amount", table, position)] = [position]
    if choices:
        examples = compose(":", _list_totals(table, choices, hints, limit))
    else:
        examples = compose(", as in ", build_map_option("amount", "COLUMN"))
    remedy = compose("Name the one with what the buyer paid, before fees", examples)
    return _ask(table, "No column holds amount, and none hold unit_price and quantity.", remedy, "amount")


def ask_which_column(
    table: RawTable, field: str, positions: Sequence[int], hints: ReadingDefaults, limit: int
) -> Invalid:
    headers = _get_headers(table, positions)
    cause = f"The columns {' and '.join(map(repr, headers))} fit {field}."
    if len(set(headers)) == 1:
        return Invalid(f"{cause} Rename one.")
    if field == "amount":
        choices = {_build_option(field, table, position): [position] for position in positions[:_MAX_CANDIDATES]}
        return Invalid(f"{cause} Choose the one with what the buyer paid:", _list_totals(table, choices, hints, limit))
    return Invalid(
        f"{cause} Choose with ", join_parts(" or ", (build_map_option(field, header) for header in headers)), "."
    )


def refuse_other_totals(
    table: RawTable, field: str, read: list[int], rivals: Sequence[int], hints: ReadingDefaults, limit: int
) -> None:
    """Raise unless each rival column adds up to the same total as the columns that are `read` for the money."""
    numeric = [position for position in rivals if table.get_sample(position) and _holds_numbers(table, position)]
    choices = {_build_option(field, table, read[0]): read}
    choices |= {_build_option("amount", table, position): [position] for position in numeric[:_MAX_CANDIDATES]}
    if numeric and len({round(_sum_products(table, found, hints, limit), 2) for found in choices.values()}) > 1:
        raise Invalid(
            "Several columns could be the amount, and they disagree. Choose the one with what the buyer paid, "
            "with tax and before fees:",
            _list_totals(table, choices, hints, limit),
        )


def refuse_unmapped_time(table: RawTable, unmapped: Sequence[int]) -> None:
    """Raise if a column seems to hold the time, since without it no sale can be classified."""
    candidates = _get_headers(table, _find_likely_columns(table, unmapped, _TIME_WORDS, looks_like_time))
    if candidates:
        header = min(candidates, key=lambda header: bool(_OTHER_TIMES.search(split_words(header))))
        raise _build_unmapped_error(header, "the time of the sale", "transaction_at", "transaction_at")


def refuse_unmapped_customer(table: RawTable, unmapped: Sequence[int]) -> None:
    """Raise if a column seems to name the customer, since without it no upsell can be found."""
    for position in _find_likely_columns(table, unmapped, _CUSTOMER_WORDS, _is_email):
        [header] = _get_headers(table, [position])
        is_email = "mail" in fold_header(header) or any(map(_is_email, table.get_sample(position)))
        raise _build_unmapped_error(header, "the customer", "email" if is_email else "customer_id", "customer_id")


def list_columns(table: RawTable) -> str:
    if is_record(table.headers):
        return "The file seems to have no header. Add a first line that names the columns."
    return f"The columns found are {', '.join(map(repr, redact_headers(table.headers[:100])))}."


def _ask(table: RawTable, cause: str, remedy: Message, field: str) -> Invalid:
    if is_record(table.headers):
        # Its first line is somebody's order, and must not be quoted.
        remedy = compose("Or name one like this: ", build_map_option(field, "COLUMN"))
    return Invalid(f"{cause} {list_columns(table)} ", remedy)


def _build_unmapped_error(header: str, what: str, field: str, waived: str) -> Invalid:
    return Invalid(
        f"The column {header!r} seems to hold {what}, and nothing maps it. If it does, add ",
        build_map_option(field, header),
        ". Otherwise add ",
        build_map_option(waived),
        " to import without it.",
    )


def _list_totals(table: RawTable, choices: dict[Option, list[int]], hints: ReadingDefaults, limit: int) -> Message:
    """Write a line for each option, with the sum over the file of the product of its columns."""
    lines = []
    for option, positions in choices.items():
        try:
            total = quantize_for_display(_sum_products(table, positions, hints, limit), hints.currency)
            meaning = " if it is the price of one unit" if str(option.value).startswith("unit_price=") else ""
            lines.append(compose("\n  ", option, f" (all lines add up to {total:,}){meaning}"))
        except (Invalid, InvalidOperation):
            lines.append(compose("\n  ", option))
    return compose(*lines)


def _sum_products(table: RawTable, positions: Sequence[int], hints: ReadingDefaults, limit: int) -> Decimal:
    picked = {Column(str(index), cell_type=CellType.NUMBER): position for index, position in enumerate(positions)}
    total = Decimal(0)
    with parse_table(table, [column.field for column in picked], picked, hints, limit) as sheet:
        for _, columns, _ in sheet.read_blocks():
            for cells in zip(*columns.values(), strict=True):
                if all(cell and "?" not in cell for cell in cells):
                    total += Decimal(cells[0]) * Decimal(cells[1] if len(cells) > 1 else 1)
    return total


def _find_likely_columns(
    table: RawTable, unmapped: Sequence[int], words: re.Pattern[str], looks_so: Callable[[str], bool]
) -> list[int]:
    """Find the columns whose values look right, and after them those whose headers do."""
    samples = {position: table.get_sample(position) for position in unmapped}
    by_value = [position for position, cells in samples.items() if 2 * sum(map(looks_so, cells)) > len(cells)]
    return by_value + [position for position in unmapped if words.search(split_words(table.headers[position]))]


def _holds_numbers(table: RawTable, position: int) -> bool:
    cells = table.get_sample(position)
    numbers = [cell for cell in cells if _NUMBER.fullmatch(cell) and not looks_like_time(cell)]
    return 2 * len(numbers) > len(cells)


def _build_option(field: str, table: RawTable, position: int) -> Option:
    return build_map_option(field, _get_headers(table, [position])[0])


def _get_headers(table: RawTable, positions: Sequence[int]) -> list[str]:
    return redact_headers([table.headers[position] for position in positions])


def _is_email(value: str) -> bool:
    return redact_emails(value) == "[email]"
