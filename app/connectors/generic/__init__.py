"""The generic vendor: records in salesledger's own format, by webhook or in any file."""

from app.connectors.base.contract import Vendor
from app.connectors.generic import webhook

GENERIC = Vendor(
    verify=webhook.verify, select_headers=webhook.select_headers, read=webhook.read, check_secrets=webhook.check_secrets
)
