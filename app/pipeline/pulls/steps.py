"""The steps of a pull: the latest changes, then late reversals, then a range of days in slices."""

from collections.abc import Generator, Iterable, Iterator
from datetime import UTC, datetime, timedelta

from msgspec.structs import replace

from app.connectors.contract import Accepted, Days, Outcome, Rejected
from app.connectors.http import VendorError
from app.pipeline.jobs import advanced
from app.pipeline.pulls.access import pulling_of
from app.pipeline.pulls.figures import figure_steps
from app.pipeline.pulls.plans import unread_history
from app.pipeline.pulls.replacement import replace_window
from app.pipeline.pulls.session import Session
from app.store.jobs import Job, Pull, Purpose, Replay

OVERLAP = timedelta(minutes=10)
"""A change may take this long to show in a vendor's listings, or its clock may be this far from ours."""

_DAY = timedelta(days=1)
_DAILY_RETRY = timedelta(hours=1)
_CHANGED, _SWEPT, _LISTED, _FINISHED = 1, 2, 3, 4
_LONGEST_SPAN = timedelta(days=7)
_MOST_DAYS = 64
_SLICE_RECORDS = 50_000
_SLICE_TIME = timedelta(seconds=15)

Steps = Generator[Job, None, Job]


def pull_steps(session: Session, job: Job) -> Generator[Job, None, None]:
    """A phase is recorded as done before the job yields, since a turn may end at any yield."""
    pulling = pulling_of(session.connector)
    try:
        if pulling.api is None:
            job = _in_phase(job, max(_task(job).phase, _LISTED))
        if _task(job).phase < _CHANGED:
            job = yield from _changes(session, job)
            yield (job := _in_phase(job, _CHANGED))
        if _task(job).phase < _SWEPT and _task(job).purpose is Purpose.DAILY:
            yield (job := _in_phase(_late(session, job), _SWEPT))
        if _task(job).phase < _LISTED:
            job = yield from _days(session, job)
            _note_success(session, job)
            if _task(job).purpose is Purpose.HISTORY and pulling.replays_history:
                session.store.jobs.save(Job(address=job.address, task=Replay()))
            yield (job := _in_phase(job, _LISTED))
        if _task(job).phase < _FINISHED and pulling.figures:
            job = yield from figure_steps(session, job, _task(job), pulling.figures)
            yield _in_phase(job, _FINISHED)
    except VendorError as error:
        session.note_error(error, _task(job).purpose)
        raise


def _changes(session: Session, job: Job) -> Steps:
    purpose = _task(job).purpose
    if purpose is Purpose.BACKFILL:
        return job
    # The cursor is the time before asking. What changes while a listing is read comes with the next.
    now = datetime.now(UTC)
    session.note(started_at=now, cursor=session.state.cursor or now)
    if purpose is Purpose.DAILY:
        session.note(daily_at=now - _DAY + _DAILY_RETRY)
    while (cursor := session.state.cursor) and cursor < now:
        source, until = session.source(job.id), min(cursor + _LONGEST_SPAN, now)
        job = advanced(job, 0, session.land(source, session.api.changed(source, cursor - OVERLAP, until)))
        session.note(cursor=until)
        if until < now:
            yield job
    if purpose is Purpose.CHANGES and session.state.history_is_cut and session.reach is None:
        session.note(has_history=False, history_is_cut=False)
        return replace(job, task=unread_history(session.store, session.connector, session.state, now))
    return job


def _late(session: Session, job: Job) -> Job:
    source = session.source(job.id)
    since = source.received_at - pulling_of(session.connector).history_days * _DAY
    return advanced(job, 0, session.land(source, session.api.late(source, since)))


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
        job, state = _slice(session, job, one), session.state
        session.note(
            history_from=min(one.first, state.history_from or one.first),
            history_to=max(one.last, state.history_to or one.last),
            sales_days=state.list_sales_days((one.first, one.last)),
            history_resumes=one.first - _DAY if task.purpose is Purpose.HISTORY else state.history_resumes,
        )
        yield job
    if task.purpose is Purpose.HISTORY:
        session.note(has_history=True, history_is_cut=bool(warnings))
    return replace_window(session, job, _task(job), days)


def _note_success(session: Session, job: Job) -> None:
    task, now = _task(job), datetime.now(UTC)
    # A pull that works shows that the vendor lets us in again.
    mended = {task.purpose, Purpose.REREAD, *(kind for kind, one in session.state.troubles.items() if one.is_refusal)}
    if task.purpose is not Purpose.BACKFILL:
        mended.add(Purpose.CHANGES)
    if not task.is_scheduled:
        # Whoever asked for a backfill that failed has seen it, and has moved on.
        mended.add(Purpose.BACKFILL)
    session.note_success(*mended)
    is_daily = task.purpose in (Purpose.DAILY, Purpose.HISTORY)
    session.note(succeeded_at=now, daily_at=job.created_at if is_daily else session.state.daily_at)
    session.store.rereads(session.address).hurry()


def _slice(session: Session, job: Job, days: Days) -> Job:
    source, task = session.source(job.id), _task(job)
    start, end = days.bounds(source.zone)
    # The very newest records may not be listed yet, though their webhooks have come.
    stored = session.store.sales(session.address).listed(start, min(end, source.received_at - OVERLAP))
    unmet = {(record.order_id, record.record_id): record for record in stored}
    unread: set[str] = set()
    count = 0

    def ticked_off(outcomes: Iterable[Outcome]) -> Iterator[Outcome]:
        nonlocal count
        for outcome in outcomes:
            count += 1
            if isinstance(outcome, Accepted):
                unmet.pop((outcome.row.order_id, outcome.row.record_id), None)
            elif isinstance(outcome, Rejected):
                unread.add(outcome.order_id)
            yield outcome

    tally = session.land(source, ticked_off(session.api.created(source, days)))
    # A record that could not even be named might be any of them.
    if "" not in unread:
        session.store.absences(job.id).add([record for record in unmet.values() if record.order_id not in unread])
    growth = min(_SLICE_RECORDS / (count + 1), _SLICE_TIME / (datetime.now(UTC) - source.received_at), 4)
    stride = max(min(int(len(days) * growth), _MOST_DAYS), 1)
    task = replace(task, began_at=task.began_at or source.received_at, records=task.records + count, stride=stride)
    return replace(advanced(job, job.done + len(days), tally), task=task)


def _within_reach(session: Session, asked: Days, purpose: Purpose) -> tuple[Days, list[str]]:
    """Beyond what the credentials see, orders are simply absent, which must not be taken for deleted."""
    if session.reach is None:
        return asked, []
    first = session.reach.since.astimezone(session.source("").zone).date() + _DAY
    cause = f"The credentials see only orders from {first} on."
    if first > asked.last and purpose is Purpose.BACKFILL:
        raise VendorError(cause, session.reach.remedy)
    seen = Days(min(max(first, asked.first), asked.last + _DAY), asked.last)
    return seen, [] if seen == asked else [f"{cause} {session.reach.remedy}"]


def _in_phase(job: Job, phase: int) -> Job:
    return replace(job, task=replace(_task(job), phase=phase))


def _task(job: Job) -> Pull:
    assert isinstance(job.task, Pull)
    return job.task
