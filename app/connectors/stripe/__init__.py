"""Stripe, as the table of vendors lists it."""

from app.connectors.base.contract import PullSpec, Vendor
from app.connectors.base.http import RateLimit, require_header_safe
from app.connectors.stripe import webhook
from app.connectors.stripe.client.api import StripeApi
from app.connectors.stripe.files import PAYMENTS_EXPORT
from app.connectors.stripe.normalize.postprocess import GAPS, postprocess
from app.connectors.stripe.options import StripeOptions, get_origin

_STEPS = (
    "Create a restricted key that may read charges, refunds, disputes, customers, invoices, Checkout Sessions and "
    "events. It needs to write nothing.",
    "Webhooks are optional. Add an endpoint at the webhook address, with the events of charges, refunds and disputes, "
    "and give its signing secret, which starts with whsec_, as the webhook secret.",
    "If a cart that is connected here charges through this account, count only one of the two.",
)

STRIPE = Vendor(
    title="Stripe",
    steps=_STEPS,
    verify=webhook.verify,
    read=webhook.read,
    postprocess=postprocess,
    files=(PAYMENTS_EXPORT,),
    # Stripe allows 25 a second on each endpoint, which the merchant's own checkout shares.
    pull_spec=PullSpec(get_origin, StripeApi, "api_key", rate=RateLimit(20, 1)),
    options=StripeOptions,
    credentials=frozenset({"api_key"}),
    gaps=GAPS,
    check_secrets=require_header_safe,
)
