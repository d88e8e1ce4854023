"""What a Sticky.io connector can be told about its account."""

from typing import Annotated

from pydantic import AfterValidator, Field, StringConstraints

from app.connectors.contract import Options
from app.ledger.money import parse_currency

NO_GATEWAY = "none"

Gateway = Annotated[str, StringConstraints(pattern=r"^([1-9][0-9]*|none|\*)$")]
Currency = Annotated[str, AfterValidator(lambda code: parse_currency(code))]


class StickyOptions(Options):
    gateway_currencies: dict[Gateway, Currency] = Field(default_factory=dict)
    """By gateway id, `none` for orders without one, or `*` for all the rest. These are never looked up."""

    def currency_of(self, gateway: str) -> str | None:
        return self.gateway_currencies.get(gateway) or self.gateway_currencies.get("*")
