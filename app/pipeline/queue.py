"""Asking for background work. `workers/tasks.py` has the tasks themselves."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from app.ledger.accounts import ConnectorAddress
from app.store.tables.jobs import Job, PullTask, ReplayTask

TaskName = Literal["normalize", "reclassify", "run_job", "pull"]


class TaskCall(NamedTuple):
    """A task and its arguments. It holds only ids, because the work itself is already stored."""

    name: TaskName
    address: ConnectorAddress
    job_id: str = ""


Enqueue = Callable[[TaskCall], object]
"""Puts a call on the queue. It never blocks or fails. It may lose a call, whose work the sweep then finds."""


def make_job_call(job: Job) -> TaskCall:
    """Make the call that runs a stored job."""
    if isinstance(job.task, PullTask):
        return TaskCall("pull", job.address)
    if isinstance(job.task, ReplayTask):
        return TaskCall("reclassify", job.address, job.id)
    return TaskCall("run_job", job.address, job.id)
