"""The table of vendors."""

from app.connectors.base.contract import Vendor
from app.connectors.cake import CAKE
from app.connectors.checkout_champ import CHECKOUT_CHAMP, KONNEKTIVE
from app.connectors.clickbank import CLICKBANK
from app.connectors.converge import CONVERGE
from app.connectors.ga4 import GA4
from app.connectors.generic import GENERIC
from app.connectors.google_ads import GOOGLE_ADS
from app.connectors.hyros import HYROS
from app.connectors.meta_ads import META_ADS
from app.connectors.northbeam import NORTHBEAM
from app.connectors.shopify import SHOPIFY
from app.connectors.sticky import STICKY
from app.connectors.stripe import STRIPE
from app.connectors.ultracart import ULTRACART
from app.connectors.woocommerce import WOOCOMMERCE
from app.connectors.zipify import ZIPIFY
from app.ledger.accounts import Connector

VENDORS: dict[str, Vendor] = {
    "cake": CAKE,
    "checkout_champ": CHECKOUT_CHAMP,
    "clickbank": CLICKBANK,
    "converge": CONVERGE,
    "ga4": GA4,
    "generic": GENERIC,
    "google_ads": GOOGLE_ADS,
    "hyros": HYROS,
    "konnektive": KONNEKTIVE,
    "meta_ads": META_ADS,
    "northbeam": NORTHBEAM,
    "shopify": SHOPIFY,
    "sticky": STICKY,
    "stripe": STRIPE,
    "ultracart": ULTRACART,
    "woocommerce": WOOCOMMERCE,
    "zipify": ZIPIFY,
}


def can_pull(connector: Connector) -> bool:
    """Tell whether the vendor has an API, and the connector has the credentials and the address to call it."""
    pull_spec = VENDORS[connector.vendor].pull_spec
    origin = pull_spec.origin(connector.secrets.credentials) if pull_spec else None
    return origin is not None and bool(origin or connector.base_url)


def get_reread_id(connector: Connector, order_id: str, record_id: str) -> str:
    """Get the id by which the vendor is asked for this record again."""
    pull_spec = VENDORS[connector.vendor].pull_spec
    return record_id if pull_spec and pull_spec.rereads_records else order_id


def get_attribution_model(connector: Connector) -> tuple[str, str] | None:
    """Get the model and mode of the connector's direct attribution stream, if it has one."""
    return VENDORS[connector.vendor].get_attribution_model(connector)
