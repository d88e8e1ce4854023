"""Asking Northbeam's Data Export API: its catalogues, and an export from its order to its files."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import Annotated, Any, TypeVar

import httpx
import msgspec
from msgspec import Meta, Struct

from app.connectors.base.decoding import UNDECODABLE
from app.connectors.base.http import Busy, Http, Incomplete, Refused, VendorError
from app.errors import Invalid
from app.ledger.accounts import Connector, Secrets

T = TypeVar("T")

HEADERS = {"api_key": "Authorization", "client_id": "Data-Client-ID"}
PLATFORM_BREAKDOWN = "Platform (Northbeam)"
FIRST_POLL = 1.0
"""Seconds. Exports go one at a time, so this also keeps to the limit of 60 new ones a minute."""
LONGEST_POLL = 10.0
PATIENCE = 600.0

_AGAIN = "What was stored stays. Pull again later."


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


class _Ordered(Struct):
    id: Annotated[str, Meta(pattern=r"\A[0-9A-Za-z_-]{1,100}\Z")]


class _Progress(Struct):
    status: str
    result: Any = None
    """Its shape is known only once the export has succeeded."""


def origin(credentials: Mapping[str, str]) -> str | None:
    return "https://api.northbeam.io" if all(map(credentials.get, HEADERS)) else None


def check_secrets(secrets: Secrets) -> None:
    for name, value in secrets.credentials.items():
        if not re.fullmatch("(Basic )?[!-~]+", value):
            raise Invalid(f"{name} holds a space or another character that Northbeam does not use. Copy it again.")


class Account:
    def __init__(self, connector: Connector, http: Http) -> None:
        self._headers = {header: connector.secrets.credentials[name] for name, header in HEADERS.items()}
        self._base_url = httpx.URL(connector.base_url or "")
        self._http = http

    def models(self) -> dict[str, str]:
        """Fetch each model's id, by its label. A model without a label goes by its id."""
        models = self._ask("GET", "attribution-models", _Models).attribution_models
        return {model.name or model.id: model.id for model in models}

    def platforms(self) -> list[str]:
        breakdowns = self._ask("GET", "breakdowns", _Breakdowns).breakdowns
        found = [value for one in breakdowns if one.key == PLATFORM_BREAKDOWN for value in one.values or () if value]
        if not found:
            raise VendorError("Northbeam lists no platforms for this account.", "Check the connector's client_id.")
        return found

    def export(self, order: Mapping[str, object]) -> Iterator[bytes]:
        """The contents of each of its files."""
        links = self._links(self._ask("POST", "data-export", _Ordered, json=order).id)
        for link in dict.fromkeys(links):
            # The link is its own credential, and its host is not Northbeam's, so it is sent no key.
            yield self._http.get(self._checked(link), _file_of)

    def _links(self, export_id: str) -> list[str]:
        waited = 0.0
        pause = FIRST_POLL
        while waited < PATIENCE:
            self._http.wait(pause)
            waited = waited + pause
            pause = min(2 * pause, LONGEST_POLL)
            progress = self._ask("GET", f"data-export/result/{export_id}", _Progress)
            if progress.status == "SUCCESS":
                with suppress(msgspec.ValidationError):
                    return msgspec.convert(progress.result, list[str])
                raise VendorError("Northbeam finished an export, but did not list its files.", _AGAIN)
            if progress.status not in ("PENDING", "PROCESSING"):
                raise VendorError("Northbeam could not make an export.", _AGAIN)
        raise VendorError(f"Northbeam had not finished an export after {PATIENCE:.0f} seconds.", _AGAIN)

    def _checked(self, link: str) -> str:
        with suppress(httpx.InvalidURL, ValueError):
            url = httpx.URL(link)
            base = self._base_url
            # A base_url in plain HTTP is only ever loopback.
            if url.host and (url.scheme == "https" or (url.scheme == base.scheme and url.host == base.host)):
                return link
        raise VendorError("Northbeam gave a link to an export that is not HTTPS, so it was not followed.", _AGAIN)

    def _ask(self, method: str, path: str, shape: type[T], **request: Any) -> T:
        understand = partial(_content_of, shape=shape)
        return self._http.ask(method, f"/v1/exports/{path}", understand, headers=self._headers, **request)


def _content_of(reply: httpx.Response, shape: type[T]) -> T:
    if reply.is_success:
        try:
            return msgspec.json.decode(reply.content, type=shape)
        except UNDECODABLE:
            raise Busy("Northbeam answered with an error, or with something unreadable.") from None
    if reply.status_code in (httpx.codes.UNAUTHORIZED, httpx.codes.FORBIDDEN):
        raise Refused("Northbeam refused the credentials.", "Check the connector's api_key and client_id.")
    raise VendorError(
        f"Northbeam did not accept a request (HTTP {reply.status_code}).",
        "Check that the account has the connector's model and window, and the connector's base_url if it has one.",
    )


def _file_of(reply: httpx.Response) -> bytes:
    if reply.status_code != httpx.codes.OK:
        raise Incomplete(f"A file of Northbeam's export could not be fetched (HTTP {reply.status_code}).")
    return reply.content
