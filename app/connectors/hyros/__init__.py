"""HYROS, as the table of vendors lists it."""

from app.connectors.base.contract import PullSpec, Vendor
from app.connectors.base.http import RateLimit, require_header_safe
from app.connectors.hyros import client, webhook
from app.connectors.hyros.client import HISTORY_DAYS, SalesApi
from app.connectors.hyros.metrics import ATTRIBUTION
from app.connectors.hyros.options import HyrosOptions, get_model_and_mode

_STEPS = (
    "Make an API key with the role Get Sales. For attribution, add Get Ad Accounts, Get Ad Account Attribution, Get "
    "Attribution and Get Ads.",
    "An agency also gives the account ID of the client's account.",
    "Webhooks are optional. Subscribe the webhook address to sale.attributed and sale.refunded, and give the "
    "reply's secretKey here as the webhook secret.",
)

HYROS = Vendor(
    title="HYROS",
    steps=_STEPS,
    verify=webhook.verify,
    read=webhook.read,
    pull_spec=PullSpec(
        client.get_origin,
        SalesApi,
        required_credentials="api_key",
        metrics=ATTRIBUTION,
        # Its other limit, 30 a second, is seldom met by requests that go one at a time. A 429 is then waited out.
        rate=RateLimit(1_000, 60),
        history_days=HISTORY_DAYS,
        replays_history=True,
        rereads_records=True,
        recreates_records=True,
    ),
    is_tracker=True,
    get_attribution_model=get_model_and_mode,
    options=HyrosOptions,
    credentials=frozenset(client.HEADERS),
    check_secrets=require_header_safe,
)
