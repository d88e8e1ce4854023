"""Stripe's amounts and times."""

from datetime import UTC, datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

from app.ledger.money import round_amount
from app.ledger.times import to_utc

# These differ from ISO 4217: Stripe gives ISK and UGX two decimals.
_NO_DECIMALS = ("BIF", "CLP", "DJF", "GNF", "JPY", "KMF", "KRW", "MGA", "PYG", "RWF", "VND", "VUV", "XAF", "XOF", "XPF")
_DECIMALS = dict.fromkeys(_NO_DECIMALS, 0) | dict.fromkeys(("BHD", "JOD", "KWD", "OMR", "TND"), 3)
UTC_ZONE = ZoneInfo("UTC")


def convert_amount(minor_units: int, currency: str) -> Decimal:
    return round_amount(Decimal(minor_units).scaleb(-_DECIMALS.get(currency, 2)), "amount")


def convert_time(seconds: int) -> datetime:
    return to_utc(datetime.fromtimestamp(seconds, UTC), UTC_ZONE, "created")


def get_unit_gap(currency: str) -> str | None:
    """Get the gap for UGX, the one currency that Stripe lists both with and without decimals."""
    return "unconfirmed_minor_unit" if currency == "UGX" else None
