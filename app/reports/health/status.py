"""What is wrong with a connector, and what to do about it, in plain words."""

import math
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Literal, NamedTuple

from app.connectors import can_pull
from app.ledger.accounts import Connector
from app.messages import format_count
from app.reports.health.feeds import Refusals, Silence
from app.store.tables.inbox import Backlog
from app.store.tables.jobs import ImportTask, Job, JobStatus, PullKind, PullTask
from app.store.tables.pull_states import PullState
from app.store.tables.reread_queue import RereadCounts
from app.store.tables.snapshots import Series

_MAX_WAIT = timedelta(minutes=5)
_BACKFILL_KINDS = PullKind.HISTORY, PullKind.BACKFILL
_MAX_MISSED_PULLS = 3


class Health(StrEnum):
    """Worst first."""

    FAILING = "failing"
    HELD = "held"
    STALE = "stale"
    BACKFILLING = "backfilling"
    OK = "ok"


class ConnectorSignals(NamedTuple):
    """Everything that a connector's health is judged from."""

    connector: Connector
    backlog: Backlog | None
    jobs: list[Job]
    failures: int
    rereads: RereadCounts
    pulls: PullState
    last_webhook: datetime | None
    series: list[Series]
    refusals: Refusals = Refusals()
    silence: Silence | None = None

    @property
    def backfill_job(self) -> Job | None:
        """The import or backfill that is under way, if any. The daily pull only checks what is there."""
        return next((job for job in self.jobs if self._is_backfill(job)), None)

    def _is_backfill(self, job: Job) -> bool:
        if not isinstance(job.task, PullTask):
            return isinstance(job.task, ImportTask)
        is_first_metrics_pull = job.task.purpose is PullKind.METRICS and not self.pulls.metrics_read_at
        return is_first_metrics_pull or job.task.purpose in _BACKFILL_KINDS


class Diagnosis(NamedTuple):
    status: Health
    cause: str | None = None
    remedy: str | None = None
    action: Literal["retry", "confirm"] | None = None
    """What the remedy asks for, where a page has a button for it."""
    is_expected: bool = False
    """It follows from what the operator has just done, so nobody need be told."""


def diagnose(signals: ConnectorSignals, now: datetime) -> Diagnosis:
    """Find the connector's worst problem, with its cause and its remedy."""
    found = _check_failures(signals) or _check_hold(signals) or _check_refusals(signals)
    found = found or _check_paused(signals) or _check_delays(signals, now)
    if found:
        return found
    job = signals.backfill_job
    if job:
        what = "lines of a file" if isinstance(job.task, ImportTask) else "days"
        so_far = f"{job.done:,} of {job.total:,} {what} have been read." if job.total else f"It is reading {what}."
        return Diagnosis(Health.BACKFILLING, so_far, "Wait for it to finish.")
    return _check_never_pulled(signals) or _check_silence(signals) or Diagnosis(Health.OK)


def _check_failures(signals: ConnectorSignals) -> Diagnosis | None:
    errors = dict(signals.pulls.errors)
    is_fault = PullKind.METRICS in errors and errors[PullKind.METRICS].is_fault
    if signals.connector.role and signals.pulls.metrics_from is None and not is_fault:
        # Credentials that were made to read sales alone are not broken.
        errors.pop(PullKind.METRICS, None)
    error = next(reversed(errors.values()), None)
    if error:
        return Diagnosis(Health.FAILING, error.cause, error.remedy)
    if signals.failures:
        return Diagnosis(
            Health.FAILING,
            f"Records that could not be read: {signals.failures:,}.",
            f"See why with {_format_command('failures', signals)}. "
            "Mend them at the source, or add --retry or --dismiss.",
            action="retry",
        )
    if signals.rereads.failed:
        return Diagnosis(
            Health.FAILING,
            f"Orders whose details the vendor has not given: {signals.rereads.failed:,}.",
            "They are asked for until it does. If this lasts, check what the credentials may read.",
        )
    return None


def _check_hold(signals: ConnectorSignals) -> Diagnosis | None:
    hold = signals.pulls.hold
    if hold is None:
        return None
    return Diagnosis(
        Health.HELD,
        f"{hold.describe()} They still count.",
        f"List them with {_format_command('pull --held', signals)}. If they were really deleted, "
        f"run {_format_command('pull --confirm', signals)}. If not, pull those days again.",
        action="confirm",
    )


def _check_refusals(signals: ConnectorSignals) -> Diagnosis | None:
    refusals = signals.refusals
    if not (refusals.is_unproven or refusals.is_overdue):
        return None
    # Refusals may be a stranger's, so they fail only a feed that has not been seen to work.
    status = Health.FAILING if refusals.is_unproven and not refusals.has_other_feed else Health.STALE
    since = f"since {_format_utc(signals.last_webhook)}" if signals.last_webhook else "yet"
    if refusals.too_large > refusals.wrong_secret:
        cause = f"{format_count(refusals.too_large, 'webhook')} refused as too large, and none accepted {since}."
        remedy = "Have the sender send fewer records at a time, or raise SALESLEDGER_MAX_WEBHOOK_BYTES."
    else:
        cause = (
            f"{format_count(refusals.wrong_secret, 'webhook')} refused for a wrong secret, and none accepted {since}."
        )
        remedy = "Set the connector's webhook_secret to the one that the vendor signs with."
    return Diagnosis(status, cause, f"{remedy} Then resend, pull or import the sales that were missed.")


def _check_paused(signals: ConnectorSignals) -> Diagnosis | None:
    if not (signals.connector.paused and can_pull(signals.connector)) or signals.backfill_job:
        return None
    return Diagnosis(
        Health.STALE,
        "Its scheduled pulls are paused, so new sales and refunds may be missing.",
        "Resume them on the connector's page, or set its `paused` to false.",
        is_expected=True,
    )


def _check_never_pulled(signals: ConnectorSignals) -> Diagnosis | None:
    pulls = signals.pulls
    has_begun = pulls.cursor or pulls.history_from or pulls.metrics_from or pulls.succeeded_at
    if has_begun or not can_pull(signals.connector) or any(isinstance(job.task, PullTask) for job in signals.jobs):
        return None
    every = signals.connector.pull_every
    schedule = f" A running service starts one within {format_count(every, 'minute')}." if every else ""
    return Diagnosis(
        Health.STALE,
        "It has credentials, and has never been pulled, so its history is missing.",
        f"Start a pull with {_format_command('pull', signals)}.{schedule}",
        is_expected=True,
    )


def _check_silence(signals: ConnectorSignals) -> Diagnosis | None:
    if signals.silence is None:
        return None
    since, usual_gap, is_of_sales = signals.silence
    usual = format_count(math.ceil(usual_gap / timedelta(hours=1)), "hour")
    if is_of_sales:
        what = "sale"
        remedy = "If the account is still selling, check that its credentials see the new orders."
    else:
        what = "webhook"
        remedy = "Check at the vendor that the webhook still exists. Then pull or import the days that were missed."
    cause = f"No {what} has come since {_format_utc(since)}. It is seldom quiet for over {usual}."
    return Diagnosis(Health.STALE, cause, remedy)


def _check_delays(signals: ConnectorSignals, now: datetime) -> Diagnosis | None:
    connector = signals.connector
    pulls = signals.pulls
    if pulls.wait_until and now < pulls.wait_until:
        return Diagnosis(Health.STALE, f"The vendor asked for a pause until {_format_utc(pulls.wait_until)}.", "Wait.")
    remedy = "Check that `salesledger serve` or a worker is running, and that it can reach Redis and ClickHouse."
    waiting = [signals.backlog.oldest] if signals.backlog else []
    waiting += [job.created_at for job in signals.jobs[:1] if job.status is JobStatus.QUEUED]
    if waiting and now - min(waiting) > _MAX_WAIT:
        return Diagnosis(Health.STALE, f"Work has been waiting since {_format_utc(min(waiting))}.", remedy)
    last = pulls.cursor or pulls.metrics_read_at or connector.created_at
    every = timedelta(minutes=connector.pull_every)
    if every and can_pull(connector) and now - last > _MAX_MISSED_PULLS * every:
        return Diagnosis(Health.STALE, f"Changes since {_format_utc(last)} have not been pulled.", remedy)
    return None


def _format_command(name: str, signals: ConnectorSignals) -> str:
    return f"`salesledger {name} --client {signals.connector.client} --connector {signals.connector.name}`"


def _format_utc(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M} UTC"
