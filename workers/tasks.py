"""The four background tasks. arq and the embedded service run the same functions.

A task that finds its connector busy simply returns. Whoever holds the connector looks for more work when it has
finished, and the sweep finds whatever is lost with a process or with Redis.
"""

import time
from collections.abc import Callable, Generator
from functools import partial

from app.pipeline.clear import run_clear
from app.pipeline.deleting.accounts import run_deletion
from app.pipeline.deleting.buyers import run_erasure
from app.pipeline.imports.job import run_import
from app.pipeline.imports.undo import run_undo
from app.pipeline.jobs import run_steps
from app.pipeline.pulls.rotation import run_pulls
from app.pipeline.queue import TaskCall, TaskName
from app.pipeline.replay import run_replay
from app.pipeline.retry import run_retry
from app.pipeline.webhooks.normalize import normalize_pending
from app.pipeline.writer.writer import Writer
from app.store.tables.jobs import ClearTask, DeleteTask, EraseTask, ImportTask, Job, ReplayTask, UndoTask
from workers.context import TaskContext

# After this long, a busy connector goes to the back of the queue, so that others get a thread.
_NORMALIZE_SECONDS = 2


def normalize(context: TaskContext, call: TaskCall) -> bool:
    """Turn a connector's pending webhooks into ledger rows, and reclassify the customers that they touch."""
    with context.try_writer(call.address) as writer:
        if writer is None:
            return False
        deadline = time.monotonic() + _NORMALIZE_SECONDS
        has_more = True
        while has_more and time.monotonic() < deadline and not context.is_stopping:
            has_more = normalize_pending(writer)
        return True


def reclassify(context: TaskContext, call: TaskCall) -> bool:
    """Run a replay, which classifies one customer or many afresh from their stored rows."""
    return _run_write_job(context, call, _start_replay)


def run_job(context: TaskContext, call: TaskCall) -> bool:
    """Run an import, an undo, a retry of failures, or the clearing, erasure or deletion of data."""
    return _run_write_job(context, call, partial(_start_job, context))


def pull(context: TaskContext, call: TaskCall) -> bool:
    """Work on a connector's open pulls, and on the orders that its webhooks have asked to be read again."""
    address = call.address
    with context.leases.hold(f"pull:{address}") as lease:
        if lease is None:
            return False
        borrow_writer = partial(context.wait_for_writer, address)
        pause = partial(context.pause_pull, address)
        run_pulls(context.store, address, lease, borrow_writer, pause)
        return True


TASKS: dict[TaskName, Callable[[TaskContext, TaskCall], bool]] = {
    "normalize": normalize,
    "reclassify": reclassify,
    "run_job": run_job,
    "pull": pull,
}
"""Each returns False if another task had the connector, so that it did nothing."""


def _run_write_job(
    context: TaskContext, call: TaskCall, start: Callable[[Writer, Job], Generator[Job, None, None]]
) -> bool:
    """Run a job if it is its connector's oldest, with live webhooks between its steps."""
    with context.try_writer(call.address) as writer:
        if writer is None:
            return False
        job = context.find_next_write_job(call.address)
        if job and job.id == call.job_id:
            normalize_pending(writer)
            for _ in run_steps(context.store, writer.lease, job, partial(start, writer)):
                if context.is_stopping:
                    break
                normalize_pending(writer)
        return True


def _start_replay(writer: Writer, job: Job) -> Generator[Job, None, None]:
    assert isinstance(job.task, ReplayTask)
    return run_replay(writer, job, job.task)


def _start_job(context: TaskContext, writer: Writer, job: Job) -> Generator[Job, None, None]:
    if isinstance(job.task, ImportTask):
        return run_import(writer, job, job.task, context.max_file_bytes)
    if isinstance(job.task, UndoTask):
        return run_undo(writer, job, job.task)
    if isinstance(job.task, ClearTask):
        return run_clear(writer, job, context.leases)
    if isinstance(job.task, EraseTask):
        return run_erasure(context.store, job, job.task, context.wait_for_writer)
    if isinstance(job.task, DeleteTask):
        return run_deletion(context.store, job, job.task, context.take_over)
    return run_retry(writer, job, context.max_file_bytes)
