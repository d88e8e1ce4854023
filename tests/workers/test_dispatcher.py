"""Webhooks and jobs cannot starve each other. No sweep runs here, so each job is done by its own call alone."""

from threading import Event, Semaphore

import pytest

from app.ledger.accounts import ConnectorAddress
from app.pipeline.leases import LocalLeases
from app.pipeline.queue import TaskCall, make_job_call
from app.store.clickhouse.client import Database
from app.store.store import Store
from app.store.tables.jobs import Job, JobStatus, ReplayTask
from tests.support.brand import eventually
from tests.support.processes import SECRET_KEY
from workers import tasks
from workers.dispatcher import JOB_THREADS, WEBHOOK_THREADS, Dispatcher

BUSY = [ConnectorAddress("acme", f"busy-{number}") for number in range(WEBHOOK_THREADS)]
QUIET = ConnectorAddress("acme", "quiet")


class Writers:
    """A dispatcher whose busy connectors stop in the middle of their work, until they are released."""

    def __init__(self, store):
        self.store = store
        self.dispatcher = Dispatcher(store, LocalLeases(), 1 << 20)
        self.released = Event()
        self._stopped = Semaphore(0)

    def stop_if_busy(self, writer):
        if writer.address in BUSY:
            self._stopped.release()
            self.released.wait(60)

    def occupy(self, calls):
        for call in calls:
            self.dispatcher.submit(call)
            assert self._stopped.acquire(timeout=60)

    def add_job(self, address):
        return self.store.jobs.save(Job(address=address, task=ReplayTask()))

    def read_status(self, job):
        return self.store.jobs.get(job.id).status


@pytest.fixture
def writers(clickhouse_url, monkeypatch):
    writers = Writers(Store(Database.open_remote(clickhouse_url), SECRET_KEY))

    def replay_nothing(writer, job, _):
        writers.stop_if_busy(writer)
        yield job

    monkeypatch.setattr(tasks, "run_replay", replay_nothing)
    yield writers
    writers.released.set()
    writers.dispatcher.stop()
    writers.store.db.close()


def test_a_job_runs_while_other_connectors_are_busy_with_webhooks(writers, monkeypatch):
    monkeypatch.setattr(tasks, "normalize_pending", writers.stop_if_busy)
    writers.occupy(TaskCall("normalize", address) for address in BUSY)
    job = writers.add_job(QUIET)
    writers.dispatcher.submit(make_job_call(job)).result()
    assert writers.read_status(job) == JobStatus.SUCCEEDED


def test_a_job_that_found_no_thread_starts_when_one_is_free_and_webhooks_do_not_wait(writers):
    writers.occupy(make_job_call(writers.add_job(address)) for address in BUSY[:JOB_THREADS])
    job = writers.add_job(QUIET)
    writers.dispatcher.submit(make_job_call(job))
    assert writers.dispatcher.submit(TaskCall("normalize", QUIET)).result(timeout=30)
    assert writers.read_status(job) == JobStatus.QUEUED
    writers.released.set()
    eventually(lambda: writers.read_status(job) == JobStatus.SUCCEEDED, seconds=10)


def test_jobs_run_oldest_first_whichever_call_arrives(writers):
    first, second = writers.add_job(BUSY[0]), writers.add_job(BUSY[0])
    writers.occupy([make_job_call(second)])
    assert writers.read_status(first) == JobStatus.RUNNING
    assert writers.read_status(second) == JobStatus.QUEUED
    writers.released.set()
    eventually(lambda: writers.read_status(second) == JobStatus.SUCCEEDED, seconds=10)
