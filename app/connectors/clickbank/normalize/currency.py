"""The currency of the amounts. `currency` is the buyer's, yet the amounts seen beside it are dollars."""

from app.connectors.clickbank.options import ClickBankOptions
from app.ledger.accounts import Connector

USD = "USD"
UNCONFIRMED = "unconfirmed_currency"


def choose_currency(connector: Connector, buyers: str, version: str | None) -> str:
    """Choose the currency of the amounts.

    Nothing shows that version 6 sends dollars, and pesos taken for dollars would swamp a report.
    """
    if buyers == USD or (version or "").partition(".")[0] == "6":
        return buyers
    return USD if ClickBankOptions.model_validate(connector.options).amounts_in == "usd" else buyers
