"""Asking Sticky.io: a search gives order ids, `order_view` the orders, and a gateway their currency."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from functools import partial
from typing import Any, NamedTuple

from app.connectors.base.contract import Accepted, Days, Outcome, Rejected, Source
from app.connectors.base.http import Http, Incomplete
from app.connectors.sticky.client import replies
from app.connectors.sticky.client.replies import BAD_DATE_TYPE, NO_ORDERS, Order, is_number
from app.connectors.sticky.client.windows import Window, covering, whole_days
from app.connectors.sticky.normalize import gateway_of, order_state
from app.connectors.sticky.options import NO_GATEWAY, StickyOptions
from app.errors import Invalid
from app.ledger.accounts import Connector
from app.ledger.models import WHOLE_ORDER

MAX_FOUND = 50_000
"""A search stops here without a word, and its count may stop with it."""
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


class StickyApi:
    def __init__(self, connector: Connector, http: Http) -> None:
        credentials = connector.secrets.credentials
        self._http = http
        self._auth = credentials["username"], credentials["password"]
        self._options = StickyOptions.model_validate(connector.options)
        self._currencies: dict[str, str | None] = {}

    def reach(self) -> None:
        return None

    def created(self, source: Source, days: Days) -> Iterator[Outcome]:
        start, end = days.bounds(source.zone)
        inside = set()
        for outcome in self._listed(source, self._find(_CREATED, whole_days(days.first, days.last))):
            if isinstance(outcome, Accepted) and outcome.row.listed_at:
                inside.add(start <= outcome.row.listed_at < end)
            yield outcome
        # A few may lie outside, if reprocessing moves an order's time_stamp.
        if inside == {False}:
            raise Incomplete("Sticky.io listed only orders from other days than those asked for.")

    def changed(self, source: Source, since: datetime, until: datetime) -> Iterator[Outcome]:
        windows = covering(since, until, source.zone)
        ids = {one for search in (_CREATED, _UPDATED) for window in windows for one in self._find(search, window)}
        yield from self._listed(source, ids)

    def late(self, source: Source, since: datetime) -> Iterator[Outcome]:
        first, today = (moment.astimezone(source.zone).date() for moment in (since, source.received_at))
        ids = self._find(_UPDATED, whole_days(max(first, today - LATE_CHANGES), today))
        yield from self._listed(source, ids | self._find(_CHARGED_BACK, whole_days(first, today)))

    def reread(self, source: Source, order_ids: Sequence[str]) -> Iterator[Outcome]:
        for order_id, order in self._view(filter(is_number, order_ids)):
            if order is not None:
                yield self._outcome(source, order_id, order)

    def _find(self, search: Search, window: Window) -> set[str]:
        """Every id in the window. There is no paging, so a reply that is cut short is asked for again in halves."""
        body = {"campaign_id": "all"} | window.parameters() | search.parameters
        understand = partial(replies.found, search.empty_codes)
        ids, total = self._http.post(f"/api/v1/{search.method}", understand, json=body, auth=self._auth)
        if len(ids) == total != MAX_FOUND:
            return ids
        if len(ids) <= total and window.first < window.last:
            whole = {one for half in window.halves() for one in self._find(search, half)}
            if len(whole) >= total:
                return whole
        raise Incomplete(f"The orders that Sticky.io listed do not agree with its count of {total:,}.")

    def _listed(self, source: Source, ids: set[str]) -> Iterator[Outcome]:
        if not all(map(is_number, ids)):
            yield Rejected("Sticky.io listed an order id that is not a number. Ask its support why.")
        for order_id, order in self._view(filter(is_number, ids)):
            if order is None:
                cause = "Sticky.io listed this order, but order_view does not return it. Retry, or ask its support why."
                yield Rejected(cause, 0, order_id, WHOLE_ORDER)
            else:
                yield self._outcome(source, order_id, order)

    def _view(self, order_ids: Iterable[str]) -> Iterator[tuple[str, Order | None]]:
        ids = [str(number) for number in sorted(set(map(int, order_ids)))]
        for start in range(0, len(ids), VIEW_SIZE):
            batch = ids[start : start + VIEW_SIZE]
            understand = partial(replies.viewed, batch)
            body = {"order_id": list(map(int, batch))}
            orders = self._http.post("/api/v1/order_view", understand, json=body, auth=self._auth)
            yield from orders.items()
            # A reply can be cut short, or refused whole for one bad id. Asked for alone, each gets a plain answer.
            for order_id in batch:
                if order_id not in orders:
                    yield from self._view([order_id])

    def _outcome(self, source: Source, order_id: str, order: Order) -> Outcome:
        try:
            return Accepted(order_state(source, order_id, order, self._currency(gateway_of(order))))
        except Invalid as error:
            return Rejected(str(error), order_id=order_id, record_id=WHOLE_ORDER)

    def _currency(self, gateway: str) -> str:
        if gateway not in self._currencies:
            self._currencies[gateway] = self._options.currency_of(gateway) or self._look_up(gateway)
        currency = self._currencies[gateway]
        if currency:
            return currency
        remedy = f'give the currency under "{gateway}" in the option gateway_currencies.'
        if gateway == NO_GATEWAY:
            raise Invalid(f"The order has no gateway, and so no currency. To count it, {remedy}")
        raise Invalid(f"The currency of gateway {gateway} cannot be read. Let the API user read gateways, or {remedy}")

    def _look_up(self, gateway: str) -> str | None:
        if gateway == NO_GATEWAY:
            return None
        path = f"/api/v2/providers/payment/profiles/{gateway}"
        return self._http.ask("GET", path, replies.gateway_currency, auth=self._auth)
