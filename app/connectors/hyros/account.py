"""Asking one HYROS account: its credentials, its pages, its time zone and its currency."""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import tzinfo
from typing import TypeVar

import httpx
from msgspec import Raw

from app.connectors.http import Busy, Http, Incomplete
from app.connectors.hyros.bodies import Page, User, UserInfo
from app.connectors.hyros.replies import BadRequest, Denied, content_of
from app.connectors.hyros.times import zone_named
from app.errors import Invalid
from app.lazy import lazy
from app.ledger.accounts import Connector
from app.ledger.money import parse_currency

T = TypeVar("T")
Query = Mapping[str, str | int]

HEADERS = {"api_key": "API-Key", "account_id": "Accessible-Account-Id"}
"""The header that carries each credential. Only an agency has the second."""
PAGE_SIZE = 250
MAX_PAGES = 20_000
_ROOT = "/v1/api/v1.0"


def origin(credentials: Mapping[str, str]) -> str | None:
    return "https://api.hyros.com" if credentials.get("api_key") else None


class Account:
    def __init__(self, connector: Connector, http: Http) -> None:
        self._headers = {HEADERS[name]: value for name, value in connector.secrets.credentials.items() if value}
        self._has_stated_zone = connector.timezone is not None
        self._http = http

    def zone(self, default: tzinfo) -> tzinfo:
        """`default` is the connector's zone, else the client's. HYROS's own word replaces only the client's."""
        return default if self._has_stated_zone else self._own_zone or default

    @lazy
    def _own_zone(self) -> tzinfo | None:
        profile = self._user.user_profile
        return zone_named(profile.timezone) if profile and profile.timezone else None

    @lazy
    def currency(self) -> str | None:
        """The one that its reports are in, if it says."""
        if isinstance(settings := self._user.true_tracking_data, dict):
            with suppress(Invalid):
                return parse_currency(str(settings.get("OUTBOUND_CURRENCY")))
        return None

    @lazy
    def _user(self) -> User:
        try:
            return self.get("/user-info", {}, UserInfo).result
        except (Denied, BadRequest):
            return User()

    def get(self, path: str, query: Query, shape: type[T]) -> T:
        was_refused = False

        def understand(reply: httpx.Response) -> T:
            nonlocal was_refused
            # A good key now and then gets a single 401.
            if reply.status_code == httpx.codes.UNAUTHORIZED and not was_refused:
                was_refused = True
                raise Busy("HYROS answered HTTP 401.")
            return content_of(reply, shape, path)

        return self._http.get(_ROOT + path, understand, params=query, headers=self._headers)

    def listing(self, path: str, query: Query) -> Iterator[Raw]:
        """Every row, some perhaps twice. HYROS gives no count, so whole means that its cursors led to an end."""
        query = {**query, "pageSize": PAGE_SIZE}
        page = self.get(path, query, Page)
        met: set[str | int | None] = set()
        # HYROS prepares the next page while this one is read.
        with ThreadPoolExecutor(1) as pool:
            for _ in range(MAX_PAGES):
                cursor, content = page.next_page_id, hash(b"".join(page.result))
                if cursor in met or content in met:
                    raise Incomplete(f"HYROS repeated a page of {path}.")
                met |= {cursor, content}
                coming = pool.submit(self._page_at, path, query, cursor) if cursor else None
                yield from page.result
                if coming is None:
                    return
                page = coming.result()
        raise Incomplete(f"HYROS listed more than {MAX_PAGES:,} pages of {path}.")

    def _page_at(self, path: str, query: Query, cursor: str) -> Page:
        try:
            # Any other change to the query would start the listing again.
            return self.get(path, {**query, "pageId": cursor}, Page)
        except BadRequest:
            raise Incomplete(f"HYROS broke off a listing of {path}. Its cursor may have expired.") from None
