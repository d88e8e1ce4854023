"""What a reply means. A failure can come as HTTP 200, with `success` false."""

import re
from typing import Any, NamedTuple

import httpx

from app.connectors.cake.fields import Conversion
from app.connectors.decoding import text_at
from app.connectors.http import Busy, Refused
from app.errors import Invalid
from app.files import load_json

_BAD_KEY = re.compile(r"api[ _]?key", re.IGNORECASE)
_COUNT = re.compile(r"[0-9]{1,12}")


class Page(NamedTuple):
    row_count: int
    """Of the whole listing or of this page: it is not known which."""
    conversions: list[Conversion]


def page_of(reply: httpx.Response) -> Page:
    body = _body(reply)
    if not _COUNT.fullmatch(count := text_at(body, "row_count")):
        raise Busy("CAKE's reply had no row_count.")
    listed = body.get("event_conversions")
    if not isinstance(listed, list):
        # The changes report's name for its list is not published.
        listed = next((one for one in body.values() if isinstance(one, list)), [])
    return Page(int(count), [one if isinstance(one, dict) else {} for one in listed])


def currencies_of(reply: httpx.Response) -> dict[str, str]:
    """Codes by id."""
    if not isinstance(listed := _body(reply).get("currencies"), list):
        raise Busy("CAKE's reply was not a list of currencies.")
    return {name: text_at(one, "currency_abbr") for one in listed if (name := text_at(one, "currency_id"))}


def _body(reply: httpx.Response) -> dict[str, Any]:
    try:
        document = load_json(reply.content)
    except Invalid:
        document = None
    body = document.get("d") if isinstance(document, dict) else None
    if reply.is_success and isinstance(body, dict) and body.get("success", True) is True:
        return body
    if _BAD_KEY.search(text_at(body, "message")) or reply.status_code in (401, 403):
        raise Refused("CAKE refused the API key.", "Set the connector's api_key to an admin key that has not expired.")
    if reply.status_code == httpx.codes.NOT_FOUND or 300 <= reply.status_code < 400:
        raise Refused(
            f"CAKE's admin API is not at this address (HTTP {reply.status_code}).",
            "Set the connector's base_url to the scheme and host of your CAKE instance.",
        )
    if isinstance(body, dict):
        raise Busy("CAKE answered with an error of an unknown kind.")
    raise Busy(f"CAKE's reply (HTTP {reply.status_code}) was not a report.")
