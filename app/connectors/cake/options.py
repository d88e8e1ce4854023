"""What a CAKE connector can be told about its instance."""

from typing import Literal

from app.connectors.base.contract import SalesOptions

AmountField = Literal["order_total", "received"]


class CakeOptions(SalesOptions):
    amount: AmountField = "order_total"
    """What a conversion is worth: the shopper's spend, or the instance's revenue from the advertiser."""
