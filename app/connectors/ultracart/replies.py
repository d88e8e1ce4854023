"""What UltraCart's replies mean. The text of its errors is never repeated."""

from typing import NamedTuple

import httpx
import msgspec
from msgspec import Raw, Struct

from app.connectors.decoding import UNDECODABLE
from app.connectors.http import Busy, Incomplete, Refused, VendorError

_BAD_KEY = "Set the connector's api_key to a simple key that may read orders, and allow this server's address."
_REFUSALS = {401: _BAD_KEY, 403: _BAD_KEY, 410: "Enable the API application in UltraCart, or use another key."}


class NotUnderstood(VendorError):
    """Another way of asking may work."""

    def __init__(self) -> None:
        super().__init__("UltraCart did not accept the request (HTTP 400).", "Its API log gives the reason.")


class ResultSet(Struct):
    count: int | None = None
    more: bool | None = None
    next_offset: int | None = None
    total_records: int | None = None


class _Metadata(Struct):
    result_set: ResultSet | None = None


class _Reply(Struct):
    success: bool
    orders: list[Raw] | None = None
    metadata: _Metadata | None = None


class Page(NamedTuple):
    orders: list[Raw]
    result_set: ResultSet


def page_of(reply: httpx.Response) -> Page:
    if reply.status_code == httpx.codes.BAD_REQUEST:
        raise NotUnderstood
    if not reply.is_success:
        remedy = _REFUSALS.get(reply.status_code, "Check the connector's base_url.")
        raise Refused(f"UltraCart answered HTTP {reply.status_code}.", remedy)
    try:
        body = msgspec.json.decode(reply.content, type=_Reply)
    except UNDECODABLE:
        body = None
    if body is None or not body.success:
        raise Busy("UltraCart's reply is not a list of orders.")
    orders, result_set = body.orders or [], body.metadata.result_set if body.metadata else None
    if orders and result_set is None:
        raise Incomplete("UltraCart's reply does not say whether more orders follow.")
    if result_set and result_set.count not in (None, len(orders)):
        raise Incomplete("A page of UltraCart's orders does not agree with its own count.")
    return Page(orders, result_set or ResultSet())
