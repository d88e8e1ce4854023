"""Amounts, times and names as they are written in a sentence."""

from datetime import datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

from app.ledger.money import quantize_for_display


def format_money(amount: Decimal, currency: str) -> str:
    return f"{quantize_for_display(amount, currency):,f} {currency}"


def format_time(moment: datetime | None, zone: ZoneInfo) -> str:
    return f"{moment.astimezone(zone):%Y-%m-%d %H:%M:%S %Z}" if moment else "undated"


def format_term(value: str) -> str:
    return value.replace("_", " ")
