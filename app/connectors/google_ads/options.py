"""A Google Ads connector's credentials and options, and the headers that they give."""

import re
from collections.abc import Mapping

from pydantic import Field

from app.connectors.base.contract import Options
from app.connectors.base.http import Http
from app.connectors.google_ads.client import token_in
from app.errors import Invalid
from app.ledger.accounts import Connector, Secrets
from app.ledger.ad_metrics import normalize_account_id

_GRANT = ("client_id", "client_secret", "refresh_token")
_CUSTOMERS = ("customer_id", "login_customer_id")
NAMES = frozenset({*_GRANT, *_CUSTOMERS, "developer_token"})
NEEDS = "client_id, client_secret, refresh_token and customer_id"
_TOKEN_ORIGIN = "https://accounts.google.com"
_TOKEN_PATH = "/o/oauth2/token"


class GoogleOptions(Options):
    version: str = Field("v25", pattern=r"^v[0-9]{2,3}$")
    """Of the Google Ads API. Google retires each after a year or so."""


def origin(credentials: Mapping[str, str]) -> str | None:
    return "https://googleads.googleapis.com" if all(map(credentials.get, (*_GRANT, "customer_id"))) else None


def check_secrets(secrets: Secrets) -> None:
    for name, value in secrets.credentials.items():
        if name in _CUSTOMERS and not re.fullmatch("([0-9]{3}-?[0-9]{3}-?[0-9]{4})?", value):
            raise Invalid(f"{name} must be one account's ten digits, like 123-456-7890.")
        if re.search("[^!-~]", value):
            raise Invalid(f"{name} holds a space or another character that Google does not use. Copy it again.")


def sign_in(connector: Connector, http: Http) -> dict[str, str]:
    """The headers for an hour of requests. A `base_url` stands in for both of Google's hosts."""
    credentials = connector.secrets.credentials
    form = {"grant_type": "refresh_token"} | {name: credentials[name] for name in _GRANT}
    token = http.post(_TOKEN_PATH if connector.base_url else _TOKEN_ORIGIN + _TOKEN_PATH, token_in, data=form)
    headers = {
        "Authorization": f"Bearer {token}",
        "login-customer-id": normalize_account_id(credentials.get("login_customer_id", "")),
        "developer-token": credentials.get("developer_token", ""),
    }
    return {name: value for name, value in headers.items() if value}
