"""The client of one HYROS account."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo
from typing import TypeVar

import httpx
from msgspec import Raw

from app.batching import split_by_weight
from app.connectors.base.contract import Accepted, IngestSource, Merged, Outcome, Rejected, VendorApi
from app.connectors.base.http import FatalVendorError, HttpClient, IncompleteListing, RetryableVendorError, VendorError
from app.connectors.base.pagination import CursorPage, paginate_by_cursor, require_in_range
from app.connectors.base.replies import decode_reply
from app.connectors.hyros.normalize.sales import get_sale_id, normalize_sale
from app.connectors.hyros.normalize.times import parse_zone
from app.connectors.hyros.schemas import Page, User, UserInfo
from app.errors import Invalid
from app.lazy import lazy
from app.ledger.accounts import Connector
from app.ledger.date_ranges import DateRange
from app.ledger.money import parse_currency

T = TypeVar("T")

Query = Mapping[str, str | int]

HEADERS = {"api_key": "API-Key", "account_id": "Accessible-Account-Id"}
"""The header that carries each credential. Only an agency has the second."""
HISTORY_DAYS = 365
PAGE_SIZE = 250
MAX_PAGES = 20_000
MAX_IDS = 50
_ROOT = "/v1/api/v1.0"
_BACKDATED = timedelta(days=2)
"""A sale imported with a date alone is listed at 04:00 UTC on that date, which may be yesterday's."""
_SECOND = timedelta(seconds=1)
_REFUNDED = {"saleRefundedState": "REFUNDED"}
_TEMPORARY_ERRORS = b"already processing a request", b"problem while processing the request"


class Denied(FatalVendorError):
    """The key is valid, but lacks the role for this endpoint."""


class BadRequest(VendorError):
    """One request was refused. Unlike a fatal error, it does not make the connector back off."""


class Unsupported(BadRequest):
    """This ad account has no such level."""


def _parse_reply(reply: httpx.Response, shape: type[T], path: str) -> T:
    status = reply.status_code
    if reply.is_success:
        # An error fails here too: its `result` is a string, which no shape allows.
        return decode_reply("HYROS", reply.content, shape)

    body = reply.content.lower()
    # Until August 2026, a missing role was a 401 in plain text.
    if status == httpx.codes.FORBIDDEN or (status == httpx.codes.UNAUTHORIZED and body.strip() == b"unauthorized"):
        raise Denied(
            f"The API key may not read {path}.",
            "Give the key that endpoint's role in HYROS. "
            "If the connector has an account_id, check that the agency is connected to that account.",
        )
    if status == httpx.codes.UNAUTHORIZED:
        raise FatalVendorError("HYROS refused the API key.", "Set the connector's api_key to an active key.")
    if any(words in body for words in _TEMPORARY_ERRORS):
        raise RetryableVendorError(f"HYROS could not answer {path} for now.")
    error_type = Unsupported if b"unsupported level" in body else BadRequest
    raise error_type(
        f"HYROS did not accept a request to {path} (HTTP {status}).",
        "If the connector has a base_url, check it. Otherwise pull again later.",
    )


def get_origin(credentials: Mapping[str, str]) -> str | None:
    return "https://api.hyros.com" if credentials.get("api_key") else None


class HyrosClient:
    def __init__(self, connector: Connector, http: HttpClient) -> None:
        self._headers = {HEADERS[name]: value for name, value in connector.secrets.credentials.items() if value}
        self._has_stated_zone = connector.timezone is not None
        self._http = http

    def choose_zone(self, default: tzinfo) -> tzinfo:
        """Choose the account's zone. What HYROS says outranks the client's zone, but not the connector's own."""
        return default if self._has_stated_zone else self._own_zone or default

    @lazy
    def _own_zone(self) -> tzinfo | None:
        profile = self._user.user_profile
        return parse_zone(profile.timezone) if profile and profile.timezone else None

    @lazy
    def currency(self) -> str | None:
        """Get the currency of the account's reports, if HYROS says."""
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

        def parse(reply: httpx.Response) -> T:
            nonlocal was_refused
            # A good key now and then gets a single 401.
            if reply.status_code == httpx.codes.UNAUTHORIZED and not was_refused:
                was_refused = True
                raise RetryableVendorError("HYROS answered HTTP 401.")
            return _parse_reply(reply, shape, path)

        return self._http.get(_ROOT + path, parse, params=query, headers=self._headers)

    def list_rows(self, path: str, query: Query) -> Iterator[Raw]:
        """Yield every row, some perhaps twice. HYROS gives no count, so a listing is whole when its cursors end."""
        query = {**query, "pageSize": PAGE_SIZE}
        contents: set[int] = set()

        def fetch(page_query: Query) -> CursorPage[Raw]:
            page = self.get(path, page_query, Page)
            # HYROS can send the same page again under a new cursor.
            content = hash(b"".join(page.result))
            if content in contents:
                raise IncompleteListing(f"HYROS repeated a page of {path}.")
            contents.add(content)
            return CursorPage(page.result, page.next_page_id or None)

        def fetch_next(cursor: str) -> CursorPage[Raw]:
            try:
                # Any other change to the query would start the listing again.
                return fetch({**query, "pageId": cursor})
            except BadRequest:
                raise IncompleteListing(f"HYROS broke off a listing of {path}. Its cursor may have expired.") from None

        yield from paginate_by_cursor("HYROS", fetch(query), fetch_next, MAX_PAGES, prefetch=True)


class SalesApi(VendorApi):
    def __init__(self, connector: Connector, http: HttpClient) -> None:
        self._account = HyrosClient(connector, http)

    def list_created(self, source: IngestSource, days: DateRange) -> Iterator[Outcome]:
        return self._list_between(source, *days.get_bounds(source.zone), {})

    def list_changed(self, source: IngestSource, since: datetime, until: datetime) -> Iterator[Outcome]:
        start = since - _BACKDATED
        yield from self._list_between(source, start, until + _SECOND, {})
        # An edit takes minutes to show, so the re-read that a refund's webhook asks for may well miss it.
        for outcome in self._list_between(source, start - timedelta(HISTORY_DAYS), start, _REFUNDED):
            refunded_at = outcome.version[-1].transaction_at if isinstance(outcome, Accepted) else None
            if refunded_at and refunded_at >= start:
                yield outcome

    def list_late_reversals(self, source: IngestSource, since: datetime) -> Iterator[Outcome]:
        """List every refunded sale, since a second refund may leave `refundDate` as it was."""
        return self._list_between(source, since, source.received_at, _REFUNDED)

    def reread(self, source: IngestSource, ids: Sequence[str]) -> Iterator[Outcome]:
        for batch in split_by_weight(ids, MAX_IDS):
            yield from self._list_by_id(source, batch)

    def _list_between(self, source: IngestSource, start: datetime, end: datetime, filters: Query) -> Iterator[Outcome]:
        """List the sales from `start` up to `end`. The bounds may be exclusive, so a second more is asked for."""
        after, before = (at.astimezone(UTC).replace(microsecond=0) for at in (start - _SECOND, end))

        def is_wanted(outcome: Accepted | Rejected) -> bool:
            at = outcome.row.listed_at if isinstance(outcome, Accepted) else None
            require_in_range("HYROS", at, after, before)
            return at is None or after < at < before

        query = {**filters, "fromDate": after.isoformat(), "toDate": before.isoformat()}
        return self._list_sales(source, query, is_wanted)

    def _list_by_id(self, source: IngestSource, ids: Sequence[str]) -> Iterator[Outcome]:
        """List sales by id. HYROS has documented ids both bare and in quotes, so both spellings are tried."""
        missing = set(ids)

        def is_wanted(outcome: Accepted | Rejected) -> bool:
            if get_sale_id(outcome) not in ids:
                raise IncompleteListing("HYROS listed other sales than those asked for.")
            return True

        errors = []
        for quote in ("", '"'):
            if not missing:
                return
            joined = ",".join(f"{quote}{missing_id}{quote}" for missing_id in sorted(missing))
            try:
                for outcome in self._list_sales(source, {"ids": joined}, is_wanted):
                    if isinstance(outcome, Accepted | Rejected):
                        missing.discard(get_sale_id(outcome))
                    yield outcome
            except BadRequest as error:
                errors.append(error)
        if len(errors) > 1:
            raise errors[0]

    def _list_sales(
        self, source: IngestSource, query: Query, is_wanted: Callable[[Accepted | Rejected], bool]
    ) -> Iterator[Outcome]:
        """List each sale and each merge once. A sale that arrives meanwhile pushes another onto a second page."""
        zone = self._account.choose_zone(source.zone)
        seen: set[str | bytes | Merged] = set()
        for raw in self._account.list_rows("/sales", query):
            outcome, merge = normalize_sale(source, zone, raw)
            key = get_sale_id(outcome) or bytes(raw)
            if key in seen or not is_wanted(outcome):
                continue
            seen.add(key)
            if merge and merge not in seen:
                seen.add(merge)
                yield merge
            yield outcome
