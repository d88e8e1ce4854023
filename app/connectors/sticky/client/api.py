"""The client of Sticky.io. A search gives order ids, `order_view` the orders, and a gateway their currency."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from functools import partial
from typing import Any, NamedTuple

from app.batching import split_by_weight
from app.connectors.base.contract import Accepted, IngestSource, Outcome, Rejected, VendorApi
from app.connectors.base.http import HttpClient, IncompleteListing
from app.connectors.sticky.client import replies
from app.connectors.sticky.client.replies import BAD_DATE_TYPE, NO_ORDERS, Order, is_number
from app.connectors.sticky.client.windows import LocalSpan, cover_times, span_days
from app.connectors.sticky.normalize import build_order_version, get_gateway
from app.connectors.sticky.options import NO_GATEWAY, StickyOptions
from app.errors import Invalid
from app.ledger.accounts import Connector
from app.ledger.date_ranges import DateRange
from app.ledger.models import WHOLE_ORDER

MAX_FOUND = 50_000
"""A search returns at most this many ids, and still reports success. Its count may be capped too."""
VIEW_SIZE = 200
"""Sticky.io takes 500, but so large a read can last a minute."""
LATE_CHANGES = timedelta(days=35)


class Search(NamedTuple):
    method: str
    parameters: dict[str, Any]
    empty_codes: Collection[str] = (NO_ORDERS,)


_EVERY_ORDER = {"criteria": "all", "search_type": "all"}
_CREATED = Search("order_find", _EVERY_ORDER | {"date_type": "create"})
# This date type is undocumented. An account that lacks it still gets its chargebacks from `_UPDATED`.
_CHARGED_BACK = Search("order_find", _EVERY_ORDER | {"date_type": "chargeback"}, (NO_ORDERS, BAD_DATE_TYPE))
_UPDATED = Search(
    "order_find_updated",
    {"group_keys": ["chargeback", "confirmation", "fraud", "refund", "reprocess", "return", "rma", "void"]},
)


class StickyApi(VendorApi):
    def __init__(self, connector: Connector, http: HttpClient) -> None:
        credentials = connector.secrets.credentials
        self._http = http
        self._auth = credentials["username"], credentials["password"]
        self._options = StickyOptions.model_validate(connector.options)
        self._currencies: dict[str, str | None] = {}

    def list_created(self, source: IngestSource, days: DateRange) -> Iterator[Outcome]:
        start, end = days.get_bounds(source.zone)
        has_inside = has_outside = False
        for outcome in self._read_orders(source, self._find(_CREATED, span_days(days.first, days.last))):
            if isinstance(outcome, Accepted) and outcome.row.listed_at:
                if start <= outcome.row.listed_at < end:
                    has_inside = True
                else:
                    has_outside = True
            yield outcome
        # A few may lie outside, if reprocessing moves an order's time_stamp.
        if has_outside and not has_inside:
            raise IncompleteListing("Sticky.io listed only orders from other days than those asked for.")

    def list_changed(self, source: IngestSource, since: datetime, until: datetime) -> Iterator[Outcome]:
        spans = cover_times(since, until, source.zone)
        ids: set[str] = set()
        for search in (_CREATED, _UPDATED):
            for span in spans:
                ids |= self._find(search, span)
        yield from self._read_orders(source, ids)

    def list_late_reversals(self, source: IngestSource, since: datetime) -> Iterator[Outcome]:
        first, today = (moment.astimezone(source.zone).date() for moment in (since, source.received_at))
        ids = self._find(_UPDATED, span_days(max(first, today - LATE_CHANGES), today))
        yield from self._read_orders(source, ids | self._find(_CHARGED_BACK, span_days(first, today)))

    def reread(self, source: IngestSource, order_ids: Sequence[str]) -> Iterator[Outcome]:
        for order_id, order in self._view(filter(is_number, order_ids)):
            if order is not None:
                yield self._normalize(source, order_id, order)

    def _find(self, search: Search, span: LocalSpan) -> set[str]:
        """Find every id in a span. There is no paging, so a reply that is cut short is asked for again in halves."""
        body = {"campaign_id": "all"} | span.to_parameters() | search.parameters
        parse = partial(replies.parse_search, search.empty_codes)
        ids, total = self._http.post(f"/api/v1/{search.method}", parse, json=body, auth=self._auth)
        if len(ids) == total and total != MAX_FOUND:
            return ids
        if len(ids) <= total and span.first < span.last:
            whole = {found_id for half in span.split_in_half() for found_id in self._find(search, half)}
            if len(whole) >= total:
                return whole
        raise IncompleteListing(f"The orders that Sticky.io listed do not agree with its count of {total:,}.")

    def _read_orders(self, source: IngestSource, ids: set[str]) -> Iterator[Outcome]:
        if not all(map(is_number, ids)):
            yield Rejected("Sticky.io listed an order id that is not a number. Ask its support why.")
        for order_id, order in self._view(filter(is_number, ids)):
            if order is None:
                cause = "Sticky.io listed this order, but order_view does not return it. Retry, or ask its support why."
                yield Rejected(cause, order_id=order_id, record_id=WHOLE_ORDER)
            else:
                yield self._normalize(source, order_id, order)

    def _view(self, order_ids: Iterable[str]) -> Iterator[tuple[str, Order | None]]:
        ids = [str(number) for number in sorted(set(map(int, order_ids)))]
        for batch in split_by_weight(ids, VIEW_SIZE):
            parse = partial(replies.parse_orders, batch)
            body = {"order_id": list(map(int, batch))}
            orders = self._http.post("/api/v1/order_view", parse, json=body, auth=self._auth)
            yield from orders.items()
            # A reply can be cut short, or refused whole for one bad id. Asked for alone, each gets a plain answer.
            for order_id in batch:
                if order_id not in orders:
                    yield from self._view([order_id])

    def _normalize(self, source: IngestSource, order_id: str, order: Order) -> Outcome:
        try:
            currency = self._get_currency(get_gateway(order))
            return Accepted(build_order_version(source, order_id, order, currency))
        except Invalid as error:
            return Rejected(str(error), order_id=order_id, record_id=WHOLE_ORDER)

    def _get_currency(self, gateway: str) -> str:
        if gateway not in self._currencies:
            self._currencies[gateway] = self._options.get_currency(gateway) or self._fetch_currency(gateway)
        currency = self._currencies[gateway]
        if currency:
            return currency
        remedy = f'give the currency under "{gateway}" in the option gateway_currencies.'
        if gateway == NO_GATEWAY:
            raise Invalid(f"The order has no gateway, and so no currency. To count it, {remedy}")
        raise Invalid(f"The currency of gateway {gateway} cannot be read. Let the API user read gateways, or {remedy}")

    def _fetch_currency(self, gateway: str) -> str | None:
        if gateway == NO_GATEWAY:
            return None
        path = f"/api/v2/providers/payment/profiles/{gateway}"
        return self._http.get(path, replies.parse_gateway_currency, auth=self._auth)
