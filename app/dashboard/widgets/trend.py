"""Revenue by class over time, as a table and as the chart that is drawn from it."""

from collections import defaultdict
from datetime import date
from decimal import Decimal
from typing import Any, NamedTuple

from app.dashboard import formatting, periods
from app.dashboard.links import Links
from app.dashboard.page_context import View
from app.dashboard.periods import Period, Step
from app.dashboard.widgets import tables
from app.dashboard.widgets.kpis import KINDS
from app.dashboard.widgets.tables import Cell, Table
from app.reports.common.breakdowns import added

MEASURES = [*(kind.amount for kind in KINDS), "net_revenue"]


class Trend(NamedTuple):
    step: Step
    table: Table
    chart: dict[str, Any] | None


def read(view: View) -> Trend:
    """The view must have been read with `MEASURES`."""
    days = _days(view)
    step = periods.step_for(*days) if days else "day"
    shown = (one for one in view.days if one.currency == view.scope.currency and view.period.holds(one.day))
    parts = added((one.day and periods.key_of(one.day, step), one.measures) for one in shown)
    groups = list(periods.divided(*days, step)) if days and parts else []
    currency = view.scope.currency
    nothing = defaultdict[str, Decimal](Decimal)

    def row(title: Cell, measures: dict[str, Any], links: Links) -> list[Cell]:
        of_kinds = (tables.money(measures[k.amount], currency, links.rows(transaction_class=k.classes)) for k in KINDS)
        return [title, *of_kinds, tables.money(measures["net_revenue"], currency, links.rows())]

    rows = [
        row(Cell(first, formatting.days(first, last)), parts.get(key, nothing), links)
        for key, first, last in groups
        for links in [view.links.during(Period(first, last).query)]
    ]
    ticks = [f"{first:%b %Y}" if step == "month" else f"{first:%b} {first.day}" for _, first, _ in groups]
    series = [(column, kind.title, kind.classes[0]) for column, kind in enumerate(KINDS, 1)]
    chart = tables.chart(rows, ticks, series, currency) | {"totals": [row[-1].text for row in rows]} if rows else None
    if None in parts:
        rows.append(row(tables.text("Undated"), parts[None], view.links.during({"reason": "undated"})))
    return Trend(step, Table("revenue", [step.capitalize(), *(kind.title for kind in KINDS), "Net"], rows), chart)


def _days(view: View) -> tuple[date, date] | None:
    """A short period is drawn whole, and a long or open one only as far as there are sales."""
    (start, end) = view.period
    (first, last, _) = view.extent
    if first is None or last is None or (start or first) > last or (end or last) < first:
        return None
    if start and end and periods.step_for(start, end) == "day":
        return start, end
    return max(start or first, first), min(end or last, last)
