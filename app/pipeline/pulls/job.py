"""The steps of a pull: the latest changes, then late reversals, then a range of days in slices."""

from collections.abc import Generator
from datetime import UTC, datetime, timedelta

from msgspec.structs import replace

from app.connectors.base.http import VendorError
from app.errors import Problem
from app.ledger.date_ranges import DateRange
from app.pipeline.jobs import INTERRUPTIONS
from app.pipeline.pulls.context import LISTING_LAG, PullContext, add_write_result
from app.pipeline.pulls.http_client import get_pull_spec
from app.pipeline.pulls.metrics import pull_metrics
from app.pipeline.pulls.plans import plan_unread_history
from app.pipeline.pulls.replacement import remove_missing_records
from app.pipeline.pulls.slices import read_slice
from app.store.data_dir import translate_disk_full
from app.store.tables.jobs import Job, PullKind, PullTask, ReplayTask

_DAY = timedelta(days=1)
_DAILY_RETRY = timedelta(hours=1)
_CHANGES_READ = 1
_REVERSALS_READ = 2
_DAYS_READ = 3
_FINISHED = 4
_LONGEST_SPAN = timedelta(days=7)

_Phase = Generator[Job, None, Job]


def run_pull(context: PullContext, job: Job) -> Generator[Job, None, None]:
    """Take a pull's steps, and show any failure in Sync Health before the job is marked as failed."""
    try:
        with translate_disk_full():
            for progress in _run_phases(context, job):
                job = progress
                yield job
    except VendorError as error:
        context.record_error(error, _get_current_kind(job))
        raise
    except INTERRUPTIONS:
        raise
    except Exception as fault:
        # The message of an unexpected exception may quote a reply, so only its type is shown.
        what = str(fault) if isinstance(fault, Problem) else f"salesledger has a fault ({type(fault).__name__})."
        context.record_fault(f"A pull failed. {what}", _get_current_kind(job))
        raise


def record_given_up(context: PullContext, job: Job) -> None:
    """Show in Sync Health a pull that is about to be given up, because it keeps being interrupted."""
    cause = f"A pull was interrupted {job.attempts} times at the same point, and was given up."
    context.record_fault(cause, _get_current_kind(job))


def _get_current_kind(job: Job) -> PullKind:
    """Get the kind of read that a job has reached. Only a later success of that kind clears its failure."""
    task = _get_task(job)
    return PullKind.METRICS if task.phase == _DAYS_READ else task.purpose


def _run_phases(context: PullContext, job: Job) -> Generator[Job, None, None]:
    """Run the phases that are left.

    Each is recorded as done before the job yields, since this run of the `pull` task may end there.
    """
    pull_spec = get_pull_spec(context.connector)
    if pull_spec.api is None:
        job = _set_phase(job, max(_get_task(job).phase, _DAYS_READ))
    if _get_task(job).phase < _CHANGES_READ:
        job = yield from _pull_changes(context, job)
        job = _set_phase(job, _CHANGES_READ)
        yield job
    if _get_task(job).phase < _REVERSALS_READ and _get_task(job).purpose is PullKind.DAILY:
        job = _set_phase(_pull_late_reversals(context, job), _REVERSALS_READ)
        yield job
    if _get_task(job).phase < _DAYS_READ:
        job = yield from _pull_days(context, job)
        _record_success(context, job)
        if _get_task(job).purpose is PullKind.HISTORY and pull_spec.replays_history:
            context.store.jobs.save(Job(address=job.address, task=ReplayTask()))
        job = _set_phase(job, _DAYS_READ if pull_spec.metrics else _FINISHED)
        yield job
    if _get_task(job).phase < _FINISHED and pull_spec.metrics:
        job = yield from pull_metrics(context, job, _get_task(job), pull_spec.metrics)
        yield _set_phase(job, _FINISHED)


def _pull_changes(context: PullContext, job: Job) -> _Phase:
    purpose = _get_task(job).purpose
    if purpose is PullKind.BACKFILL:
        return job
    # The cursor is the time before asking. What changes while a listing is read comes with the next.
    now = datetime.now(UTC)
    cursor = context.state.cursor or now
    if cursor > now:
        # It was set by a clock that ran ahead, so the true time of the last pull is unknown.
        cursor = now - _DAY
    context.update_state(started_at=now, cursor=cursor)
    if purpose is PullKind.DAILY:
        context.update_state(daily_at=now - _DAY + _DAILY_RETRY)
    while cursor < now:
        source = context.build_source(job.id)
        until = min(cursor + _LONGEST_SPAN, now)
        changed = context.api.list_changed(source, cursor - LISTING_LAG, until)
        job = add_write_result(job, 0, context.write(source, changed))
        cursor = until
        context.update_state(cursor=cursor)
        if until < now:
            yield job
    if purpose is PullKind.CHANGES and context.state.history_is_cut and context.history_limit is None:
        context.update_state(has_history=False, history_is_cut=False)
        return replace(job, task=plan_unread_history(context.store, context.connector, context.state, now))
    return job


def _pull_late_reversals(context: PullContext, job: Job) -> Job:
    """Read the late refunds and chargebacks of every sale that has been pulled, however old it is by now."""
    source = context.build_source(job.id)
    since = source.received_at - get_pull_spec(context.connector).history_days * _DAY
    first_pulled = context.state.history_from
    if first_pulled:
        start_of_history, _ = DateRange(first_pulled, first_pulled).get_bounds(source.zone)
        since = min(since, start_of_history)
    return add_write_result(job, 0, context.write(source, context.api.list_late_reversals(source, since)))


def _pull_days(context: PullContext, job: Job) -> _Phase:
    """Pull the task's days, newest first, since a user is waiting for those. `job.done` counts days."""
    task = _get_task(job)
    if task.days is None:
        return job
    days, warnings = _limit_to_visible_days(context, DateRange(*task.days), task.purpose)
    job = replace(job, total=len(days), warnings=warnings)
    while job.done < len(days):
        part = days.take_latest(_get_task(job).stride, skip=job.done)
        job = read_slice(context, job, _get_task(job), part)
        state = context.state
        context.update_state(
            history_from=min(part.first, state.history_from or part.first),
            history_to=max(part.last, state.history_to or part.last),
            sales_days=state.list_sales_days(part),
            history_resumes=part.first - _DAY if task.purpose is PullKind.HISTORY else state.history_resumes,
        )
        yield job
    if task.purpose is PullKind.HISTORY:
        # If the history turns out to be falsely empty, the next pull must read all of it again.
        context.update_state(history_resumes=None)
    job = yield from remove_missing_records(context, job, _get_task(job), days)
    if task.purpose is PullKind.HISTORY:
        context.update_state(has_history=True, history_is_cut=bool(warnings), history_resumes=days.first - _DAY)
    return job


def _record_success(context: PullContext, job: Job) -> None:
    task = _get_task(job)
    now = datetime.now(UTC)
    # A pull that works shows that the vendor lets us in again.
    resolved = {
        task.purpose,
        PullKind.REREAD,
        *(kind for kind, error in context.state.errors.items() if error.is_refusal),
    }
    if task.purpose is not PullKind.BACKFILL:
        resolved.add(PullKind.CHANGES)
    if not task.is_scheduled:
        # Whoever asked for a backfill that failed has seen it, and has moved on.
        resolved.add(PullKind.BACKFILL)
    context.record_success(*resolved)
    is_daily = task.purpose in (PullKind.DAILY, PullKind.HISTORY)
    context.update_state(succeeded_at=now, daily_at=job.created_at if is_daily else context.state.daily_at)
    context.store.rereads(context.address).retry_now()


def _limit_to_visible_days(context: PullContext, asked: DateRange, purpose: PullKind) -> tuple[DateRange, list[str]]:
    """Cut the range to the days that the credentials can see, so that unseen orders are not taken for deleted."""
    if context.history_limit is None:
        return asked, []
    first = context.history_limit.since.astimezone(context.build_source("").zone).date() + _DAY
    cause = f"The credentials see only orders from {first} on."
    if first > asked.last and purpose is PullKind.BACKFILL:
        raise VendorError(cause, context.history_limit.remedy)
    seen = DateRange(min(max(first, asked.first), asked.last + _DAY), asked.last)
    return seen, [] if seen == asked else [f"{cause} {context.history_limit.remedy}"]


def _set_phase(job: Job, phase: int) -> Job:
    return replace(job, task=replace(_get_task(job), phase=phase))


def _get_task(job: Job) -> PullTask:
    assert isinstance(job.task, PullTask)
    return job.task
