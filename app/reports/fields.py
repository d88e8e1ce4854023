"""How replies spell money and days."""

from datetime import date
from decimal import Decimal
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, PlainSerializer

from app.errors import Invalid
from app.ledger.money import parse_currency


def _currency(text: str) -> str:
    try:
        return parse_currency(text)
    except Invalid as problem:
        raise ValueError(problem) from None


def _day(text: object) -> object:
    # Pydantic alone would read 20260301 as seconds since 1970.
    return date.fromisoformat(text) if isinstance(text, str) else text


Money = Annotated[Decimal, PlainSerializer(lambda amount: f"{amount:f}", return_type=str, when_used="json")]
Currency = Annotated[str, AfterValidator(_currency)]
Day = Annotated[date, BeforeValidator(_day)]
