"""CAKE as a vendor: a tracker, with a host for each account."""

from functools import partial

from app.connectors.base import postbacks
from app.connectors.base.contract import PullSpec, Vendor
from app.connectors.cake.client import CakeApi
from app.connectors.cake.options import CakeOptions

CAKE = Vendor(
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
