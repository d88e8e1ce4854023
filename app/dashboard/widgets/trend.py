"""Revenue by class over time, as a table and as the chart that is drawn from it."""

from collections import defaultdict
from datetime import date
from decimal import Decimal
from typing import Any, NamedTuple

from app.dashboard import formatting, periods
from app.dashboard.links import Links
from app.dashboard.page_context import PageContext
from app.dashboard.periods import Period, Step
from app.dashboard.widgets import tables
from app.dashboard.widgets.tables import Cell, Table
from app.reports.common.breakdowns import add_up
from app.reports.tables import REVENUE, REVENUE_CLASSES

MEASURES = [column.field for column in REVENUE]


class Trend(NamedTuple):
    step: Step
    table: Table
    chart: dict[str, Any] | None


def build_trend(context: PageContext) -> Trend:
    """Build the trend from a context that was read with `MEASURES`."""
    days = _choose_days(context)
    step = periods.choose_step(*days) if days else "day"
    shown = (
        total for total in context.days if total.currency == context.scope.currency and context.period.covers(total.day)
    )
    parts = add_up((total.day and periods.get_group_start(total.day, step), total.measures) for total in shown)
    groups = list(periods.split_into_groups(*days, step)) if days and parts else []
    currency = context.scope.currency
    nothing = defaultdict[str, Decimal](Decimal)

    def build_row(title: Cell, measures: dict[str, Any], links: Links) -> list[Cell]:
        of_kinds = (
            tables.money_cell(measures[line.amount_measure], currency, links.rows(transaction_class=line.classes))
            for line in REVENUE_CLASSES
        )
        return [title, *of_kinds, tables.money_cell(measures["net_revenue"], currency, links.rows())]

    rows = [
        build_row(Cell(first, formatting.format_days(first, last)), parts.get(key, nothing), links)
        for key, first, last in groups
        for links in [context.links.with_filters(Period(first, last).query)]
    ]
    ticks = [f"{first:%b %Y}" if step == "month" else f"{first:%b} {first.day}" for _, first, _ in groups]
    series = [(column, kind.title, kind.classes[0]) for column, kind in enumerate(REVENUE_CLASSES, 1)]
    chart = (
        tables.build_chart(rows, ticks, series, currency) | {"totals": [row[-1].text for row in rows]} if rows else None
    )
    if None in parts:
        rows.append(
            build_row(tables.text_cell("Undated"), parts[None], context.links.with_filters({"reason": "undated"}))
        )
    return Trend(step, Table("revenue", [step.capitalize(), *(column.title for column in REVENUE)], rows), chart)


def _choose_days(context: PageContext) -> tuple[date, date] | None:
    """Choose the days to draw: all of a short period, and of a long or open one only as far as there are sales."""
    (start, end) = context.period
    (first, last, _) = context.extent
    if first is None or last is None or (start or first) > last or (end or last) < first:
        return None
    if start and end and periods.choose_step(start, end) == "day":
        return start, end
    return max(start or first, first), min(end or last, last)
