"""CAKE as a vendor: a tracker, with a host for each account."""

from functools import partial

from app.connectors.base import postbacks
from app.connectors.base.contract import PullSpec, Vendor
from app.connectors.cake.client import CakeApi
from app.connectors.cake.options import CakeOptions

_STEPS = (
    "Get an admin API key from your CAKE instance. An affiliate's key does not work.",
    "Under More settings, give the instance's address as the API address. Give its time zone too.",
    "Postbacks are optional. Make up a webhook secret, and have CAKE call the webhook address with "
    "?conversion_id=#leadid#&token= and that secret.",
)

CAKE = Vendor(
    title="CAKE",
    steps=_STEPS,
    verify=postbacks.verify,
    select_headers=postbacks.select_headers,
    read=partial(postbacks.read, ["conversion_id"]),
    pull_spec=PullSpec(
        origin=lambda credentials: "" if credentials.get("api_key") else None,
        api=CakeApi,
        required_credentials="api_key, and the address of your CAKE instance as the connector's base_url",
        campaign_key="campaign_id",
    ),
    is_tracker=True,
    options=CakeOptions,
    credentials=frozenset({"api_key"}),
)
