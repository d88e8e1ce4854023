"""Shopify, as the table of vendors lists it."""

from app.connectors.contract import Pulling, Vendor
from app.connectors.shopify import credentials, webhook
from app.connectors.shopify.api import ShopifyApi
from app.connectors.shopify.export import ORDERS_EXPORT
from app.connectors.shopify.options import ShopifyOptions
from app.connectors.shopify.subscriptions import subscribe

SHOPIFY = Vendor(
    signing_credential="client_secret",
    verify=webhook.verify,
    keep=webhook.keep,
    read=webhook.read,
    files=(ORDERS_EXPORT,),
    pulling=Pulling(credentials.origin, ShopifyApi, credentials.NEEDS, subscribe=subscribe),
    options=ShopifyOptions,
    credentials=credentials.NAMES,
    check_secrets=credentials.check_secrets,
)
