"""Changes: why the lifecycle report is not what it was at an earlier time."""

from datetime import UTC, datetime
from decimal import Decimal
from typing import Annotated

import msgspec
from pydantic import BaseModel, Field

from app.errors import Invalid
from app.ledger.accounts import Client
from app.ledger.models import TransactionClass
from app.ledger.money import ZERO, quantize_for_display
from app.ledger.times import FIRST_YEAR
from app.reports.changes.causes import MEANINGS, Cause
from app.reports.changes.past_ledger import log_began
from app.reports.changes.queries import Comparison, Sum
from app.reports.changes.rows import Change, change_of
from app.reports.common.envelope import Scoped, scoped
from app.reports.common.formatting import counted, money, time_of
from app.reports.common.measures import Measures
from app.reports.common.scope import Scope
from app.reports.common.types import Money
from app.reports.health.report import ClientHealth, warnings_of
from app.reports.lifecycle import RefundBasis
from app.reports.transactions.report import RowFilters
from app.store.clickhouse.client import Database

Position = tuple[Annotated[datetime, msgspec.Meta(tz=True)], Annotated[int, msgspec.Meta(ge=0, le=10**12)]]
"""The moment of the first page, so that every page tells of the same changes; and how many have been listed."""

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
    note: str = (
        "Both totals are over today's connectors, in today's time zone: "
        "a connector whose role has changed since is in both or in neither. Amounts include tax and shipping."
    )
    totals: Totals
    by_class: list[ByClass]
    by_cause: list[ByCause]
    warnings: list[str]
    items: list[Change] = Field(description="The largest difference first.")
    next_cursor: str | None = None
    next_position: Position | None = Field(exclude=True)


def moment_of(text: str, client: Client) -> datetime:
    """A time, in the client's zone unless it has an offset. A date is the start of that day."""
    try:
        moment = datetime.fromisoformat(text.upper())
    except ValueError:
        raise Invalid(
            "since is not a date or a time. Write it like 2026-04-01, 2026-04-01T09:30 or 2026-04-01T13:30:00Z. "
            "In an address, the + of an offset is %2B."
        ) from None
    return moment if moment.tzinfo else moment.replace(tzinfo=client.zone)


def changes(
    db: Database,
    scope: Scope,
    health: ClientHealth,
    since: datetime,
    filters: RowFilters,
    basis: RefundBasis = "event",
    position: Position | None = None,
    limit: int = 100,
) -> Changes:
    present = db.read_clock()
    warnings = warnings_of(health, scope)
    if since > present:
        warnings.append("since is in the future, so nothing has changed since then.")
    until, offset = position or (present, 0)
    since = min(max(since, _EARLIEST), present).astimezone(UTC)
    until = min(max(until, since), present).astimezone(UTC)
    began = log_began(db, scope)
    if began and since < began:
        raise Invalid(
            "These sales were stored before changes were recorded, so what they were then is not known. "
            f"The earliest time to ask about is {began:%Y-%m-%dT%H:%M:%S.%fZ}."
        )

    comparison = Comparison(db, scope, filters, basis, since, until)
    totals, sums, adds_up = _read(comparison)
    rows = sum(one.rows for one in sums)
    pairs = comparison.pairs(offset, limit) if offset < rows else []
    return Changes(
        **scoped(scope),
        since=since,
        until=until,
        refund_basis=basis,
        summary=_summary(scope, since, totals, rows),
        totals=totals,
        by_class=_by_class(sums, scope.currency),
        by_cause=_by_cause(sums, scope.currency),
        warnings=warnings if adds_up else [*warnings, _UNSETTLED],
        items=[change_of(pair, scope) for pair in pairs],
        next_position=(until, offset + limit) if offset + limit < rows else None,
    )


def _read(comparison: Comparison) -> tuple[Totals, list[Sum], bool]:
    """The totals, the changes, and whether they agree. A write that began before `until` can land between two reads."""
    for _ in range(_READS):
        then = comparison.totals("since")
        now = comparison.totals("until")
        sums = comparison.sums()
        adds_up = now.net_revenue - then.net_revenue == sum(one.new_amount - one.old_amount for one in sums)
        if adds_up:
            break
    return Totals(then=then, now=now, difference=_difference(then, now, comparison.scope.currency)), sums, adds_up


def _difference(then: Measures, now: Measures, currency: str) -> Measures:
    steps = {name: None if None in (value, was := getattr(then, name)) else value - was for name, value in now}
    amounts = {name: quantize_for_display(step, currency) for name, step in steps.items() if isinstance(step, Decimal)}
    rates = {name: round(step, 6) for name, step in steps.items() if isinstance(step, float)}
    return Measures.model_validate(steps | amounts | rates)


def _by_class(sums: list[Sum], currency: str) -> list[ByClass]:
    moves = [(one.new_class, one.rows, one.new_amount) for one in sums]
    moves += [(one.old_class, -one.rows, -one.old_amount) for one in sums]
    return [
        ByClass(
            transaction_class=name,
            rows=sum(rows for _, rows, _ in found),
            difference=quantize_for_display(sum((amount for *_, amount in found), ZERO), currency),
        )
        for name in TransactionClass
        if (found := [move for move in moves if move[0] is name])
    ]


def _by_cause(sums: list[Sum], currency: str) -> list[ByCause]:
    return [
        ByCause(
            cause=cause,
            meaning=meaning,
            rows=sum(one.rows for one in found),
            difference=quantize_for_display(sum((one.new_amount - one.old_amount for one in found), ZERO), currency),
        )
        for cause, meaning in MEANINGS.items()
        if (found := [one for one in sums if one.cause is cause])
    ]


def _summary(scope: Scope, since: datetime, totals: Totals, rows: int) -> str:
    then, now, step = (money(measures.net_revenue, scope.currency) for _, measures in totals)
    when = time_of(since, scope.client.zone)
    if not rows:
        return f"No row has changed since {when}. Net revenue is {now}."
    return f"Net revenue was {then} at {when}, and is {now} now: a difference of {step}, from {counted(rows, 'row')}."
