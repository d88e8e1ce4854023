"""The client of UltraCart's REST API. It sends one request at a time, since concurrent ones get a 429."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

import httpx
import msgspec
from msgspec import Raw, Struct

from app.connectors.base.contract import Accepted, Days, Outcome, Source
from app.connectors.base.decoding import UNDECODABLE
from app.connectors.base.http import Busy, Http, Incomplete, Refused, VendorError
from app.connectors.ultracart.normalize.orders import outcomes_of
from app.connectors.ultracart.schemas import EXPANSION, id_of
from app.ledger.accounts import Connector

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
    orders = body.orders or []
    result_set = body.metadata.result_set if body.metadata else None
    if orders and result_set is None:
        raise Incomplete("UltraCart's reply does not say whether more orders follow.")
    if result_set and result_set.count not in (None, len(orders)):
        raise Incomplete("A page of UltraCart's orders does not agree with its own count.")
    return Page(orders, result_set or ResultSet())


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

Key = str | bytes
"""An order's id, or the whole of one that has none."""


class OrdersApi:
    def __init__(self, connector: Connector, http: Http) -> None:
        self._http = http
        self._headers = {
            "x-ultracart-simple-key": connector.secrets.credentials["api_key"],
            "X-UltraCart-Api-Version": "2017-03-01",
        }
        self._paging = _PAGINGS[0]

    def reach(self) -> None:
        return None

    def created(self, source: Source, days: Days) -> Iterator[Outcome]:
        start, end = days.bounds(source.zone)
        for outcome in self._dated(source, ["creation"], start, end):
            at = outcome.row.listed_at if isinstance(outcome, Accepted) else None
            if at is None or start <= at < end:
                yield outcome
            elif not start - _SECOND <= at <= end + _SECOND:
                raise Incomplete("UltraCart listed orders of other days than those asked for.")

    def changed(self, source: Source, since: datetime, until: datetime) -> Iterator[Outcome]:
        """There is no filter for changes, and a payment or a refund changes the old order."""
        return self._dated(source, ["creation", "payment", "refund"], since, until)

    def late(self, source: Source, since: datetime) -> Iterator[Outcome]:
        return self._dated(source, ["refund"], since, source.received_at)

    def reread(self, source: Source, order_ids: Sequence[str]) -> Iterator[Outcome]:
        for start in range(0, len(order_ids), BATCH_SIZE):
            page = self._ask("batch", {"order_ids": list(order_ids[start : start + BATCH_SIZE])}, {})
            for raw in page.orders:
                yield from outcomes_of(source, raw)
            if page.result_set.more:
                raise Incomplete("UltraCart gave only part of a batch of orders.")

    def _dated(self, source: Source, dates: Sequence[str], start: datetime, end: datetime) -> Iterator[Outcome]:
        """Each order with any of those dates in the range, once."""
        seen: set[Key] = set()
        for date in dates:
            for key, raw in self._between(date, start, end):
                if key not in seen:
                    seen.add(key)
                    yield from outcomes_of(source, raw)

    def _between(self, date: str, start: datetime, end: datetime) -> Iterator[tuple[Key, Raw]]:
        # It is not documented whether the bounds are included, so each lies a second further out.
        query = {f"{date}_date_begin": _written(start - _SECOND), f"{date}_date_end": _written(end + _SECOND)}
        first = self._first_page(query)
        try:
            yield from self._whole(query, first)
        except NotUnderstood:
            # Only the offset has changed since the first page, so it has a cap.
            if end - start < _SHORTEST_SPAN:
                raise
            middle = start + (end - start) / 2
            yield from self._between(date, start, middle)
            yield from self._between(date, middle, end)

    def _first_page(self, query: Mapping[str, str]) -> Page:
        for paging in _PAGINGS[_PAGINGS.index(self._paging) :]:
            try:
                page = self._ask("query", query, {**paging, "_offset": 0})
            except NotUnderstood:
                continue
            self._paging = paging
            return page
        raise NotUnderstood

    def _whole(self, query: Mapping[str, str], page: Page) -> Iterator[tuple[Key, Raw]]:
        """Pages overlap by one order. A count may be missing, and only that shows that no order slipped between two."""
        seen: set[Key] = set()
        overlap: list[Key] = []
        for _ in range(MAX_PAGES):
            keys = [id_of(raw) or bytes(raw) for raw in page.orders]
            if keys[: len(overlap)] != overlap or not seen.isdisjoint(keys[len(overlap) :]):
                raise Incomplete("UltraCart's pages repeated themselves, or shifted while they were read.")
            before = len(seen)
            seen.update(keys)
            yield from zip(keys, page.orders, strict=True)
            result = page.result_set
            # The last page has a `next_offset` too, of 0.
            if not result.more:
                if len(seen) < (result.total_records or 0):
                    raise Incomplete(f"UltraCart counted {result.total_records:,} orders, and listed {len(seen):,}.")
                return
            if len(seen) == before or result.next_offset != len(seen):
                raise Incomplete("UltraCart's next page does not start where the last one ended.")
            overlap = keys[-1:] if len(keys) > 1 else []
            page = self._ask("query", query, {**self._paging, "_offset": len(seen) - len(overlap)})
        raise Incomplete(f"UltraCart's listing goes on for more than {MAX_PAGES:,} pages.")

    def _ask(self, method: str, body: Mapping[str, Any], paging: Mapping[str, Any]) -> Page:
        return self._http.post(
            f"/rest/v2/order/orders/{method}",
            page_of,
            params={**paging, "_expand": EXPANSION},
            # The cache can lack the last few minutes, and an old order's items.
            json={**body, "query_target": "origin"},
            headers=self._headers,
        )


def _written(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="seconds")
