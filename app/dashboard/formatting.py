"""How pages write amounts, days and names."""

from datetime import date, datetime
from decimal import Decimal
from functools import cache
from zoneinfo import ZoneInfo

from babel.numbers import get_currency_symbol

from app.connectors import VENDORS
from app.ledger.models import ClassificationMethod, Status
from app.ledger.money import quantize_for_display
from app.messages import CommandHint, Message, Option, Part, spell
from app.reports.common.formatting import format_term

MINUS = "\N{MINUS SIGN}"
DASH = "\N{EN DASH}"

_LABELS = {
    "initial_component": "Checkout item",
    "unknown": "Unclassified",
    "fixed_24h": "By the 24-hour window",
    "vendor_explicit": "Marked by the vendor",
    "missing_identity": "No customer",
    "shared_identity": "Shared customer",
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
    "tiktok": "TikTok",
    **{name: vendor.title for name, vendor in VENDORS.items()},
}
# The upload form's label for each option, and for the values that it words differently.
_OPTION_LABELS = {
    "date_order": "Dates",
    "decimal_mark": "Decimal mark",
    "absent": "Missing lines",
    "currency": "Currency",
    "timezone": "Time zone",
    "legacy": "Order totals from an earlier system",
    "connector": "Into",
    "vendor": "Into",
    "role": "Role",
    "profile": "Layout",
    "rule": "Words",
    "map": "Columns",
}
_VALUE_LABELS = {
    ("date_order", "dmy"): "Day first",
    ("date_order", "mdy"): "Month first",
    ("date_order", "ymd"): "Year first",
    ("absent", "remove"): "Remove them",
    ("absent", "keep"): "Keep them",
}
_SETTING_NAMES = {
    "notify": "Addresses",
    "timezone": "Time zone",
    "base_url": "API address",
    "pull_every": "Minutes between pulls",
}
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


def get_label(name: str) -> str:
    """Get the words for one of the ledger's terms, for a reader who has not seen the API."""
    return _LABELS.get(name) or format_term(name).capitalize()


def name_group(group: str) -> str:
    """Name something that checkouts or customers can be grouped by."""
    return {"product": "Front-end product", "customer": "New or returning"}.get(group) or name_field(group)


def describe_reason(name: str) -> str:
    """Describe one of the coverage report's reasons."""
    label = get_label(name)
    if name in list(ClassificationMethod):
        return f"Unclassified: {label.lower()}"
    if name in list(Status):
        return f"Excluded: {label.lower()}"
    return label


@cache
def _get_prefix(currency: str) -> str:
    """Look up what goes before an amount. Babel takes longer to find it than the rest of a cell takes."""
    symbol = get_currency_symbol(currency, "en_US")
    return f"{symbol}\N{NO-BREAK SPACE}" if symbol[-1].isalpha() else symbol


def format_sign(value: Decimal | float) -> str:
    if value < 0:
        return MINUS
    return "+" if value else ""


def format_money(amount: Decimal, currency: str, *, signed: bool = False) -> str:
    sign = format_sign(amount) if signed or amount < 0 else ""
    return f"{sign}{_get_prefix(currency)}{quantize_for_display(abs(amount), currency):,f}"


def format_number(value: float) -> str:
    return (f"{value:,}" if isinstance(value, int) else f"{value:,.2f}").replace("-", MINUS)


def format_percent(share: float | Decimal) -> str:
    return f"{share:.1%}"


def format_day(value: date) -> str:
    return f"{value:%b} {value.day}, {value.year}"


def format_days(first: date, last: date) -> str:
    if first == last:
        return format_day(first)
    start = f"{first:%b} {first.day}" if first.year == last.year else format_day(first)
    return f"{start} {DASH} {format_day(last)}"


def format_time(value: datetime | None, zone: ZoneInfo, otherwise: str = "Undated") -> str:
    if value is None:
        return otherwise
    local = value.astimezone(zone)
    return f"{format_day(local)}, {local:%H:%M}"


def format_hour(key: str) -> str:
    """Write the key of `group_by=hour`."""
    hour = datetime.fromisoformat(key)
    return f"{format_day(hour)}, {hour:%H:%M}"


def format_elapsed(seconds: float) -> str:
    hours, minutes = divmod(int(seconds) // 60, 60)
    parts = [f"{count} {unit}" for count, unit in ((hours, "h"), (minutes, "min")) if count]
    return f"+{' '.join(parts)}" if parts else f"+{seconds:g} s"


def name_field(field: str) -> str:
    """Name a field of a file as the upload form does."""
    return _FIELD_NAMES.get(field) or field.replace("_", " ").capitalize().replace("Utm", "UTM")


def name_setting(name: str) -> str:
    """Name a setting, a credential or an option, as its form does."""
    words = [word.upper() if word in ("api", "id", "ocu", "uid", "url") else word for word in name.split("_")]
    label = " ".join(words)
    return _SETTING_NAMES.get(name) or label[:1].upper() + label[1:]


def word_message(message: Message) -> str:
    """Write a message for a page, naming the upload form's fields in place of options."""
    return spell(message, _word_part).strip()


def _word_part(part: Part) -> str:
    match part:
        case CommandHint():
            return ""
        case Option(name, None):
            return f"“{_OPTION_LABELS[name]}”"
        case Option("map", str(pair)):
            return _word_mapping(pair)
        case Option("rule", str(rule)):
            return f"“{rule.replace('=', ': ', 1)}”"
        case Option(name, str(value)):
            label = get_label(value) if name == "vendor" else _VALUE_LABELS.get((name, value), value)
            return f"“{_OPTION_LABELS[name]}: {label}”"
    return str(part)


def _word_mapping(pair: str) -> str:
    field, equals, header = pair.partition("=")
    column = {"": "Not in this file", "COLUMN": "its column"}.get(header, header)
    choice = f"{name_field(field)}: {column}" if equals else name_field(field)
    return f"“{choice}” under “Columns”"
