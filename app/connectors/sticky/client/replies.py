"""Parsing Sticky.io's replies. Its errors come inside HTTP 200, and their text is never repeated."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import httpx

from app.connectors.base.http import FatalVendorError, RetryableVendorError
from app.connectors.base.replies import load_object
from app.errors import Invalid
from app.ledger.money import parse_currency

Order = dict[str, Any]

SUCCESS = "100"
NO_ORDERS = "333"
NO_SUCH_ORDER = "350"
BAD_DATE_TYPE = "384"
_BAD_LOGIN = "200"
_RATE_LIMIT = "410"
_NOT_PERMITTED = "666"

_BAD_SEARCH = "Sticky.io did not understand the search.", "Its API may have changed. Report this with the code."
_REFUSALS = {
    _BAD_LOGIN: ("Sticky.io refused the username or password.", "Set the connector's credentials to an API user's."),
    _NOT_PERMITTED: (
        "The API user may not call a method that the connector needs.",
        "Permit order_find, order_find_updated and order_view in its API account.",
    ),
    "667": ("The API user is disabled.", "Enable it in Sticky.io, or give the connector another."),
    "668": ("Sticky.io refused this server's address.", "Add this server's address to the API user's allow-list."),
    "400": ("Sticky.io refused a search of all campaigns.", "Give the API user access to every campaign."),
    "700": ("Sticky.io does not know the method.", "Check the connector's app_key and base_url."),
    "1000": ("Sticky.io requires HTTPS.", "Check the connector's base_url."),
} | dict.fromkeys(("331", "332", "334", "335", "338", BAD_DATE_TYPE), _BAD_SEARCH)


class SearchResult(NamedTuple):
    ids: set[str]
    total: int


def parse_search(empty_codes: Collection[str], reply: httpx.Response) -> SearchResult:
    code, body = _parse_reply(reply, empty_codes)
    if code != SUCCESS:
        return SearchResult(set(), 0)
    total = body.get("total_orders")
    ids = body.get("order_id") or []
    if isinstance(ids, str):
        ids = [ids]
    if not (is_number(total) and isinstance(ids, list)):
        raise RetryableVendorError("Sticky.io's reply to a search lacks its count or its order ids.")
    return SearchResult(set(map(str, ids)), int(body["total_orders"]))


def parse_orders(ids: Sequence[str], reply: httpx.Response) -> dict[str, Order | None]:
    """Parse each order that the reply accounts for, with None for one that Sticky.io says it does not have."""
    _, body = _parse_reply(reply, [NO_SUCH_ORDER])
    # One order comes as the reply itself.
    given = {ids[0]: body} if len(ids) == 1 and "data" not in body else body.get("data")
    orders: dict[str, Order | None] = {}
    for order_id in ids:
        order = given.get(order_id) if isinstance(given, dict) else None
        if not isinstance(order, dict):
            continue
        # An order's own response_code is optional. Without one, it must at least name itself.
        implied_code = SUCCESS if "order_id" in order else ""
        code = str(order.get("response_code") or implied_code)
        if code == NO_SUCH_ORDER:
            orders[order_id] = None
        elif code == SUCCESS and order.get("order_id", order_id) == order_id:
            orders[order_id] = order
    if not orders and len(ids) == 1:
        raise RetryableVendorError("Sticky.io's reply does not hold the order that was asked for.")
    return orders


def parse_gateway_currency(reply: httpx.Response) -> str | None:
    """Parse a gateway's currency, if Sticky.io gives it. The rest of the reply can hold the gateway's credentials."""
    if reply.is_client_error:
        return None
    body = _require_object(reply)
    code = str(body.get("response_code"))
    if body.get("status") == "SUCCESS":
        try:
            return parse_currency(str(body["data"]["currency"]["code"]))
        except (LookupError, TypeError, Invalid):
            return None
    if code == _NOT_PERMITTED or (body.get("status") == "FAILURE" and code != _RATE_LIMIT):
        return None
    raise _translate_code(code)


def is_number(value: object) -> bool:
    """Tell whether an id or a count is digits that 64 bits can hold."""
    return isinstance(value, str) and value.isascii() and value.isdecimal() and len(value) <= 18


def _parse_reply(reply: httpx.Response, expected: Collection[str]) -> tuple[str, dict[str, Any]]:
    if not reply.is_success:
        raise _translate_status(reply)
    body = _require_object(reply)
    code = str(body.get("response_code"))
    if code != SUCCESS and code not in expected:
        raise _translate_code(code)
    return code, body


def _require_object(reply: httpx.Response) -> dict[str, Any]:
    body = load_object(reply.content)
    if body is None:
        raise RetryableVendorError("Sticky.io's reply is not a JSON object.")
    return body


def _translate_code(code: str) -> RetryableVendorError | FatalVendorError:
    if code == _RATE_LIMIT:
        return RetryableVendorError("The API user has reached Sticky.io's limit for a minute.", seconds=60)
    if code in _REFUSALS:
        cause, remedy = _REFUSALS[code]
        return FatalVendorError(f"{cause.removesuffix('.')} (code {code}).", remedy)
    shown = f" (code {code})" if is_number(code) and len(code) <= 4 else ""
    return RetryableVendorError(f"Sticky.io answered with an error that the connector does not know{shown}.")


def _translate_status(reply: httpx.Response) -> RetryableVendorError | FatalVendorError:
    code = str((load_object(reply.content) or {}).get("response_code"))
    if code in _REFUSALS or code == _RATE_LIMIT:
        return _translate_code(code)
    cause = f"Sticky.io answered HTTP {reply.status_code}."
    if reply.status_code in (httpx.codes.UNAUTHORIZED, httpx.codes.FORBIDDEN):
        return FatalVendorError(cause, "Check the connector's username and password, and the API user's allow-list.")
    if reply.status_code == httpx.codes.NOT_FOUND or 300 <= reply.status_code < 400:
        return FatalVendorError(cause, "Check the connector's app_key and base_url.")
    return RetryableVendorError(cause)
