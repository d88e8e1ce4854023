"""Stripe's lists and objects."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any, TypeVar

import httpx
import msgspec

from app.connectors.base.http import HttpClient, IncompleteListing
from app.connectors.base.pagination import CursorPage, paginate_by_cursor
from app.connectors.base.replies import check_status, decode_reply
from app.connectors.stripe.schemas import Entry, Listing

T = TypeVar("T")

VERSION = "2025-02-24.acacia"
"""The last version in which a charge names its invoice. With a later one, each charge would cost another request."""
_MAX_PAGES = 100_000
_REFUSALS = {
    400: ("Stripe refused the request.", "Check that the key is an account's own, and report this if it is."),
    401: ("Stripe refused the key.", "Copy it again, or create another, and set it as api_key."),
    403: (
        "The key lacks a permission.",
        "Let it read charges, refunds, disputes, customers, invoices, Checkout Sessions and events.",
    ),
}


class Resources:
    def __init__(self, api_key: str, http: HttpClient) -> None:
        self._http = http
        self._headers = {"Authorization": f"Bearer {api_key}", "Stripe-Version": VERSION}

    def find(self, path: str, **query: Any) -> msgspec.Raw | None:
        """Fetch one object, or return None if there is no such object."""

        def parse(reply: httpx.Response) -> msgspec.Raw | None:
            if reply.status_code == httpx.codes.NOT_FOUND:
                return None
            self._decode(reply, Entry)
            return msgspec.Raw(reply.content)

        return self._http.get(f"/v1/{path}", parse, params=query, headers=self._headers)

    def list_all(self, path: str, **query: Any) -> Iterator[msgspec.Raw]:
        def parse(reply: httpx.Response) -> CursorPage[msgspec.Raw]:
            page = self._decode(reply, Listing[msgspec.Raw])
            if not page.has_more:
                return CursorPage(page.data, None)
            last_id = decode_reply("Stripe", page.data[-1], Entry).id if page.data else ""
            return CursorPage(page.data, last_id)

        def fetch(after: str) -> CursorPage[msgspec.Raw]:
            params = query | {"limit": 100} | ({"starting_after": after} if after else {})
            return self._http.get(f"/v1/{path}", parse, params=params, headers=self._headers)

        return paginate_by_cursor("Stripe", fetch(""), fetch, _MAX_PAGES)

    def list_created(self, path: str, start: datetime, end: datetime, **query: Any) -> Iterator[msgspec.Raw]:
        """List the objects that were made from `start` up to `end`."""
        first = int(start.timestamp())
        after_last = int(end.timestamp())
        for raw in self.list_all(path, **query, **{"created[gte]": first, "created[lt]": after_last}):
            created = decode_reply("Stripe", raw, Entry).created
            if created is not None and not first <= created < after_last:
                raise IncompleteListing("Stripe listed records of other days than those asked for.")
            yield raw

    @staticmethod
    def _decode(reply: httpx.Response, shape: type[T]) -> T:
        check_status(reply, _REFUSALS)
        return decode_reply("Stripe", reply.content, shape)
