"""What is wrong with a connector, and what to do about it, in plain words."""

import math
from datetime import datetime, timedelta
from enum import StrEnum
from typing import NamedTuple

from app.connectors import can_pull
from app.ledger.accounts import Connector
from app.reports.common.formatting import counted
from app.reports.health.feeds import Refusals, Silence
from app.store.tables.inbox import Backlog
from app.store.tables.jobs import ImportTask, Job, JobStatus, PullKind, PullTask
from app.store.tables.pull_states import PullState
from app.store.tables.reread_queue import RereadCounts
from app.store.tables.snapshots import Series

_PATIENCE = timedelta(minutes=5)
_FILLING = PullKind.HISTORY, PullKind.BACKFILL
_MISSED_PULLS = 3


class Health(StrEnum):
    """Worst first."""

    FAILING = "failing"
    HELD = "held"
    STALE = "stale"
    BACKFILLING = "backfilling"
    OK = "ok"


class Signs(NamedTuple):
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
    def filling(self) -> Job | None:
        """An import or a backfill under way. The daily read only checks what is there."""
        for job in self.jobs:
            if isinstance(job.task, ImportTask) or (isinstance(job.task, PullTask) and job.task.purpose in _FILLING):
                return job
            if (
                isinstance(job.task, PullTask)
                and job.task.purpose is PullKind.METRICS
                and not self.pulls.metrics_read_at
            ):
                return job
        return None


class Diagnosis(NamedTuple):
    status: Health
    cause: str | None = None
    remedy: str | None = None


def diagnose(signs: Signs, now: datetime) -> Diagnosis:
    found = _failing(signs) or _held(signs) or _refusing(signs) or _stale(signs, now)
    if found:
        return found
    job = signs.filling
    if job:
        what = "lines of a file" if isinstance(job.task, ImportTask) else "days"
        so_far = f"{job.done:,} of {job.total:,} {what} have been read." if job.total else f"It is reading {what}."
        return Diagnosis(Health.BACKFILLING, so_far, "Wait for it to finish.")
    return _never_pulled(signs) or _silent(signs) or Diagnosis(Health.OK)


def _failing(signs: Signs) -> Diagnosis | None:
    troubles = dict(signs.pulls.errors)
    is_fault = PullKind.METRICS in troubles and troubles[PullKind.METRICS].is_fault
    if signs.connector.role and signs.pulls.metrics_from is None and not is_fault:
        # Credentials that were made to read sales alone are not broken.
        troubles.pop(PullKind.METRICS, None)
    trouble = next(reversed(troubles.values()), None)
    if trouble:
        return Diagnosis(Health.FAILING, trouble.cause, trouble.remedy)
    if signs.failures:
        return Diagnosis(
            Health.FAILING,
            f"Records that could not be read: {signs.failures:,}.",
            f"See why with {_command('failures', signs)}. Mend them at the source, or add --retry or --dismiss.",
        )
    if signs.rereads.failed:
        return Diagnosis(
            Health.FAILING,
            f"Orders whose details the vendor has not given: {signs.rereads.failed:,}.",
            "They are asked for until it does. If this lasts, check what the credentials may read.",
        )
    return None


def _held(signs: Signs) -> Diagnosis | None:
    hold = signs.pulls.hold
    if hold is None:
        return None
    return Diagnosis(
        Health.HELD,
        f"{hold.describe()} They still count.",
        f"List them with {_command('pull --held', signs)}. If they were really deleted, "
        f"run {_command('pull --confirm', signs)}. If not, pull those days again.",
    )


def _refusing(signs: Signs) -> Diagnosis | None:
    refusals = signs.refusals
    if not (refusals.is_unproven or refusals.is_overdue):
        return None
    # Refusals may be a stranger's, so they fail only a feed that has not been seen to work.
    status = Health.FAILING if refusals.is_unproven and not refusals.has_other_feed else Health.STALE
    since = f"since {_time(signs.last_webhook)}" if signs.last_webhook else "yet"
    if refusals.too_large > refusals.wrong_secret:
        cause = f"{counted(refusals.too_large, 'webhook')} refused as too large, and none accepted {since}."
        remedy = "Have the sender send fewer records at a time, or raise SALESLEDGER_MAX_WEBHOOK_BYTES."
    else:
        cause = f"{counted(refusals.wrong_secret, 'webhook')} refused for a wrong secret, and none accepted {since}."
        remedy = "Set the connector's webhook_secret to the one that the vendor signs with."
    return Diagnosis(status, cause, f"{remedy} Then resend, pull or import the sales that were missed.")


def _never_pulled(signs: Signs) -> Diagnosis | None:
    pulls = signs.pulls
    has_begun = pulls.cursor or pulls.history_from or pulls.metrics_from or pulls.succeeded_at
    if has_begun or not can_pull(signs.connector) or any(isinstance(job.task, PullTask) for job in signs.jobs):
        return None
    every = signs.connector.pull_every
    unasked = f" A running service starts one within {counted(every, 'minute')}." if every else ""
    return Diagnosis(
        Health.STALE,
        "It has credentials, and has never been pulled, so its history is missing.",
        f"Start a pull with {_command('pull', signs)}.{unasked}",
    )


def _silent(signs: Signs) -> Diagnosis | None:
    if signs.silence is None:
        return None
    since, usual_gap, is_of_sales = signs.silence
    what = "sale" if is_of_sales else "webhook"
    usual = counted(math.ceil(usual_gap / timedelta(hours=1)), "hour")
    return Diagnosis(
        Health.STALE,
        f"No {what} has come since {_time(since)}. It is seldom quiet for over {usual}.",
        "If the account is still selling, check that its credentials see the new orders."
        if is_of_sales
        else "Check at the vendor that the webhook still exists. Then pull or import the days that were missed.",
    )


def _stale(signs: Signs, now: datetime) -> Diagnosis | None:
    connector = signs.connector
    pulls = signs.pulls
    if pulls.wait_until and now < pulls.wait_until:
        return Diagnosis(Health.STALE, f"The vendor asked for a pause until {_time(pulls.wait_until)}.", "Wait.")
    remedy = "Check that `salesledger serve` or a worker is running, and that it can reach Redis and ClickHouse."
    waiting = [signs.backlog.oldest] if signs.backlog else []
    waiting += [job.created_at for job in signs.jobs[:1] if job.status is JobStatus.QUEUED]
    if waiting and now - min(waiting) > _PATIENCE:
        return Diagnosis(Health.STALE, f"Work has been waiting since {_time(min(waiting))}.", remedy)
    last = pulls.cursor or pulls.metrics_read_at or connector.created_at
    every = timedelta(minutes=connector.pull_every)
    if every and can_pull(connector) and now - last > _MISSED_PULLS * every:
        return Diagnosis(Health.STALE, f"Changes since {_time(last)} have not been pulled.", remedy)
    return None


def _command(name: str, signs: Signs) -> str:
    return f"`salesledger {name} --client {signs.connector.client} --connector {signs.connector.name}`"


def _time(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M} UTC"
