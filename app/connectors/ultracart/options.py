"""What an UltraCart connector can be told about its account."""

from pydantic import Field

from app.connectors.base.contract import Currency, SalesOptions


class UltraCartOptions(SalesOptions):
    base_currency: Currency | None = None
    """The currency of every amount, which no order names. By default it is the client's."""

    mirrored_channel_partners: list[str] = Field(default_factory=list)
    """The codes of channel partners whose orders are copies from another system."""
