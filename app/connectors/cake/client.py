"""The client of CAKE's conversions report, which alone can leave out micro events."""

import re
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from datetime import date, datetime, time, timedelta
from typing import Any, NamedTuple

import httpx

from app.connectors.base.contract import Days, Outcome, Rejected, Source
from app.connectors.base.decoding import text_at
from app.connectors.base.http import Busy, Http, Incomplete, Refused
from app.connectors.cake.normalize import DATE, ID, CakeOptions, Conversion, id_of, outcomes_of, wall_time
from app.errors import Invalid
from app.files import load_json
from app.lazy import lazy
from app.ledger.accounts import Connector

_BAD_KEY = re.compile(r"api[ _]?key", re.IGNORECASE)
_COUNT = re.compile(r"[0-9]{1,12}")


class Page(NamedTuple):
    row_count: int
    """Of the whole listing or of this page: it is not known which."""
    conversions: list[Conversion]


def page_of(reply: httpx.Response) -> Page:
    body = _body(reply)
    count = text_at(body, "row_count")
    if not _COUNT.fullmatch(count):
        raise Busy("CAKE's reply had no row_count.")
    listed = body.get("event_conversions")
    if not isinstance(listed, list):
        # The changes report's name for its list is not published.
        listed = next((one for one in body.values() if isinstance(one, list)), [])
    return Page(int(count), [one if isinstance(one, dict) else {} for one in listed])


def currencies_of(reply: httpx.Response) -> dict[str, str]:
    """Codes by id."""
    listed = _body(reply).get("currencies")
    if not isinstance(listed, list):
        raise Busy("CAKE's reply was not a list of currencies.")
    return {name: text_at(one, "currency_abbr") for one in listed if (name := text_at(one, "currency_id"))}


def _body(reply: httpx.Response) -> dict[str, Any]:
    try:
        document = load_json(reply.content)
    except Invalid:
        document = None
    body = document.get("d") if isinstance(document, dict) else None
    if reply.is_success and isinstance(body, dict) and body.get("success", True) is True:
        return body
    if _BAD_KEY.search(text_at(body, "message")) or reply.status_code in (401, 403):
        raise Refused("CAKE refused the API key.", "Set the connector's api_key to an admin key that has not expired.")
    if reply.status_code == httpx.codes.NOT_FOUND or 300 <= reply.status_code < 400:
        raise Refused(
            f"CAKE's admin API is not at this address (HTTP {reply.status_code}).",
            "Set the connector's base_url to the scheme and host of your CAKE instance.",
        )
    if isinstance(body, dict):
        raise Busy("CAKE answered with an error of an unknown kind.")
    raise Busy(f"CAKE's reply (HTTP {reply.status_code}) was not a report.")


PAGE_SIZES = 5_000, 4_700, 4_300
"""One for each try. Conversions of one instant have no fixed order, so a new try moves the page boundaries."""
MAX_ROWS = 5_000_000

Ask = Callable[[int, int], Page]
"""The page that starts at a row, counted from 1, and has at most so many."""


def whole(ask: Ask) -> Iterator[Conversion]:
    """A conversion comes again if the report has to be read again."""
    for size in PAGE_SIZES:
        if (yield from _read(ask, size)):
            return
    raise Incomplete("CAKE's pages repeated themselves, shifted, or did not agree with its row_count.")


def _read(ask: Ask, size: int) -> Generator[Conversion, None, bool]:
    """Each page starts on the last row of the one before, which shows a shift even where no count would."""
    seen: set[str] = set()
    joint: list[str] = []
    while len(seen) <= MAX_ROWS:
        page = ask(max(len(seen), 1), size)
        keys = list(map(_key, page.conversions))
        new = keys[len(joint) :]
        if keys[: len(joint)] != joint or len(set(new) - seen) < len(new):
            return False
        yield from page.conversions[len(joint) :]
        seen.update(new)
        if not new or len(keys) < page.row_count == len(seen):
            return page.row_count in (len(seen), len(keys))
        joint = keys[-1:]
    raise Incomplete(f"One of CAKE's reports had more than {MAX_ROWS:,} rows.")


def _key(conversion: Conversion) -> str:
    # A micro event may have the id of a conversion.
    name = id_of(conversion)
    return f"{name} {text_at(conversion, DATE)}" if name else repr(conversion)


_SECOND = timedelta(seconds=1)
_DAY = timedelta(days=1)

MARGIN = _DAY
"""How far the instance's clock may be from the connector's zone without a conversion being missed."""
LONGEST_WINDOW = 3 * _DAY
"""Wider ranges time out."""
LOOK_BACKS = 0 * _DAY, 35 * _DAY, 400 * _DAY
"""How far back a re-read looks for its conversions, in turn."""

Window = tuple[datetime, datetime]
"""Times on the instance's clock. The end is excluded."""

# CAKE wants every parameter, even the unused. An id of 0 means all.
_OF_ANYONE = dict.fromkeys(
    ("source_affiliate_id", "brand_advertiser_id", "site_offer_id", "campaign_id", "creative_id"), 0
)
_CONVERSIONS = {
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


class CakeApi:
    def __init__(self, connector: Connector, http: Http) -> None:
        # In a JSON body the key stays out of URLs.
        self._key = {"api_key": connector.secrets.credentials["api_key"]}
        self._worth = CakeOptions.model_validate(connector.options).amount
        self._http = http

    def reach(self) -> None:
        return None

    def created(self, source: Source, days: Days) -> Iterator[Outcome]:
        listed = self._within(source, _around(days.first + n * _DAY for n in range(len(days))), set())
        for conversion in listed:
            at = wall_time(source, conversion)
            if at is None or days.first <= at.date() <= days.last:
                yield from self._outcomes(source, conversion)

    def changed(self, source: Source, since: datetime, until: datetime) -> Iterator[Outcome]:
        return self._confirmed(source, self._changes(source, since, with_new=True))

    def late(self, source: Source, since: datetime) -> Iterator[Outcome]:
        """An edit can take effect on a past day, and may be listed under that day."""
        return self._confirmed(source, self._changes(source, since, with_new=False))

    def reread(self, source: Source, ids: Sequence[str]) -> Iterator[Outcome]:
        return self._confirmed(source, self._search(source, set(ids)))

    def _search(self, source: Source, missing: set[str]) -> Iterator[Conversion]:
        """There is no look-up by id."""
        for look_back in LOOK_BACKS:
            since = source.received_at - look_back
            newest = ""
            found = set()
            for change in self._changes(source, since, with_new=True):
                name = id_of(change)
                if name in missing:
                    found.add(name)
                    yield change
                at = wall_time(source, change)
                if at and at.date() >= _first_day(source, since):
                    newest = max(newest, name, key=_rank)
            # An id beyond the newest is from a postback that outran the report. Looking further back is in vain.
            missing = {name for name in missing - found if not newest or _rank(name) < _rank(newest)}
            if not missing:
                return

    def _confirmed(self, source: Source, changes: Iterable[Conversion]) -> Iterator[Outcome]:
        """Those of the changes that the conversions report has, as it has them."""
        wanted: set[tuple[str, datetime]] = set()
        for change in changes:
            name = id_of(change)
            at = wall_time(source, change)
            if name and at:
                wanted.add((name, at))
            else:
                cause = f"CAKE listed a change without a usable {ID} or {DATE}. Ask its support why."
                yield Rejected(cause, order_id=name, record_id=name)
        names = {name for name, _ in wanted}
        seen = set[str]()

        def windows() -> Iterator[Window]:
            yield from _spanning(at for _, at in wanted)
            # What is still unseen is a micro event or a test, or else the connector's zone is not the instance's.
            yield from _around(at.date() for name, at in wanted if name not in seen)

        for conversion in self._within(source, windows(), seen):
            if id_of(conversion) in names:
                yield from self._outcomes(source, conversion)

    def _within(self, source: Source, windows: Iterable[Window], seen: set[str]) -> Iterator[Conversion]:
        """Each conversion once. Its id is added to `seen`."""
        for start, end in windows:
            dates = {"start_date": f"{start:%m/%d/%Y %H:%M:%S}", "end_date": f"{end:%m/%d/%Y %H:%M:%S}"}
            for conversion in self._report("EventConversions", _CONVERSIONS | dates):
                at = wall_time(source, conversion)
                if at and not start - MARGIN <= at <= end + MARGIN:
                    raise Incomplete("CAKE listed conversions of other days than those asked for.")
                name = id_of(conversion)
                if not name or name not in seen:
                    seen.add(name)
                    yield conversion

    def _changes(self, source: Source, since: datetime, with_new: bool) -> Iterator[Conversion]:
        filters = {
            "changes_since": f"{_first_day(source, since):%m/%d/%Y}",
            "include_new_event_conversions": "TRUE" if with_new else "FALSE",
            # Or the search for a test's postback would go on through the whole history.
            "include_tests": "TRUE",
        }
        return self._report("EventConversionChanges", filters)

    def _report(self, name: str, filters: dict[str, Any]) -> Iterator[Conversion]:
        # Oldest first, a new conversion shifts no earlier page.
        query = self._key | _OF_ANYONE | filters | {"sort_field": DATE, "sort_descending": "false"}

        def page(start: int, size: int) -> Page:
            body = query | {"start_at_row": start, "row_limit": size}
            return self._http.post(f"/api/17/reports.asmx/{name}", page_of, json=body)

        return whole(page)

    def _outcomes(self, source: Source, conversion: Conversion) -> list[Outcome]:
        return outcomes_of(source, conversion, self._worth, self._currencies)

    @lazy
    def _currencies(self) -> dict[str, str]:
        return self._http.post("/api/1/get.asmx/Currencies", currencies_of, json=self._key)


def _first_day(source: Source, since: datetime) -> date:
    return (since - MARGIN).astimezone(source.zone).date()


def _rank(name: str) -> tuple[int, str]:
    return len(name), name


def _spanning(moments: Iterable[datetime]) -> list[Window]:
    """For each day, from the first of its moments to the last."""
    days = defaultdict(list)
    for at in sorted(moments):
        days[at.date()].append(at)
    return [(ats[0], ats[-1] + _SECOND) for ats in days.values()]


def _around(days: Iterable[date]) -> list[Window]:
    """Those days, with the margin on either side."""
    windows: list[Window] = []
    for start in sorted({datetime.combine(day, time()) + side * MARGIN for day in set(days) for side in (-1, 0, 1)}):
        joins = bool(windows) and windows[-1][1] == start and start - windows[-1][0] < LONGEST_WINDOW
        windows.append((windows.pop()[0] if joins else start, start + _DAY))
    return windows
