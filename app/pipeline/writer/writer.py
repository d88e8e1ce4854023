"""The only way into the ledger: merge, classify, and write what changed."""

from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import datetime
from itertools import chain
from typing import NamedTuple

from app.connectors import VENDORS, get_reread_id
from app.connectors.base.contract import Accepted, DayReport, IngestSource, Merged, Outcome, Rejected, Reread
from app.ledger.accounts import Connector, ConnectorAddress
from app.ledger.ad_metrics import Snapshot
from app.ledger.classifier import classify
from app.ledger.derived_ids import find_id_conflicts
from app.ledger.models import ClassifiedRow, Completeness, Feed, LedgerRow, RowKey, get_rows
from app.ledger.record_versions import RecordVersion, is_change, merge_versions
from app.pipeline.leases import Lease
from app.pipeline.writer.failures import Batch, build_failure, find_resolved
from app.pipeline.writer.postprocess import postprocess
from app.pipeline.writer.related_orders import load_related_orders
from app.store.store import Store
from app.store.tables.sales import encode_rows

_ID_CONFLICT = (
    "The ledger holds a line of this order, type and time, and only one of the two has a txn_id, "
    "so they may be the same money. Send this order's lines either always with txn_id, or never."
)


class WriteCounts(NamedTuple):
    written: int
    rejected: int


class WritePlan(NamedTuple):
    """What a write would do."""

    stored: list[ClassifiedRow]
    """The rows of the orders that are written."""
    before: dict[RowKey, ClassifiedRow]
    """The rows in `stored`, and those of every order related to them by a customer or a reversal."""
    after: list[ClassifiedRow]
    changed: list[ClassifiedRow]
    refused: set[RecordVersion]
    """The versions that were rejected because their ids conflict with stored lines."""


def build_source(
    store: Store, address: ConnectorAddress, feed: Feed, delivery_id: str, received_at: datetime
) -> IngestSource:
    client = store.accounts.get_client(address.client)
    connector = store.accounts.get_connector(address)
    usual_zone = VENDORS[connector.vendor].usual_zone
    return IngestSource(client, connector, store.keyring.identity_key, feed, delivery_id, received_at, usual_zone)


class Writer:
    def __init__(self, store: Store, address: ConnectorAddress, lease: Lease) -> None:
        self.store = store
        self.address = address
        self.lease = lease
        self.sales = store.sales(address)
        self.failures = store.failures(address)
        self.merges = store.merges(address)

    @property
    def connector(self) -> Connector:
        return self.store.accounts.get_connector(self.address)

    def apply(self, batches: Sequence[Batch]) -> WriteCounts:
        """Write the accepted records in the order given, and keep each rejected one as a failure."""
        accepted = [outcome for batch in batches for outcome in batch.outcomes if type(outcome) is Accepted]
        orders = {outcome.row.order_id for outcome in accepted}
        stamp = self.sales.read_next_stamp()
        connector = self.connector
        assert not accepted or VENDORS[connector.vendor].has_orders, "this vendor may not write ledger rows"
        merged = [
            (outcome.old, outcome.new) for batch in batches for outcome in batch.outcomes if type(outcome) is Merged
        ]
        if merged:
            self.merges.add(merged)
            orders |= self.sales.find_customer_orders(self.merges.resolve(chain.from_iterable(merged)))
        plan = plan_versions(self.store, connector, orders, [outcome.version for outcome in accepted])
        for batch in batches:
            if batch.source.feed is Feed.IMPORT:
                self._save_undo_journal(batch, plan)
        written = self._write(plan, stamp)
        written += sum(map(self._save_metrics, batches))

        failed = [
            build_failure(batch, rejected)
            for batch in batches
            for rejected in list_rejections(batch.outcomes, plan.refused)
        ]
        self.store.rereads(self.address).request(_list_rereads(connector, batches, get_rows(plan.stored)))
        self.failures.save(failed)
        waiting = [*self.failures.list_for_orders(orders), *self.failures.list_orderless()]
        self.failures.save(find_resolved(waiting, batches, plan.refused), is_open=False)
        return WriteCounts(written, len(failed))

    def reclassify(self, orders: Collection[str]) -> int:
        """Classify these orders' customers afresh, and return how many rows that changed."""
        stamp = self.sales.read_next_stamp()
        return self._write(plan_versions(self.store, self.connector, orders, []), stamp)

    def rewrite(self, orders: Collection[str], change: Callable[[list[LedgerRow]], list[LedgerRow]]) -> int:
        """Replace these orders' rows by what `change` makes of them, and return how many rows that changed."""
        stamp = self.sales.read_next_stamp()
        stored = self.sales.read_orders(orders)
        rows = change(get_rows(stored))
        plan = _plan_rows(self.store, self.connector, orders, stored, merge_versions(rows, []), rows)
        # Also write a row whose facts are unchanged, because its delivery_id must go back to the earlier delivery.
        keys_to_write = {(row.order_id, row.txn_id) for row, _ in plan.changed}
        keys_to_write |= {(row.order_id, row.txn_id) for row in set(rows).difference(get_rows(stored))}
        changed = [
            (row, classification) for row, classification in plan.after if (row.order_id, row.txn_id) in keys_to_write
        ]
        return self._write(plan._replace(changed=changed), stamp)

    def _save_undo_journal(self, batch: Batch, plan: WritePlan) -> None:
        """Keep what an import is about to write over, so that it can be undone."""
        source = batch.source
        journal = self.store.journal(self.address, source.delivery_id)
        replaced = []
        for row, _ in self._select_writes(plan):
            old = plan.before.get((row.order_id, row.txn_id))
            if old and old[0] != row and old[0].delivery_id != source.delivery_id:
                replaced.append(old[0])
        journal.keep_rows(replaced)
        for kind, shape in (("snapshot", Snapshot), ("report", DayReport)):
            days = {
                outcome.day
                for outcome in batch.outcomes
                if isinstance(outcome, Snapshot | DayReport) and type(outcome) is shape
            }
            journal.keep_metrics(kind, sorted(days), source.received_at)

    def _save_metrics(self, batch: Batch) -> int:
        source = batch.source
        reports = [
            (outcome.name, outcome.day, outcome.body) for outcome in batch.outcomes if type(outcome) is DayReport
        ]
        snapshots = [outcome for outcome in batch.outcomes if type(outcome) is Snapshot]
        reported = self.store.vendor_reports(self.address).save(reports, source.received_at)
        return reported + self.store.snapshots(self.address).save(snapshots, source.delivery_id, source.received_at)

    def _write(self, plan: WritePlan, stamp: datetime) -> int:
        """Write a plan. `stamp` was taken before anything was read, so a writer that has stalled since then loses."""
        self.lease.check()
        self.sales.write([encode_rows(self._select_writes(plan), stamp)])
        return len(plan.changed)

    def _select_writes(self, plan: WritePlan) -> list[ClassifiedRow]:
        # A stalled writer may hold a stale copy of any of these rows, changed or not.
        return plan.after if self.lease.after_lapse else plan.changed


def plan_versions(
    store: Store, connector: Connector, orders: Collection[str], versions: list[RecordVersion]
) -> WritePlan:
    """Work out how these versions would change their orders and customers, without writing anything."""
    stored = store.sales(connector.address).read_orders(orders)
    known = get_rows(stored)
    refused = set(find_id_conflicts(known, versions))
    allowed = [version for version in versions if version not in refused] if refused else versions
    # Reclassify the customers of every arriving version, even an outdated one. A correction may move a row away from a
    # customer or a sale, and a stalled writer may have seen only the outdated version.
    plan = _plan_rows(store, connector, orders, stored, merge_versions(known, allowed), chain.from_iterable(allowed))
    return plan._replace(refused=refused)


def _plan_rows(
    store: Store,
    connector: Connector,
    orders: Collection[str],
    stored: list[ClassifiedRow],
    merged: list[LedgerRow],
    arriving: Iterable[LedgerRow],
) -> WritePlan:
    rows = postprocess(connector, store.merges(connector.address), merged)
    touched = [*get_rows(stored), *arriving, *(() if rows is merged else rows)]
    others = list(load_related_orders(store.sales(connector.address), orders, touched))
    before = {(row.order_id, row.txn_id): (row, classification) for row, classification in stored + others}
    after = classify(rows + get_rows(others))
    payload_counts = VENDORS[connector.vendor].postprocess is not None
    changed = []
    for row, classification in after:
        old = before.get((row.order_id, row.txn_id))
        if old is None or classification != old[1] or is_change(row, old[0], payload_counts=payload_counts):
            changed.append((row, classification))
    return WritePlan(stored, before, after, changed, refused=set())


def list_rejections(outcomes: Sequence[Outcome], refused: set[RecordVersion]) -> list[Rejected]:
    conflicting = (
        [outcome for outcome in outcomes if type(outcome) is Accepted and outcome.version in refused] if refused else []
    )
    return [outcome for outcome in outcomes if type(outcome) is Rejected] + [
        Rejected(_ID_CONFLICT, outcome.line, outcome.row.order_id, outcome.row.record_id) for outcome in conflicting
    ]


def _list_rereads(connector: Connector, batches: Sequence[Batch], stored: list[LedgerRow]) -> set[str]:
    """List the orders to read again from the vendor.

    These are the orders that the connector asked for, and those with a webhook for a record that is stored as `rich`.
    The webhook cannot replace that version, but may be newer.
    """
    rich = {(row.order_id, row.record_id) for row in stored if row.detail == Completeness.RICH and not row.removed}
    asked = {outcome.id for batch in batches for outcome in batch.outcomes if type(outcome) is Reread}
    pushed = (outcome for batch in batches if rich and batch.source.feed is Feed.WEBHOOK for outcome in batch.outcomes)
    records = {
        (outcome.row.order_id, outcome.row.record_id)
        for outcome in pushed
        if type(outcome) is Accepted and not outcome.row.removed
    }
    return asked | {get_reread_id(connector, *record) for record in records & rich}
