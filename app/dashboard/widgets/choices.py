"""The upload page's drop-downs: which column holds each field, and what each unknown word means."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from app.connectors import VENDORS
from app.connectors.generic.files.headers import match_headers
from app.connectors.generic.normalize.fields import FILE_FIELDS
from app.dashboard import formatting
from app.errors import Problem, UnknownWord
from app.files.profile import ORDER_AMOUNTS, describe_terms
from app.files.raw_table import RawTable
from app.ledger.identity import redact_emails
from app.messages import format_count
from app.pipeline.imports.detect_layout import GENERIC, Layout, find_layout
from app.pipeline.imports.options import Upload

_MAX_COLUMNS = 200
_SAMPLES = 2
_SAMPLE_CHARS = 24
_MAIN_FIELDS = ("order_id", "transaction_at", "email", "customer_id", "amount", "status", "type", "refunded")
_MEANINGS = {
    "paid": "Paid",
    "pending": "Not paid yet",
    "declined": "Declined",
    "voided": "Cancelled without a charge",
    "test": "A test",
    "refunded": "Paid, then refunded in full",
    "charged_back": "Paid, then charged back",
    "sale": "A sale",
    "upsell": "An upsell",
    "rebill": "A rebill",
    "refund": "A refund",
    "chargeback": "A chargeback",
    "skip": "Not a sale: leave it out",
}
_STATUS_MEANINGS = ("paid", "pending", "declined", "voided", "test", "refunded", "charged_back", "skip")
_TYPE_MEANINGS = ("sale", "upsell", "rebill", "refund", "chargeback", "skip")


class Choice(NamedTuple):
    """One drop-down. Each option's value is a `map` or a `rule`, as the API takes it."""

    label: str
    options: list[tuple[str, str]]
    chosen: str = ""
    note: str = ""
    is_main: bool = True


def list_column_choices(
    table: RawTable, vendor: str | None, upload: Upload, mapping: Mapping[str, str] | None
) -> list[Choice]:
    """List a drop-down for each field. `mapping` is what the preview read, if the file could be read."""
    layout = _find_nearest_layout(table, vendor, upload)
    fields = [column.field for column in layout.kind.columns] if layout.kind else FILE_FIELDS
    found = _guess_mapping(table, layout) if mapping is None else mapping
    columns = [
        (header.strip(), _describe_column(table, position))
        for position, header in enumerate(table.headers[:_MAX_COLUMNS])
        if header.strip() and redact_emails(header) == header
    ]
    choices = []
    for field in fields:
        pairs = [pair for pair in upload.options.map if pair.partition("=")[0] == field]
        automatic = f"Automatic: {found[field]}" if field in found and not pairs else "Automatic"
        options = [(f"{field}={header}", text) for header, text in columns]
        is_main = field in _MAIN_FIELDS or field in found or bool(pairs) or bool(layout.kind)
        all_options = [("", automatic), *options, (f"{field}=", "Not in this file")]
        chosen = pairs[0] if pairs else ""
        choices.append(Choice(formatting.name_field(field), all_options, chosen, is_main=is_main))
        if field in ORDER_AMOUNTS and pairs and not layout.kind:
            choices += [Choice("Plus", [("", "Nothing more"), *options], pair) for pair in [*pairs[1:], ""]]
    return choices


def list_word_choices(rules: Sequence[str], unknown: Sequence[UnknownWord]) -> list[Choice]:
    """List a drop-down for each word that the user has explained, and for each that is still unknown."""
    choices = []
    for rule in rules:
        column, _, word = rule.rpartition(":")[0].partition("=")
        choices.append(Choice(f"{column}: {word}", _list_meanings(column, word, list(_MEANINGS)), rule))
    for found in unknown:
        meanings = _TYPE_MEANINGS if found.field_name == "type" else _STATUS_MEANINGS
        amounts = " and ".join(formatting.format_money(amount, currency) for currency, amount in found.amounts.items())
        options = _list_meanings(found.column, found.word, meanings)
        note = f"{format_count(found.lines, 'line')}, {amounts}"
        choices.append(Choice(f"{found.column}: {found.word}", options, note=note))
    return choices


def _list_meanings(column: str, word: str, results: Sequence[str]) -> list[tuple[str, str]]:
    return [("", "Choose…"), *((f"{column}={word}:{result}", _MEANINGS[result]) for result in results)]


def _find_nearest_layout(table: RawTable, vendor: str | None, upload: Upload) -> Layout:
    try:
        return find_layout(table.headers, vendor, upload.options, legacy=upload.legacy)
    except Problem:
        # The drop-downs are how the user answers that very problem.
        kinds = VENDORS[vendor].files if vendor in VENDORS else ()
        return Layout(vendor or GENERIC, kinds[0] if kinds else None)


def _guess_mapping(table: RawTable, layout: Layout) -> dict[str, str]:
    if layout.kind:
        return {}
    if layout.profile:
        return {field: describe_terms(field, terms) for field, terms in layout.profile.columns.items() if terms}
    found = match_headers(table.headers, {})
    return {field: table.headers[positions[0]] for field, positions in found.items() if len(positions) == 1}


def _describe_column(table: RawTable, position: int) -> str:
    values = list(dict.fromkeys(table.get_sample(position)))[:_SAMPLES]
    samples = ", ".join(redact_emails(value)[:_SAMPLE_CHARS] for value in values)
    header = table.headers[position].strip()[:60]
    return f"{header} ({samples})" if samples else header
