"""What the Orders API's replies mean."""

import re
from typing import Any, NamedTuple

import httpx

from app.connectors.clickbank.fields import several
from app.connectors.http import Busy, Refused
from app.errors import Invalid
from app.files import load_json


class Denied(Busy):
    """A bad key and a throttle get the same answer. Only a throttle may pass."""


class Page(NamedTuple):
    transactions: list[Any]
    is_last: bool


def refusal() -> Refused:
    return Refused(
        "ClickBank refuses the API key, or the account has used up its 25,000 requests for the day.",
        "Set the connector's api_key to an active key with the Order Read role. "
        "If it is one, pull less often, here or in the account's other integrations.",
    )


def count_of(reply: httpx.Response) -> int:
    _require_success(reply)
    if not re.fullmatch(rb"\d{1,12}", reply.content.strip()):
        raise Busy("ClickBank's reply was not a count of transactions.")
    return int(reply.content)


def page_of(reply: httpx.Response) -> Page:
    """Only the status shows the last page: an earlier one may be short."""
    _require_success(reply)
    try:
        body = load_json(reply.content.strip() or b"null") or {}
    except Invalid:
        body = None
    if not isinstance(body, dict):
        raise Busy("ClickBank's reply was not a list of transactions.")
    return Page(several(body.get("orderData")), reply.status_code != httpx.codes.PARTIAL_CONTENT)


def receipt_of(reply: httpx.Response) -> list[Any] | None:
    """None if ClickBank wants more than the receipt, as it does for an order of several items."""
    if reply.status_code == httpx.codes.NOT_FOUND:
        return []
    return None if reply.status_code == httpx.codes.BAD_REQUEST else page_of(reply).transactions


def _require_success(reply: httpx.Response) -> None:
    if reply.status_code == httpx.codes.FORBIDDEN:
        raise Denied("ClickBank answered HTTP 403.")
    if reply.status_code == httpx.codes.UNAUTHORIZED:
        raise refusal()
    if not reply.is_success:
        raise Refused(
            f"ClickBank refused the request (HTTP {reply.status_code}).",
            "Check the connector's base_url, if it has one, or pull fewer or later days.",
        )
