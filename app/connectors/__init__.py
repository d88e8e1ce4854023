"""The table of vendors."""

from app.connectors.checkout_champ.vendor import CHECKOUT_CHAMP, KONNEKTIVE
from app.connectors.contract import Vendor
from app.connectors.generic.webhook import GENERIC
from app.connectors.shopify.vendor import SHOPIFY
from app.connectors.sticky.vendor import STICKY
from app.ledger.accounts import Connector

VENDORS: dict[str, Vendor] = {
    "checkout_champ": CHECKOUT_CHAMP,
    "generic": GENERIC,
    "konnektive": KONNEKTIVE,
    "shopify": SHOPIFY,
    "sticky": STICKY,
}


def can_pull(connector: Connector) -> bool:
    pulling = VENDORS[connector.vendor].pulling
    return pulling is not None and pulling.origin(connector.secrets.credentials) is not None
