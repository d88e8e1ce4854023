"""The only way into the ledger: it writes what a plan has found to change."""

from collections.abc import Callable, Collection, Sequence
from datetime import datetime
from itertools import chain
from typing import NamedTuple

import polars as pl
from msgspec.structs import astuple

from app.connectors import VENDORS, get_reread_id
from app.connectors.base.contract import (
    Accepted,
    AcceptedOrders,
    DayReport,
    Erase,
    IngestSource,
    Merged,
    OperatorRequest,
    Outcome,
    Rejected,
    Reread,
)
from app.ledger.accounts import Connector, ConnectorAddress
from app.ledger.ad_metrics import Snapshot
from app.ledger.frames import KEY, WHOLE_ROW
from app.ledger.merging.record_versions import RecordVersion
from app.ledger.models import Completeness, Feed, LedgerRow, get_rows
from app.pipeline.leases import Lease
from app.pipeline.writer.failures import Batch, build_failure, find_resolved
from app.pipeline.writer.known_orders import unpack_known_orders
from app.pipeline.writer.plans import Planner, WritePlan
from app.store.store import Store
from app.store.tables.jobs import make_erasure_job
from app.store.tables.operator_requests import StoredRequest

_ID_CONFLICT = (
    "The ledger holds a line of this order, type and time, and only one of the two has a txn_id, "
    "so they may be the same money. Send this order's lines either always with txn_id, or never."
)


class WriteCounts(NamedTuple):
    written: int
    rejected: int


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
        stamp = self.sales.read_next_stamp()
        batches = [
            batch._replace(outcomes=unpack_known_orders(self.store, batch.source, batch.outcomes)) for batch in batches
        ]
        outcomes = [outcome for batch in batches for outcome in batch.outcomes]
        accepted = [outcome for outcome in outcomes if type(outcome) is Accepted]
        new_orders = [outcome.rows for outcome in outcomes if type(outcome) is AcceptedOrders]
        orders = {outcome.row.order_id for outcome in accepted}
        connector = self.connector
        assert not accepted or VENDORS[connector.vendor].has_orders, "this vendor may not write ledger rows"
        merged = [(outcome.old, outcome.new) for outcome in outcomes if type(outcome) is Merged]
        if merged:
            self.merges.add(merged)
            orders |= self.sales.find_customer_orders(self.merges.resolve(chain.from_iterable(merged)))
        plan = self._make_planner().plan_versions(orders, [outcome.version for outcome in accepted], new_orders)
        for batch in batches:
            if batch.source.feed is Feed.IMPORT:
                self._save_undo_journal(batch, plan)
        written = self._write(plan, stamp)
        written += sum(map(self._save_metrics, batches))
        self._save_requests(batches)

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
        return self._write(self._make_planner().plan_versions((), [], also=orders), stamp)

    def restate(self, orders: Collection[str]) -> int:
        """Merge and post-process these orders' records again, and then reclassify them."""
        stamp = self.sales.read_next_stamp()
        return self._write(self._make_planner().plan_versions(orders, []), stamp)

    def rewrite(self, orders: Collection[str], change: Callable[[list[LedgerRow]], list[LedgerRow]]) -> int:
        """Replace these orders' rows by what `change` makes of them, and return how many rows that changed."""
        stamp = self.sales.read_next_stamp()
        return self._write(self._make_planner().plan_rewrite(orders, change), stamp)

    def _make_planner(self) -> Planner:
        return Planner(self.store, self.connector, reads_everything=self.lease.after_lapse)

    def _save_undo_journal(self, batch: Batch, plan: WritePlan) -> None:
        """Keep what an import is about to write over, so that it can be undone."""
        source = batch.source
        journal = self.store.journal(self.address, source.delivery_id)
        journal.keep_rows([row for row, _ in plan.replaced if row.delivery_id != source.delivery_id])
        snapshot_days = {outcome.day for outcome in batch.outcomes if type(outcome) is Snapshot}
        journal.keep_metrics("snapshot", sorted(snapshot_days), source.received_at)
        report_days = {outcome.day for outcome in batch.outcomes if type(outcome) is DayReport}
        journal.keep_metrics("report", sorted(report_days), source.received_at)

    def _save_metrics(self, batch: Batch) -> int:
        source = batch.source
        reports = [
            (outcome.name, outcome.day, outcome.body) for outcome in batch.outcomes if type(outcome) is DayReport
        ]
        snapshots = [outcome for outcome in batch.outcomes if type(outcome) is Snapshot]
        reported = self.store.vendor_reports(self.address).save(reports, source.received_at)
        return reported + self.store.snapshots(self.address).save(snapshots, source.delivery_id, source.received_at)

    def _save_requests(self, batches: Sequence[Batch]) -> None:
        """Store the erasures that a vendor has ordered, and what it has asked of the operator."""
        client, connector = astuple(self.address)
        for batch in batches:
            for outcome in batch.outcomes:
                if type(outcome) is Erase:
                    self.store.jobs.save(make_erasure_job(client, outcome.buyer))
                elif type(outcome) is OperatorRequest:
                    request = StoredRequest(client, connector, batch.content_id, batch.source.received_at, outcome.text)
                    self.store.requests.save([request])

    def _write(self, plan: WritePlan, stamp: datetime) -> int:
        """Write a plan. `stamp` was taken before anything was read, so a writer that has stalled since then loses."""
        changed = plan.select_reclassified()
        # A stalled writer may hold a stale copy of any of the plan's rows, changed or not.
        rewritten = plan.reclassified if self.lease.after_lapse else self._read_other_columns(changed)
        self.lease.check()
        self.sales.write(pl.concat([plan.new[WHOLE_ROW.names()], rewritten[WHOLE_ROW.names()]]), stamp)
        return len(plan.new) + len(changed)

    def _read_other_columns(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Make rows whole, with the stored columns that were not needed to classify them."""
        others = [name for name in WHOLE_ROW if name not in rows.columns]
        stored = self.sales.read_frame(rows["order_id"].unique().to_list(), [*KEY, *others])
        return rows.join(stored, on=KEY)


def list_rejections(outcomes: Sequence[Outcome], refused: Collection[RecordVersion]) -> list[Rejected]:
    """List the records that could not be read, and those whose ids the plan has refused."""
    rejections = [outcome for outcome in outcomes if type(outcome) is Rejected]
    if refused:
        rejections += [
            Rejected(_ID_CONFLICT, outcome.line, outcome.row.order_id, outcome.row.record_id)
            for outcome in outcomes
            if type(outcome) is Accepted and outcome.version in refused
        ]
    return rejections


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
