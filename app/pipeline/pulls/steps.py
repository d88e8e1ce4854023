"""The steps of a pull: the latest changes, then a range of days in slices, then late reversals."""

from collections.abc import Generator, Iterable, Iterator
from datetime import UTC, datetime, timedelta

from msgspec.structs import replace

from app.connectors.contract import Accepted, Days, Outcome, Rejected
from app.connectors.http import Refused, VendorError
from app.pipeline.jobs import advanced
from app.pipeline.pulls.access import pulling_of
from app.pipeline.pulls.replacement import replace_window
from app.pipeline.pulls.session import Session
from app.store.jobs import Job, Pull

OVERLAP = timedelta(minutes=10)
"""A change may take this long to show in a vendor's listings, or its clock may be this far from ours."""

_DAY = timedelta(days=1)
_LONGEST_SPAN = timedelta(days=7)
_MOST_DAYS = 64
_SLICE_RECORDS = 50_000
_SLICE_TIME = timedelta(seconds=15)

Steps = Generator[Job, None, Job]


def pull_steps(session: Session, job: Job) -> Generator[Job, None, None]:
    task = _task(job)
    try:
        if task.changes and not job.done:
            job = yield from _changes(session, job)
        if task.days:
            job = yield from _backfill(session, job, Days(*task.days))
        if task.late:
            source = session.source(job.id)
            since = source.received_at - pulling_of(session.connector).history_days * _DAY
            job = advanced(job, job.done, session.land(source, session.api.late(source, since)))
    except VendorError as error:
        session.note_error(error)
        raise
    session.note(succeeded_at=datetime.now(UTC), trouble=None, refused=None)
    session.store.rereads(session.address).hurry()
    yield job


def _changes(session: Session, job: Job) -> Steps:
    # The cursor is the time before asking. What changes while a listing is read comes with the next.
    now = datetime.now(UTC)
    is_daily = _task(job).late or _task(job).is_history
    session.note(started_at=now, daily_at=now if is_daily else session.state.daily_at)
    if session.state.cursor is None:
        session.note(cursor=now)
    while session.state.cursor and (cursor := session.state.cursor) < now:
        source, until = session.source(job.id), min(cursor + _LONGEST_SPAN, now)
        job = advanced(job, 0, session.land(source, session.api.changed(source, cursor - OVERLAP, until)))
        session.note(cursor=until)
        yield job
    return job


def _backfill(session: Session, job: Job, asked: Days) -> Steps:
    """Newest first, since those are the days that a user is waiting for. `job.done` counts days."""
    days, warnings = _within_reach(session, asked)
    job = replace(job, total=len(days), warnings=warnings)
    while job.done < len(days):
        last = days.last - job.done * _DAY
        one = Days(max(last - (_task(job).stride - 1) * _DAY, days.first), last)
        job = _slice(session, job, one)
        session.note(history_from=min(one.first, session.state.history_from or one.first))
        if _task(job).is_history:
            session.note(history_resumes=one.first - _DAY)
        yield job
    if _task(job).is_history:
        session.note(has_history=True)
    return replace_window(session, job, _task(job), days)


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


def _within_reach(session: Session, asked: Days) -> tuple[Days, list[str]]:
    """Beyond what the credentials see, orders are simply absent, which must not be taken for deleted."""
    if session.reach is None:
        return asked, []
    first = session.reach.since.astimezone(session.source("").zone).date() + _DAY
    cause = f"The credentials see only orders from {first} on."
    if first > asked.last:
        raise Refused(cause, session.reach.remedy)
    return Days(max(first, asked.first), asked.last), [f"{cause} {session.reach.remedy}"] * (first > asked.first)


def _task(job: Job) -> Pull:
    assert isinstance(job.task, Pull)
    return job.task
