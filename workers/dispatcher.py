"""Running tasks on threads. Webhooks, jobs and pulls each have their own, so that none can starve another."""

from concurrent.futures import Future

from app.ledger.accounts import ConnectorAddress
from app.logs import log, log_fault
from app.pipeline.jobs import INTERRUPTIONS, Postponed
from app.pipeline.leases import Leases
from app.pipeline.queue import TaskCall, make_job_call
from app.store.store import Store
from workers.context import TaskContext
from workers.pool import KeyedPool
from workers.tasks import TASKS

WEBHOOK_THREADS = 8
JOB_THREADS = 4
# A pull spends most of its time waiting for its vendor.
PULL_THREADS = 16


class Dispatcher:
    def __init__(self, store: Store, leases: Leases, max_file_bytes: int) -> None:
        self.context = TaskContext(store, leases, max_file_bytes, on_release=self._submit_write_work)
        self._jobs = KeyedPool("jobs", JOB_THREADS, self._run)
        self._pools = {
            "normalize": KeyedPool("webhooks", WEBHOOK_THREADS, self._run),
            "reclassify": self._jobs,
            "run_job": self._jobs,
            "pull": KeyedPool("pulls", PULL_THREADS, self._run),
        }

    def submit(self, call: TaskCall) -> Future[bool]:
        """Run a task on a thread. The future says whether it ended without an error."""
        return self._pools[call.name].submit(call)

    def submit_pending(self, address: ConnectorAddress) -> None:
        """Submit a task for each kind of work that a connector has stored."""
        self._submit_write_work(address)
        if self.context.has_pull_work(address):
            self.submit(TaskCall("pull", address))

    def catch_up(self, address: ConnectorAddress) -> None:
        """Do the connector's stored work that needs no vendor, on the caller's thread."""
        call: TaskCall | None = TaskCall("normalize", address)
        while call and TASKS[call.name](self.context, call):
            call = self._find_write_work(address)

    def stop(self) -> None:
        """Wait for the steps that are running. The rest of the work is stored, and the next sweep finds it."""
        self.context.stopping.set()
        for pool in self._pools.values():
            pool.close()
        for pool in self._pools.values():
            pool.join()

    def _run(self, call: TaskCall) -> bool:
        address = call.address
        try:
            # Other tasks returned at once while this one held the connector, so look for the work that they left.
            if TASKS[call.name](self.context, call):
                self.submit_pending(address)
        except Postponed:
            pass
        except INTERRUPTIONS as error:
            log.warning("work interrupted", client=address.client, connector=address.connector, cause=repr(error))
            return False
        except Exception as fault:
            log_fault(fault, client=address.client, connector=address.connector)
            return False
        return True

    def _submit_write_work(self, address: ConnectorAddress) -> None:
        call = self._find_write_work(address)
        if call is None:
            return
        # A running job processes webhooks between its steps, but one that waits for a thread would delay them.
        if call.job_id and self._jobs.is_full and self.context.has_deliveries(address):
            self.submit(TaskCall("normalize", address))
        self.submit(call)

    def _find_write_work(self, address: ConnectorAddress) -> TaskCall | None:
        job = self.context.find_next_write_job(address)
        if job:
            return make_job_call(job)
        return TaskCall("normalize", address) if self.context.has_deliveries(address) else None
