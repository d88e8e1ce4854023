"""WooCommerce, as the table of vendors lists it."""

from app.connectors.base.contract import PullSpec, Vendor
from app.connectors.base.http import RateLimit
from app.connectors.woocommerce import options, webhook
from app.connectors.woocommerce.client import OrdersApi
from app.connectors.woocommerce.normalize.postprocess import GAPS, postprocess

_STEPS = (
    "Under WooCommerce, Settings, Advanced, REST API, add a key with Read permission for an administrator or a shop "
    "manager. Give it with the store's address, such as https://shop.example.com.",
    "Webhooks are optional. Make up a webhook secret of letters and digits. Under Advanced, Webhooks, add one for each "
    "of Order created, Order updated, Order deleted and Order restored, with that secret and API version 3.",
    "If the store's Stripe account is connected here too, count only one of the two.",
)

WOOCOMMERCE = Vendor(
    title="WooCommerce",
    steps=_STEPS,
    verify=webhook.verify,
    is_ping=webhook.is_ping,
    select_headers=webhook.select_headers,
    read=webhook.read,
    postprocess=postprocess,
    pull_spec=PullSpec(
        options.get_origin,
        OrdersApi,
        "store_url, consumer_key and consumer_secret",
        # WooCommerce has no limit, but the store's shoppers share its server.
        rate=RateLimit(4, 1),
        moves_records=True,
    ),
    options=options.WooCommerceOptions,
    credentials=options.CREDENTIALS,
    public_credentials=frozenset({"store_url"}),
    gaps=GAPS,
    check_secrets=options.check_secrets,
)
