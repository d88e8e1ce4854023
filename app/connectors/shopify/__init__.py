"""Shopify, as the table of vendors lists it."""

from app.connectors.base.contract import PullSpec, Vendor
from app.connectors.shopify import options, webhook
from app.connectors.shopify.client.api import ShopifyApi
from app.connectors.shopify.client.subscriptions import subscribe
from app.connectors.shopify.files import ORDERS_EXPORT
from app.connectors.shopify.normalize.postprocess import postprocess
from app.connectors.shopify.options import ShopifyOptions

_STEPS = (
    "Have the merchant create and install an app with the scopes read_orders, read_all_orders, read_customers and "
    "read_shopify_payments_disputes, and with access to customers' emails.",
    "Give the shop's whole name, such as acme.myshopify.com, and the app's client ID and client secret. An older "
    "app gives its access token instead, and its client secret as the webhook secret.",
    "Once it is connected, register the webhooks and load the history.",
)

SHOPIFY = Vendor(
    title="Shopify",
    steps=_STEPS,
    signing_credential="client_secret",
    verify=webhook.verify,
    select_headers=webhook.select_headers,
    read=webhook.read,
    postprocess=postprocess,
    files=(ORDERS_EXPORT,),
    pull_spec=PullSpec(options.get_origin, ShopifyApi, options.NEEDS, subscribe=subscribe),
    options=ShopifyOptions,
    credentials=options.CREDENTIALS,
    public_credentials=frozenset({"shop", "client_id"}),
    check_secrets=options.check_secrets,
)
