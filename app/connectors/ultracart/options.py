"""What an UltraCart connector can be told about its account."""

from typing import Annotated

from pydantic import AfterValidator, Field

from app.connectors.contract import Options
from app.ledger.money import parse_currency


class UltraCartOptions(Options):
    base_currency: Annotated[str, AfterValidator(lambda code: parse_currency(code))] | None = None
    """The currency of every amount, which no order names. By default it is the client's."""

    mirrored_channel_partners: list[str] = Field(default_factory=list)
    """The codes of channel partners whose orders are copies from another system."""
