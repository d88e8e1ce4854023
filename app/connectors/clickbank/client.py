"""The client of the Orders API, which lists transactions and proves that a listing is whole."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from itertools import count
from typing import Any, NamedTuple, TypeVar
from urllib.parse import quote

import httpx

from app.connectors.base.contract import Accepted, Days, Outcome, Rejected, Source
from app.connectors.base.decoding import text_at
from app.connectors.base.http import Busy, Http, Incomplete, Refused
from app.connectors.clickbank.normalize.fields import REMEDY, several, time_of
from app.connectors.clickbank.normalize.postprocess import SKEW
from app.connectors.clickbank.normalize.transactions import outcome_of
from app.errors import Invalid
from app.files import load_json
from app.ledger.accounts import Connector


class Denied(Busy):
    """A bad key and a throttle get the same answer. Only a throttle may pass."""


class Page(NamedTuple):
    transactions: list[Any]
    is_last: bool


def refusal() -> Refused:
    return Refused(
        "ClickBank refuses the API key, or the account has used up its 25,000 requests for the day.",
        "Set the connector's api_key to an active key with the Order Read role. "
        "If it is one, pull less often, here or in the account's other integrations.",
    )


def count_of(reply: httpx.Response) -> int:
    _require_success(reply)
    if not re.fullmatch(rb"\d{1,12}", reply.content.strip()):
        raise Busy("ClickBank's reply was not a count of transactions.")
    return int(reply.content)


def page_of(reply: httpx.Response) -> Page:
    """Only the status shows the last page: an earlier one may be short."""
    _require_success(reply)
    try:
        body = load_json(reply.content.strip() or b"null") or {}
    except Invalid:
        body = None
    if not isinstance(body, dict):
        raise Busy("ClickBank's reply was not a list of transactions.")
    return Page(several(body.get("orderData")), reply.status_code != httpx.codes.PARTIAL_CONTENT)


def receipt_of(reply: httpx.Response) -> list[Any] | None:
    """None if ClickBank wants more than the receipt, as it does for an order of several items."""
    if reply.status_code == httpx.codes.NOT_FOUND:
        return []
    return None if reply.status_code == httpx.codes.BAD_REQUEST else page_of(reply).transactions


def _require_success(reply: httpx.Response) -> None:
    if reply.status_code == httpx.codes.FORBIDDEN:
        raise Denied("ClickBank answered HTTP 403.")
    if reply.status_code == httpx.codes.UNAUTHORIZED:
        raise refusal()
    if not reply.is_success:
        raise Refused(
            f"ClickBank refused the request (HTTP {reply.status_code}).",
            "Check the connector's base_url, if it has one, or pull fewer or later days.",
        )


T = TypeVar("T")

HISTORY_DAYS = 400
_SEARCH_DAYS = 50
_MOST_ARRIVALS = 10_000
"""How far a listing may outgrow its count while it is read."""
# The zone of the date filters is not published, so they are set to cover every zone.
_WESTMOST = timedelta(hours=-12)
_EASTMOST = timedelta(hours=14)
_STRAY = timedelta(days=3)
_TWIN = f"ClickBank lists two transactions that have this receipt and nothing to tell them apart. One counts. {REMEDY}"


class OrdersApi:
    def __init__(self, connector: Connector, http: Http) -> None:
        self._headers = {"Authorization": connector.secrets.credentials["api_key"], "Accept": "application/json"}
        self._http = http

    def reach(self) -> None:
        return None

    def created(self, source: Source, days: Days) -> Iterator[Outcome]:
        start, end = days.bounds(source.zone)
        # A sale notified just before midnight may be listed just after it, and must not be taken for deleted.
        start = start - SKEW
        end = end + SKEW
        listed = self._between(source, start, end)
        return _outcomes(source, (txn for at, txn in listed if at is None or start <= at < end))

    def changed(self, source: Source, since: datetime, until: datetime) -> Iterator[Outcome]:
        """There is no filter by change, and no need for one: every movement of money is a new transaction."""
        return _outcomes(source, (txn for _, txn in self._between(source, since, until)))

    def late(self, source: Source, since: datetime) -> Iterable[Outcome]:
        """A reversal is listed under its own date, so none can hide on an old sale."""
        return ()

    def reread(self, source: Source, receipts: Sequence[str]) -> Iterator[Outcome]:
        withheld = set()
        for receipt in filter(None, receipts):
            found = self._get(quote(receipt, safe=""), receipt_of)
            if found is None:
                withheld.add(receipt)
            yield from _outcomes(source, found or ())
        # No filter takes a receipt, so the history is searched for these.
        for age in range(0, HISTORY_DAYS, _SEARCH_DAYS) if withheld else ():
            end = source.received_at - timedelta(age)
            listed = self._between(source, end - timedelta(_SEARCH_DAYS), end)
            yield from _outcomes(source, (txn for _, txn in listed if text_at(txn, "receipt") in withheld))

    def _between(self, source: Source, start: datetime, end: datetime) -> Iterator[tuple[datetime | None, Any]]:
        """At least the transactions between two UTC times, each with its own if that can be read."""
        # No `type` or `role`: what is not revenue is kept as excluded, and a mistyped filter would match nothing.
        dates = {"startDate": f"{start + _WESTMOST:%Y-%m-%d}", "endDate": f"{end + _EASTMOST:%Y-%m-%d}"}
        for txn in self._whole(dates):
            try:
                at, _ = time_of(source, txn)
            except Invalid:
                yield None, txn
                continue
            if not start - _STRAY <= at <= end + _STRAY:
                raise Incomplete("ClickBank listed transactions of other days than those asked for.")
            yield at, txn

    def _whole(self, dates: Mapping[str, str]) -> Iterator[Any]:
        """The count comes first, so that sales made during the read can only add to what it finds."""
        counted = self._get("count", count_of, dates)
        seen: set[tuple[int, int]] = set()
        for number in count(1):
            page = self._get("list", page_of, dates, Page=str(number))
            before = len(seen)
            # A row on two pages was pushed along by a new one. Twice on one page, it is two rows.
            copies: Counter[int] = Counter()
            for txn in page.transactions:
                copies[content := hash(repr(txn))] += 1
                if (content, copies[content]) not in seen:
                    seen.add((content, copies[content]))
                    yield txn
            if page.is_last:
                break
            if len(seen) == before or len(seen) > counted + _MOST_ARRIVALS:
                raise Incomplete("ClickBank's pages repeat themselves, or do not end.")
        if len(seen) < counted:
            raise Incomplete(f"ClickBank counted {counted:,} transactions, and listed {len(seen):,}.")

    def _get(
        self, path: str, understand: Callable[[httpx.Response], T], query: Mapping[str, str] | None = None, **more: str
    ) -> T:
        try:
            return self._http.get(f"/rest/1.3/orders2/{path}", understand, params=query, headers=self._headers | more)
        except Denied:
            raise refusal() from None


def _outcomes(source: Source, transactions: Iterable[Any]) -> Iterator[Outcome]:
    """A second transaction under one id would replace the first in silence, so it is reported."""
    records: set[str] = set()
    for txn in transactions:
        outcome = outcome_of(source, txn)
        if isinstance(outcome, Accepted):
            row = outcome.row
            if row.record_id in records:
                outcome = Rejected(_TWIN, 0, row.order_id, row.record_id)
            records.add(row.record_id)
        if outcome:
            yield outcome
