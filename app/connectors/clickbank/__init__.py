"""ClickBank as a vendor: encrypted notifications, and the Orders API."""

from app.connectors.base.contract import PullSpec, Vendor
from app.connectors.base.http import RateLimit, require_header_safe
from app.connectors.clickbank import webhook
from app.connectors.clickbank.client import HISTORY_DAYS, OrdersApi
from app.connectors.clickbank.normalize.postprocess import postprocess
from app.connectors.clickbank.options import ClickBankOptions

_STEPS = (
    "Make an API key with the Order Read role.",
    "Choose a secret key for instant notifications, and give it here as the webhook secret.",
    "Give ClickBank the webhook address as a notification URL, with version 7 or 8.",
)

CLICKBANK = Vendor(
    title="ClickBank",
    steps=_STEPS,
    verify=webhook.verify,
    decrypt=webhook.decrypt,
    read=webhook.read,
    postprocess=postprocess,
    postprocess_options=frozenset(ClickBankOptions.model_fields),
    pull_spec=PullSpec(
        origin=lambda credentials: "https://api.clickbank.com" if credentials.get("api_key") else None,
        api=OrdersApi,
        required_credentials="api_key",
        # ClickBank allows ten a second from one address, as they arrive.
        rate=RateLimit(8, 1),
        history_days=HISTORY_DAYS,
        # ClickBank has no campaigns. What a key can lose sight of is a seller's nickname.
        campaign_key="vendor",
    ),
    usual_zone="America/Los_Angeles",
    options=ClickBankOptions,
    credentials=frozenset({"api_key"}),
    check_secrets=require_header_safe,
)
