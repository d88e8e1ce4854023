"""Shopify, as the table of vendors lists it."""

from app.connectors.base.contract import PullSpec, Vendor
from app.connectors.shopify import options, webhook
from app.connectors.shopify.client.api import ShopifyApi
from app.connectors.shopify.client.subscriptions import subscribe
from app.connectors.shopify.files import ORDERS_EXPORT
from app.connectors.shopify.normalize.postprocess import postprocess
from app.connectors.shopify.options import ShopifyOptions

SHOPIFY = Vendor(
    signing_credential="client_secret",
    verify=webhook.verify,
    select_headers=webhook.select_headers,
    read=webhook.read,
    postprocess=postprocess,
    files=(ORDERS_EXPORT,),
    pull_spec=PullSpec(options.get_origin, ShopifyApi, options.NEEDS, subscribe=subscribe),
    options=ShopifyOptions,
    credentials=options.CREDENTIALS,
    check_secrets=options.check_secrets,
)
