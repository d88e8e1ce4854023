"""Changes: why the lifecycle report is not what it was at an earlier time."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from decimal import Decimal
from typing import Annotated

import msgspec
from pydantic import BaseModel, Field

from app.errors import Invalid
from app.grouping import group_by_key
from app.ledger.accounts import Client
from app.ledger.models import TransactionClass
from app.ledger.money import ZERO, quantize_for_display
from app.ledger.times import FIRST_YEAR
from app.messages import format_count
from app.reports.changes.causes import CAUSE_MEANINGS, Cause
from app.reports.changes.past_ledger import find_log_start
from app.reports.changes.queries import DiffTotal, LedgerDiff
from app.reports.changes.rows import Change, build_change, summarize_change
from app.reports.common.envelope import Scoped, build_scoped_fields
from app.reports.common.formatting import format_money, format_time
from app.reports.common.measures import Measures
from app.reports.common.scope import Scope
from app.reports.common.types import Money
from app.reports.health.report import ClientHealth, list_warnings
from app.reports.lifecycle import RefundBasis
from app.reports.tables import Row
from app.reports.transactions.filters import RowFilters
from app.store.clickhouse.client import Database

ChangesPosition = tuple[Annotated[datetime, msgspec.Meta(tz=True)], Annotated[int, msgspec.Meta(ge=0, le=10**12)]]
"""The moment of the first page, so that every page lists the same changes, and how many have been listed."""

_EARLIEST = datetime(FIRST_YEAR, 1, 1, tzinfo=UTC)
_READS = 3
_UNSETTLED = (
    "These changes do not add up to the difference, because a write is under way or was interrupted. "
    "Ask again once Sync Health shows nothing pending."
)


class Totals(BaseModel):
    then: Measures
    now: Measures
    difference: Measures


class ByClass(BaseModel):
    transaction_class: TransactionClass
    rows: int = Field(description="How many more rows it has.")
    difference: Money


class ByCause(BaseModel):
    cause: Cause
    meaning: str
    rows: int
    difference: Money


class Changes(Scoped):
    since: datetime
    until: datetime = Field(description="When the first page was read.")
    refund_basis: RefundBasis
    summary: str
    note: str = "Each total has the roles and the time zone of its moment. Amounts include tax and shipping."
    totals: Totals
    by_class: list[ByClass]
    by_cause: list[ByCause]
    warnings: list[str]
    items: list[Change] = Field(description="The largest difference first.")
    next_cursor: str | None = None
    next_position: ChangesPosition | None = Field(exclude=True)


def parse_since(text: str, client: Client) -> datetime:
    """Parse a time, which is in the client's zone unless it has an offset. A date means the start of that day."""
    try:
        moment = datetime.fromisoformat(text.upper())
    except ValueError:
        raise Invalid(
            "since is not a date or a time. Write it like 2026-04-01, 2026-04-01T09:30 or 2026-04-01T13:30:00Z. "
            "In an address, the + of an offset is %2B."
        ) from None
    return moment if moment.tzinfo else moment.replace(tzinfo=client.zone)


def build_changes(
    db: Database,
    scope: Scope,
    health: ClientHealth,
    since: datetime,
    filters: RowFilters,
    basis: RefundBasis = "event",
    position: ChangesPosition | None = None,
    limit: int = 100,
) -> Changes:
    """Build the report on what has changed since a time."""
    present = db.read_clock()
    warnings = list_warnings(health, scope)
    if since > present:
        warnings.append("since is in the future, so nothing has changed since then.")
    until, offset = position or (present, 0)
    since = min(max(since, _EARLIEST), present).astimezone(UTC)
    until = min(max(until, since), present).astimezone(UTC)
    comparison = LedgerDiff(db, scope, filters, basis, since, until)
    began = find_log_start(db, comparison.both_scopes)
    if began and since < began:
        raise Invalid(
            "These sales were stored before changes were recorded, so what they were then is not known. "
            f"The earliest time to ask about is {began:%Y-%m-%dT%H:%M:%S.%fZ}."
        )

    # Planning these queries takes a third of their time and uses one core, so they run side by side.
    with ThreadPoolExecutor(2) as pool:
        listing = pool.submit(comparison.list_diffs, offset, limit)
        totals, sums, adds_up = _read_totals(comparison, pool)
    rows = sum(total.rows for total in sums)

    return Changes(
        **build_scoped_fields(scope),
        since=since,
        until=until,
        refund_basis=basis,
        summary=_summarize(scope, since, totals, rows),
        totals=totals,
        by_class=_sum_by_class(sums, scope.currency),
        by_cause=_sum_by_cause(sums, scope.currency),
        warnings=warnings if adds_up else [*warnings, _UNSETTLED],
        items=[build_change(diff, scope) for diff in listing.result()],
        next_position=(until, offset + limit) if offset + limit < rows else None,
    )


def stream_changes(db: Database, scope: Scope, report: Changes, filters: RowFilters) -> Iterator[list[Row]]:
    """Summarize all of a report's changes, some at a time."""
    comparison = LedgerDiff(db, scope, filters, report.refund_basis, report.since, report.until)
    for diffs in comparison.stream_diffs():
        yield [summarize_change(diff, scope) for diff in diffs]


def _read_totals(comparison: LedgerDiff, pool: ThreadPoolExecutor) -> tuple[Totals, list[DiffTotal], bool]:
    """Read the totals and the changes, and tell whether they agree.

    A write that began before `until` can land between two queries, so they are read again if they do not.
    """
    for _ in range(_READS):
        reading = pool.submit(comparison.read_totals, "since")
        summing = pool.submit(comparison.sum_diffs)
        now = comparison.read_totals("until")
        then = reading.result()
        sums = summing.result()
        adds_up = now.net_revenue - then.net_revenue == sum(total.new_amount - total.old_amount for total in sums)
        if adds_up:
            break
    return (
        Totals(then=then, now=now, difference=_subtract_measures(then, now, comparison.scope.currency)),
        sums,
        adds_up,
    )


def _subtract_measures(then: Measures, now: Measures, currency: str) -> Measures:
    before = dict(then)
    steps = {name: None if None in (value, before[name]) else value - before[name] for name, value in now}
    amounts = {name: quantize_for_display(step, currency) for name, step in steps.items() if isinstance(step, Decimal)}
    rates = {name: round(step, 6) for name, step in steps.items() if isinstance(step, float)}
    return Measures.model_validate(steps | amounts | rates)


def _sum_by_class(sums: list[DiffTotal], currency: str) -> list[ByClass]:
    moves = [(total.new_class, total.rows, total.new_amount) for total in sums]
    moves += [(total.old_class, -total.rows, -total.old_amount) for total in sums]
    by_class = group_by_key((name, (rows, amount)) for name, rows, amount in moves)
    return [
        ByClass(
            transaction_class=name,
            rows=sum(rows for rows, _ in by_class[name]),
            difference=quantize_for_display(sum((amount for _, amount in by_class[name]), ZERO), currency),
        )
        for name in TransactionClass
        if name in by_class
    ]


def _sum_by_cause(sums: list[DiffTotal], currency: str) -> list[ByCause]:
    by_cause = group_by_key((total.cause, total) for total in sums)
    return [
        ByCause(
            cause=cause,
            meaning=meaning,
            rows=sum(total.rows for total in by_cause[cause]),
            difference=quantize_for_display(
                sum((total.new_amount - total.old_amount for total in by_cause[cause]), ZERO), currency
            ),
        )
        for cause, meaning in CAUSE_MEANINGS.items()
        if cause in by_cause
    ]


def _summarize(scope: Scope, since: datetime, totals: Totals, rows: int) -> str:
    then, now, step = (format_money(measures.net_revenue, scope.currency) for _, measures in totals)
    when = format_time(since, scope.client.zone)
    if not rows:
        return f"No row has changed since {when}. Net revenue is {now}."
    return (
        f"Net revenue was {then} at {when}, and is {now} now: a difference of {step}, from {format_count(rows, 'row')}."
    )
