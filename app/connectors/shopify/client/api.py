"""Pulling Shopify's orders, refunds and disputes."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from functools import partial

from app.connectors.base import rows
from app.connectors.base.contract import Accepted, Days, Outcome, Reach, Rejected, Source
from app.connectors.base.http import Busy, Http, Incomplete, VendorError
from app.connectors.shopify.client import nodes, paging, queries
from app.connectors.shopify.client.admin import DISPUTES_SCOPE, Admin
from app.connectors.shopify.client.queries import Node
from app.connectors.shopify.normalize import zipify
from app.connectors.shopify.normalize.outcomes import order_outcomes, outcome, with_reread
from app.connectors.shopify.normalize.reversals import dispute_state, takes_money
from app.connectors.shopify.schemas import Agreement
from app.errors import Invalid
from app.ledger.accounts import Connector
from app.ledger.models import WHOLE_ORDER, LedgerRow
from app.ledger.record_versions import RecordVersion

WALL = timedelta(days=60)
HISTORY = timedelta(days=400)
SETTLING = timedelta(days=14)
"""How long a refund is watched for settling, which may not move its order's update time."""
ATTRIBUTING = timedelta(hours=1)
"""How long a new order is watched for its visits, which Shopify works out later and may add without an update."""

NO_ORDER = "disputes"
"""Stands for the order in a failure that has none. To read it again is to read the disputes."""
_SCOPE_RECORD = "scope"
_NO_SCOPE = f"Chargebacks cannot be read. Give the app the {DISPUTES_SCOPE} scope."


class ShopifyApi:
    def __init__(self, connector: Connector, http: Http) -> None:
        self._admin = Admin(connector.secrets.credentials, http)

    def reach(self) -> Reach | None:
        if "read_all_orders" in self._admin.scopes:
            return None
        return Reach(datetime.now(UTC) - WALL, "Give the app the read_all_orders scope to read beyond 60 days.")

    def created(self, source: Source, days: Days) -> Iterator[Outcome]:
        return self._orders(source, paging.orders(self._admin, "created", *days.bounds(source.zone)))

    def changed(self, source: Source, since: datetime, until: datetime) -> Iterator[Outcome]:
        yield from self._orders(source, self._updated(min(since, until - ATTRIBUTING), until))
        yield from self._disputes(source, since, until)

    def late(self, source: Source, since: datetime) -> Iterator[Outcome]:
        now = source.received_at
        recent = self._updated(max(since, now - SETTLING), now)
        yield from self._orders(source, (node for node in recent if node.get("refunds")))
        yield from self._all_disputes(source, since)

    def reread(self, source: Source, order_ids: Sequence[str]) -> Iterator[Outcome]:
        found = (paging.order(self._admin, order_id) for order_id in order_ids if order_id.isdecimal())
        yield from self._orders(source, filter(None, found))
        if NO_ORDER in order_ids:
            yield from self._all_disputes(source, source.received_at - HISTORY)

    def _updated(self, since: datetime, until: datetime) -> Iterator[Node]:
        start = since.replace(microsecond=0)
        last = until.replace(microsecond=0)
        return paging.orders(self._admin, "updated", start, last + paging.SECOND)

    def _orders(self, source: Source, found: Iterable[Node]) -> Iterator[Outcome]:
        for node in found:
            order_id = _number(node)
            try:
                with nodes.reading("an order"):
                    outcomes = self._order(source, node) + list(self._disputes_of(source, order_id, node["disputes"]))
            except Invalid as error:
                outcomes = [Rejected(str(error), 0, str(order_id), WHOLE_ORDER)]
            yield from outcomes

    def _order(self, source: Source, node: Node) -> list[Outcome]:
        order = nodes.order(paging.whole_order(self._admin, node))
        agreements = self._agreements(node["id"]) if zipify.is_tagged(order) else None
        return list(
            with_reread(order_outcomes(source, partial(_record, source), order, nodes.payments(node), agreements))
        )

    def _agreements(self, order_gid: str) -> list[Agreement] | None:
        try:
            with nodes.reading("an agreement"):
                # Every order has the agreement of its checkout, so none at all means that they are not there yet.
                return [nodes.agreement(node) for node in paging.agreements(self._admin, order_gid)] or None
        except (VendorError, Invalid) as error:
            if isinstance(error, Busy) and error.is_long:
                raise
            return None

    def _disputes_of(self, source: Source, order_id: int, summaries: list[Node]) -> Iterator[Outcome]:
        """An order lists its disputes without their amounts or times."""
        for summary in summaries:
            record_id = f"chargeback:{nodes.number(summary)}"
            kind = summary["initiatedAs"].lower()
            status = summary["status"].lower()
            if DISPUTES_SCOPE in self._admin.scopes:
                node = self._admin.ask(queries.DISPUTE, queries.One, id=_dispute_gid(summary)).node
                if node:
                    yield from _dispute(source, order_id, node)
                elif takes_money(kind, status):
                    cause = "Shopify Payments has no amount for this chargeback. Look it up at the order's gateway."
                    yield Rejected(cause, 0, str(order_id), record_id)
            elif takes_money(kind, status):
                yield Rejected(_NO_SCOPE, 0, str(order_id), record_id)

    def _all_disputes(self, source: Source, since: datetime) -> Iterator[Outcome]:
        yield from self._disputes(source, since, source.received_at)
        if DISPUTES_SCOPE in self._admin.scopes:
            # A failure is settled by a state of its record, and none of the disputes that it stood for is missing now.
            yield Accepted(rows.removal(rows.blank(source, NO_ORDER, _SCOPE_RECORD)))

    def _disputes(self, source: Source, since: datetime, until: datetime) -> Iterator[Outcome]:
        if DISPUTES_SCOPE not in self._admin.scopes:
            yield Rejected(_NO_SCOPE, 0, NO_ORDER, _SCOPE_RECORD)
            return
        search = f"initiated_at:>={paging.stamp(since)} AND initiated_at:<{paging.stamp(until + paging.SECOND)}"
        for node in paging.listed(self._admin, queries.DISPUTES, search=search):
            if node.get("order"):
                yield from _dispute(source, _number(node["order"]), node)
            elif takes_money(str(node.get("type")).lower(), str(node.get("status")).lower()):
                cause = "A chargeback's order is deleted or out of reach. Give the app the read_all_orders scope."
                yield Rejected(cause, 0, NO_ORDER, f"chargeback:{_number(node)}")


def _dispute(source: Source, order_id: int, node: Node) -> Iterator[Outcome]:
    # A dispute has no update time, so `received_at` orders it against a webhook's trigger time.
    record = _record(source, order_id, f"chargeback:{_number(node)}")

    def state() -> RecordVersion:
        with nodes.reading("a dispute"):
            return dispute_state(source, record, nodes.dispute(node, order_id))

    return outcome(record, state)


def _dispute_gid(summary: Node) -> str:
    return f"gid://shopify/ShopifyPaymentsDispute/{nodes.number(summary)}"


def _record(source: Source, order_id: int, record_id: str) -> LedgerRow:
    return rows.blank(source, str(order_id), record_id)


def _number(node: Node) -> int:
    try:
        return nodes.number(node)
    except (LookupError, TypeError):
        raise Incomplete("Shopify sent a record without a readable id.") from None
