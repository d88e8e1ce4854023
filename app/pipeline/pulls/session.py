"""One turn's dealings with a vendor: its API, the connector's pull state, and the way into the ledger."""

from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack
from datetime import UTC, datetime, timedelta
from typing import Any

from msgspec.structs import replace

from app.connectors.contract import Api, Outcome, Reach, Source
from app.connectors.http import Busy, Http, Refused, VendorError
from app.lazy import lazy
from app.ledger.accounts import Address
from app.ledger.ads import Snapshot
from app.ledger.row import Feed
from app.pipeline.failures import Batch
from app.pipeline.jobs import Postponed
from app.pipeline.leases import Lease
from app.pipeline.pulls.access import http_to, pulling_of
from app.pipeline.pulls.plans import access_digest
from app.pipeline.writer import Tally, Writer, source_of
from app.store.jobs import Purpose
from app.store.pulls import Trouble
from app.store.store import Store

Writing = Callable[[], AbstractContextManager[Writer]]

_BATCH = 8_000
_LONGEST_WAIT = timedelta(days=1).total_seconds()


class Session(ExitStack):
    def __init__(
        self, store: Store, address: Address, lease: Lease, writing: Writing, wait: Callable[[float], None]
    ) -> None:
        super().__init__()
        self.store = store
        self.address = address
        self.lease = lease
        self.writing = writing
        self.wait = wait
        self.connector = store.accounts.connector(address)
        self.state = store.pulls.of(address)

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
        if (state := replace(self.state, **changes)) != self.state:
            self.lease.check()
            self.state = self.store.pulls.save(self.address, state)

    def note_error(self, error: VendorError, purpose: Purpose, *, may_rest: bool = True) -> None:
        """Raises `Postponed` if the vendor only asked for a longer wait than a thread should make."""
        now = datetime.now(UTC)
        if isinstance(error, Busy) and error.is_long:
            self.note(wait_until=now + timedelta(seconds=min(error.seconds or 0, _LONGEST_WAIT)))
            raise Postponed
        refused = (access_digest(self.store, self.connector), now) if may_rest and isinstance(error, Refused) else None
        trouble = Trouble(error.cause, error.remedy, is_refusal=refused is not None)
        self.note(troubles=self.state.troubles | {purpose: trouble}, refused=refused)

    def note_success(self, *purposes: Purpose) -> None:
        """One kind of read that works says nothing of another."""
        self.note(
            troubles={kind: one for kind, one in self.state.troubles.items() if kind not in purposes}, refused=None
        )

    def land(self, source: Source, outcomes: Iterable[Outcome]) -> Tally:
        """Writes each batch while the next is fetched. What was read before an error is true, so it is written."""

        def apply(batch: list[Outcome]) -> Tally:
            with self.writing() as writer:
                self.lease.check()
                return writer.apply([Batch(source, Feed.PULL, batch)])

        landed: list[Future[Tally]] = []
        batch: list[Outcome] = []
        size = 0
        with ThreadPoolExecutor(1) as pool:
            try:
                for outcome in outcomes:
                    batch.append(outcome)
                    if (size := size + (len(outcome.facts) if type(outcome) is Snapshot else 1)) >= _BATCH:
                        # One batch may wait behind the one being written, and no more.
                        if len(landed) > 1:
                            landed[-2].result()
                        landed.append(pool.submit(apply, batch))
                        batch, size = [], 0
            finally:
                if batch:
                    landed.append(pool.submit(apply, batch))
        tallies = [future.result() for future in landed]
        return Tally(sum(tally.written for tally in tallies), sum(tally.rejected for tally in tallies))
