"""The currency of the amounts. `currency` is the buyer's, yet the amounts seen beside it are dollars."""

from typing import Literal

from app.connectors.base.contract import Options
from app.ledger.accounts import Connector

USD = "USD"
UNCONFIRMED = "unconfirmed_currency"


class ClickBankOptions(Options):
    amounts_in: Literal["usd", "buyer_currency"] = "usd"


def currency_of(connector: Connector, buyers: str, version: str | None) -> str:
    """Nothing shows that version 6 sends dollars, and pesos taken for dollars would swamp a report."""
    if buyers == USD or (version or "").partition(".")[0] == "6":
        return buyers
    return USD if ClickBankOptions.model_validate(connector.options).amounts_in == "usd" else buyers
