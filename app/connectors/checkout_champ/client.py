"""The client of the transactions API. A page, an empty listing and a failure all come as HTTP 200."""

import re
from collections.abc import Generator, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from itertools import count, pairwise
from typing import TypeVar

import httpx
import msgspec

from app.connectors.base.contract import Accepted, Days, Outcome, Source
from app.connectors.base.decoding import UNDECODABLE
from app.connectors.base.http import Busy, Http, Incomplete, Refused
from app.connectors.checkout_champ.normalize import outcome_of
from app.connectors.checkout_champ.schemas import Envelope, Page
from app.ledger.accounts import Connector

T = TypeVar("T")

# The wording for transactions is not published. It must name rows, since "No user found" is a refusal.
_NO_ROWS = re.compile(
    r"matching those parameters could be found"
    r"|^no (?:matching )?(?:transaction|order|purchase|record|result|row|data)s?\b.*\b(?:found|match)"
)
# The wording for a bad login is not published, and repeating one may lock the user.
_BAD_LOGIN = re.compile(r"log ?in|password|credential|authenticat|authori[sz]|\buser(name)?\b")


def page_of(reply: httpx.Response) -> Page:
    return message_of(reply, Page, "transactions/query") or Page(0, [])


def message_of(reply: httpx.Response, shape: type[T], endpoint: str) -> T | None:
    """None where the vendor says that it has no rows."""
    try:
        envelope = msgspec.json.decode(reply.content, type=Envelope)
        if reply.is_success and envelope.result == "SUCCESS":
            # Not strict, because a count may come as a string.
            return msgspec.json.decode(envelope.message, type=shape, strict=False)
        message = msgspec.json.decode(envelope.message)
    except UNDECODABLE:
        envelope = Envelope("")
        message = None

    error = message.lower() if envelope.result == "ERROR" and isinstance(message, str) else ""
    if reply.is_success and _NO_ROWS.search(error.strip()) and not _BAD_LOGIN.search(error):
        return None
    if "must be whitelisted" in error:
        raise Refused(
            "The vendor does not accept requests from this server's address.",
            "Add this server's address to the API user's allow-list.",
        )
    if "access to this endpoint" in error:
        raise Refused(f"The API user may not use {endpoint}.", f"Grant it the {endpoint} endpoint.")
    if _BAD_LOGIN.search(error) or reply.status_code in (httpx.codes.UNAUTHORIZED, httpx.codes.FORBIDDEN):
        raise Refused(
            "The vendor refused the login.",
            "Set the connector's login_id and password to those of an active API user.",
        )
    if envelope.result == "ERROR":
        raise Busy("The vendor answered with an error of an unknown kind.")
    raise Busy(f"The vendor's reply (HTTP {reply.status_code}) was not one of {endpoint}.")


PAGE_SIZE = 200
READS = 3
"""How often to read a listing whose pages shift as it is read."""

Query = Mapping[str, str | int]


class TransactionsApi:
    def __init__(self, connector: Connector, http: Http) -> None:
        self._login = login_of(connector)
        self._http = http

    def reach(self) -> None:
        return None

    def created(self, source: Source, days: Days) -> Iterator[Outcome]:
        start, end = days.bounds(source.zone)
        for outcome in self._of_days(source, days, {"dateRangeType": "dateCreated"}):
            if isinstance(outcome, Accepted) and (at := outcome.row.listed_at) and not start <= at < end:
                raise Incomplete("The vendor listed transactions of other days than those asked for.")
            yield outcome

    def changed(self, source: Source, since: datetime, until: datetime) -> Iterator[Outcome]:
        return self._of_days(source, _covering(source, since, until), {"dateRangeType": "dateUpdated"})

    def late(self, source: Source, since: datetime) -> Iterator[Outcome]:
        """A refund is a new transaction, so only a chargeback can hide on an old one."""
        days = _covering(source, since, source.received_at)
        return self._of_days(source, days, {"dateRangeType": "dateCreated", "isChargedback": 1})

    def reread(self, source: Source, order_ids: Sequence[str]) -> Iterator[Outcome]:
        for order_id in order_ids:
            yield from self._whole(source, {"orderId": order_id})

    def _of_days(self, source: Source, days: Days, filters: Query) -> Iterator[Outcome]:
        """Pages shift under a long listing, so one of more than a page is read in short runs of days."""
        query = dated(filters, days)
        first = self._page(query, 1)
        if len(days) == 1 or not 0 < len(first.data) < first.total_results:
            yield from self._whole(source, query, first)
            return
        found = 0
        for run in _runs(days, first.total_results // len(first.data) + 1):
            found += yield from self._whole(source, dated(filters, run))
        # A run that falsely came back empty shows only here. A second count allows for a deletion meanwhile.
        if found < first.total_results and not 0 < self._page(query, 1).total_results <= found:
            raise Incomplete(f"The vendor counted {first.total_results:,} transactions, and listed {found:,}.")

    def _whole(self, source: Source, query: Query, first: Page | None = None) -> Generator[Outcome, None, int]:
        """Yield each transaction once, and return their number."""
        yielded: set[str | bytes] = set()
        counted = 0
        for _ in range(READS):
            seen: set[str | bytes] = set()
            totals = []
            for page in self._pages(query, first):
                totals.append(page.total_results)
                before = len(seen)
                for raw in page.data:
                    outcome = outcome_of(source, raw)
                    key = (outcome.row if isinstance(outcome, Accepted) else outcome).record_id or bytes(raw)
                    seen.add(key)
                    if key not in yielded:
                        yielded.add(key)
                        yield outcome
                if len(seen) == before:
                    break
            counted = max(counted, *totals)
            first = None
            # When a row leaves a page already read, another is skipped, and yet the lower count agrees.
            if len(seen) == totals[-1] and totals == sorted(totals) and (seen or not counted):
                return len(seen)
        raise Incomplete(f"The vendor counted {counted:,} transactions, and its pages did not agree with that.")

    def _pages(self, query: Query, first: Page | None) -> Iterator[Page]:
        """Go by the rows that came, since the page size that a reply states may be null."""
        page = first or self._page(query, 1)
        listed = 0
        # The vendor prepares the next page while this one is read.
        with ThreadPoolExecutor(1) as pool:
            for number in count(2):
                if not page.data or (listed := listed + len(page.data)) >= page.total_results:
                    break
                coming = pool.submit(self._page, query, number)
                yield page
                page = coming.result()
        yield page

    def _page(self, query: Query, number: int) -> Page:
        # A form keeps the password out of URLs. Oldest first, a new sale shifts no earlier page.
        form = {**self._login, **query, "sortDir": 1, "resultsPerPage": PAGE_SIZE, "page": number}
        return self._http.post("/transactions/query/", page_of, data=form)


def login_of(connector: Connector) -> Query:
    credentials = connector.secrets.credentials
    return {"loginId": credentials["login_id"], "password": credentials["password"]}


def _covering(source: Source, since: datetime, until: datetime) -> Days:
    return Days(since.astimezone(source.zone).date(), until.astimezone(source.zone).date())


def dated(filters: Query, days: Days) -> Query:
    return {**filters, "startDate": f"{days.first:%m/%d/%Y}", "endDate": f"{days.last:%m/%d/%Y}"}


def _runs(days: Days, most: int) -> list[Days]:
    parts = min(most, len(days))
    starts = (days.first + timedelta(len(days) * part // parts) for part in range(parts + 1))
    return [Days(start, following - timedelta(1)) for start, following in pairwise(starts)]
