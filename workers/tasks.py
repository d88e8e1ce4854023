"""Doing a connector's work when it is woken. Pulls wait on vendors, so they have threads of their own."""

import threading
import time
from collections.abc import Generator, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from functools import partial
from itertools import count
from typing import NamedTuple

from app.ledger.accounts import ConnectorAddress
from app.pipeline.clear import clear_steps
from app.pipeline.imports.job import import_steps
from app.pipeline.imports.undo import undo_steps
from app.pipeline.jobs import Postponed, run
from app.pipeline.leases import Lease, Leases
from app.pipeline.pulls.turn import pull_turn
from app.pipeline.replay import replay_steps
from app.pipeline.retry import retry_steps
from app.pipeline.webhooks.normalize import normalize
from app.pipeline.writer.writer import Writer
from app.store.store import Store
from app.store.tables.audit_log import AuditLog
from app.store.tables.jobs import ClearTask, ImportTask, Job, PullTask, ReplayTask, UndoTask
from workers.pool import JobSlots, Lane

THREADS = 8
_PULL_THREADS = 16
_TURN_SECONDS = 2


class _Turn(NamedTuple):
    is_finished: bool
    may_run_jobs: bool
    """False if a job is waiting for a slot."""


class Crew:
    def __init__(self, store: Store, leases: Leases, max_file_bytes: int) -> None:
        self._store = store
        self._leases = leases
        self._max_file_bytes = max_file_bytes
        self._stopping = threading.Event()
        self._ledger = Lane("ledger", THREADS, self._ledger_turn, self._stopping)
        self._pulls = Lane("pulls", _PULL_THREADS, self._pull_turn, self._stopping)
        # A job keeps its thread to the end, so half of them are kept for live sales.
        self._job_slots = JobSlots(THREADS // 2, self.wake)
        self._logged: set[ConnectorAddress] = set()

    def wake(self, address: ConnectorAddress) -> Future[None]:
        return self._ledger.wake(address)

    def stop(self) -> None:
        """Wait for the steps in hand. The rest is stored, and the next sweep finds it."""
        self._stopping.set()
        self._ledger.join()
        self._pulls.join()

    def catch_up(self, address: ConnectorAddress) -> None:
        """Do what is stored and needs no vendor, on the caller's thread."""
        while self._write(address) and self._has_ledger_work(address):
            pass

    def _ledger_turn(self, address: ConnectorAddress) -> None:
        jobs_had_their_turn = self._write(address)
        # A wake that came while the lease was held was turned away. A job without a slot is woken when one is free.
        if jobs_had_their_turn is not None and self._has_ledger_work(address, jobs=jobs_had_their_turn):
            self.wake(address)
        if self._has_pull_work(address):
            self._pulls.wake(address)

    def _write(self, address: ConnectorAddress) -> bool | None:
        """Whether jobs could run in this turn, or None if another writer has the connector."""
        with self._leases.hold(f"write:{address}") as lease:
            if lease is None:
                return None
            finished, may_run_jobs = self._work(self._take_over(address, lease))
            lease.is_clean = not lease.after_lapse or (finished and not self._has_pull_work(address))
            return may_run_jobs

    def _take_over(self, address: ConnectorAddress, lease: Lease) -> Writer:
        """The writer before may have died between the ledger and its log. A lease in memory would not say so."""
        if lease.after_lapse or address not in self._logged:
            AuditLog(self._store.db, address).catch_up()
            self._logged.add(address)
        return Writer(self._store, address, lease)

    def _work(self, writer: Writer) -> _Turn:
        """Take deliveries and the steps of one job in turn, until nothing is left or the turn is over."""
        ends = time.monotonic() + _TURN_SECONDS
        may_run_jobs = True
        while not self._stopping.is_set() and time.monotonic() < ends:
            had_deliveries = normalize(writer)
            jobs = self._ledger_jobs(writer.address)
            may_run_jobs = not jobs or self._try_job(writer, jobs[0])
            ran_job = bool(jobs) and may_run_jobs
            if not (had_deliveries or ran_job):
                return _Turn(is_finished=not jobs, may_run_jobs=may_run_jobs)
        return _Turn(is_finished=False, may_run_jobs=may_run_jobs)

    def _try_job(self, writer: Writer, job: Job) -> bool:
        """Run a job, with live deliveries between its steps. Return False if no slot is free for it."""
        with self._job_slots.take(writer.address) as has_slot:
            if has_slot:
                for _ in run(self._store, writer.lease, job, partial(self._steps, writer)):
                    if self._stopping.is_set():
                        break
                    normalize(writer)
            return has_slot

    def _steps(self, writer: Writer, job: Job) -> Generator[Job, None, None]:
        if isinstance(job.task, ImportTask):
            return import_steps(writer, job, job.task, self._max_file_bytes)
        if isinstance(job.task, UndoTask):
            return undo_steps(writer, job, job.task)
        if isinstance(job.task, ReplayTask):
            return replay_steps(writer, job, job.task)
        if isinstance(job.task, ClearTask):
            return clear_steps(writer, job, self._leases)
        return retry_steps(writer, job, self._max_file_bytes)

    def _pull_turn(self, address: ConnectorAddress) -> None:
        with self._leases.hold(f"pull:{address}") as lease:
            if lease is None:
                return
            pull_turn(self._store, address, lease, partial(self._writer, address), partial(self._wait, address))
        if self._has_pull_work(address):
            self._pulls.wake(address)
        elif self._ledger_jobs(address):
            self.wake(address)

    @contextmanager
    def _writer(self, address: ConnectorAddress) -> Iterator[Writer]:
        """A pull is the connector's writer only while it lands a batch."""
        for tries in count(1):
            with self._leases.hold(f"write:{address}") as lease:
                if lease:
                    yield self._take_over(address, lease)
                    lease.is_clean = not lease.after_lapse
                    break
            self._wait(address, 0.01, gives_way=tries % 25 == 0)
        if self._has_ledger_work(address):
            self.wake(address)

    def _wait(self, address: ConnectorAddress, seconds: float, *, gives_way: bool = True) -> None:
        """A pull's pause. It gives way to a clear, which waits for its lease; looking for one costs a query."""
        if self._stopping.wait(seconds):
            raise Postponed
        if gives_way and any(isinstance(job.task, ClearTask) for job in self._store.jobs.list_open(address)):
            raise Postponed

    def _ledger_jobs(self, address: ConnectorAddress) -> list[Job]:
        return [job for job in self._store.jobs.list_open(address) if not isinstance(job.task, PullTask)]

    def _has_ledger_work(self, address: ConnectorAddress, *, jobs: bool = True) -> bool:
        return bool(self._store.inbox.list_pending(address, 1) or (jobs and self._ledger_jobs(address)))

    def _has_pull_work(self, address: ConnectorAddress) -> bool:
        jobs = self._store.jobs.list_open(address)
        return any(isinstance(job.task, PullTask) for job in jobs) or bool(self._store.rereads(address).list_due(1))
