"""A Google Ads connector's credentials and options, and the headers that they give."""

import re
from collections.abc import Mapping

from pydantic import Field

from app.connectors.base.contract import Options
from app.connectors.base.http import HttpClient, require_header_safe
from app.connectors.google_ads.client import parse_token
from app.errors import Invalid
from app.ledger.accounts import Connector, Secrets
from app.ledger.ad_metrics import normalize_account_id

_GRANT = ("client_id", "client_secret", "refresh_token")
_CUSTOMERS = ("customer_id", "login_customer_id")
CREDENTIALS = frozenset({*_GRANT, *_CUSTOMERS, "developer_token"})
NEEDS = "client_id, client_secret, refresh_token and customer_id"
_TOKEN_ORIGIN = "https://accounts.google.com"
_TOKEN_PATH = "/o/oauth2/token"


class GoogleOptions(Options):
    version: str = Field("v25", pattern=r"^v[0-9]{2,3}$")
    """The version of the Google Ads API. Google retires each after a year or so."""


def get_origin(credentials: Mapping[str, str]) -> str | None:
    return "https://googleads.googleapis.com" if all(map(credentials.get, (*_GRANT, "customer_id"))) else None


def check_secrets(secrets: Secrets) -> None:
    for name, value in secrets.credentials.items():
        if name in _CUSTOMERS and not re.fullmatch("([0-9]{3}-?[0-9]{3}-?[0-9]{4})?", value):
            raise Invalid(f"{name} must be one account's ten digits, like 123-456-7890.")
    require_header_safe(secrets)


def sign_in(connector: Connector, http: HttpClient) -> dict[str, str]:
    """Get an access token, and return the headers for an hour of requests.

    A `base_url` replaces both of Google's hosts.
    """
    credentials = connector.secrets.credentials
    form = {"grant_type": "refresh_token"} | {name: credentials[name] for name in _GRANT}
    token = http.post(_TOKEN_PATH if connector.base_url else _TOKEN_ORIGIN + _TOKEN_PATH, parse_token, data=form)
    headers = {
        "Authorization": f"Bearer {token}",
        "login-customer-id": normalize_account_id(credentials.get("login_customer_id", "")),
        "developer-token": credentials.get("developer_token", ""),
    }
    return {name: value for name, value in headers.items() if value}
