"""The client of the Orders API, which lists transactions and proves that a listing is whole."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from itertools import count
from typing import Any, NamedTuple, TypeVar
from urllib.parse import quote

import httpx

from app.connectors.base.contract import Accepted, IngestSource, Outcome, Rejected, VendorApi
from app.connectors.base.fields import get_text
from app.connectors.base.http import FatalVendorError, HttpClient, IncompleteListing, RetryableVendorError
from app.connectors.base.pagination import require_in_range
from app.connectors.clickbank.normalize.fields import REMEDY, parse_transaction_time, to_list
from app.connectors.clickbank.normalize.postprocess import MAX_CLOCK_SKEW
from app.connectors.clickbank.normalize.transactions import normalize_transaction
from app.errors import Invalid
from app.files import load_json
from app.ledger.accounts import Connector
from app.ledger.date_ranges import DateRange

T = TypeVar("T")

HISTORY_DAYS = 400
_SEARCH_DAYS = 50
_MAX_ARRIVALS = 10_000
"""How far a listing may outgrow its count while it is read."""
# The zone of the date filters is not published, so they are set to cover every zone.
_WESTMOST = timedelta(hours=-12)
_EASTMOST = timedelta(hours=14)
_DATE_TOLERANCE = timedelta(days=3)
_DUPLICATE_ID = (
    f"ClickBank lists two transactions that have this receipt and nothing to tell them apart. One counts. {REMEDY}"
)


class Denied(RetryableVendorError):
    """HTTP 403, which ClickBank gives for a bad key and for a throttle alike. It is retried in case of a throttle."""


class Page(NamedTuple):
    transactions: list[Any]
    is_last: bool


def _build_key_error() -> FatalVendorError:
    return FatalVendorError(
        "ClickBank refuses the API key, or the account has used up its 25,000 requests for the day.",
        "Set the connector's api_key to an active key with the Order Read role. "
        "If it is one, pull less often, here or in the account's other integrations.",
    )


def _parse_count(reply: httpx.Response) -> int:
    _require_success(reply)
    if not re.fullmatch(rb"\d{1,12}", reply.content.strip()):
        raise RetryableVendorError("ClickBank's reply was not a count of transactions.")
    return int(reply.content)


def _parse_page(reply: httpx.Response) -> Page:
    """Parse a page. Only the status shows which is the last, since an earlier one may be short."""
    _require_success(reply)
    try:
        body = load_json(reply.content.strip() or b"null") or {}
    except Invalid:
        body = None
    if not isinstance(body, dict):
        raise RetryableVendorError("ClickBank's reply was not a list of transactions.")
    return Page(to_list(body.get("orderData")), reply.status_code != httpx.codes.PARTIAL_CONTENT)


def _parse_receipt(reply: httpx.Response) -> list[Any] | None:
    """Parse a receipt's transactions, or return None if ClickBank wants a SKU too, as it does for several items."""
    if reply.status_code == httpx.codes.NOT_FOUND:
        return []
    return None if reply.status_code == httpx.codes.BAD_REQUEST else _parse_page(reply).transactions


def _require_success(reply: httpx.Response) -> None:
    if reply.status_code == httpx.codes.FORBIDDEN:
        raise Denied("ClickBank answered HTTP 403.")
    if reply.status_code == httpx.codes.UNAUTHORIZED:
        raise _build_key_error()
    if not reply.is_success:
        raise FatalVendorError(
            f"ClickBank refused the request (HTTP {reply.status_code}).",
            "Check the connector's base_url, if it has one, or pull fewer or later days.",
        )


class OrdersApi(VendorApi):
    def __init__(self, connector: Connector, http: HttpClient) -> None:
        self._headers = {"Authorization": connector.secrets.credentials["api_key"], "Accept": "application/json"}
        self._http = http

    def list_created(self, source: IngestSource, days: DateRange) -> Iterator[Outcome]:
        start, end = days.get_bounds(source.zone)
        # A sale notified just before midnight may be listed just after it, and must not be taken for deleted.
        start = start - MAX_CLOCK_SKEW
        end = end + MAX_CLOCK_SKEW
        listed = self._list_between(source, start, end)
        return _normalize_all(source, (txn for at, txn in listed if at is None or start <= at < end))

    def list_changed(self, source: IngestSource, since: datetime, until: datetime) -> Iterator[Outcome]:
        """List the new transactions. Every movement of money is a new one, so no filter by change is needed."""
        return _normalize_all(source, (txn for _, txn in self._list_between(source, since, until)))

    def list_late_reversals(self, source: IngestSource, since: datetime) -> Iterable[Outcome]:
        """List nothing. A reversal is listed under its own date, so none can hide on an old sale."""
        return ()

    def reread(self, source: IngestSource, receipts: Sequence[str]) -> Iterator[Outcome]:
        to_search = set()
        for receipt in filter(None, receipts):
            found = self._get(quote(receipt, safe=""), _parse_receipt)
            if found is None:
                to_search.add(receipt)
            yield from _normalize_all(source, found or ())
        if not to_search:
            return
        # No filter takes a receipt, so the history is searched for these.
        for age in range(0, HISTORY_DAYS, _SEARCH_DAYS):
            end = source.received_at - timedelta(age)
            listed = self._list_between(source, end - timedelta(_SEARCH_DAYS), end)
            yield from _normalize_all(source, (txn for _, txn in listed if get_text(txn, "receipt") in to_search))

    def _list_between(
        self, source: IngestSource, start: datetime, end: datetime
    ) -> Iterator[tuple[datetime | None, Any]]:
        """List at least the transactions between two UTC times, each with its own time if that can be read."""
        # No `type` or `role`: what is not revenue is kept as excluded, and a mistyped filter would match nothing.
        dates = {"startDate": f"{start + _WESTMOST:%Y-%m-%d}", "endDate": f"{end + _EASTMOST:%Y-%m-%d}"}
        for txn in self._list_whole(dates):
            try:
                at, _ = parse_transaction_time(source, txn)
            except Invalid:
                yield None, txn
                continue
            require_in_range("ClickBank", at, start - _DATE_TOLERANCE, end + _DATE_TOLERANCE)
            yield at, txn

    def _list_whole(self, dates: Mapping[str, str]) -> Iterator[Any]:
        """List every page. The count is taken first, so that sales made meanwhile can only add to what is found."""
        counted = self._get("count", _parse_count, dates)
        seen: set[tuple[int, int]] = set()
        for number in count(1):
            page = self._get("list", _parse_page, dates, Page=str(number))
            before = len(seen)
            # A row on two pages was pushed along by a new one. Twice on one page, it is two rows.
            copies: Counter[int] = Counter()
            for txn in page.transactions:
                content = hash(repr(txn))
                copies[content] += 1
                key = content, copies[content]
                if key not in seen:
                    seen.add(key)
                    yield txn
            if page.is_last:
                break
            if len(seen) == before or len(seen) > counted + _MAX_ARRIVALS:
                raise IncompleteListing("ClickBank's pages repeat themselves, or do not end.")
        if len(seen) < counted:
            raise IncompleteListing(f"ClickBank counted {counted:,} transactions, and listed {len(seen):,}.")

    def _get(
        self, path: str, parse: Callable[[httpx.Response], T], query: Mapping[str, str] | None = None, **headers: str
    ) -> T:
        try:
            return self._http.get(f"/rest/1.3/orders2/{path}", parse, params=query, headers=self._headers | headers)
        except Denied:
            raise _build_key_error() from None


def _normalize_all(source: IngestSource, transactions: Iterable[Any]) -> Iterator[Outcome]:
    """Normalize transactions, and reject a second one under the same id, which would replace the first unseen."""
    records: set[str] = set()
    for txn in transactions:
        outcome = normalize_transaction(source, txn)
        if isinstance(outcome, Accepted):
            row = outcome.row
            if row.record_id in records:
                outcome = Rejected(_DUPLICATE_ID, order_id=row.order_id, record_id=row.record_id)
            records.add(row.record_id)
        if outcome:
            yield outcome
