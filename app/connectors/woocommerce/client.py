"""Pulling orders from a store's REST API, version 3."""

from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

import httpx
import msgspec

from app.connectors.base.contract import Accepted, IngestSource, Outcome, VendorApi
from app.connectors.base.http import HttpClient, IncompleteListing, RetryableVendorError
from app.connectors.base.pagination import OverlappingPages, require_in_range
from app.connectors.base.replies import check_status, decode_reply
from app.connectors.woocommerce.normalize.orders import normalize_order, parse_gmt
from app.connectors.woocommerce.normalize.postprocess import list_refunds
from app.connectors.woocommerce.normalize.refunds import normalize_refund
from app.connectors.woocommerce.options import WooCommerceOptions
from app.connectors.woocommerce.schemas import Entry
from app.ledger.accounts import Connector
from app.ledger.date_ranges import DateRange

_VENDOR = "The store"
_SECOND = timedelta(seconds=1)
_TRIES = 3
_KEY_REMEDY = (
    "Check the key, and that its user may read orders. If the host drops the Authorization header, "
    "set the option key_in_query."
)
_REFUSALS = {
    **dict.fromkeys((301, 302, 307, 308), ("The store redirects elsewhere.", "Give the address that it ends at.")),
    400: ("The store refused the request.", "Update WooCommerce, and check that no plugin changes its REST API."),
    401: ("The store refused the key.", _KEY_REMEDY),
    403: ("The store, or its firewall, refused the request.", _KEY_REMEDY),
    404: ("The store has no REST API there.", "Check store_url, and that its permalinks are not set to Plain."),
}


class _Page(NamedTuple):
    items: list[msgspec.Raw]
    entries: list[Entry]
    total: int


class OrdersApi(VendorApi):
    def __init__(self, connector: Connector, http: HttpClient) -> None:
        self._http = http
        self._options = WooCommerceOptions.model_validate(connector.options)
        self._key = {name: connector.secrets.credentials[name] for name in ("consumer_key", "consumer_secret")}

    def list_created(self, source: IngestSource, days: DateRange) -> Iterator[Outcome]:
        start, end = days.get_bounds(source.zone)
        # Both bounds are exclusive.
        bounds = {"after": _format_gmt(start - _SECOND), "before": _format_gmt(end), "dates_are_gmt": "true"}
        for raw, entry in self._list_by_id("orders", bounds):
            require_in_range(_VENDOR, parse_gmt(entry.date_created_gmt, "date_created_gmt"), start - _SECOND, end)
            yield from self._read_order(source, raw)

    def list_changed(self, source: IngestSource, since: datetime, until: datetime) -> Iterator[Outcome]:
        for status in ("any", "trash"):
            for raw in self._list_by_change(status, since.replace(microsecond=0) - _SECOND, until + _SECOND):
                yield from self._read_order(source, raw)

    def list_late_reversals(self, source: IngestSource, since: datetime) -> Iterable[Outcome]:
        """List nothing: a refund changes its order, and the store knows no chargebacks."""
        return ()

    def reread(self, source: IngestSource, ids: Sequence[str], /) -> Iterator[Outcome]:
        def parse(reply: httpx.Response) -> msgspec.Raw | None:
            if reply.status_code == httpx.codes.NOT_FOUND:
                return None
            content = _get_content(reply)
            decode_reply(_VENDOR, content, Entry)
            return msgspec.Raw(content)

        for order_id in filter(str.isdecimal, ids):
            raw = self._http.get(f"wp-json/wc/v3/orders/{order_id}", parse, **self._add_credentials({}))
            if raw is not None:
                yield from self._read_order(source, raw)

    def _read_order(self, source: IngestSource, raw: msgspec.Raw) -> Iterator[Outcome]:
        outcome = normalize_order(source, self._options, bytes(raw))
        if outcome is None:
            return
        refunds = []
        if isinstance(outcome, Accepted) and list_refunds(outcome.row):
            listed = self._list_by_id(f"orders/{outcome.row.order_id}/refunds", {})
            refunds = [normalize_refund(source, outcome.row, bytes(refund)) for refund, _ in listed]
        # The order goes first, since a refund that its stored order does not list is taken for deleted.
        yield from (outcome, *refunds)

    def _list_by_id(self, path: str, query: dict[str, Any]) -> Iterator[tuple[msgspec.Raw, Entry]]:
        """List by offset, and start again if the list shifts meanwhile."""
        yielded: set[int] = set()
        for _ in range(_TRIES):
            pages = OverlappingPages()
            while True:
                page = self._fetch(path, query | {"orderby": "id", "offset": pages.next_offset})
                new = pages.add_page([entry.id for entry in page.entries])
                for raw, entry in zip(page.items, page.entries, strict=True):
                    if entry.id not in yielded:
                        yielded.add(entry.id)
                        yield raw, entry
                if new is not None and pages.count == page.total:
                    return
                if not new:
                    break
        raise IncompleteListing("The store listed other records than it counted. Its key's user may not see them all.")

    def _list_by_change(self, status: str, after: datetime, before: datetime) -> Iterator[msgspec.Raw]:
        """List by time of change. An order that changes again moves, so each page starts from the last time seen."""
        while True:
            page = self._fetch("orders", _build_change_filter(status, after, before) | {"orderby": "modified"})
            times = [parse_gmt(entry.date_modified_gmt, "date_modified_gmt") or after for entry in page.entries]
            for modified_at in times:
                require_in_range(_VENDOR, modified_at, after, before)
            if len(times) >= page.total:
                yield from page.items
                return
            if not times:
                raise IncompleteListing("The store listed fewer changed orders than it counted.")
            # The page may end in the middle of a second, of which a bulk edit can fill many pages.
            last = max(times[-1], after + _SECOND)
            yield from (raw for raw, at in zip(page.items, times, strict=True) if at < last)
            that_second = _build_change_filter(status, last - _SECOND, last + _SECOND)
            yield from (raw for raw, _ in self._list_by_id("orders", that_second))
            after = last

    def _fetch(self, path: str, query: dict[str, Any]) -> _Page:
        def parse(reply: httpx.Response) -> _Page:
            items = decode_reply(_VENDOR, _get_content(reply), list[msgspec.Raw])
            total = reply.headers.get("x-wp-total", "")
            if not (total.isascii() and total.isdecimal()):
                raise RetryableVendorError("The store's list came without its X-WP-Total header.")
            return _Page(items, [decode_reply(_VENDOR, raw, Entry) for raw in items], int(total))

        request = self._add_credentials(query | {"order": "asc", "per_page": 100})
        return self._http.get(f"wp-json/wc/v3/{path}", parse, **request)

    def _add_credentials(self, query: dict[str, Any]) -> dict[str, Any]:
        if self._options.key_in_query:
            return {"params": query | self._key}
        return {"params": query, "auth": tuple(self._key.values())}


def _build_change_filter(status: str, after: datetime, before: datetime) -> dict[str, str]:
    bounds = {"modified_after": _format_gmt(after), "modified_before": _format_gmt(before)}
    return bounds | {"status": status, "dates_are_gmt": "true"}


def _get_content(reply: httpx.Response) -> bytes:
    check_status(reply, _REFUSALS)
    # A plugin's file that was saved with a byte order mark puts one before every reply.
    return reply.content.removeprefix(BOM_UTF8)


def _format_gmt(moment: datetime) -> str:
    """Format a time in UTC without an offset. Stores can misread a `Z`, so requests send `dates_are_gmt` instead."""
    return f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%S}"
