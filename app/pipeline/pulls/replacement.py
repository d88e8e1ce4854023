"""Removing what a whole read of a range lacked. It is the only way in which a pull takes money out."""

from collections.abc import Iterable
from datetime import datetime

from msgspec.structs import replace

from app.connectors import rows
from app.connectors.contract import Accepted, Days, Source
from app.connectors.http import VendorError
from app.ledger.row import Feed, Row, rows_of
from app.pipeline.failures import Batch
from app.pipeline.jobs import advanced
from app.pipeline.pulls.session import Session
from app.pipeline.writer import source_of
from app.store.absences import Listed
from app.store.jobs import Job, Pull
from app.store.pulls import Hold

_ALWAYS_ALLOWED = 10


def replace_window(session: Session, job: Job, task: Pull, days: Days) -> Job:
    absences = session.store.absences(job.id)
    absent = absences.real_rows()
    if not task.records or task.began_at is None:
        if absent:
            raise VendorError(
                f"The vendor lists nothing from {days.first} to {days.last}, where the ledger has sales.",
                "Nothing was removed. Check that the credentials see the whole account, or pull a wider range.",
            )
        return job

    source = source_of(session.store, session.address, Feed.PULL, job.id, task.began_at)
    in_range = session.store.sales(session.address).count_listed(*days.bounds(source.zone)) if absent else 0
    hold = session.state.hold
    if hold and days.first <= hold.first and hold.last <= days.last:
        hold = None
    if absent > max(in_range / 5, _ALWAYS_ALLOWED, task.allowed_rows):
        session.note(hold=_joined(Hold(days.first, days.last, absent), hold))
        warning = (
            f"The vendor no longer lists {absent:,} of the {in_range:,} rows in these days. Their removal is held."
        )
        return replace(job, warnings=[*job.warnings, warning])

    for page in absences.pages():
        with session.writing() as writer:
            session.lease.check()
            stored = rows_of(writer.sales.of_orders({record.order_id for record in page}))
            removals = _removals(source, page, stored, task.began_at)
            job = advanced(job, job.done, writer.apply([Batch(source, Feed.PULL, removals)]))
    session.note(hold=hold)
    return job


def _removals(source: Source, absent: list[Listed], stored: Iterable[Row], began_at: datetime) -> list[Accepted]:
    """The read could not have listed what arrived after it began, so that stays."""
    older = {(row.order_id, row.record_id) for row in stored if not row.removed and row.received_at < began_at}
    return [
        Accepted(rows.removal(rows.blank(source, record.order_id, record.record_id)))
        for record in absent
        if (record.order_id, record.record_id) in older
    ]


def _joined(new: Hold, old: Hold | None) -> Hold:
    if old is None:
        return new
    is_apart = new.last < old.first or old.last < new.first
    count = new.rows + old.rows if is_apart else max(new.rows, old.rows)
    return Hold(min(new.first, old.first), max(new.last, old.last), count)
