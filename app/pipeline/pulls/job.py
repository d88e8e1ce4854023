"""The steps of a pull: the latest changes, then late reversals, then a range of days in slices."""

from collections.abc import Generator
from datetime import UTC, datetime, timedelta

from msgspec.structs import replace

from app.connectors.base.contract import Days
from app.connectors.base.http import VendorError
from app.errors import Problem
from app.pipeline.jobs import INTERRUPTIONS
from app.pipeline.pulls.context import OVERLAP, Session, record_landing
from app.pipeline.pulls.http_client import pulling_of
from app.pipeline.pulls.metrics import figure_steps
from app.pipeline.pulls.plans import unread_history
from app.pipeline.pulls.replacement import replace_window
from app.pipeline.pulls.slices import read_slice
from app.store.data_dir import translate_disk_full
from app.store.tables.jobs import Job, PullKind, PullTask, ReplayTask

_DAY = timedelta(days=1)
_DAILY_RETRY = timedelta(hours=1)
_CHANGED = 1
_SWEPT = 2
_LISTED = 3
_FINISHED = 4
_LONGEST_SPAN = timedelta(days=7)

Steps = Generator[Job, None, Job]


def pull_steps(session: Session, job: Job) -> Generator[Job, None, None]:
    """Take a pull's steps, and show any failure in Sync Health before the job is marked as failed."""
    try:
        with translate_disk_full():
            for progress in _run_phases(session, job):
                job = progress
                yield job
    except VendorError as error:
        session.note_error(error, _get_current_read(job))
        raise
    except INTERRUPTIONS:
        raise
    except Exception as fault:
        # The message of an unexpected exception may quote a reply, so only its type is shown.
        what = str(fault) if isinstance(fault, Problem) else f"salesledger has a fault ({type(fault).__name__})."
        session.note_fault(f"A pull failed. {what}", _get_current_read(job))
        raise


def note_given_up(session: Session, job: Job) -> None:
    """Show in Sync Health a pull that is about to be given up, because it keeps being interrupted."""
    cause = f"A pull was interrupted {job.attempts} times at the same point, and was given up."
    session.note_fault(cause, _get_current_read(job))


def _get_current_read(job: Job) -> PullKind:
    """Get the kind of read that a job has reached. Only a later success of that kind clears its failure."""
    task = _task(job)
    return PullKind.METRICS if task.phase == _LISTED else task.purpose


def _run_phases(session: Session, job: Job) -> Generator[Job, None, None]:
    """Run the phases that are left. Each is recorded as done before the job yields, since a turn may end there."""
    pulling = pulling_of(session.connector)
    if pulling.api is None:
        job = _in_phase(job, max(_task(job).phase, _LISTED))
    if _task(job).phase < _CHANGED:
        job = yield from _changes(session, job)
        job = _in_phase(job, _CHANGED)
        yield job
    if _task(job).phase < _SWEPT and _task(job).purpose is PullKind.DAILY:
        job = _in_phase(_sweep_late_reversals(session, job), _SWEPT)
        yield job
    if _task(job).phase < _LISTED:
        job = yield from _days(session, job)
        _note_success(session, job)
        if _task(job).purpose is PullKind.HISTORY and pulling.replays_history:
            session.store.jobs.save(Job(address=job.address, task=ReplayTask()))
        job = _in_phase(job, _LISTED if pulling.figures else _FINISHED)
        yield job
    if _task(job).phase < _FINISHED and pulling.figures:
        job = yield from figure_steps(session, job, _task(job), pulling.figures)
        yield _in_phase(job, _FINISHED)


def _changes(session: Session, job: Job) -> Steps:
    purpose = _task(job).purpose
    if purpose is PullKind.BACKFILL:
        return job
    # The cursor is the time before asking. What changes while a listing is read comes with the next.
    now = datetime.now(UTC)
    cursor = session.state.cursor or now
    if cursor > now:
        # It was set by a clock that ran ahead, so the true time of the last pull is unknown.
        cursor = now - _DAY
    session.note(started_at=now, cursor=cursor)
    if purpose is PullKind.DAILY:
        session.note(daily_at=now - _DAY + _DAILY_RETRY)
    while cursor < now:
        source = session.source(job.id)
        until = min(cursor + _LONGEST_SPAN, now)
        job = record_landing(job, 0, session.land(source, session.api.changed(source, cursor - OVERLAP, until)))
        cursor = until
        session.note(cursor=cursor)
        if until < now:
            yield job
    if purpose is PullKind.CHANGES and session.state.history_is_cut and session.reach is None:
        session.note(has_history=False, history_is_cut=False)
        return replace(job, task=unread_history(session.store, session.connector, session.state, now))
    return job


def _sweep_late_reversals(session: Session, job: Job) -> Job:
    """Read the late refunds and chargebacks of every sale that has been pulled, however old it is by now."""
    source = session.source(job.id)
    since = source.received_at - pulling_of(session.connector).history_days * _DAY
    first_pulled = session.state.history_from
    if first_pulled:
        start_of_history, _ = Days(first_pulled, first_pulled).bounds(source.zone)
        since = min(since, start_of_history)
    return record_landing(job, 0, session.land(source, session.api.late(source, since)))


def _days(session: Session, job: Job) -> Steps:
    """Newest first, since those are the days that a user is waiting for. `job.done` counts days."""
    task = _task(job)
    if task.days is None:
        return job
    days, warnings = _within_reach(session, Days(*task.days), task.purpose)
    job = replace(job, total=len(days), warnings=warnings)
    while job.done < len(days):
        last = days.last - job.done * _DAY
        one = Days(max(last - (_task(job).stride - 1) * _DAY, days.first), last)
        job = read_slice(session, job, _task(job), one)
        state = session.state
        session.note(
            history_from=min(one.first, state.history_from or one.first),
            history_to=max(one.last, state.history_to or one.last),
            sales_days=state.list_sales_days((one.first, one.last)),
            history_resumes=one.first - _DAY if task.purpose is PullKind.HISTORY else state.history_resumes,
        )
        yield job
    if task.purpose is PullKind.HISTORY:
        # If the history turns out to be falsely empty, the next pull must read all of it again.
        session.note(history_resumes=None)
    job = yield from replace_window(session, job, _task(job), days)
    if task.purpose is PullKind.HISTORY:
        session.note(has_history=True, history_is_cut=bool(warnings), history_resumes=days.first - _DAY)
    return job


def _note_success(session: Session, job: Job) -> None:
    task = _task(job)
    now = datetime.now(UTC)
    # A pull that works shows that the vendor lets us in again.
    mended = {task.purpose, PullKind.REREAD, *(kind for kind, one in session.state.errors.items() if one.is_refusal)}
    if task.purpose is not PullKind.BACKFILL:
        mended.add(PullKind.CHANGES)
    if not task.is_scheduled:
        # Whoever asked for a backfill that failed has seen it, and has moved on.
        mended.add(PullKind.BACKFILL)
    session.note_success(*mended)
    is_daily = task.purpose in (PullKind.DAILY, PullKind.HISTORY)
    session.note(succeeded_at=now, daily_at=job.created_at if is_daily else session.state.daily_at)
    session.store.rereads(session.address).retry_now()


def _within_reach(session: Session, asked: Days, purpose: PullKind) -> tuple[Days, list[str]]:
    """Beyond what the credentials see, orders are simply absent, which must not be taken for deleted."""
    if session.reach is None:
        return asked, []
    first = session.reach.since.astimezone(session.source("").zone).date() + _DAY
    cause = f"The credentials see only orders from {first} on."
    if first > asked.last and purpose is PullKind.BACKFILL:
        raise VendorError(cause, session.reach.remedy)
    seen = Days(min(max(first, asked.first), asked.last + _DAY), asked.last)
    return seen, [] if seen == asked else [f"{cause} {session.reach.remedy}"]


def _in_phase(job: Job, phase: int) -> Job:
    return replace(job, task=replace(_task(job), phase=phase))


def _task(job: Job) -> PullTask:
    assert isinstance(job.task, PullTask)
    return job.task
