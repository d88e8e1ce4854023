"""Running a job step by step, and recording how it ends."""

from collections.abc import Callable, Generator

from msgspec.structs import replace

from app.errors import Conflict, Problem, StorageUnavailable
from app.ledger.models import Feed
from app.logs import log, log_fault
from app.messages import spell
from app.pipeline.leases import Lease, LeaseLost
from app.pipeline.writer.writer import WriteCounts
from app.store.data_dir import translate_disk_full
from app.store.store import Store
from app.store.tables.failures import Failure
from app.store.tables.jobs import ImportTask, Job, JobStatus

MAX_ATTEMPTS = 5


class Postponed(Exception):
    """The work stops for now: its time is up, the process is stopping, or the vendor has asked for a long wait."""


INTERRUPTIONS = (Postponed, StorageUnavailable, LeaseLost)
"""These say nothing about the work itself, which the sweep will find again."""

JobSteps = Callable[[Job], Generator[Job, None, None]]


def run_steps(store: Store, lease: Lease, job: Job, steps: JobSteps) -> Generator[Job, None, None]:
    """Run a job's steps and record how it ends. Yield after each step, so that the caller can do other work."""

    def save(state: Job) -> Job:
        lease.check()
        return store.jobs.save(replace(state, version=job.version))

    job = last = save(replace(job, status=JobStatus.RUNNING, attempts=job.attempts + 1))
    try:
        if job.attempts > MAX_ATTEMPTS:
            raise Conflict(
                f"The job was interrupted {MAX_ATTEMPTS} times at the same point. "
                "Check the log, the memory of the worker and the disk of ClickHouse, then start it again."
            )
        with translate_disk_full():
            for progress in steps(job):
                if progress != last:
                    job = save(replace(progress, attempts=0 if progress.done > job.done else job.attempts))
                last = progress
                yield job
    except Postponed:
        save(replace(job, attempts=0))
        raise
    except INTERRUPTIONS:
        raise
    except Exception as error:
        context = {"job": job.id, "client": job.address.client, "connector": job.address.connector}
        cause = error.message if isinstance(error, Problem) else log_fault(error, **context)
        if isinstance(job.task, ImportTask) and job.done:
            # Half of a file is in the ledger, which Sync Health must go on showing.
            half = Failure("", job.task.digest, Feed.IMPORT, job.id, job.created_at, None, 0, spell(cause))
            store.failures(job.address).save([half])
        job = save(replace(job, status=JobStatus.FAILED, error=cause))
    else:
        job = save(replace(job, status=JobStatus.SUCCEEDED))
    log.info("job ended", job=job.id, kind=job.kind, status=job.status, rows_written=job.rows_written)


def add_progress(job: Job, done: int, counts: WriteCounts) -> Job:
    written = job.rows_written + counts.written
    rejected = job.rows_rejected + counts.rejected
    return replace(job, done=done, rows_written=written, rows_rejected=rejected)
