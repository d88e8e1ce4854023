"""The last step of a pull: a vendor's daily figures. Vendors restate recent days, so those are read each time."""

from collections.abc import Generator, Iterable, Iterator
from datetime import UTC, datetime, timedelta

import msgspec
from msgspec.structs import replace

from app.connectors.base.contract import Days, Figures, Outcome, Rejected
from app.connectors.base.http import VendorError
from app.ledger.accounts import METRICS_PULL_MINUTES
from app.pipeline.jobs import advanced
from app.pipeline.pulls.context import Session
from app.store.tables.jobs import Job, PullKind, PullTask

_EVERY = timedelta(minutes=METRICS_PULL_MINUTES)
_DAY = timedelta(days=1)


def figure_steps(session: Session, job: Job, task: PullTask, figures: Figures) -> Generator[Job, None, Job]:
    """Beside sales, figures that cannot be read are a warning, since the sales have landed."""
    is_alone = task.purpose is PullKind.METRICS
    tried_at = session.state.metrics_tried_at
    if task.is_scheduled and not is_alone and tried_at and timedelta() < job.created_at - tried_at < _EVERY:
        return job
    settings = session.store.keyring.digest(msgspec.json.encode(session.connector.options, order="sorted"))
    if settings != session.state.metrics_options:
        session.note(figures_under=settings, figures_at=None, figures_from=None)
    session.note(figures_tried_at=job.created_at)
    try:
        job = yield from _slices(session, job, task, figures)
    except VendorError as error:
        if is_alone:
            raise
        session.note_error(error, PullKind.METRICS, may_rest=False)
        return replace(job, warnings=[*job.warnings, f"The sales were read, but not the {figures.name}. {error}"])
    session.note_success(PullKind.METRICS)
    return job


def _slices(session: Session, job: Job, task: PullTask, figures: Figures) -> Generator[Job, None, Job]:
    """Newest first."""
    is_alone = task.purpose is PullKind.METRICS
    asked = task.days if task.purpose in (PullKind.BACKFILL, PullKind.METRICS) else None
    days = Days(*asked) if asked else _recent(session, job, figures)
    if is_alone:
        session.note(started_at=datetime.now(UTC))
        job = replace(job, total=len(days))
    while task.metric_days_read < len(days):
        last = days.last - task.metric_days_read * _DAY
        one = Days(max(last - (figures.days_at_once - 1) * _DAY, days.first), last)
        source = session.source(job.id)
        tally = session.land(source, _whole(figures.read(source, session.http, one))).tally
        session.note(
            figures_from=min(one.first, session.state.metrics_from or one.first),
            figure_days=session.state.list_metrics_days((one.first, one.last)),
        )
        task = replace(task, figure_days=task.metric_days_read + len(one))
        # Beside sales, the job counts ledger rows alone.
        job = replace(advanced(job, task.metric_days_read, tally) if is_alone else job, task=task)
        yield job
    if not asked:
        session.note(figures_at=job.created_at)
    if is_alone:
        session.note(succeeded_at=datetime.now(UTC))
    return job


def _whole(outcomes: Iterable[Outcome]) -> Iterator[Outcome]:
    """What can be read lands. The rest fails the read, so that the next one asks for those days again."""
    cause = None
    for outcome in outcomes:
        if isinstance(outcome, Rejected):
            cause = cause or outcome.cause
        else:
            yield outcome
    if cause:
        raise VendorError(cause, "What was stored for those days stays.")


def _recent(session: Session, job: Job, figures: Figures) -> Days:
    """The history at first. After that, every day that could have changed since the last read."""
    zone = session.source(job.id).zone
    last_read = session.state.metrics_read_at
    start, today = (moment.astimezone(zone).date() for moment in (last_read or job.created_at, job.created_at))
    restated = figures.restated_days + figures.window_days(session.connector)
    return Days(min(start, today) - (restated if last_read else max(figures.history_days, restated)) * _DAY, today)
