"""Jobs and webhooks share the writers' threads. No sweep runs here, so each job is done by a wake alone."""

from threading import Event, Semaphore

import pytest

from app.ledger.accounts import ConnectorAddress
from app.pipeline.leases import LocalLeases
from app.store.clickhouse.client import Database
from app.store.store import Store
from app.store.tables.jobs import Job, JobStatus, ReplayTask
from tests.support.brand import eventually
from tests.support.processes import SECRET_KEY
from workers import tasks

BUSY = [ConnectorAddress("acme", f"busy-{number}") for number in range(tasks.THREADS // 2)]
QUIET = ConnectorAddress("acme", "quiet")


class Writers:
    """A crew whose busy connectors stop in the middle of their work, until they are released."""

    def __init__(self, store):
        self.store = store
        self.crew = tasks.Crew(store, LocalLeases(), 1 << 20)
        self.released = Event()
        self._stopped = Semaphore(0)

    def stop_if_busy(self, writer):
        if writer.address in BUSY:
            self._stopped.release()
            self.released.wait(60)

    def occupy(self):
        for address in BUSY:
            self.crew.wake(address)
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

    monkeypatch.setattr(tasks, "replay_steps", replay_nothing)
    yield writers
    writers.released.set()
    writers.crew.stop()
    writers.store.db.close()


def test_a_job_runs_while_other_connectors_are_busy_with_webhooks(writers, monkeypatch):
    monkeypatch.setattr(tasks, "normalize", writers.stop_if_busy)
    writers.occupy()
    job = writers.add_job(QUIET)
    writers.crew.wake(QUIET).result()
    assert writers.read_status(job) == JobStatus.SUCCEEDED


def test_a_job_that_found_no_slot_starts_when_one_is_free(writers):
    for address in BUSY:
        writers.add_job(address)
    writers.occupy()
    job = writers.add_job(QUIET)
    writers.crew.wake(QUIET).result()
    assert writers.read_status(job) == JobStatus.QUEUED
    writers.released.set()
    eventually(lambda: writers.read_status(job) == JobStatus.SUCCEEDED, seconds=10)
