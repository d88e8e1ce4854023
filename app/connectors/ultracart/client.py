"""The client of UltraCart's REST API. It sends one request at a time, since concurrent ones get a 429."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

import httpx
from msgspec import Raw, Struct

from app.batching import split_by_weight
from app.connectors.base.contract import Accepted, IngestSource, Outcome, VendorApi
from app.connectors.base.http import FatalVendorError, HttpClient, IncompleteListing, RetryableVendorError, VendorError
from app.connectors.base.pagination import OverlappingPages, require_in_range
from app.connectors.base.replies import decode_reply
from app.connectors.ultracart.normalize.orders import normalize_order
from app.connectors.ultracart.schemas import EXPANSION, get_order_id
from app.ledger.accounts import Connector
from app.ledger.date_ranges import DateRange

_BAD_KEY = "Set the connector's api_key to a simple key that may read orders, and allow this server's address."
_REFUSALS = {401: _BAD_KEY, 403: _BAD_KEY, 410: "Enable the API application in UltraCart, or use another key."}
BATCH_SIZE = 500
MAX_PAGES = 5_000

_SECOND = timedelta(seconds=1)
_SHORTEST_SPAN = timedelta(minutes=1)
# The page limit may be lowered to 100, and it is not documented which fields can be sorted by.
_PAGINGS: tuple[Mapping[str, Any], ...] = (
    {"_limit": 200, "_sort": "order_id"},
    {"_limit": 100, "_sort": "order_id"},
    {"_limit": 100},
)

OrderKey = str | bytes
"""An order's id, or the whole of one that has none."""


class BadRequest(VendorError):
    """HTTP 400. A smaller page, another sort order or a shorter range may work."""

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


def _parse_page(reply: httpx.Response) -> Page:
    if reply.status_code == httpx.codes.BAD_REQUEST:
        raise BadRequest
    if not reply.is_success:
        remedy = _REFUSALS.get(reply.status_code, "Check the connector's base_url.")
        raise FatalVendorError(f"UltraCart answered HTTP {reply.status_code}.", remedy)
    body = decode_reply("UltraCart", reply.content, _Reply)
    if not body.success:
        raise RetryableVendorError("UltraCart's reply is not a list of orders.")
    orders = body.orders or []
    result_set = body.metadata.result_set if body.metadata else None
    if orders and result_set is None:
        raise IncompleteListing("UltraCart's reply does not say whether more orders follow.")
    if result_set and result_set.count not in (None, len(orders)):
        raise IncompleteListing("A page of UltraCart's orders does not agree with its own count.")
    return Page(orders, result_set or ResultSet())


class OrdersApi(VendorApi):
    def __init__(self, connector: Connector, http: HttpClient) -> None:
        self._http = http
        self._headers = {
            "x-ultracart-simple-key": connector.secrets.credentials["api_key"],
            "X-UltraCart-Api-Version": "2017-03-01",
        }
        self._paging = _PAGINGS[0]

    def list_created(self, source: IngestSource, days: DateRange) -> Iterator[Outcome]:
        start, end = days.get_bounds(source.zone)
        for outcome in self._list_by_dates(source, ["creation"], start, end):
            at = outcome.row.listed_at if isinstance(outcome, Accepted) else None
            require_in_range("UltraCart", at, start - _SECOND, end + _SECOND)
            if at is None or start <= at < end:
                yield outcome

    def list_changed(self, source: IngestSource, since: datetime, until: datetime) -> Iterator[Outcome]:
        """List by creation, payment and refund date.

        There is no filter by change, and a payment or a refund changes an order that was created earlier.
        """
        return self._list_by_dates(source, ["creation", "payment", "refund"], since, until)

    def list_late_reversals(self, source: IngestSource, since: datetime) -> Iterator[Outcome]:
        return self._list_by_dates(source, ["refund"], since, source.received_at)

    def reread(self, source: IngestSource, order_ids: Sequence[str]) -> Iterator[Outcome]:
        for batch in split_by_weight(order_ids, BATCH_SIZE):
            page = self._request("batch", {"order_ids": batch}, {})
            for raw in page.orders:
                yield from normalize_order(source, raw)
            if page.result_set.more:
                raise IncompleteListing("UltraCart gave only part of a batch of orders.")

    def _list_by_dates(
        self, source: IngestSource, dates: Sequence[str], start: datetime, end: datetime
    ) -> Iterator[Outcome]:
        """List, once each, the orders with any of those dates in the range."""
        seen: set[OrderKey] = set()
        for date in dates:
            for key, raw in self._list_between(date, start, end):
                if key not in seen:
                    seen.add(key)
                    yield from normalize_order(source, raw)

    def _list_between(self, date: str, start: datetime, end: datetime) -> Iterator[tuple[OrderKey, Raw]]:
        # It is not documented whether the bounds are included, so each lies a second further out.
        query = {f"{date}_date_begin": _format_time(start - _SECOND), f"{date}_date_end": _format_time(end + _SECOND)}
        first = self._fetch_first_page(query)
        try:
            yield from self._list_whole(query, first)
        except BadRequest:
            # Only the offset has changed since the first page, so UltraCart must have a limit on offsets.
            if end - start < _SHORTEST_SPAN:
                raise
            middle = start + (end - start) / 2
            yield from self._list_between(date, start, middle)
            yield from self._list_between(date, middle, end)

    def _fetch_first_page(self, query: Mapping[str, str]) -> Page:
        for paging in _PAGINGS[_PAGINGS.index(self._paging) :]:
            try:
                page = self._request("query", query, {**paging, "_offset": 0})
            except BadRequest:
                continue
            self._paging = paging
            return page
        raise BadRequest

    def _list_whole(self, query: Mapping[str, str], page: Page) -> Iterator[tuple[OrderKey, Raw]]:
        """Yield the orders of every page, from `page` on. The order on which two pages overlap comes twice."""
        pages = OverlappingPages()
        for _ in range(MAX_PAGES):
            keys = [get_order_id(raw) or bytes(raw) for raw in page.orders]
            new = pages.add_page(keys, overlap_next=len(keys) > 1)
            if new is None:
                raise IncompleteListing("UltraCart's pages repeated themselves, or shifted while they were read.")
            yield from zip(keys, page.orders, strict=True)

            result = page.result_set
            # The last page has a `next_offset` too, of 0.
            if not result.more:
                if pages.count < (result.total_records or 0):
                    raise IncompleteListing(
                        f"UltraCart counted {result.total_records:,} orders, and listed {pages.count:,}."
                    )
                return
            if not new or result.next_offset != pages.count:
                raise IncompleteListing("UltraCart's next page does not start where the last one ended.")
            page = self._request("query", query, {**self._paging, "_offset": pages.next_offset})
        raise IncompleteListing(f"UltraCart's listing goes on for more than {MAX_PAGES:,} pages.")

    def _request(self, method: str, body: Mapping[str, Any], paging: Mapping[str, Any]) -> Page:
        return self._http.post(
            f"/rest/v2/order/orders/{method}",
            _parse_page,
            params={**paging, "_expand": EXPANSION},
            # The cache can lack the last few minutes, and an old order's items.
            json={**body, "query_target": "origin"},
            headers=self._headers,
        )


def _format_time(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="seconds")
