"""The last step of a pull: a vendor's daily metrics. Vendors restate recent days, so those are read each time."""

from collections.abc import Generator, Iterable, Iterator
from datetime import UTC, datetime, timedelta

import msgspec
from msgspec.structs import replace

from app.connectors.base.contract import MetricsSpec, Outcome, Rejected
from app.connectors.base.http import VendorError
from app.ledger.accounts import METRICS_PULL_MINUTES
from app.ledger.date_ranges import DateRange
from app.pipeline.jobs import add_progress
from app.pipeline.pulls.context import PullContext
from app.store.tables.jobs import Job, PullKind, PullTask

_EVERY = timedelta(minutes=METRICS_PULL_MINUTES)
_DAY = timedelta(days=1)


def pull_metrics(context: PullContext, job: Job, task: PullTask, spec: MetricsSpec) -> Generator[Job, None, Job]:
    """Pull the daily metrics. If the job has also pulled sales, a failure here is only a warning."""
    is_metrics_only = task.purpose is PullKind.METRICS
    tried_at = context.state.metrics_tried_at
    if task.is_scheduled and not is_metrics_only and tried_at and timedelta() < job.created_at - tried_at < _EVERY:
        return job
    options_digest = context.store.keyring.digest(msgspec.json.encode(context.connector.options, order="sorted"))
    if options_digest != context.state.metrics_options:
        context.update_state(metrics_options=options_digest, metrics_read_at=None, metrics_from=None)
    context.update_state(metrics_tried_at=job.created_at)
    try:
        job = yield from _pull_slices(context, job, task, spec)
    except VendorError as error:
        if is_metrics_only:
            raise
        context.record_error(error, PullKind.METRICS, may_back_off=False)
        return replace(job, warnings=[*job.warnings, f"The sales were read, but not the {spec.name}. {error}"])
    context.record_success(PullKind.METRICS)
    return job


def _pull_slices(context: PullContext, job: Job, task: PullTask, spec: MetricsSpec) -> Generator[Job, None, Job]:
    """Pull the days a slice at a time, newest first."""
    is_metrics_only = task.purpose is PullKind.METRICS
    asked = task.days if task.purpose in (PullKind.BACKFILL, PullKind.METRICS) else None
    days = DateRange(*asked) if asked else _choose_days(context, job, spec)
    if is_metrics_only:
        context.update_state(started_at=datetime.now(UTC))
        job = replace(job, total=len(days))
    while task.metric_days_read < len(days):
        part = days.take_latest(spec.days_at_once, skip=task.metric_days_read)
        source = context.build_source(job.id)
        counts = context.write(source, _fail_after_rejections(spec.read(source, context.http, part))).counts
        context.update_state(
            metrics_from=min(part.first, context.state.metrics_from or part.first),
            metrics_days=context.state.list_metrics_days(part),
        )
        task = replace(task, metric_days_read=task.metric_days_read + len(part))
        # If the job also pulled sales, its counts are of ledger rows only, so metrics are not added to them.
        job = replace(add_progress(job, task.metric_days_read, counts) if is_metrics_only else job, task=task)
        yield job
    if not asked:
        context.update_state(metrics_read_at=job.created_at)
    if is_metrics_only:
        context.update_state(succeeded_at=datetime.now(UTC))
    return job


def _fail_after_rejections(outcomes: Iterable[Outcome]) -> Iterator[Outcome]:
    """Pass on what could be read, then raise if anything could not, so that the next pull asks for it again."""
    cause = None
    for outcome in outcomes:
        if isinstance(outcome, Rejected):
            cause = cause or outcome.cause
        else:
            yield outcome
    if cause:
        raise VendorError(cause, "What was stored for those days stays.")


def _choose_days(context: PullContext, job: Job, spec: MetricsSpec) -> DateRange:
    """Choose the history at first, and after that every day that could have changed since the last read."""
    zone = context.build_source(job.id).zone
    last_read = context.state.metrics_read_at
    start, today = (moment.astimezone(zone).date() for moment in (last_read or job.created_at, job.created_at))
    restated = spec.restated_days + spec.window_days(context.connector)
    return DateRange(min(start, today) - (restated if last_read else max(spec.history_days, restated)) * _DAY, today)
