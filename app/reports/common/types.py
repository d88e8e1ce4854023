"""How replies write money and days, and a value that cannot be given."""

from collections.abc import Mapping
from datetime import date
from decimal import Decimal
from typing import Annotated, Any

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


UNAVAILABLE = "For each value that is null, why."


def with_reasons(figures: Mapping[str, object]) -> dict[str, Any]:
    """Text in place of a figure is why there is none."""
    unavailable = {name: value for name, value in figures.items() if isinstance(value, str)}
    return {**figures, **dict.fromkeys(unavailable), "unavailable": unavailable}
