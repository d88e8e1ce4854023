"""The client of CAKE's conversions report, which alone can leave out micro events."""

import re
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from datetime import date, datetime, time, timedelta
from typing import Any, NamedTuple

import httpx

from app.connectors.base.contract import IngestSource, Outcome, Rejected, VendorApi
from app.connectors.base.fields import get_text
from app.connectors.base.http import FatalVendorError, HttpClient, IncompleteListing, RetryableVendorError
from app.connectors.base.pagination import OverlappingPages, require_in_range
from app.connectors.base.replies import load_object
from app.connectors.cake.normalize import DATE, ID, Conversion, get_conversion_id, get_local_time, normalize_conversion
from app.connectors.cake.options import CakeOptions
from app.grouping import group_by_key
from app.lazy import lazy
from app.ledger.accounts import Connector
from app.ledger.date_ranges import DateRange

_BAD_KEY = re.compile(r"api[ _]?key", re.IGNORECASE)
_COUNT = re.compile(r"[0-9]{1,12}")
PAGE_SIZES = 5_000, 4_700, 4_300
"""One for each try. Conversions of one instant have no fixed order, so a new try moves the page boundaries."""
MAX_ROWS = 5_000_000
_SECOND = timedelta(seconds=1)
_DAY = timedelta(days=1)

MARGIN = _DAY
"""How far the instance's clock may be from the connector's zone without a conversion being missed."""
LONGEST_SPAN = 3 * _DAY
"""Wider ranges time out."""
LOOK_BACKS = 0 * _DAY, 35 * _DAY, 400 * _DAY
"""How far back a re-read looks for its conversions, in turn."""

TimeSpan = tuple[datetime, datetime]
"""Times on the instance's clock. The end is excluded."""

# CAKE wants every parameter, even the unused. An id of 0 means all.
_ID_FILTERS = dict.fromkeys(
    ("source_affiliate_id", "brand_advertiser_id", "site_offer_id", "campaign_id", "creative_id"), 0
)
_CONVERSION_FILTERS = {
    "event_type": "macro_event_conversions",
    "event_id": 0,
    "channel_id": 0,
    "site_offer_contract_id": 0,
    "source_affiliate_tag_id": 0,
    "brand_advertiser_tag_id": 0,
    "site_offer_tag_id": 0,
    "price_format_id": 0,
    "disposition_id": 0,
    "source_type": "all",
    "disposition_type": "all",
    "source_affiliate_billing_status": "all",
    "brand_advertiser_billing_status": "all",
    "payment_percentage_filter": "both",
    "test_filter": "non_tests",
}


class Page(NamedTuple):
    row_count: int
    """The number of rows. It is not known whether CAKE counts the whole listing or this page."""
    conversions: list[Conversion]


FetchPage = Callable[[int, int], Page]
"""Fetches the page that starts at a row, counted from 1, and has at most so many rows."""


def _parse_page(reply: httpx.Response) -> Page:
    body = _load_body(reply)
    count = get_text(body, "row_count")
    if not _COUNT.fullmatch(count):
        raise RetryableVendorError("CAKE's reply had no row_count.")
    listed = body.get("event_conversions")
    if not isinstance(listed, list):
        # CAKE does not publish the key of the list in the changes report.
        listed = next((value for value in body.values() if isinstance(value, list)), [])
    return Page(int(count), [value if isinstance(value, dict) else {} for value in listed])


def _parse_currencies(reply: httpx.Response) -> dict[str, str]:
    """Parse the currency codes, by id."""
    listed = _load_body(reply).get("currencies")
    if not isinstance(listed, list):
        raise RetryableVendorError("CAKE's reply was not a list of currencies.")
    codes = {get_text(currency, "currency_id"): get_text(currency, "currency_abbr") for currency in listed}
    return {currency_id: code for currency_id, code in codes.items() if currency_id}


def _load_body(reply: httpx.Response) -> dict[str, Any]:
    body = (load_object(reply.content) or {}).get("d")
    if reply.is_success and isinstance(body, dict) and body.get("success", True) is True:
        return body
    if _BAD_KEY.search(get_text(body, "message")) or reply.status_code in (401, 403):
        raise FatalVendorError(
            "CAKE refused the API key.", "Set the connector's api_key to an admin key that has not expired."
        )
    if reply.status_code == httpx.codes.NOT_FOUND or 300 <= reply.status_code < 400:
        raise FatalVendorError(
            f"CAKE's admin API is not at this address (HTTP {reply.status_code}).",
            "Set the connector's base_url to the scheme and host of your CAKE instance.",
        )
    if isinstance(body, dict):
        raise RetryableVendorError("CAKE answered with an error of an unknown kind.")
    raise RetryableVendorError(f"CAKE's reply (HTTP {reply.status_code}) was not a report.")


def _fetch_all_pages(fetch: FetchPage) -> Iterator[Conversion]:
    """Yield every conversion of a report. Some come again if the report has to be read again."""
    for size in PAGE_SIZES:
        is_whole = yield from _try_all_pages(fetch, size)
        if is_whole:
            return
    raise IncompleteListing("CAKE's pages repeated themselves, shifted, or did not agree with its row_count.")


def _try_all_pages(fetch: FetchPage, size: int) -> Generator[Conversion, None, bool]:
    """Yield the conversions of one try, and return whether its pages proved to be whole."""
    pages = OverlappingPages()
    while pages.count <= MAX_ROWS:
        page = fetch(pages.next_offset + 1, size)
        listed = len(page.conversions)
        new = pages.add_page(list(map(_get_key, page.conversions)))
        if new is None:
            return False
        yield from page.conversions[listed - new :]
        if not new or listed < page.row_count == pages.count:
            return page.row_count in (pages.count, listed)
    raise IncompleteListing(f"One of CAKE's reports had more than {MAX_ROWS:,} rows.")


def _get_key(conversion: Conversion) -> str:
    # A micro event may have the id of a conversion.
    conversion_id = get_conversion_id(conversion)
    return f"{conversion_id} {get_text(conversion, DATE)}" if conversion_id else repr(conversion)


class CakeApi(VendorApi):
    def __init__(self, connector: Connector, http: HttpClient) -> None:
        # In a JSON body the key stays out of URLs.
        self._key = {"api_key": connector.secrets.credentials["api_key"]}
        self._amount_field = CakeOptions.model_validate(connector.options).amount
        self._http = http

    def list_created(self, source: IngestSource, days: DateRange) -> Iterator[Outcome]:
        listed = self._list_within(source, _span_with_margin(days.list_days()), set())
        for conversion in listed:
            at = get_local_time(source, conversion)
            if at is None or at.date() in days:
                yield from self._normalize(source, conversion)

    def list_changed(self, source: IngestSource, since: datetime, until: datetime) -> Iterator[Outcome]:
        return self._confirm_changes(source, self._list_changes(source, since, with_new=True))

    def list_late_reversals(self, source: IngestSource, since: datetime) -> Iterator[Outcome]:
        """List all edits since then. An edit can take effect on a past day, and may be listed under that day."""
        return self._confirm_changes(source, self._list_changes(source, since, with_new=False))

    def reread(self, source: IngestSource, ids: Sequence[str]) -> Iterator[Outcome]:
        return self._confirm_changes(source, self._search(source, set(ids)))

    def _search(self, source: IngestSource, missing: set[str]) -> Iterator[Conversion]:
        """Search the changes for some ids, further and further back. CAKE has no look-up by id."""
        for look_back in LOOK_BACKS:
            since = source.received_at - look_back
            newest = ""
            found = set()
            for change in self._list_changes(source, since, with_new=True):
                conversion_id = get_conversion_id(change)
                if conversion_id in missing:
                    found.add(conversion_id)
                    yield change
                at = get_local_time(source, change)
                if at and at.date() >= _get_first_day(source, since):
                    newest = max(newest, conversion_id, key=_rank_id)
            # An id beyond the newest is from a postback that outran the report. Looking further back is in vain.
            missing = {wanted for wanted in missing - found if not newest or _rank_id(wanted) < _rank_id(newest)}
            if not missing:
                return

    def _confirm_changes(self, source: IngestSource, changes: Iterable[Conversion]) -> Iterator[Outcome]:
        """Read the changed conversions from the conversions report, which leaves out what is not a sale."""
        wanted: set[tuple[str, datetime]] = set()
        for change in changes:
            conversion_id = get_conversion_id(change)
            at = get_local_time(source, change)
            if conversion_id and at:
                wanted.add((conversion_id, at))
            else:
                cause = f"CAKE listed a change without a usable {ID} or {DATE}. Ask its support why."
                yield Rejected(cause, order_id=conversion_id, record_id=conversion_id)
        wanted_ids = {conversion_id for conversion_id, _ in wanted}
        seen = set[str]()

        def plan_spans() -> Iterator[TimeSpan]:
            yield from _span_each_day(at for _, at in wanted)
            # What is still unseen is a micro event or a test, or else the connector's zone is not the instance's.
            yield from _span_with_margin(at.date() for conversion_id, at in wanted if conversion_id not in seen)

        for conversion in self._list_within(source, plan_spans(), seen):
            if get_conversion_id(conversion) in wanted_ids:
                yield from self._normalize(source, conversion)

    def _list_within(self, source: IngestSource, spans: Iterable[TimeSpan], seen: set[str]) -> Iterator[Conversion]:
        """List each conversion in the spans once, and add its id to `seen`."""
        for start, end in spans:
            dates = {"start_date": f"{start:%m/%d/%Y %H:%M:%S}", "end_date": f"{end:%m/%d/%Y %H:%M:%S}"}
            for conversion in self._fetch_report("EventConversions", _CONVERSION_FILTERS | dates):
                require_in_range("CAKE", get_local_time(source, conversion), start - MARGIN, end + MARGIN)
                conversion_id = get_conversion_id(conversion)
                if not conversion_id or conversion_id not in seen:
                    seen.add(conversion_id)
                    yield conversion

    def _list_changes(self, source: IngestSource, since: datetime, with_new: bool) -> Iterator[Conversion]:
        filters = {
            "changes_since": f"{_get_first_day(source, since):%m/%d/%Y}",
            "include_new_event_conversions": "TRUE" if with_new else "FALSE",
            # Without tests, the search for a test's postback would go on through the whole history.
            "include_tests": "TRUE",
        }
        return self._fetch_report("EventConversionChanges", filters)

    def _fetch_report(self, report: str, filters: dict[str, Any]) -> Iterator[Conversion]:
        # With the oldest first, a new conversion shifts no earlier page.
        query = self._key | _ID_FILTERS | filters | {"sort_field": DATE, "sort_descending": "false"}

        def fetch_page(start: int, size: int) -> Page:
            body = query | {"start_at_row": start, "row_limit": size}
            return self._http.post(f"/api/17/reports.asmx/{report}", _parse_page, json=body)

        return _fetch_all_pages(fetch_page)

    def _normalize(self, source: IngestSource, conversion: Conversion) -> list[Outcome]:
        return normalize_conversion(source, conversion, self._amount_field, self._currencies)

    @lazy
    def _currencies(self) -> dict[str, str]:
        return self._http.post("/api/1/get.asmx/Currencies", _parse_currencies, json=self._key)


def _get_first_day(source: IngestSource, since: datetime) -> date:
    return (since - MARGIN).astimezone(source.zone).date()


def _rank_id(conversion_id: str) -> tuple[int, str]:
    return len(conversion_id), conversion_id


def _span_each_day(moments: Iterable[datetime]) -> list[TimeSpan]:
    """Make a span for each day, from the first of its times to the last."""
    days = group_by_key((at.date(), at) for at in sorted(moments))
    return [(times[0], times[-1] + _SECOND) for times in days.values()]


def _span_with_margin(days: Iterable[date]) -> list[TimeSpan]:
    """Make spans that cover those days, with the margin on either side."""
    starts = {datetime.combine(day, time()) + side * MARGIN for day in set(days) for side in (-1, 0, 1)}
    spans: list[TimeSpan] = []
    for start in sorted(starts):
        end = start + _DAY
        if spans:
            last_start, last_end = spans[-1]
            if last_end == start and start - last_start < LONGEST_SPAN:
                spans[-1] = last_start, end
                continue
        spans.append((start, end))
    return spans
