"""What a reply from the Graph API means. Its HTTP status says little, so an error is known by its code."""

from contextlib import suppress
from typing import TypeVar

import httpx
import msgspec

from app.connectors.decoding import UNDECODABLE
from app.connectors.http import Busy, Refused, VendorError

T = TypeVar("T")

_THROTTLES = {4, 17, 613, 80000, 80004}
_TOO_MUCH = {(100, 1487534), (100, 1504018), (2, 1504038)}
_PASSING = {1, 2}
_TOO_OLD = 3018
_NOT_PERMITTED = (
    "The access token may not read this ad account.",
    "Check account_id, and give the token's user the account and the permission ads_read.",
)
_REFUSALS = {
    190: ("Meta refused the access token.", "Set the connector's access_token to one that has not expired."),
    10: _NOT_PERMITTED,
    200: _NOT_PERMITTED,
    2635: ("Meta has retired this version of its API.", "Set the connector's option version to a current one."),
}


class Throttled(Busy):
    pass


class TooMuch(VendorError):
    """A smaller request may work."""


class _Error(msgspec.Struct):
    code: int
    error_subcode: int | None = None
    is_transient: bool = False


class _Failure(msgspec.Struct):
    error: _Error


def content_of(reply: httpx.Response, shape: type[T]) -> T:
    with suppress(*UNDECODABLE):
        raise _meaning(msgspec.json.decode(reply.content, type=_Failure).error)
    if not reply.is_success:
        raise Refused(f"Meta answered HTTP {reply.status_code}.", "If the connector has a base_url, check it.")
    try:
        return msgspec.json.decode(reply.content, type=shape)
    except UNDECODABLE:
        raise Busy("Meta answered with something unreadable.") from None


def _meaning(error: _Error) -> VendorError:
    code = error.code
    if (code, error.error_subcode) in _TOO_MUCH:
        return TooMuch("Meta found the report too large.", "Pull again later.")
    if code in _THROTTLES:
        return Throttled(f"Meta is limiting requests (code {code}).")
    if code in _REFUSALS:
        return Refused(*_REFUSALS[code])
    if code in _PASSING or error.is_transient:
        return Busy(f"Meta could not answer for now (code {code}).")
    if code == _TOO_OLD:
        return VendorError("Meta keeps figures for only 37 months.", "Pull from a later day.")
    return VendorError(
        f"Meta did not accept a request (code {code}, subcode {error.error_subcode or 'none'}).",
        "Check account_id and the option version. If the app requires a proof of its secret, set app_secret.",
    )
