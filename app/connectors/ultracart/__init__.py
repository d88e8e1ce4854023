"""UltraCart as a vendor: its key, its host and its webhooks."""

from app.connectors.base import postbacks
from app.connectors.base.contract import PullSpec, Vendor
from app.connectors.base.http import RateLimit, require_header_safe
from app.connectors.ultracart import webhook
from app.connectors.ultracart.client import OrdersApi
from app.connectors.ultracart.options import UltraCartOptions

_STEPS = (
    "Create a simple API key that may read orders. If it has an allow-list, add this server's address.",
    "Webhooks are optional. Make up a webhook secret, and send the Order and Chargeback events to the webhook "
    "address. Choose Basic authentication, with the secret as the password.",
)

ULTRACART = Vendor(
    title="UltraCart",
    steps=_STEPS,
    verify=postbacks.verify,
    read=webhook.read,
    pull_spec=PullSpec(
        origin=lambda credentials: "https://secure.ultracart.com" if credentials.get("api_key") else None,
        api=OrdersApi,
        required_credentials="api_key",
        # UltraCart allows 1,000 an hour. This is 960, in bursts that hold a small shop's whole history.
        rate=RateLimit(80, 300),
    ),
    usual_zone="America/New_York",
    options=UltraCartOptions,
    credentials=frozenset({"api_key"}),
    check_secrets=require_header_safe,
)
