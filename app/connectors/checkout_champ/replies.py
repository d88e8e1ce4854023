"""What a reply means. A page, an empty listing and a failure all come as HTTP 200."""

import re
from typing import TypeVar

import httpx
import msgspec

from app.connectors.checkout_champ.bodies import Envelope, Page
from app.connectors.decoding import UNDECODABLE
from app.connectors.http import Busy, Refused

T = TypeVar("T")

# The wording for transactions is not published. It must name rows, since "No user found" is a refusal.
_NO_ROWS = re.compile(
    r"matching those parameters could be found"
    r"|^no (?:matching )?(?:transaction|order|purchase|record|result|row|data)s?\b.*\b(?:found|match)"
)
# The wording for a bad login is not published, and repeating one may lock the user.
_BAD_LOGIN = re.compile(r"log ?in|password|credential|authenticat|authori[sz]|\buser(name)?\b")


def page_of(reply: httpx.Response) -> Page:
    return message_of(reply, Page, "transactions/query") or Page(0, [])


def message_of(reply: httpx.Response, shape: type[T], endpoint: str) -> T | None:
    """None where the vendor says that it has no rows."""
    try:
        envelope = msgspec.json.decode(reply.content, type=Envelope)
        if reply.is_success and envelope.result == "SUCCESS":
            # Not strict, because a count may come as a string.
            return msgspec.json.decode(envelope.message, type=shape, strict=False)
        message = msgspec.json.decode(envelope.message)
    except UNDECODABLE:
        envelope, message = Envelope(""), None

    error = message.lower() if envelope.result == "ERROR" and isinstance(message, str) else ""
    if reply.is_success and _NO_ROWS.search(error.strip()) and not _BAD_LOGIN.search(error):
        return None
    if "must be whitelisted" in error:
        raise Refused(
            "The vendor does not accept requests from this server's address.",
            "Add this server's address to the API user's allow-list.",
        )
    if "access to this endpoint" in error:
        raise Refused(f"The API user may not use {endpoint}.", f"Grant it the {endpoint} endpoint.")
    if _BAD_LOGIN.search(error) or reply.status_code in (httpx.codes.UNAUTHORIZED, httpx.codes.FORBIDDEN):
        raise Refused(
            "The vendor refused the login.",
            "Set the connector's login_id and password to those of an active API user.",
        )
    if envelope.result == "ERROR":
        raise Busy("The vendor answered with an error of an unknown kind.")
    raise Busy(f"The vendor's reply (HTTP {reply.status_code}) was not one of {endpoint}.")
