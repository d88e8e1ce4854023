"""What a ClickBank connector can be told about its account."""

from typing import Literal

from app.connectors.base.contract import SalesOptions


class ClickBankOptions(SalesOptions):
    amounts_in: Literal["usd", "buyer_currency"] = "usd"
