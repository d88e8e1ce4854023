"""What a reply from any endpoint means."""

from typing import TypeVar

import httpx
import msgspec

from app.connectors.decoding import UNDECODABLE
from app.connectors.http import Busy, Refused, VendorError

T = TypeVar("T")

_PASSING = b"already processing a request", b"problem while processing the request"


class Denied(Refused):
    """The key is good, and may not read this."""


class BadRequest(VendorError):
    """It concerns one request, so unlike a refusal it does not rest the connector."""


class Unsupported(BadRequest):
    """This ad account has no such level."""


def content_of(reply: httpx.Response, shape: type[T], path: str) -> T:
    status = reply.status_code
    if reply.is_success:
        try:
            return msgspec.json.decode(reply.content, type=shape)
        except UNDECODABLE:
            # An error ends here too: its `result` is a string, which no shape allows.
            raise Busy(f"HYROS answered {path} with an error, or with something unreadable.") from None

    said = reply.content.lower()
    # Until August 2026, a missing role was a 401 in plain text.
    if status == httpx.codes.FORBIDDEN or (status == httpx.codes.UNAUTHORIZED and said.strip() == b"unauthorized"):
        raise Denied(
            f"The API key may not read {path}.",
            "Give the key that endpoint's role in HYROS. "
            "If the connector has an account_id, check that the agency is connected to that account.",
        )
    if status == httpx.codes.UNAUTHORIZED:
        raise Refused("HYROS refused the API key.", "Set the connector's api_key to an active key.")
    if any(words in said for words in _PASSING):
        raise Busy(f"HYROS could not answer {path} for now.")
    raise (Unsupported if b"unsupported level" in said else BadRequest)(
        f"HYROS did not accept a request to {path} (HTTP {status}).",
        "If the connector has a base_url, check it. Otherwise pull again later.",
    )
