"""Sticky.io as a vendor: its credentials, its host and its postbacks."""

import re
from collections.abc import Mapping
from functools import partial

from app.connectors.base import postbacks
from app.connectors.base.contract import PullSpec, Vendor
from app.connectors.base.http import RateLimit
from app.connectors.sticky.client.api import StickyApi
from app.connectors.sticky.options import StickyOptions
from app.errors import Invalid
from app.ledger.accounts import Secrets

_CREDENTIALS = frozenset({"app_key", "username", "password"})
_HOST_LABEL = re.compile(r"[A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?")
_STEPS = (
    "Create an API user that may use order_find, order_find_updated and order_view, and read payment gateways. Give "
    "it every campaign, and add this server's address to any allow-list.",
    "The app key is the part of your address before .sticky.io. The time zone must be the account's.",
    "Postbacks are optional. Make up a webhook secret, and send an Order postback to the webhook address, with "
    "order_id. Put the secret in the header X-Webhook-Token, or after ?token= in the address.",
)


def _get_origin(credentials: Mapping[str, str]) -> str | None:
    return f"https://{credentials['app_key']}.sticky.io" if all(map(credentials.get, _CREDENTIALS)) else None


def check_secrets(secrets: Secrets) -> None:
    given = secrets.credentials
    if "app_key" in given and not _HOST_LABEL.fullmatch(given["app_key"]):
        raise Invalid("app_key may hold only letters, digits and hyphens. Give the part before .sticky.io alone.")
    if ":" in given.get("username", ""):
        raise Invalid("username holds a colon, which HTTP Basic cannot send. Use an API user without one.")


STICKY = Vendor(
    title="Sticky.io",
    steps=_STEPS,
    verify=postbacks.verify,
    select_headers=postbacks.select_headers,
    read=partial(postbacks.read, ["order_id"]),
    pull_spec=PullSpec(
        _get_origin,
        StickyApi,
        required_credentials="app_key, username and password",
        rate=RateLimit(120, 60),
        campaign_key="campaign_id",
        # Reprocessing may move an order's time_stamp, and leave it under its old day in a search.
        moves_records=True,
    ),
    usual_zone="America/New_York",
    options=StickyOptions,
    credentials=_CREDENTIALS,
    public_credentials=frozenset({"app_key", "username"}),
    check_secrets=check_secrets,
)
