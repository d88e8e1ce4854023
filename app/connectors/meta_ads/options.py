"""A Meta connector's credentials and options."""

import re
from collections.abc import Mapping

from pydantic import Field

from app.connectors.base.contract import Options
from app.connectors.base.http import require_header_safe
from app.errors import Invalid
from app.ledger.accounts import Secrets

CREDENTIALS = frozenset({"access_token", "account_id", "app_secret"})
REQUIRED_CREDENTIALS = "access_token and account_id"


class MetaOptions(Options):
    version: str = Field("v27.0", pattern=r"^v[0-9]{2,3}\.[0-9]$")
    """The version of the Marketing API. Meta retires each after a year or so."""


def get_origin(credentials: Mapping[str, str]) -> str | None:
    return "https://graph.facebook.com" if credentials.get("access_token") and credentials.get("account_id") else None


def check_secrets(secrets: Secrets) -> None:
    account = secrets.credentials.get("account_id")
    if account and not re.fullmatch("(act_)?[0-9]{1,30}", account):
        raise Invalid("account_id must be one ad account's number, like act_1234567890 or 1234567890.")
    require_header_safe(secrets)
