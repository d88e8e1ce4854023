"""The client of the transactions API. A page, an empty listing and a failure all come as HTTP 200."""

import re
from collections.abc import Generator, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from itertools import count
from typing import TypeVar

import httpx
import msgspec

from app.connectors.base.contract import Accepted, IngestSource, Outcome, VendorApi
from app.connectors.base.http import FatalVendorError, HttpClient, IncompleteListing, RetryableVendorError
from app.connectors.base.pagination import require_in_range
from app.connectors.base.replies import UNDECODABLE
from app.connectors.checkout_champ.normalize import normalize_transaction
from app.connectors.checkout_champ.schemas import Envelope, Page
from app.ledger.accounts import Connector
from app.ledger.date_ranges import DateRange

T = TypeVar("T")

# The wording for transactions is not published. The pattern requires a word such as "transaction", because "No user
# found" means a bad login.
_NO_ROWS = re.compile(
    r"matching those parameters could be found"
    r"|^no (?:matching )?(?:transaction|order|purchase|record|result|row|data)s?\b.*\b(?:found|match)"
)
# The wording for a bad login is not published, and repeating one may lock the user.
_BAD_LOGIN = re.compile(r"log ?in|password|credential|authenticat|authori[sz]|\buser(name)?\b")
PAGE_SIZE = 200
MAX_READS = 3
"""How often to read a listing whose pages shift as it is read."""

Query = Mapping[str, str | int]


def _parse_page(reply: httpx.Response) -> Page:
    return parse_message(reply, Page, "transactions/query") or Page(0, [])


def parse_message(reply: httpx.Response, shape: type[T], endpoint: str) -> T | None:
    """Parse a reply's message, or return None where the vendor says that it has no rows."""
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
        raise FatalVendorError(
            "The vendor does not accept requests from this server's address.",
            "Add this server's address to the API user's allow-list.",
        )
    if "access to this endpoint" in error:
        raise FatalVendorError(f"The API user may not use {endpoint}.", f"Grant it the {endpoint} endpoint.")
    if _BAD_LOGIN.search(error) or reply.status_code in (httpx.codes.UNAUTHORIZED, httpx.codes.FORBIDDEN):
        raise FatalVendorError(
            "The vendor refused the login.",
            "Set the connector's login_id and password to those of an active API user.",
        )
    if envelope.result == "ERROR":
        raise RetryableVendorError("The vendor answered with an error of an unknown kind.")
    raise RetryableVendorError(f"The vendor's reply (HTTP {reply.status_code}) was not one of {endpoint}.")


class TransactionsApi(VendorApi):
    def __init__(self, connector: Connector, http: HttpClient) -> None:
        self._login = get_login(connector)
        self._http = http

    def list_created(self, source: IngestSource, days: DateRange) -> Iterator[Outcome]:
        start, end = days.get_bounds(source.zone)
        for outcome in self._list_days(source, days, {"dateRangeType": "dateCreated"}):
            if isinstance(outcome, Accepted):
                require_in_range("The vendor", outcome.row.listed_at, start, end - timedelta.resolution)
            yield outcome

    def list_changed(self, source: IngestSource, since: datetime, until: datetime) -> Iterator[Outcome]:
        return self._list_days(source, DateRange.cover(since, until, source.zone), {"dateRangeType": "dateUpdated"})

    def list_late_reversals(self, source: IngestSource, since: datetime) -> Iterator[Outcome]:
        """List the chargebacks. A refund is a new transaction, so only a chargeback can hide on an old one."""
        days = DateRange.cover(since, source.received_at, source.zone)
        return self._list_days(source, days, {"dateRangeType": "dateCreated", "isChargedback": 1})

    def reread(self, source: IngestSource, order_ids: Sequence[str]) -> Iterator[Outcome]:
        for order_id in order_ids:
            yield from self._list_whole(source, {"orderId": order_id})

    def _list_days(self, source: IngestSource, days: DateRange, filters: Query) -> Iterator[Outcome]:
        """List the transactions of some days.

        Rows move between pages during a long read, so a range that needs several pages is split into shorter ranges.
        """
        query = add_dates(filters, days)
        first = self._fetch_page(query, 1)
        if len(days) == 1 or not 0 < len(first.data) < first.total_results:
            yield from self._list_whole(source, query, first)
            return
        found = 0
        page_count = first.total_results // len(first.data) + 1
        for part in days.split(page_count):
            found += yield from self._list_whole(source, add_dates(filters, part))
        # Only this total reveals a shorter range that wrongly came back empty. Count again before failing, in case a
        # transaction was deleted meanwhile.
        if found < first.total_results and not 0 < self._fetch_page(query, 1).total_results <= found:
            raise IncompleteListing(f"The vendor counted {first.total_results:,} transactions, and listed {found:,}.")

    def _list_whole(
        self, source: IngestSource, query: Query, first: Page | None = None
    ) -> Generator[Outcome, None, int]:
        """Yield each transaction once, and return their number."""
        yielded: set[str | bytes] = set()
        counted = 0
        for _ in range(MAX_READS):
            seen: set[str | bytes] = set()
            totals = []
            for page in self._fetch_pages(query, first):
                totals.append(page.total_results)
                before = len(seen)
                for raw in page.data:
                    outcome = normalize_transaction(source, raw)
                    record_id = outcome.row.record_id if isinstance(outcome, Accepted) else outcome.record_id
                    key = record_id or bytes(raw)
                    seen.add(key)
                    if key not in yielded:
                        yielded.add(key)
                        yield outcome
                if len(seen) == before:
                    break
            counted = max(counted, *totals)
            first = None
            # If a row is deleted from a page already read, a later row is skipped, yet the reduced total still matches.
            # So read again if the total ever fell.
            if len(seen) == totals[-1] and totals == sorted(totals) and (seen or not counted):
                return len(seen)
        raise IncompleteListing(f"The vendor counted {counted:,} transactions, and its pages did not agree with that.")

    def _fetch_pages(self, query: Query, first: Page | None) -> Iterator[Page]:
        """Fetch pages until their rows reach the vendor's count. The stated page size may be null, so it is unused."""
        page = first or self._fetch_page(query, 1)
        listed = 0
        # The vendor prepares the next page while this one is read.
        with ThreadPoolExecutor(1) as pool:
            for number in count(2):
                listed += len(page.data)
                if not page.data or listed >= page.total_results:
                    break
                next_page = pool.submit(self._fetch_page, query, number)
                yield page
                page = next_page.result()
        yield page

    def _fetch_page(self, query: Query, number: int) -> Page:
        # A form keeps the password out of URLs. With the oldest first, a new sale shifts no earlier page.
        form = {**self._login, **query, "sortDir": 1, "resultsPerPage": PAGE_SIZE, "page": number}
        return self._http.post("/transactions/query/", _parse_page, data=form)


def get_login(connector: Connector) -> Query:
    credentials = connector.secrets.credentials
    return {"loginId": credentials["login_id"], "password": credentials["password"]}


def add_dates(filters: Query, days: DateRange) -> Query:
    return {**filters, "startDate": f"{days.first:%m/%d/%Y}", "endDate": f"{days.last:%m/%d/%Y}"}
