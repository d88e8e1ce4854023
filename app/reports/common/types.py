"""How replies write money and days, and a value that cannot be given."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, PlainSerializer

from app.errors import Invalid
from app.ledger.money import parse_currency


def _validate_currency(text: str) -> str:
    try:
        return parse_currency(text)
    except Invalid as problem:
        raise ValueError(problem) from None


def _parse_day(text: object) -> object:
    # Pydantic alone would read 20260301 as seconds since 1970.
    return date.fromisoformat(text) if isinstance(text, str) else text


Money = Annotated[Decimal, PlainSerializer(lambda amount: f"{amount:f}", return_type=str, when_used="json")]
Currency = Annotated[str, AfterValidator(_validate_currency)]
Day = Annotated[date, BeforeValidator(_parse_day)]


UNAVAILABLE_DESCRIPTION = "For each value that is null, why."


@dataclass(frozen=True)
class Unavailable:
    """Stands in for a value that cannot be given."""

    reason: str


def build_fields_with_reasons(values: Mapping[str, object]) -> dict[str, Any]:
    """Replace each unavailable value with None, and list the reasons in the field `unavailable`."""
    reasons = {name: value.reason for name, value in values.items() if isinstance(value, Unavailable)}
    return {**values, **dict.fromkeys(reasons), "unavailable": reasons}
