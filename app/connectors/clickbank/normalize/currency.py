"""The currency of the amounts. `currency` is the buyer's, yet the amounts seen beside it are dollars."""

from app.connectors.clickbank.options import ClickBankOptions
from app.ledger.accounts import Connector

USD = "USD"
UNCONFIRMED = "unconfirmed_currency"


def choose_currency(connector: Connector, buyer_currency: str, version: str | None) -> str:
    """Choose the currency of the amounts.

    Nothing shows that version 6 sends dollars, and pesos taken for dollars would swamp a report.
    """
    if buyer_currency == USD or (version or "").partition(".")[0] == "6":
        return buyer_currency
    return USD if ClickBankOptions.model_validate(connector.options).amounts_in == "usd" else buyer_currency
