"""The generic vendor: records in salesledger's own format, by webhook or in any file."""

from app.connectors.base.contract import Vendor
from app.connectors.generic import webhook

_STEPS = (
    "Upload files of sales, in any usual format.",
    "Or send JSON to the webhook address, signed as Standard Webhooks describes. Its secret is whsec_ and then base64.",
)

GENERIC = Vendor(
    title="Files and webhooks",
    steps=_STEPS,
    verify=webhook.verify,
    select_headers=webhook.select_headers,
    read=webhook.read,
    check_secrets=webhook.check_secrets,
)
