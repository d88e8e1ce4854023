"""Signing in to the Google Ads API, and parsing its replies."""

from contextlib import suppress
from typing import Annotated

import httpx
import msgspec
from msgspec import Meta, Raw, Struct

from app.connectors.base.http import FatalVendorError, HttpClient, RetryableVendorError, VendorError
from app.connectors.base.replies import UNDECODABLE, decode_reply
from app.connectors.google_ads.options import OAUTH_CREDENTIALS
from app.ledger.accounts import Connector
from app.ledger.ad_metrics import normalize_account_id

_TOKEN_ORIGIN = "https://accounts.google.com"
_TOKEN_PATH = "/o/oauth2/token"
_BAD_VERSION = "Set the connector's option version to a current one."
_REFUSALS = {
    "USER_PERMISSION_DENIED": (
        "The Google user may not read this account.",
        "Check customer_id. If access goes through a manager account, set login_customer_id to the manager's id.",
    ),
    "CUSTOMER_NOT_ENABLED": ("The Google Ads account is not active.", "Reactivate it, or correct customer_id."),
    "CLOUD_PROJECT_NOT_APPROVED_FOR_PRODUCTION": (
        "The Cloud project may read only test accounts.",
        "Apply for Explorer or Basic access to the Google Ads API.",
    ),
    "REQUESTED_METRICS_FOR_MANAGER": (
        "customer_id is a manager account, which has no figures of its own.",
        "Make it the login_customer_id, and set customer_id to the account that runs the ads.",
    ),
    "DEVELOPER_TOKEN_PARAMETER_MISSING": (
        "Google asks for a developer token.",
        "Set the credential developer_token to the one in the API Center of your Google Ads manager account.",
    ),
    "UNSUPPORTED_VERSION": ("Google has retired this version of its API.", _BAD_VERSION),
    "UNRECOGNIZED_FIELD": ("This version of Google's API lacks a field that is needed.", "Set another as version."),
}
_STATUS_REMEDIES = {
    401: "Authorise again with the scope https://www.googleapis.com/auth/adwords, and set the new refresh_token.",
    403: "Check that the Cloud project has the Google Ads API enabled, and that the user may read the account.",
    404: _BAD_VERSION,
}


class _Grant(Struct):
    access_token: Annotated[str, Meta(pattern=r"\A[!-~]+\Z")]


class _Reason(Struct, rename="camel"):
    error_code: dict[str, Annotated[str, Meta(pattern=r"\A[A-Z_0-9]{1,80}\Z")]] = {}


class _Detail(Struct):
    errors: tuple[_Reason, ...] = ()


class _Error(Struct):
    code: int = 0
    details: tuple[_Detail, ...] = ()


class _Batch(Struct):
    results: tuple[Raw, ...] = ()
    error: _Error | None = None


def sign_in(connector: Connector, http: HttpClient) -> dict[str, str]:
    """Get an access token, and return the headers for an hour of requests.

    A `base_url` replaces both of Google's hosts.
    """
    credentials = connector.secrets.credentials
    form = {"grant_type": "refresh_token"} | {name: credentials[name] for name in OAUTH_CREDENTIALS}
    url = _TOKEN_PATH if connector.base_url else _TOKEN_ORIGIN + _TOKEN_PATH
    token = http.post(url, _parse_token, data=form)
    headers = {
        "Authorization": f"Bearer {token}",
        "login-customer-id": normalize_account_id(credentials.get("login_customer_id", "")),
        "developer-token": credentials.get("developer_token", ""),
    }
    return {name: value for name, value in headers.items() if value}


def _parse_token(reply: httpx.Response) -> str:
    if not reply.is_success:
        if b"invalid_grant" in reply.content:
            raise FatalVendorError(
                "Google says that the refresh token is revoked or has expired.", "Set a new refresh_token."
            )
        raise FatalVendorError(
            f"Google gave no access token (HTTP {reply.status_code}).", "Check client_id and client_secret."
        )
    return decode_reply("Google", reply.content, _Grant).access_token


def parse_rows(reply: httpx.Response) -> list[Raw]:
    """Parse a stream. It is whole if its array closes and holds no error, which may follow HTTP 200 and some rows."""
    body: list[_Batch] | _Batch | None = None
    with suppress(*UNDECODABLE):
        body = msgspec.json.decode(reply.content, type=list[_Batch] | _Batch)
    batches = [body] if isinstance(body, _Batch) else body or []
    for batch in batches:
        if batch.error:
            raise _translate_error(batch.error)
    if not reply.is_success:
        raise _translate_error(_Error(reply.status_code))
    if not isinstance(body, list):
        raise RetryableVendorError("Google's answer was cut short, or is unreadable.")
    return [row for batch in body for row in batch.results]


def _translate_error(error: _Error) -> VendorError:
    names = [name for detail in error.details for reason in detail.errors for name in reason.error_code.values()]
    known = next((name for name in names if name in _REFUSALS), None)
    if known:
        return FatalVendorError(*_REFUSALS[known])
    if "REQUESTED_DATE_GRANULARITY_NOT_SUPPORTED" in names:
        return VendorError("Google keeps daily figures for only 37 months.", "Pull from a later day.")
    if "RESOURCE_EXHAUSTED" in names or error.code == httpx.codes.TOO_MANY_REQUESTS:
        return RetryableVendorError("The Cloud project has used up its quota of requests to Google Ads.")
    if httpx.codes.is_server_error(error.code):
        return RetryableVendorError(f"Google broke off its answer (code {error.code}).")
    detail = names[0] if names else f"HTTP {error.code}"
    cause = f"Google did not accept the request ({detail})."
    remedy = _STATUS_REMEDIES.get(error.code)
    if remedy:
        return FatalVendorError(cause, remedy)
    return VendorError(cause, f"Check customer_id. {_BAD_VERSION}")
