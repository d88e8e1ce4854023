"""One turn's dealings with a vendor: its API, the connector's pull state, and the way into the ledger."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from msgspec.structs import replace

from app.connectors.base.contract import Accepted, Api, Outcome, Reach, Source
from app.connectors.base.http import Busy, Http, Refused, VendorError
from app.lazy import lazy
from app.ledger.accounts import ConnectorAddress
from app.ledger.ad_metrics import Snapshot
from app.ledger.models import ClassifiedRow, Feed
from app.ledger.money import ZERO, quantize_for_display
from app.pipeline.jobs import Postponed, advanced
from app.pipeline.leases import Lease
from app.pipeline.pulls.edits import remove_replaced_records
from app.pipeline.pulls.http_client import http_to, pulling_of
from app.pipeline.pulls.plans import access_digest
from app.pipeline.writer.failures import Batch
from app.pipeline.writer.writer import Tally, Writer, source_of
from app.store.store import Store
from app.store.tables.jobs import Job, PullKind
from app.store.tables.pull_states import SyncError

Writing = Callable[[], AbstractContextManager[Writer]]

OVERLAP = timedelta(minutes=10)
"""A change may take this long to show in a vendor's listings, or its clock may be this far from ours."""

_BATCH = 8_000
_LONGEST_WAIT = timedelta(days=1).total_seconds()


class Landing(NamedTuple):
    """What writing some outcomes did to the ledger."""

    tally: Tally
    removed: list[ClassifiedRow]
    """The rows of removed records, as they were before."""


class Session(ExitStack):
    def __init__(
        self, store: Store, address: ConnectorAddress, lease: Lease, writing: Writing, wait: Callable[[float], None]
    ) -> None:
        super().__init__()
        self.store = store
        self.address = address
        self.lease = lease
        self.writing = writing
        self.wait = wait
        self.connector = store.accounts.get_connector(address)
        self.state = store.pulls.get(address)

    @lazy
    def http(self) -> Http:
        return self.enter_context(http_to(self.connector, self.wait))

    @lazy
    def api(self) -> Api:
        api = pulling_of(self.connector).api
        assert api, "only figures are asked of a vendor without orders"
        return api(self.connector, self.http)

    @lazy
    def reach(self) -> Reach | None:
        return self.api.reach()

    def source(self, delivery_id: str) -> Source:
        return source_of(
            self.store, self.address, Feed.PULL, delivery_id, self.store.clock.stamp(self.address, datetime.now(UTC))
        )

    def note(self, **changes: Any) -> None:
        state = replace(self.state, **changes)
        if state != self.state:
            self.lease.check()
            self.state = self.store.pulls.save(self.address, state)

    def note_error(self, error: VendorError, purpose: PullKind, *, may_rest: bool = True) -> None:
        """Raise `Postponed` if the vendor only asked for a longer wait than a thread should make."""
        now = datetime.now(UTC)
        if isinstance(error, Busy) and error.is_long:
            self.note(wait_until=now + timedelta(seconds=min(error.seconds or 0, _LONGEST_WAIT)))
            raise Postponed
        refused = (access_digest(self.store, self.connector), now) if may_rest and isinstance(error, Refused) else None
        trouble = SyncError(error.cause, error.remedy, is_refusal=refused is not None)
        self.note(troubles=self.state.errors | {purpose: trouble}, refused=refused)

    def note_fault(self, cause: str, purpose: PullKind) -> None:
        """Show in Sync Health a failure that is not the vendor's, until that kind of read succeeds."""
        remedy = "Search the log for this client and connector, and report what it says. Then pull again."
        trouble = SyncError(cause, remedy, is_refusal=False, is_fault=True)
        self.note(troubles=self.state.errors | {purpose: trouble})

    def note_success(self, *purposes: PullKind) -> None:
        """One kind of read that works says nothing of another."""
        self.note(troubles={kind: one for kind, one in self.state.errors.items() if kind not in purposes}, refused=None)

    def land(self, source: Source, outcomes: Iterable[Outcome]) -> Landing:
        """Write each batch while the next is fetched. What was read before an error is true, so it is written."""

        def write(batch: list[Outcome]) -> Landing:
            with self.writing() as writer:
                self.lease.check()
                return write_outcomes(writer, source, batch)

        if pulling_of(self.connector).recreates_records:
            outcomes = remove_replaced_records(self.api, self.store.sales(self.address), source, outcomes, OVERLAP)

        writes: list[Future[Landing]] = []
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
                        writes.append(pool.submit(write, batch))
                        batch = []
                        size = 0
            finally:
                if batch:
                    writes.append(pool.submit(write, batch))
        landings = [future.result() for future in writes]
        tallies = [landing.tally for landing in landings]
        total = Tally(sum(tally.written for tally in tallies), sum(tally.rejected for tally in tallies))
        return Landing(total, [entry for landing in landings for entry in landing.removed])


def write_outcomes(writer: Writer, source: Source, outcomes: Sequence[Outcome]) -> Landing:
    """Write one batch, and find the rows that its removals took out of the ledger."""
    shrinking = {outcome.row.order_id for outcome in outcomes if type(outcome) is Accepted and outcome.row.removed}
    before = writer.sales.read_orders(shrinking) if shrinking else []
    tally = writer.apply([Batch(source, Feed.PULL, outcomes)])
    after = writer.sales.read_orders(shrinking) if shrinking else []
    gone = {(row.order_id, row.txn_id) for row, _ in after if row.removed}
    removed = [(row, verdict) for row, verdict in before if not row.removed and (row.order_id, row.txn_id) in gone]
    return Landing(tally, removed)


def record_landing(job: Job, done: int, landing: Landing) -> Job:
    """Add a landing to a job's counts. An excluded row that was removed counts as a row, and as no money."""
    amounts = dict(job.amounts_removed)
    for row, verdict in landing.removed:
        if verdict.excluded_as is None:
            amounts[row.currency] = quantize_for_display(amounts.get(row.currency, ZERO) + row.net_value, row.currency)
    job = advanced(job, done, landing.tally)
    return replace(job, rows_removed=job.rows_removed + len(landing.removed), amounts_removed=amounts)
