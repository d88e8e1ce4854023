"""A Google Ads connector's credentials and options."""

import re
from collections.abc import Mapping

from pydantic import Field

from app.connectors.base.contract import Options
from app.connectors.base.http import require_header_safe
from app.errors import Invalid
from app.ledger.accounts import Secrets

OAUTH_CREDENTIALS = ("client_id", "client_secret", "refresh_token")
_CUSTOMERS = ("customer_id", "login_customer_id")
CREDENTIALS = frozenset({*OAUTH_CREDENTIALS, *_CUSTOMERS, "developer_token"})
REQUIRED_CREDENTIALS = "client_id, client_secret, refresh_token and customer_id"


class GoogleOptions(Options):
    version: str = Field("v25", pattern=r"^v[0-9]{2,3}$")
    """The version of the Google Ads API. Google retires each after a year or so."""


def get_origin(credentials: Mapping[str, str]) -> str | None:
    required = *OAUTH_CREDENTIALS, "customer_id"
    return "https://googleads.googleapis.com" if all(map(credentials.get, required)) else None


def check_secrets(secrets: Secrets) -> None:
    for name, value in secrets.credentials.items():
        if name in _CUSTOMERS and not re.fullmatch("([0-9]{3}-?[0-9]{3}-?[0-9]{4})?", value):
            raise Invalid(f"{name} must be one account's ten digits, like 123-456-7890.")
    require_header_safe(secrets)
