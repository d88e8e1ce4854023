"""The client of one HYROS account."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo
from typing import TypeVar

import httpx
import msgspec
from msgspec import Raw

from app.connectors.base.contract import Accepted, Days, Merged, Outcome, Rejected, Source
from app.connectors.base.decoding import UNDECODABLE
from app.connectors.base.http import Busy, Http, Incomplete, Refused, VendorError
from app.connectors.hyros.normalize.sales import read_sale, sale_id
from app.connectors.hyros.normalize.times import zone_named
from app.connectors.hyros.schemas import Page, User, UserInfo
from app.errors import Invalid
from app.lazy import lazy
from app.ledger.accounts import Connector
from app.ledger.money import parse_currency

T = TypeVar("T")

_PASSING = b"already processing a request", b"problem while processing the request"


class Denied(Refused):
    """The key is good, and may not read this."""


class BadRequest(VendorError):
    """It concerns one request, so unlike a refusal it does not rest the connector."""


class Unsupported(BadRequest):
    """This ad account has no such level."""


def content_of(reply: httpx.Response, shape: type[T], path: str) -> T:
    status = reply.status_code
    if reply.is_success:
        try:
            return msgspec.json.decode(reply.content, type=shape)
        except UNDECODABLE:
            # An error ends here too: its `result` is a string, which no shape allows.
            raise Busy(f"HYROS answered {path} with an error, or with something unreadable.") from None

    said = reply.content.lower()
    # Until August 2026, a missing role was a 401 in plain text.
    if status == httpx.codes.FORBIDDEN or (status == httpx.codes.UNAUTHORIZED and said.strip() == b"unauthorized"):
        raise Denied(
            f"The API key may not read {path}.",
            "Give the key that endpoint's role in HYROS. "
            "If the connector has an account_id, check that the agency is connected to that account.",
        )
    if status == httpx.codes.UNAUTHORIZED:
        raise Refused("HYROS refused the API key.", "Set the connector's api_key to an active key.")
    if any(words in said for words in _PASSING):
        raise Busy(f"HYROS could not answer {path} for now.")
    raise (Unsupported if b"unsupported level" in said else BadRequest)(
        f"HYROS did not accept a request to {path} (HTTP {status}).",
        "If the connector has a base_url, check it. Otherwise pull again later.",
    )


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
        settings = self._user.true_tracking_data
        if isinstance(settings, dict):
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
                cursor = page.next_page_id
                content = hash(b"".join(page.result))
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


HISTORY_DAYS = 365
MAX_IDS = 50
_BACKDATED = timedelta(days=2)
"""A sale imported with a date alone is listed at 04:00 UTC on that date, which may be yesterday's."""
_SECOND = timedelta(seconds=1)
_REFUNDED = {"saleRefundedState": "REFUNDED"}


class SalesApi:
    def __init__(self, connector: Connector, http: Http) -> None:
        self._account = Account(connector, http)

    def reach(self) -> None:
        return None

    def created(self, source: Source, days: Days) -> Iterator[Outcome]:
        return self._between(source, *days.bounds(source.zone), {})

    def changed(self, source: Source, since: datetime, until: datetime) -> Iterator[Outcome]:
        start = since - _BACKDATED
        yield from self._between(source, start, until + _SECOND, {})
        # An edit takes minutes to show, so the re-read that a refund's webhook asks for may well miss it.
        for outcome in self._between(source, start - timedelta(HISTORY_DAYS), start, _REFUNDED):
            if isinstance(outcome, Accepted) and (at := outcome.state[-1].transaction_at) and at >= start:
                yield outcome

    def late(self, source: Source, since: datetime) -> Iterator[Outcome]:
        """Every refunded sale, since a second refund may leave `refundDate` as it was."""
        return self._between(source, since, source.received_at, _REFUNDED)

    def reread(self, source: Source, ids: Sequence[str]) -> Iterator[Outcome]:
        for first in range(0, len(ids), MAX_IDS):
            yield from self._named(source, ids[first : first + MAX_IDS])

    def _between(self, source: Source, start: datetime, end: datetime, filters: Query) -> Iterator[Outcome]:
        """From `start` up to `end`. The bounds may be exclusive, so a second more is asked for, and dropped."""
        after, before = (at.astimezone(UTC).replace(microsecond=0) for at in (start - _SECOND, end))

        def is_wanted(outcome: Accepted | Rejected) -> bool:
            at = outcome.row.listed_at if isinstance(outcome, Accepted) else None
            if at and not after <= at <= before:
                raise Incomplete("HYROS listed sales of other days than those asked for.")
            return at is None or after < at < before

        return self._sales(source, {**filters, "fromDate": after.isoformat(), "toDate": before.isoformat()}, is_wanted)

    def _named(self, source: Source, ids: Sequence[str]) -> Iterator[Outcome]:
        """HYROS has documented ids both bare and in quotes, so those that one spelling misses get the other."""
        missing = set(ids)

        def is_wanted(outcome: Accepted | Rejected) -> bool:
            if sale_id(outcome) not in ids:
                raise Incomplete("HYROS listed other sales than those asked for.")
            missing.discard(sale_id(outcome))
            return True

        errors = []
        for quote in ("", '"'):
            if not missing:
                return
            try:
                spelt = ",".join(f"{quote}{one}{quote}" for one in sorted(missing))
                yield from self._sales(source, {"ids": spelt}, is_wanted)
            except BadRequest as error:
                errors.append(error)
        if len(errors) > 1:
            raise errors[0]

    def _sales(
        self, source: Source, query: Query, is_wanted: Callable[[Accepted | Rejected], bool]
    ) -> Iterator[Outcome]:
        """Each sale and each merge once. A sale that arrives meanwhile pushes another onto a second page."""
        zone = self._account.zone(source.zone)
        met: set[str | bytes | Merged] = set()
        for raw in self._account.listing("/sales", query):
            outcome, merge = read_sale(source, zone, raw)
            key = sale_id(outcome) or bytes(raw)
            if key in met or not is_wanted(outcome):
                continue
            met.add(key)
            if merge and merge not in met:
                met.add(merge)
                yield merge
            yield outcome
