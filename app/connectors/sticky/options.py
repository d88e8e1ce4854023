"""What a Sticky.io connector can be told about its account."""

from typing import Annotated

from pydantic import Field, StringConstraints

from app.connectors.base.contract import Currency, SalesOptions

NO_GATEWAY = "none"

Gateway = Annotated[str, StringConstraints(pattern=r"^([1-9][0-9]*|none|\*)$")]


class StickyOptions(SalesOptions):
    gateway_currencies: dict[Gateway, Currency] = Field(default_factory=dict)
    """By gateway id, `none` for orders without one, or `*` for all the rest. These are never looked up."""

    def get_currency(self, gateway: str) -> str | None:
        return self.gateway_currencies.get(gateway) or self.gateway_currencies.get("*")
