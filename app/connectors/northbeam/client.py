"""The client of Northbeam's Data Export API: its catalogues, and an export from its request to its files."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import Annotated, Any, TypeVar

import httpx
import msgspec
from msgspec import Meta, Struct

from app.connectors.base.http import HttpClient, IncompleteListing, VendorError, require_header_safe
from app.connectors.base.replies import check_status, decode_reply
from app.ledger.accounts import Connector, Secrets

T = TypeVar("T")

HEADERS = {"api_key": "Authorization", "client_id": "Data-Client-ID"}
PLATFORM_BREAKDOWN = "Platform (Northbeam)"
FIRST_POLL = 1.0
"""The seconds before the first poll. Exports go one at a time, so this also keeps to the limit of 60 a minute."""
LONGEST_POLL = 10.0
MAX_WAIT_SECONDS = 600.0

_REMEDY = "What was stored stays. Pull again later."
_BAD_CREDENTIALS = "Northbeam refused the credentials.", "Check the connector's api_key and client_id."
_REFUSALS = {401: _BAD_CREDENTIALS, 403: _BAD_CREDENTIALS}


class _Model(Struct):
    id: str
    name: str | None = None


class _Models(Struct):
    attribution_models: list[_Model]


class _Breakdown(Struct):
    key: str
    values: list[str | None] | None = None


class _Breakdowns(Struct):
    breakdowns: list[_Breakdown]


class _Submitted(Struct):
    id: Annotated[str, Meta(pattern=r"\A[0-9A-Za-z_-]{1,100}\Z")]


class _Progress(Struct):
    status: str
    result: Any = None
    """Its shape is known only once the export has succeeded."""


def get_origin(credentials: Mapping[str, str]) -> str | None:
    return "https://api.northbeam.io" if all(map(credentials.get, HEADERS)) else None


def check_secrets(secrets: Secrets) -> None:
    # Northbeam's guide shows the key both bare and after "Basic ".
    bare = {name: value.removeprefix("Basic ") for name, value in secrets.credentials.items()}
    require_header_safe(Secrets(credentials=bare))


class NorthbeamClient:
    def __init__(self, connector: Connector, http: HttpClient) -> None:
        self._headers = {header: connector.secrets.credentials[name] for name, header in HEADERS.items()}
        self._base_url = httpx.URL(connector.base_url or "")
        self._http = http

    def fetch_models(self) -> dict[str, str]:
        """Fetch each model's id, by its label. A model without a label goes by its id."""
        models = self._request("GET", "attribution-models", _Models).attribution_models
        return {model.name or model.id: model.id for model in models}

    def fetch_platforms(self) -> list[str]:
        breakdowns = self._request("GET", "breakdowns", _Breakdowns).breakdowns
        found = [
            value
            for breakdown in breakdowns
            if breakdown.key == PLATFORM_BREAKDOWN
            for value in breakdown.values or ()
            if value
        ]
        if not found:
            raise VendorError("Northbeam lists no platforms for this account.", "Check the connector's client_id.")
        return found

    def export(self, request: Mapping[str, object]) -> Iterator[bytes]:
        """Request an export, wait for it, and yield the contents of each of its files."""
        submitted = self._request("POST", "data-export", _Submitted, json=request)
        links = self._wait_for_links(submitted.id)
        for link in dict.fromkeys(links):
            # The link is its own credential, and its host is not Northbeam's, so it is sent no key.
            yield self._http.get(self._check_link(link), _get_file)

    def _wait_for_links(self, export_id: str) -> list[str]:
        waited = 0.0
        pause = FIRST_POLL
        while waited < MAX_WAIT_SECONDS:
            self._http.wait(pause)
            waited += pause
            pause = min(2 * pause, LONGEST_POLL)
            progress = self._request("GET", f"data-export/result/{export_id}", _Progress)
            if progress.status == "SUCCESS":
                with suppress(msgspec.ValidationError):
                    return msgspec.convert(progress.result, list[str])
                raise VendorError("Northbeam finished an export, but did not list its files.", _REMEDY)
            if progress.status not in ("PENDING", "PROCESSING"):
                raise VendorError("Northbeam could not make an export.", _REMEDY)
        raise VendorError(f"Northbeam had not finished an export after {MAX_WAIT_SECONDS:.0f} seconds.", _REMEDY)

    def _check_link(self, link: str) -> str:
        with suppress(httpx.InvalidURL, ValueError):
            url = httpx.URL(link)
            base = self._base_url
            # A base_url in plain HTTP is only ever loopback.
            if url.host and (url.scheme == "https" or (url.scheme == base.scheme and url.host == base.host)):
                return link
        raise VendorError("Northbeam gave a link to an export that is not HTTPS, so it was not followed.", _REMEDY)

    def _request(self, method: str, path: str, shape: type[T], **request: Any) -> T:
        parse = partial(_parse_reply, shape=shape)
        return self._http.request(method, f"/v1/exports/{path}", parse, headers=self._headers, **request)


def _parse_reply(reply: httpx.Response, shape: type[T]) -> T:
    if reply.is_success:
        return decode_reply("Northbeam", reply.content, shape)
    check_status(reply, _REFUSALS)
    raise VendorError(
        f"Northbeam did not accept a request (HTTP {reply.status_code}).",
        "Check that the account has the connector's model and window, and the connector's base_url if it has one.",
    )


def _get_file(reply: httpx.Response) -> bytes:
    if reply.status_code != httpx.codes.OK:
        raise IncompleteListing(f"A file of Northbeam's export could not be fetched (HTTP {reply.status_code}).")
    return reply.content
