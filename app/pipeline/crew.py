"""The threads that do a connector's work when it is woken."""

import threading
import time
from collections.abc import Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

from app.ledger.accounts import Address
from app.logs import log, log_fault
from app.pipeline.imports import import_steps
from app.pipeline.jobs import INTERRUPTIONS, run
from app.pipeline.leases import Leases
from app.pipeline.normalize import normalize
from app.pipeline.replay import replay_steps
from app.pipeline.retry import retry_steps
from app.pipeline.writer import Writer
from app.store.jobs import Import, Job, Replay, Retry
from app.store.store import Store

THREADS = 8
_TURN_SECONDS = 2


class Crew:
    def __init__(self, store: Store, leases: Leases, max_file_bytes: int) -> None:
        self._store = store
        self._leases = leases
        self._max_file_bytes = max_file_bytes
        self._pool = ThreadPoolExecutor(THREADS, "crew")
        self._waiting: dict[Address, Future[None]] = {}
        self._lock = threading.Lock()
        self._stopping = False
        # A job keeps its thread to the end, so half of them are kept for live sales.
        self._job_slots = threading.Semaphore(THREADS // 2)

    def wake(self, address: Address) -> Future[None]:
        """Gives the connector a turn. Wakes that come before the turn starts share it."""
        with self._lock:
            if address not in self._waiting:
                self._waiting[address] = Future() if self._stopping else self._pool.submit(self._turn, address)
            return self._waiting[address]

    def stop(self) -> None:
        """Waits for the steps in hand. The rest is stored, and the next sweep finds it."""
        with self._lock:
            self._stopping = True
        self._pool.shutdown(cancel_futures=True)

    def _turn(self, address: Address) -> None:
        with self._lock:
            del self._waiting[address]
        try:
            with self._leases.hold(f"{address.client}/{address.connector}") as lease:
                if lease is None:
                    return
                writer = Writer(self._store, address, lease)
                with self._job_slot() as may_run_jobs:
                    finished = self._work(writer, may_run_jobs)
                lease.is_clean = finished or not lease.after_lapse
            # A wake that came while the lease was held was turned away. A job without a slot waits for the sweep.
            if self._store.inbox.pending(address, 1) or (may_run_jobs and self._store.jobs.open(address)):
                self.wake(address)
        except INTERRUPTIONS as error:
            log.warning("work interrupted", client=address.client, connector=address.connector, cause=repr(error))
        except Exception as fault:
            log_fault(fault, client=address.client, connector=address.connector)

    @contextmanager
    def _job_slot(self) -> Iterator[bool]:
        is_ours = self._job_slots.acquire(blocking=False)
        try:
            yield is_ours
        finally:
            if is_ours:
                self._job_slots.release()

    def _work(self, writer: Writer, may_run_jobs: bool) -> bool:
        """Takes deliveries and the steps of one job in turn. Returns whether nothing was left."""
        ends = time.monotonic() + _TURN_SECONDS
        while not self._stopping and time.monotonic() < ends:
            busy = normalize(writer)
            jobs = self._store.jobs.open(writer.address)
            if jobs and may_run_jobs:
                for _ in run(self._store, writer.lease, jobs[0], partial(self._steps, writer)):
                    if self._stopping:
                        return False
                    normalize(writer)
            elif not busy:
                return not jobs
        return False

    def _steps(self, writer: Writer, job: Job) -> Generator[Job, None, None]:
        match job.task:
            case Import() as task:
                return import_steps(writer, job, task, self._max_file_bytes)
            case Replay() as task:
                return replay_steps(writer, job, task)
            case Retry():
                return retry_steps(writer, job, self._max_file_bytes)
