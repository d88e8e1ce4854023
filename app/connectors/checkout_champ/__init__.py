"""Checkout Champ and Konnektive: one service, at two addresses."""

from functools import partial

from app.connectors.base import postbacks
from app.connectors.base.contract import PullSpec, Vendor
from app.connectors.checkout_champ.client import TransactionsApi
from app.connectors.checkout_champ.metrics import SUMMARY
from app.errors import Invalid
from app.ledger.accounts import Secrets
from app.ledger.vendor_reports import SUMMARY_REPORT

_CREDENTIALS = frozenset({"login_id", "password"})
_STEPS = (
    "In the CRM, create a user with the access level Api User. Its password cannot contain &.",
    "Add this server's address to that user's allow-list, and grant it transactions/query and transactions/summary.",
    "Postbacks are optional. Make up a webhook secret, and point an export profile at the webhook address. Map "
    "clientOrderId, and send the secret as a static field named header:X-Webhook-Token.",
)


def _check_secrets(secrets: Secrets) -> None:
    if "&" in secrets.credentials.get("password", ""):
        raise Invalid("The vendor does not accept & in an API user's password. Give the user one without it.")


def _build_vendor(title: str, origin: str) -> Vendor:
    return Vendor(
        title=title,
        steps=_STEPS,
        day_report=SUMMARY_REPORT,
        verify=postbacks.verify,
        select_headers=postbacks.select_headers,
        # A postback's `orderId` is another, numeric id, which the ledger does not use.
        read=partial(postbacks.read, ["clientOrderId"]),
        pull_spec=PullSpec(
            origin=lambda credentials: origin if all(map(credentials.get, _CREDENTIALS)) else None,
            api=TransactionsApi,
            required_credentials="login_id and password",
            metrics=SUMMARY,
            campaign_key="campaignId",
        ),
        usual_zone="America/New_York",
        credentials=_CREDENTIALS,
        public_credentials=frozenset({"login_id"}),
        check_secrets=_check_secrets,
    )


CHECKOUT_CHAMP = _build_vendor("Checkout Champ", "https://api.checkoutchamp.com")
KONNEKTIVE = _build_vendor("Konnektive", "https://api.konnektive.com")
