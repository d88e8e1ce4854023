"""Amounts, times and names as they are written in a sentence."""

from datetime import datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

from app.ledger.money import quantize_for_display


def money(amount: Decimal, currency: str) -> str:
    return f"{quantize_for_display(amount, currency):,f} {currency}"


def time_of(moment: datetime | None, zone: ZoneInfo) -> str:
    return f"{moment.astimezone(zone):%Y-%m-%d %H:%M:%S %Z}" if moment else "undated"


def name_of(value: str) -> str:
    return value.replace("_", " ")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
