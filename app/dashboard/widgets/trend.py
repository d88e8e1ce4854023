"""Revenue by class over time, as a table and as the chart that is drawn from it."""

from collections.abc import Iterator, Mapping
from datetime import date
from decimal import Decimal
from typing import Any, NamedTuple

from app.dashboard import formatting, periods
from app.dashboard.links import Links
from app.dashboard.page_context import PageContext
from app.dashboard.periods import Period, Step
from app.dashboard.widgets import tables
from app.dashboard.widgets.tables import Cell, Table
from app.reports.breakdowns import add_up
from app.reports.common.series import get_group_start, split_into_groups
from app.reports.lifecycle import build_lifecycle
from app.reports.tables import REVENUE, REVENUE_CLASSES

MEASURES = [column.field for column in REVENUE]
_NOTHING = dict.fromkeys(MEASURES, Decimal(0))


class _Group(NamedTuple):
    title: Cell
    tick: str
    measures: Mapping[str, Any]
    links: Links


class Trend(NamedTuple):
    step: str
    table: Table
    chart: dict[str, Any] | None


def build_trend(context: PageContext) -> Trend:
    """Build the trend from a context that was read with `MEASURES`. A range of one or two days is shown by hour."""
    days = _choose_days(context)
    step = periods.choose_step(*days) if days else "day"
    currency = context.scope.currency
    shown = (total for total in context.days if total.currency == currency and context.period.covers(total.day))
    parts = add_up((total.day and get_group_start(total.day, step), total.measures) for total in shown)
    is_hourly = days is not None and days == context.period and (days[1] - days[0]).days < 2
    groups: list[_Group] = []
    if days and parts:
        groups += _list_hours(context) if is_hourly else _list_periods(context, parts, step, *days)

    rows = [_build_row(group, currency) for group in groups]
    series = [(column, kind.title, kind.classes[0]) for column, kind in enumerate(REVENUE_CLASSES, 1)]
    chart = tables.build_chart(rows, [group.tick for group in groups], series, currency)
    chart["totals"] = [row[-1].text for row in rows]
    if None in parts:
        undated_links = context.links.with_filters({"reason": "undated"})
        undated = _Group(tables.build_text_cell("Undated"), "", parts[None], undated_links)
        rows.append(_build_row(undated, currency))

    unit = "hour" if is_hourly else step
    table = Table("revenue", [unit.capitalize(), *(column.title for column in REVENUE)], rows)
    return Trend(unit, table, chart if groups else None)


def _list_periods(
    context: PageContext, parts: Mapping[date | None, Mapping[str, Any]], step: Step, start: date, end: date
) -> Iterator[_Group]:
    for key, first, last in split_into_groups(start, end, step):
        title = Cell(first, formatting.format_days(first, last))
        tick = f"{first:%b %Y}" if step == "month" else f"{first:%b} {first.day}"
        yield _Group(title, tick, parts.get(key, _NOTHING), context.links.with_filters(Period(first, last).query))


def _list_hours(context: PageContext) -> Iterator[_Group]:
    report = build_lifecycle(context.store.db, context.scope, context.health, group_by="hour")
    for row in report.rows:
        key = str(row.key)
        links = context.links.with_filters({"hour": key})
        yield _Group(Cell(key, formatting.format_hour(key)), key.partition("T")[2], dict(row), links)


def _build_row(group: _Group, currency: str) -> list[Cell]:
    cells = [group.title]
    for line in REVENUE_CLASSES:
        href = group.links.rows(transaction_class=line.classes)
        cells.append(tables.build_money_cell(group.measures[line.amount_measure], currency, href))
    cells.append(tables.build_money_cell(group.measures["net_revenue"], currency, group.links.rows()))
    return cells


def _choose_days(context: PageContext) -> tuple[date, date] | None:
    """Choose the days to draw: all of a short period, and of a long or open one only as far as there are sales."""
    start, end = context.period
    first, last, _ = context.extent
    if first is None or last is None or (start or first) > last or (end or last) < first:
        return None
    if start and end and periods.choose_step(start, end) == "day":
        return start, end
    return max(start or first, first), min(end or last, last)
