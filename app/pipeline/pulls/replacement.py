"""Removing the records that a whole read of a range lacked, or holding their removal until someone confirms it."""

from collections.abc import Generator, Sequence
from datetime import date

from msgspec.structs import replace

from app.connectors.base import rows
from app.connectors.base.contract import Accepted, IngestSource
from app.connectors.base.http import VendorError
from app.ledger.date_ranges import DateRange
from app.ledger.models import Feed, get_rows
from app.ledger.money import quantize_for_display
from app.pipeline.pulls.context import PullContext, add_write_result, write_outcomes
from app.pipeline.pulls.http_client import get_pull_spec
from app.pipeline.writer.writer import build_source
from app.store.tables.jobs import Job, PullTask
from app.store.tables.missing_records import MissingSets
from app.store.tables.pull_states import HeldRemoval

_ALWAYS_ALLOWED_ROWS = 10
_ALLOWED_SHARE = 1 / 5
_MOST_NAMED = 5


def remove_missing_records(
    context: PullContext, job: Job, task: PullTask, days: DateRange
) -> Generator[Job, None, Job]:
    """Remove what the slices of a range found missing.

    If anything suggests that the vendor's listing was incomplete, the whole removal is held until someone confirms it.
    """
    if task.began_at is None:
        return job
    missing_records = context.store.missing_records(context.address)
    missing = MissingSets(task.missing_sets, task.began_at)
    source = build_source(context.store, context.address, Feed.PULL, job.id, task.began_at)

    is_confirmed = bool(task.confirmed_hold) and missing_records.is_within_hold(missing, task.confirmed_hold)
    if not is_confirmed and not task.records:
        return _handle_empty_listing(context, job, missing, days)

    reasons = [] if is_confirmed else _find_reasons_to_hold(context, source, task, missing, days)
    if reasons:
        hold = _make_hold(context, source, missing, days, reasons)
        context.update_state(hold=hold)
        return _warn_of_hold(job, hold)

    job = yield from _remove(context, job, source, missing)
    if context.state.hold:
        nothing_new = missing._replace(sets=())
        context.update_state(hold=_make_hold(context, source, nothing_new, days, context.state.hold.reasons))
    return job


def _handle_empty_listing(context: PullContext, job: Job, missing: MissingSets, days: DateRange) -> Job:
    """End a read that listed nothing at all. It fails if the ledger has rows there that are not already held."""
    missing_records = context.store.missing_records(context.address)
    hold = context.state.hold
    if hold and missing.sets and missing_records.is_within_hold(missing, hold.id):
        return _warn_of_hold(job, hold)
    if missing.sets and missing_records.count_real_rows(missing):
        raise VendorError(
            f"The vendor lists nothing from {days.first} to {days.last}, where the ledger has sales.",
            "Nothing was removed. Check that the credentials see the whole account, or pull a wider range.",
        )
    return job


def _find_reasons_to_hold(
    context: PullContext, source: IngestSource, task: PullTask, missing: MissingSets, days: DateRange
) -> list[str]:
    """Give a sentence for each reason why this removal needs a confirmation."""
    if not missing.sets:
        return []
    reasons = []
    if task.empty_days:
        reasons.append(f"It lists nothing at all for {_name_some(task.empty_days)}.")
    if task.vanished_campaigns:
        key = get_pull_spec(context.connector).campaign_key
        reasons.append(f"Everything with {key} {_name_some(task.vanished_campaigns)} has vanished from some days.")
    missing_rows = context.store.missing_records(context.address).count_real_rows(missing)
    stored_rows = context.store.sales(context.address).count_listed(*days.get_bounds(source.zone))
    if missing_rows > max(stored_rows * _ALLOWED_SHARE, _ALWAYS_ALLOWED_ROWS):
        reasons.append(f"It lacks {missing_rows:,} of the {stored_rows:,} rows from {days.first} to {days.last}.")
    return reasons


def _make_hold(
    context: PullContext, source: IngestSource, missing: MissingSets, days: DateRange, reasons: Sequence[str]
) -> HeldRemoval | None:
    """Make the hold that follows a read: what is missing, and what was already held outside the days read."""
    missing_records = context.store.missing_records(context.address)
    earlier = context.state.hold
    hold_id = missing_records.save_hold(
        source.delivery_id, missing, earlier.id if earlier else "", *days.get_bounds(source.zone)
    )
    totals = missing_records.sum_hold(hold_id)
    times = [at for total in totals for at in (total.first_listed_at, total.last_listed_at) if at]
    held_days = [at.astimezone(source.zone).date() for at in times]

    # A hold made by an earlier release has only a range of days, and no list of records. It stays until all of those
    # days have been read again.
    if earlier and not earlier.id and not (days.first <= earlier.first and earlier.last <= days.last):
        if not held_days:
            return earlier
        held_days += [earlier.first, earlier.last]
    if not held_days:
        return None
    return HeldRemoval(
        first=min(held_days),
        last=max(held_days),
        rows=sum(total.rows for total in totals),
        id=hold_id,
        amounts={total.currency: quantize_for_display(total.amount, total.currency) for total in totals},
        reasons=tuple(reasons),
    )


def _remove(context: PullContext, job: Job, source: IngestSource, missing: MissingSets) -> Generator[Job, None, Job]:
    """Remove the missing records a page at a time, and count each page in the job."""
    for page in context.store.missing_records(context.address).read_pages(missing):
        with context.borrow_writer() as writer:
            context.lease.check()
            stored = get_rows(writer.sales.read_orders({record.order_id for record in page}))
            # The read could not have listed what arrived after it began, so that stays.
            older = {
                (row.order_id, row.record_id)
                for row in stored
                if not row.removed and row.received_at < missing.began_at
            }
            removals = [
                Accepted(rows.build_removal(rows.build_base_row(source, record.order_id, record.record_id)))
                for record in page
                if (record.order_id, record.record_id) in older
            ]
            job = add_write_result(job, job.done, write_outcomes(writer, source, removals))
        yield job
    return job


def _warn_of_hold(job: Job, hold: HeldRemoval | None) -> Job:
    if hold is None:
        return job
    return replace(job, warnings=[*job.warnings, f"{hold.describe()} Their removal is held."])


def _name_some(values: Sequence[date | str]) -> str:
    named = ", ".join(map(str, values[:_MOST_NAMED]))
    others = len(values) - _MOST_NAMED
    return f"{named} and {others:,} more" if others > 0 else named
