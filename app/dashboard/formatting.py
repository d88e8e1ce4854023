"""How pages write amounts, days and names."""

import re
from datetime import date, datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

from babel.numbers import get_currency_symbol

from app.ledger.models import ClassificationMethod, Status
from app.ledger.money import quantize_for_display
from app.reports.common.formatting import name_of

MINUS = "\N{MINUS SIGN}"
DASH = "\N{EN DASH}"

_LABELS = {
    "initial_component": "Checkout item",
    "unknown": "Unclassified",
    "fixed_24h": "By the 24-hour window",
    "vendor_explicit": "Marked by the vendor",
    "missing_identity": "No customer",
    "missing_timestamp": "No time",
    "untrusted_timestamp": "Date only",
    "awaiting_enrichment": "Awaiting details",
    "ambiguous_chronology": "Order of events unclear",
    "over_reversed": "Reversed too much",
    "overlap": "Possibly counted twice",
    "ok": "Healthy",
    "held": "Needs confirming",
    "stale": "Behind",
    "backfilling": "Catching up",
    "adset": "Ad set",
    "utm_last_touch": "Last touch",
    "cake": "CAKE",
    "checkout_champ": "Checkout Champ",
    "clickbank": "ClickBank",
    "ga4": "GA4",
    "generic": "Files and webhooks",
    "google_ads": "Google Ads",
    "hyros": "HYROS",
    "meta_ads": "Meta Ads",
    "sticky": "Sticky.io",
    "tiktok": "TikTok",
    "ultracart": "UltraCart",
}
# The longer of two that begin alike comes first.
_OPTIONS = {
    "--date-order dmy": "“Dates: Day first”",
    "--date-order mdy": "“Dates: Month first”",
    "--date-order ymd": "“Dates: Year first”",
    "--date-order": "“Dates”",
    "--decimal-mark": "“Decimal mark”",
    "--absent remove": "“Missing lines: Remove them”",
    "--absent keep": "“Missing lines: Keep them”",
    "--currency": "“Currency”",
    "--timezone": "“Time zone”",
    "--legacy": "“Order totals from an earlier system”",
    "--connector": "“Into”",
    "--profile": "“Layout”",
    "--rule": "“Words”",
    "--map": "“Columns”",
    "--vendor": "“Into”",
}
_TERMS = {
    "meta_ads or google_ads": "Meta Ads or Google Ads",
    "86,400 seconds": "24 hours",
    "Use next_cursor as it was given.": "Start again from its first page.",
}
_ASIDE = re.compile(r" \((\?|--)[^)]*\)")
_MAPPING = re.compile(r"--map (?:'(\w+=[^']*)'|(\w+=\S*?)(?=[.,]?(?:\s|$)))")
_RULE = re.compile(r"--rule (?:'([^']*=[^']*)'|(\S+=\S*?)(?=[.,]?(?:\s|$)))")
_FIELD_NAMES = {
    "order_id": "Order number",
    "txn_id": "Transaction id",
    "parent_txn_id": "Transaction that is refunded",
    "transaction_at": "Date and time",
    "time_of_day": "Time of day, if apart",
    "time_zone": "Time zone, if apart",
    "amount": "Amount paid",
    "line_amount": "Amount of this line",
    "order_total": "Order total, on each line",
    "refunded": "Amount refunded",
    "line_refunded": "Refunded on this line",
    "order_refunded": "Refunded on the order",
    "charged_back": "Amount charged back",
    "legacy": "From an earlier system",
}
_FOR_A_TERMINAL = re.compile(r"`salesledger|GET /v1|with --[a-z]")


def label(name: str) -> str:
    """One of the ledger's own terms, for a reader who has not seen the API."""
    return _LABELS.get(name) or name_of(name).capitalize()


def reason(name: str) -> str:
    """One of coverage's."""
    kind = "Unclassified" if name in list(ClassificationMethod) else "Excluded" if name in list(Status) else None
    return f"{kind}: {label(name).lower()}" if kind else label(name)


def money(amount: Decimal, currency: str, *, signed: bool = False) -> str:
    symbol = get_currency_symbol(currency, "en_US")
    space = "\N{NO-BREAK SPACE}" if symbol[-1].isalpha() else ""
    sign = MINUS if amount < 0 else "+" if signed and amount else ""
    return f"{sign}{symbol}{space}{quantize_for_display(abs(amount), currency):,f}"


def number(value: float) -> str:
    return (f"{value:,}" if isinstance(value, int) else f"{value:,.2f}").replace("-", MINUS)


def percent(share: float | Decimal) -> str:
    return f"{share:.1%}"


def day(value: date) -> str:
    return f"{value:%b} {value.day}, {value.year}"


def days(first: date, last: date) -> str:
    if first == last:
        return day(first)
    return f"{f'{first:%b} {first.day}' if first.year == last.year else day(first)} {DASH} {day(last)}"


def moment(value: datetime | None, zone: ZoneInfo, otherwise: str = "Undated") -> str:
    return f"{day(local := value.astimezone(zone))}, {local:%H:%M}" if value else otherwise


def elapsed(seconds: float) -> str:
    hours, minutes = divmod(int(seconds) // 60, 60)
    parts = [f"{count} {unit}" for count, unit in ((hours, "h"), (minutes, "min")) if count]
    return f"+{' '.join(parts) or f'{seconds:g} s'}"


def plain(message: str) -> str:
    """A report's message, without the sentences that send its reader to a command. Pages link instead."""
    for term, said in _TERMS.items():
        message = message.replace(term, said)
    kept = (one for one in re.split(r"(?<=\.) ", message) if not _FOR_A_TERMINAL.search(one))
    return " ".join(kept) or message


def name_field(field: str) -> str:
    """Name a field of a file as the upload form does."""
    return _FIELD_NAMES.get(field) or field.replace("_", " ").capitalize().replace("Utm", "UTM")


def _name_mapping(found: re.Match[str]) -> str:
    field, _, header = (found[1] or found[2]).partition("=")
    column = {"": "Not in this file", "COLUMN": "its column"}.get(header, header)
    return f"“{name_field(field)}: {column}” under “Columns”"


def in_the_form(message: str) -> str:
    """An import's message names the command's options. This names the upload form's."""
    message = _MAPPING.sub(_name_mapping, _ASIDE.sub("", message))
    message = _RULE.sub(lambda found: f"“{(found[1] or found[2]).replace('=', ': ', 1)}”", message)
    for option, name in _OPTIONS.items():
        message = message.replace(option, name)
    return message.replace("Add “", "Use “").replace("add “", "use “")
