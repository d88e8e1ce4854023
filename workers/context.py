"""What a task works with: the store, and the leases that give each connector one writer at a time."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count

from app.ledger.accounts import ConnectorAddress
from app.pipeline.jobs import Postponed
from app.pipeline.leases import Lease, Leases
from app.pipeline.writer.writer import Writer
from app.store.store import Store
from app.store.tables.audit_log import AuditLog
from app.store.tables.jobs import ClearTask, Job, PullTask

_LEASE_POLL_SECONDS = 0.01
# Checking for a job that clears the connector costs a query, so a pull that waits for the writer checks only once in
# this many polls.
_POLLS_PER_CLEAR_CHECK = 25


class TaskContext:
    def __init__(
        self, store: Store, leases: Leases, max_file_bytes: int, on_release: Callable[[ConnectorAddress], None]
    ) -> None:
        """Set up the context.

        `on_release` is called when a pull gives up the writer, since other tasks were turned away meanwhile.
        """
        self.store = store
        self.leases = leases
        self.max_file_bytes = max_file_bytes
        self.stopping = threading.Event()
        self._on_release = on_release
        self._audit_log_checked: set[ConnectorAddress] = set()

    @property
    def is_stopping(self) -> bool:
        return self.stopping.is_set()

    @contextmanager
    def try_writer(self, address: ConnectorAddress) -> Iterator[Writer | None]:
        """Become the connector's writer, or yield None at once if it has one."""
        with self.leases.hold(f"write:{address}") as lease:
            if lease is None:
                yield None
                return
            yield self._make_writer(address, lease)
            # After a takeover, the stalled writer may still insert rows for any unfinished work. So the lease is clean
            # only once no work is left.
            lease.is_clean = not (lease.after_lapse and self._has_any_work(address))

    @contextmanager
    def wait_for_writer(self, address: ConnectorAddress) -> Iterator[Writer]:
        """Wait to become the connector's writer. A pull does this for each batch that it writes."""
        for polls in count(1):
            with self.try_writer(address) as writer:
                if writer:
                    yield writer
                    break
            if polls % _POLLS_PER_CLEAR_CHECK == 0:
                self.pause_pull(address, _LEASE_POLL_SECONDS)
            elif self.stopping.wait(_LEASE_POLL_SECONDS):
                raise Postponed
        self._on_release(address)

    @contextmanager
    def take_over(self, address: ConnectorAddress) -> Iterator[None]:
        """Wait until nothing else pulls or writes for the connector, and hold both of its leases."""
        while True:
            # A pull takes the two leases in this order too. In any other, this and a pull could deadlock.
            with self.leases.hold(f"pull:{address}") as lease:
                if lease:
                    with self.wait_for_writer(address):
                        yield
                    return
            self.pause_pull(address, 10 * _LEASE_POLL_SECONDS)

    def pause_pull(self, address: ConnectorAddress, seconds: float) -> None:
        """Sleep, and postpone the pull if the process is stopping or the connector is about to be cleared."""
        if self.stopping.wait(seconds):
            raise Postponed
        if any(isinstance(job.task, ClearTask) for job in self.store.jobs.list_open(address)):
            raise Postponed

    def find_next_write_job(self, address: ConnectorAddress) -> Job | None:
        """Find the connector's oldest open job that is not a pull."""
        jobs = self.store.jobs.list_open(address)
        return next((job for job in jobs if not isinstance(job.task, PullTask)), None)

    def has_deliveries(self, address: ConnectorAddress) -> bool:
        return bool(self.store.inbox.list_pending(address, 1))

    def has_pull_work(self, address: ConnectorAddress) -> bool:
        jobs = self.store.jobs.list_open(address)
        return any(isinstance(job.task, PullTask) for job in jobs) or bool(self.store.rereads(address).list_due(1))

    def _has_any_work(self, address: ConnectorAddress) -> bool:
        return self.has_deliveries(address) or bool(self.find_next_write_job(address)) or self.has_pull_work(address)

    def _make_writer(self, address: ConnectorAddress, lease: Lease) -> Writer:
        # The last writer may have died between the ledger and its audit log. A lease in memory would not show that.
        if lease.after_lapse or address not in self._audit_log_checked:
            AuditLog(self.store.db, address).catch_up()
            self._audit_log_checked.add(address)
        return Writer(self.store, address, lease)
