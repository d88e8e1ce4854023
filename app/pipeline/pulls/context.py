"""What a pull works with: the vendor's API, the connector's pull state, and a way to write to the ledger."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from msgspec.structs import replace

from app.connectors.base.contract import Accepted, HistoryLimit, IngestSource, Outcome, VendorApi
from app.connectors.base.http import FatalVendorError, HttpClient, RetryableVendorError, VendorError
from app.lazy import lazy
from app.ledger.accounts import ConnectorAddress
from app.ledger.ad_metrics import Snapshot
from app.ledger.models import ClassifiedRow, Feed
from app.ledger.money import ZERO, quantize_for_display
from app.pipeline.jobs import Postponed, add_progress
from app.pipeline.leases import Lease
from app.pipeline.pulls.edits import remove_replaced_records
from app.pipeline.pulls.http_client import get_pull_spec, open_http
from app.pipeline.pulls.plans import hash_credentials
from app.pipeline.writer.failures import Batch
from app.pipeline.writer.writer import WriteCounts, Writer, build_source
from app.store.store import Store
from app.store.tables.jobs import Job, PullKind
from app.store.tables.pull_states import SyncError

BorrowWriter = Callable[[], AbstractContextManager[Writer]]

LISTING_LAG = timedelta(minutes=10)
"""A change may take this long to show in a vendor's listings, or its clock may be this far from ours."""

_BATCH = 8_000
_LONGEST_WAIT = timedelta(days=1).total_seconds()


class WriteResult(NamedTuple):
    """What writing some outcomes did to the ledger."""

    counts: WriteCounts
    removed: list[ClassifiedRow]
    """The rows of removed records, as they were before."""


class PullContext(ExitStack):
    def __init__(
        self,
        store: Store,
        address: ConnectorAddress,
        lease: Lease,
        borrow_writer: BorrowWriter,
        wait: Callable[[float], None],
    ) -> None:
        super().__init__()
        self.store = store
        self.address = address
        self.lease = lease
        self.borrow_writer = borrow_writer
        self.wait = wait
        self.connector = store.accounts.get_connector(address)
        self.state = store.pulls.get(address)

    @lazy
    def http(self) -> HttpClient:
        return self.enter_context(open_http(self.connector, self.wait))

    @lazy
    def api(self) -> VendorApi:
        api = get_pull_spec(self.connector).api
        assert api, "only metrics are asked of a vendor without orders"
        return api(self.connector, self.http)

    @lazy
    def history_limit(self) -> HistoryLimit | None:
        return self.api.fetch_history_limit()

    def build_source(self, delivery_id: str) -> IngestSource:
        received_at = self.store.clock.stamp(self.address, datetime.now(UTC))
        return build_source(self.store, self.address, Feed.PULL, delivery_id, received_at)

    def update_state(self, **changes: Any) -> None:
        state = replace(self.state, **changes)
        if state != self.state:
            self.lease.check()
            self.state = self.store.pulls.save(self.address, state)

    def record_error(self, error: VendorError, purpose: PullKind, *, may_back_off: bool = True) -> None:
        """Show a vendor's error in Sync Health. Raise `Postponed` if the vendor only asked for a long wait."""
        now = datetime.now(UTC)
        if isinstance(error, RetryableVendorError) and error.is_long:
            self.update_state(wait_until=now + timedelta(seconds=min(error.seconds or 0, _LONGEST_WAIT)))
            raise Postponed
        is_refusal = may_back_off and isinstance(error, FatalVendorError)
        refused = (hash_credentials(self.store, self.connector), now) if is_refusal else None
        sync_error = SyncError(error.cause, error.remedy, is_refusal)
        self.update_state(errors=self.state.errors | {purpose: sync_error}, refused=refused)

    def record_fault(self, cause: str, purpose: PullKind) -> None:
        """Show in Sync Health a failure that is not the vendor's, until that kind of read succeeds."""
        remedy = "Search the log for this client and connector, and report what it says. Then pull again."
        sync_error = SyncError(cause, remedy, is_refusal=False, is_fault=True)
        self.update_state(errors=self.state.errors | {purpose: sync_error})

    def record_success(self, *purposes: PullKind) -> None:
        """Clear the errors of these kinds of read. One kind that works says nothing about another."""
        self.update_state(
            errors={kind: error for kind, error in self.state.errors.items() if kind not in purposes}, refused=None
        )

    def write(self, source: IngestSource, outcomes: Iterable[Outcome]) -> WriteResult:
        """Write each batch while the next is fetched. What was read before an error is true, so it is written."""

        def write_batch(batch: list[Outcome]) -> WriteResult:
            with self.borrow_writer() as writer:
                self.lease.check()
                return write_outcomes(writer, source, batch)

        if get_pull_spec(self.connector).recreates_records:
            outcomes = remove_replaced_records(self.api, self.store.sales(self.address), source, outcomes, LISTING_LAG)

        writes: list[Future[WriteResult]] = []
        batch: list[Outcome] = []
        size = 0
        with ThreadPoolExecutor(1) as pool:
            try:
                for outcome in outcomes:
                    batch.append(outcome)
                    size += len(outcome.facts) if type(outcome) is Snapshot else 1
                    if size >= _BATCH:
                        # One batch may wait behind the one being written, and no more.
                        if len(writes) > 1:
                            writes[-2].result()
                        writes.append(pool.submit(write_batch, batch))
                        batch = []
                        size = 0
            finally:
                if batch:
                    writes.append(pool.submit(write_batch, batch))
        results = [future.result() for future in writes]
        written = sum(result.counts.written for result in results)
        rejected = sum(result.counts.rejected for result in results)
        return WriteResult(WriteCounts(written, rejected), [entry for result in results for entry in result.removed])


def write_outcomes(writer: Writer, source: IngestSource, outcomes: Sequence[Outcome]) -> WriteResult:
    """Write one batch, and find the rows that its removals took out of the ledger."""
    shrinking = {outcome.row.order_id for outcome in outcomes if type(outcome) is Accepted and outcome.row.removed}
    before = writer.sales.read_orders(shrinking) if shrinking else []
    counts = writer.apply([Batch(source, Feed.PULL, outcomes)])
    after = writer.sales.read_orders(shrinking) if shrinking else []
    gone = {(row.order_id, row.txn_id) for row, _ in after if row.removed}
    removed = [
        (row, classification)
        for row, classification in before
        if not row.removed and (row.order_id, row.txn_id) in gone
    ]
    return WriteResult(counts, removed)


def add_write_result(job: Job, done: int, result: WriteResult) -> Job:
    """Add a write to a job's counts. An excluded row that was removed counts as a row, and as no money."""
    amounts = dict(job.amounts_removed)
    for row, classification in result.removed:
        if classification.excluded_as is None:
            amounts[row.currency] = quantize_for_display(amounts.get(row.currency, ZERO) + row.net_value, row.currency)
    job = add_progress(job, done, result.counts)
    return replace(job, rows_removed=job.rows_removed + len(result.removed), amounts_removed=amounts)
