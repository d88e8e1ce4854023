"""The client of the GraphQL Admin API: its token, its cost limits, and the errors that it sends with HTTP 200."""

import time
from collections.abc import Mapping
from decimal import Decimal
from functools import partial
from typing import Any, TypeVar

import httpx
import msgspec

from app.connectors.base.http import MAX_PAUSE, FatalVendorError, HttpClient, IncompleteListing, RetryableVendorError
from app.connectors.base.replies import check_status, decode_reply
from app.connectors.shopify.client import queries
from app.connectors.shopify.client.queries import Shape
from app.connectors.shopify.options import TOKEN
from app.lazy import lazy

T = TypeVar("T")

PATH = "/admin/api/2026-10/graphql.json"
DISPUTES_SCOPE = "read_shopify_payments_disputes"
_PROTECTED_DATA = "access to protected customer data, email included, in Shopify's Dev Dashboard."
_REFUSALS = {
    401: ("Shopify refused the access token.", "Check the credentials, and that the app is still installed."),
    402: ("The store is frozen.", "Ask its owner to pay Shopify's bill."),
    403: ("Shopify forbade the request.", "If the app has an IP allow-list, add this server's address to it."),
    404: ("Shopify knows no such store.", "Check the shop credential."),
    423: ("The store is locked.", "Ask its owner to contact Shopify's support."),
}
_NON_EXPIRING_TOKEN = (
    "Shopify no longer accepts this app's non-expiring access token.",
    "Ask the merchant to create a custom app in their own organization. Set its client_id and client_secret as the "
    "credentials, and set access_token to null.",
)
_PLAN_LIMIT = "only available on"
_BASIC_PLAN = (
    "The store's Shopify plan does not let a custom app read buyers' details.",
    "No setting of the app changes that. Move the store to a plan above Basic, or import its orders exports instead.",
)


class _Bucket(Shape):
    currently_available: float
    restore_rate: float


class _Cost(Shape):
    requested_query_cost: float = 0
    throttle_status: _Bucket | None = None


class _Search(Shape):
    warnings: list[Any] = msgspec.field(default_factory=list)


class _Extensions(Shape):
    code: str | None = None
    cost: _Cost | float | None = None
    search: list[_Search] = msgspec.field(default_factory=list)


class _Error(Shape):
    message: str = ""
    extensions: _Extensions | None = None


class _Reply(Shape):
    data: msgspec.Raw = msgspec.Raw(b"null")
    errors: list[_Error] | None = None
    extensions: _Extensions = msgspec.field(default_factory=_Extensions)


class _Grant(msgspec.Struct):
    access_token: str


class _TooCostly(FatalVendorError):
    pass


class AdminClient:
    def __init__(self, credentials: Mapping[str, str], http: HttpClient) -> None:
        self._credentials = credentials
        self._http = http
        self._costs: dict[str, float] = {}
        self._largest_page: dict[str, int] = {}
        self._bucket: _Bucket | None = None
        self._measured_at = 0.0

    @lazy
    def scopes(self) -> frozenset[str]:
        granted = self.query(queries.SCOPES, queries.Installed).current_app_installation.access_scopes
        return frozenset(scope.handle.replace("write_", "read_", 1) for scope in granted)

    def query(self, query: str, shape: type[T], **variables: Any) -> T:
        """Run a query. A page of `first` nodes is made smaller until Shopify accepts its cost."""
        headers = {"X-Shopify-Access-Token": self._token}
        if "$withCustomer" in query:
            variables["withCustomer"] = "read_customers" in self.scopes
        while True:
            if query in self._largest_page:
                variables["first"] = min(variables["first"], self._largest_page[query])
            self._http.wait(min(self._compute_wait(query), MAX_PAUSE))
            request = {"query": query, "variables": variables}
            try:
                return self._http.post(PATH, partial(self._parse_reply, query, shape), json=request, headers=headers)
            except _TooCostly:
                if variables.get("first", 1) == 1:
                    raise
                self._largest_page[query] = variables["first"] // 2
                self._costs.pop(query, None)

    @lazy
    def _token(self) -> str:
        """Get the access token. One that is granted lasts a day, which is longer than this object does."""
        token = self._credentials.get("access_token")
        if token:
            return token
        app = {name: self._credentials[name] for name in ("client_id", "client_secret")}
        return self._http.post(
            "/admin/oauth/access_token", _parse_grant, data={"grant_type": "client_credentials"} | app
        )

    def _compute_wait(self, query: str) -> float:
        if self._bucket is None or self._bucket.restore_rate <= 0:
            return 0
        lacking = self._costs.get(query, 0) - self._bucket.currently_available
        return max(lacking / self._bucket.restore_rate - (time.monotonic() - self._measured_at), 0)

    def _parse_reply(self, query: str, shape: type[T], response: httpx.Response) -> T:
        if not response.is_success and b"non-expiring access token" in response.content.lower():
            raise FatalVendorError(*_NON_EXPIRING_TOKEN)
        check_status(response, _REFUSALS)
        if not response.is_success:
            raise RetryableVendorError(f"Shopify answered HTTP {response.status_code}.")
        reply = _decode(response.content, _Reply)
        cost = reply.extensions.cost
        if isinstance(cost, _Cost):
            self._costs[query] = cost.requested_query_cost
            self._bucket = cost.throttle_status
            self._measured_at = time.monotonic()
        if reply.errors:
            raise self._translate_errors(query, reply.errors)
        if any(search.warnings for search in reply.extensions.search):
            raise IncompleteListing("Shopify did not understand the search for a range of time.")
        return _decode(reply.data, shape)

    def _translate_errors(self, query: str, errors: list[_Error]) -> Exception:
        codes = {error.extensions.code for error in errors if error.extensions}
        if "THROTTLED" in codes:
            return RetryableVendorError("Shopify's rate limit was reached.", self._compute_wait(query) or None)
        if "MAX_COST_EXCEEDED" in codes:
            return _TooCostly("Shopify finds even the smallest query too costly.", "Update salesledger.")
        # Going on without emails would take the customer off every stored row.
        if any(_PLAN_LIMIT in error.message for error in errors):
            return FatalVendorError(*_BASIC_PLAN)
        if any("not approved to" in error.message for error in errors):
            return FatalVendorError("The app may not read buyers' details.", f"Give it {_PROTECTED_DATA}")
        if "ACCESS_DENIED" in codes:
            return FatalVendorError(
                "Shopify denied the app access.", f"Give it the read_orders scope and {_PROTECTED_DATA}"
            )
        return RetryableVendorError("Shopify answered with an error.")


def _parse_grant(response: httpx.Response) -> str:
    if b"shop_not_permitted" in response.content:
        raise FatalVendorError(
            "The app and the store belong to different Shopify organizations.",
            "Ask the merchant to create the app in their own, and use its client_id and client_secret.",
        )
    if response.status_code in (httpx.codes.BAD_REQUEST, httpx.codes.UNAUTHORIZED):
        raise FatalVendorError(
            "Shopify refused the client_id or client_secret.", "Check both, and that the app is installed."
        )
    check_status(response, _REFUSALS)
    token = _decode(response.content, _Grant).access_token
    if not TOKEN.fullmatch(token):
        raise RetryableVendorError("Shopify granted a token that cannot be used.")
    return token


def _decode(content: bytes | msgspec.Raw, shape: type[T]) -> T:
    return decode_reply("Shopify", content, shape, float_hook=Decimal)
