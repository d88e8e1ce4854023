"""Pulling Shopify's orders, refunds and disputes."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from functools import partial

from app.connectors.base import rows
from app.connectors.base.contract import Accepted, HistoryLimit, IngestSource, Outcome, Rejected, VendorApi
from app.connectors.base.http import HttpClient, IncompleteListing, RetryableVendorError, VendorError
from app.connectors.shopify.client import nodes, paging, queries
from app.connectors.shopify.client.admin import DISPUTES_SCOPE, AdminClient
from app.connectors.shopify.client.queries import Node
from app.connectors.shopify.normalize import zipify
from app.connectors.shopify.normalize.outcomes import accept_or_reject, add_reread, normalize_order
from app.connectors.shopify.normalize.reversals import build_dispute_version, takes_money
from app.connectors.shopify.schemas import Agreement
from app.errors import Invalid
from app.ledger.accounts import Connector
from app.ledger.date_ranges import DateRange
from app.ledger.merging.record_versions import RecordVersion
from app.ledger.models import WHOLE_ORDER, LedgerRow

DEFAULT_VISIBLE_HISTORY = timedelta(days=60)
HISTORY = timedelta(days=400)
REFUND_SETTLING_TIME = timedelta(days=14)
"""How long a refund is watched for settling, which may not move its order's update time."""
VISIT_LAG = timedelta(hours=1)
"""How long a new order is watched for its visits, which Shopify works out later and may add without an update."""

NO_ORDER = "disputes"
"""The order id of a failure that has no order. Reading it again reads the disputes."""
_SCOPE_RECORD = "scope"
_NO_SCOPE = f"Chargebacks cannot be read. Give the app the {DISPUTES_SCOPE} scope."


class ShopifyApi(VendorApi):
    def __init__(self, connector: Connector, http: HttpClient) -> None:
        self._admin = AdminClient(connector.secrets.credentials, http)

    def fetch_history_limit(self) -> HistoryLimit | None:
        if "read_all_orders" in self._admin.scopes:
            return None
        return HistoryLimit(
            datetime.now(UTC) - DEFAULT_VISIBLE_HISTORY,
            "Give the app the read_all_orders scope to read beyond 60 days.",
        )

    def list_created(self, source: IngestSource, days: DateRange) -> Iterator[Outcome]:
        return self._normalize_orders(source, paging.list_orders(self._admin, "created", *days.get_bounds(source.zone)))

    def list_changed(self, source: IngestSource, since: datetime, until: datetime) -> Iterator[Outcome]:
        yield from self._normalize_orders(source, self._list_updated(min(since, until - VISIT_LAG), until))
        yield from self._list_disputes(source, since, until)

    def list_late_reversals(self, source: IngestSource, since: datetime) -> Iterator[Outcome]:
        now = source.received_at
        recent = self._list_updated(max(since, now - REFUND_SETTLING_TIME), now)
        yield from self._normalize_orders(source, (node for node in recent if node.get("refunds")))
        yield from self._list_all_disputes(source, since)

    def reread(self, source: IngestSource, order_ids: Sequence[str]) -> Iterator[Outcome]:
        found = (paging.fetch_order(self._admin, order_id) for order_id in order_ids if order_id.isdecimal())
        yield from self._normalize_orders(source, filter(None, found))
        if NO_ORDER in order_ids:
            yield from self._list_all_disputes(source, source.received_at - HISTORY)

    def _list_updated(self, since: datetime, until: datetime) -> Iterator[Node]:
        start = since.replace(microsecond=0)
        last = until.replace(microsecond=0)
        return paging.list_orders(self._admin, "updated", start, last + paging.SECOND)

    def _normalize_orders(self, source: IngestSource, found: Iterable[Node]) -> Iterator[Outcome]:
        for node in found:
            order_id = _require_id(node)
            try:
                with nodes.reject_malformed("an order"):
                    outcomes = self._normalize_order(source, node)
                    outcomes += self._fetch_order_disputes(source, order_id, node["disputes"])
            except Invalid as error:
                outcomes = [Rejected(str(error), 0, str(order_id), WHOLE_ORDER)]
            yield from outcomes

    def _normalize_order(self, source: IngestSource, node: Node) -> list[Outcome]:
        order = nodes.convert_order(paging.complete_order(self._admin, node))
        agreements = self._fetch_agreements(node["id"]) if order.edited or zipify.is_tagged(order) else None
        payments = nodes.convert_payments(node)
        outcomes = normalize_order(source, partial(_build_base_row, source), order, payments, agreements)
        return list(add_reread(outcomes))

    def _fetch_agreements(self, order_gid: str) -> list[Agreement] | None:
        try:
            with nodes.reject_malformed("an agreement"):
                agreements = list(map(nodes.convert_agreement, paging.list_agreements(self._admin, order_gid)))
            # Every order has the agreement of its checkout, so none at all means that they are not there yet.
            return agreements or None
        except (VendorError, Invalid) as error:
            if isinstance(error, RetryableVendorError) and error.is_long:
                raise
            return None

    def _fetch_order_disputes(self, source: IngestSource, order_id: int, summaries: list[Node]) -> Iterator[Outcome]:
        """Fetch each of an order's disputes, which the order lists without their amounts or times."""
        for summary in summaries:
            record_id = f"chargeback:{nodes.parse_gid(summary)}"
            kind = summary["initiatedAs"].lower()
            status = summary["status"].lower()
            if DISPUTES_SCOPE in self._admin.scopes:
                node = self._admin.query(queries.DISPUTE, queries.One, id=_build_dispute_gid(summary)).node
                if node:
                    yield from _normalize_dispute(source, order_id, node)
                elif takes_money(kind, status):
                    cause = "Shopify Payments has no amount for this chargeback. Look it up at the order's gateway."
                    yield Rejected(cause, 0, str(order_id), record_id)
            elif takes_money(kind, status):
                yield Rejected(_NO_SCOPE, 0, str(order_id), record_id)

    def _list_all_disputes(self, source: IngestSource, since: datetime) -> Iterator[Outcome]:
        yield from self._list_disputes(source, since, source.received_at)
        if DISPUTES_SCOPE in self._admin.scopes:
            # A failure is settled by a version of its record, and no dispute that it stood for is missing now.
            yield Accepted(rows.build_removal(rows.build_base_row(source, NO_ORDER, _SCOPE_RECORD)))

    def _list_disputes(self, source: IngestSource, since: datetime, until: datetime) -> Iterator[Outcome]:
        if DISPUTES_SCOPE not in self._admin.scopes:
            yield Rejected(_NO_SCOPE, 0, NO_ORDER, _SCOPE_RECORD)
            return
        search = (
            f"initiated_at:>={paging.format_time(since)} AND initiated_at:<{paging.format_time(until + paging.SECOND)}"
        )
        for node in paging.list_connection(self._admin, queries.DISPUTES, search=search):
            if node.get("order"):
                yield from _normalize_dispute(source, _require_id(node["order"]), node)
            elif takes_money(str(node.get("type")).lower(), str(node.get("status")).lower()):
                cause = "A chargeback's order is deleted or out of reach. Give the app the read_all_orders scope."
                yield Rejected(cause, 0, NO_ORDER, f"chargeback:{_require_id(node)}")


def _normalize_dispute(source: IngestSource, order_id: int, node: Node) -> Iterator[Outcome]:
    # A dispute has no update time, so `received_at` orders it against a webhook's trigger time.
    record = _build_base_row(source, order_id, f"chargeback:{_require_id(node)}")

    def build_version() -> RecordVersion:
        with nodes.reject_malformed("a dispute"):
            return build_dispute_version(source, record, nodes.convert_dispute(node, order_id))

    return accept_or_reject(record, build_version)


def _build_dispute_gid(summary: Node) -> str:
    return f"gid://shopify/ShopifyPaymentsDispute/{nodes.parse_gid(summary)}"


def _build_base_row(source: IngestSource, order_id: int, record_id: str) -> LedgerRow:
    return rows.build_base_row(source, str(order_id), record_id)


def _require_id(node: Node) -> int:
    try:
        return nodes.parse_gid(node)
    except (LookupError, TypeError):
        raise IncompleteListing("Shopify sent a record without a readable id.") from None
