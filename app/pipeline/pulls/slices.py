"""Reading one slice of a range of days, and finding the stored records that the vendor no longer lists in it."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, date, datetime, timedelta, tzinfo
from typing import NamedTuple

from msgspec.structs import replace

from app.connectors import get_reread_id
from app.connectors.base.contract import Accepted, IngestSource, Outcome, Rejected
from app.ledger.date_ranges import DateRange
from app.pipeline.pulls.context import LISTING_LAG, PullContext, add_write_result
from app.pipeline.pulls.http_client import get_pull_spec
from app.store.tables.jobs import Job, PullTask
from app.store.tables.missing_records import StoredRecord, StoredRecordDetails

_MOST_DAYS = 64
_SLICE_RECORDS = 50_000
_SLICE_TIME = timedelta(seconds=15)
_FASTEST_GROWTH = 4


class VendorListing:
    """The records that a vendor has listed for one slice, over one or more reads."""

    def __init__(self) -> None:
        self.count = 0
        self._records: set[tuple[str, str]] = set()
        self._unreadable_orders: set[str] = set()

    def track(self, outcomes: Iterable[Outcome]) -> Iterator[Outcome]:
        """Remember each outcome as it passes."""
        for outcome in outcomes:
            self.count += 1
            if isinstance(outcome, Accepted):
                self._records.add((outcome.row.order_id, outcome.row.record_id))
            elif isinstance(outcome, Rejected):
                self._unreadable_orders.add(outcome.order_id)
            yield outcome

    def skip_known(self, outcomes: Iterable[Outcome]) -> Iterator[Outcome]:
        """Leave out what an earlier read gave, so that it is not written or counted twice."""
        for outcome in outcomes:
            if isinstance(outcome, Accepted) and (outcome.row.order_id, outcome.row.record_id) in self._records:
                continue
            if isinstance(outcome, Rejected) and outcome.order_id in self._unreadable_orders:
                continue
            yield outcome

    def may_hold(self, record: StoredRecord) -> bool:
        """Tell whether the vendor listed a stored record.

        If a listed record had no readable order id, it could be any stored record, so assume that all were listed.
        """
        if (record.order_id, record.record_id) in self._records:
            return True
        return record.order_id in self._unreadable_orders or "" in self._unreadable_orders


class Vanished(NamedTuple):
    """The days and campaigns that have sales in the ledger, and nothing at all in the vendor's listing."""

    days: set[date]
    campaigns: set[str]


def read_slice(context: PullContext, job: Job, task: PullTask, days: DateRange) -> Job:
    """Write what the vendor lists for some days, and note in the job which stored records it did not list.

    Nothing is removed yet.
    """
    source = context.build_source(job.id)
    start, end = days.get_bounds(source.zone)
    # The very newest records may not be listed yet, though their webhooks have come.
    stored = context.store.sales(context.address).list_records(start, min(end, source.received_at - LISTING_LAG))

    listing = VendorListing()
    result = context.write(source, listing.track(context.api.list_created(source, days)))
    if not listing.count:
        # Some vendors answer "no records" under load. On a first pull, nothing in the ledger would show the loss.
        result = context.write(source, listing.track(context.api.list_created(source, days)))
    job = add_write_result(job, job.done + len(days), result)
    stride = _choose_slice_days(days, listing.count, datetime.now(UTC) - source.received_at)
    task = replace(task, began_at=task.began_at or source.received_at, stride=stride)

    unlisted = {(record.order_id, record.record_id) for record in stored if not listing.may_hold(record)}
    if unlisted:
        job, task = _check_unlisted(context, job, task, source, days, listing, unlisted)
    return replace(job, task=replace(task, records=task.records + listing.count))


def find_vanished(
    missing: Sequence[StoredRecordDetails], present: Sequence[StoredRecordDetails], zone: tzinfo
) -> Vanished:
    """Find the days and campaigns of which sales are missing and no record is present."""
    sales = [record for record in missing if record.is_reportable]
    listed_days = {_get_listed_day(record, zone) for record in present}
    empty_days = {_get_listed_day(record, zone) for record in sales} - listed_days
    # An empty day already explains why its campaigns are gone.
    campaigns = {
        record.campaign for record in sales if record.campaign and _get_listed_day(record, zone) not in empty_days
    }
    return Vanished(empty_days, campaigns - {record.campaign for record in present})


def _check_unlisted(
    context: PullContext,
    job: Job,
    task: PullTask,
    source: IngestSource,
    days: DateRange,
    listing: VendorListing,
    unlisted: set[tuple[str, str]],
) -> tuple[Job, PullTask]:
    """Ask the vendor again for what its listing lacked, and note in the task what is still missing."""
    pull_spec = get_pull_spec(context.connector)
    missing_records = context.store.missing_records(context.address)

    def compare() -> tuple[list[StoredRecordDetails], list[StoredRecordDetails]]:
        stored = missing_records.describe_listed(*days.get_bounds(source.zone), pull_spec.campaign_key)
        present = [record for record in stored if listing.may_hold(record)]
        absent = [record for record in stored if not listing.may_hold(record)]
        return [record for record in absent if (record.order_id, record.record_id) in unlisted], present

    missing, present = compare()
    # An empty reply may be a passing fault, and a deletion between two pages makes a listing skip another record.
    doubted_days = [_get_listed_day(record, source.zone) for record in missing if not record.is_legacy]
    if doubted_days:
        second_read = context.api.list_created(source, DateRange(min(doubted_days), max(doubted_days)))
        job = add_write_result(job, job.done, context.write(source, listing.track(listing.skip_known(second_read))))
        missing, present = compare()

    vanished = find_vanished(missing, present, source.zone)
    if pull_spec.moves_records and not (vanished.days or vanished.campaigns):
        ids = {
            get_reread_id(context.connector, record.order_id, record.record_id)
            for record in missing
            if not record.is_legacy
        }
        looked_up = VendorListing()
        by_id = context.api.reread(source, sorted(ids))
        job = add_write_result(job, job.done, context.write(source, looked_up.track(by_id)))
        missing = [record for record in missing if not looked_up.may_hold(record)]

    if not missing:
        return job, task
    return job, replace(
        task,
        missing_sets=(*task.missing_sets, missing_records.save_set(job.id, missing)),
        empty_days=tuple(sorted({*task.empty_days, *vanished.days})),
        vanished_campaigns=tuple(sorted({*task.vanished_campaigns, *vanished.campaigns})),
    )


def _choose_slice_days(days: DateRange, records: int, elapsed: timedelta) -> int:
    """Choose how many days the next slice holds, so that it is neither too large nor too slow."""
    growth = min(_SLICE_RECORDS / (records + 1), _SLICE_TIME / elapsed, _FASTEST_GROWTH)
    return max(min(int(len(days) * growth), _MOST_DAYS), 1)


def _get_listed_day(record: StoredRecordDetails, zone: tzinfo) -> date:
    return record.listed_at.astimezone(zone).date()
