"""The table of vendors."""

from app.connectors.contract import Vendor
from app.connectors.generic.webhook import GENERIC
from app.connectors.shopify.webhook import SHOPIFY

VENDORS: dict[str, Vendor] = {
    "generic": GENERIC,
    "shopify": SHOPIFY,
}
