"""The cohorts report as heat tables and as curves."""

from collections.abc import Callable, Sequence
from decimal import Decimal
from math import ceil
from typing import Any

from app.dashboard import formatting
from app.dashboard.links import Links
from app.dashboard.page_context import PageContext
from app.dashboard.widgets import tables
from app.dashboard.widgets.checkouts import build_key_cell
from app.dashboard.widgets.tables import Cell, Table
from app.ledger.models import TransactionClass
from app.reports.cohorts.report import Cohort, CohortMeasures, Cohorts
from app.reports.cohorts.sql import AGES
from app.reports.common.groups import TIME_GROUPS
from app.reports.tables import COHORT_COSTS

_CURVES = 6
_CYCLES = 12
_SHADES = 6
_TOO_YOUNG = Cell(None, "", is_number=True)


class CohortTables:
    def __init__(self, context: PageContext, report: Cohorts) -> None:
        self._context = context
        self._report = report
        self._has_spend = any(row.spend is not None for row in report.rows)

    def build_values(self) -> Table:
        costs = [column.title for column in COHORT_COSTS] if self._has_spend else []
        return self._build_table("value", [*(f"Day {age}" for age in AGES), *costs], len(AGES), self._list_values)

    def build_repeats(self) -> Table:
        def list_cells(cohort: CohortMeasures, links: Links) -> list[Cell]:
            return [
                _TOO_YOUNG
                if age.repeat_share is None
                else tables.build_rate_cell(age.repeat_share, links.rows(age=age.days))
                for age in cohort.ltv[1:]
            ]

        return self._build_table("repeats", [f"By day {age}" for age in AGES[1:]], len(AGES) - 1, list_cells)

    def build_retention(self) -> Table:
        """Build the table of rebill cycles. It has no rows if nobody was ever billed again."""
        last = max((cycle.cycle for cycle in self._report.totals.rebills if cycle.billed), default=0)
        numbers = range(1, min(last, _CYCLES) + 1)

        def list_cells(cohort: CohortMeasures, links: Links) -> list[Cell]:
            href = links.rows(transaction_class=TransactionClass.REBILL)
            cells = {}
            for cycle in cohort.rebills:
                cell = tables.build_rate_cell(cycle.rate or 0.0, href)
                cells[cycle.cycle] = cell.with_changes(note=f"{cycle.billed:,} of {cycle.due:,}")
            return [cells.get(number, _TOO_YOUNG) for number in numbers]

        if not numbers:
            return Table("retention", (), ())
        return self._build_table("retention", [f"Cycle {number}" for number in numbers], len(numbers), list_cells)

    def build_curves(self) -> dict[str, Any] | None:
        """Build the chart of the largest cohorts, or of periods spread over the range, that have lived 30 days."""
        drawn = [row for row in self._report.rows if row.ltv[1].customers]
        if self._report.group_by in TIME_GROUPS:
            stride = ceil(len(drawn) / _CURVES) or 1
            drawn = drawn[::stride]
        series = [
            {
                "title": self._build_label(row).text,
                "tone": f"curve-{number}",
                "points": [
                    {"days": age, "value": str(cell.value), "text": cell.text, "href": cell.href}
                    for age, cell in zip(AGES, self._list_values(row, self._build_links(row)), strict=False)
                    if cell.value is not None
                ],
            }
            for number, row in enumerate(drawn[:_CURVES], 1)
        ]
        return {"currency": self._report.currency, "ages": AGES, "series": series} if series else None

    def _build_table(
        self, name: str, titles: Sequence[str], shaded: int, list_cells: Callable[[CohortMeasures, Links], list[Cell]]
    ) -> Table:
        """Build a table with a row for each cohort. The first `shaded` of its own columns are coloured by value."""

        def build_start(label: Cell, cohort: CohortMeasures, links: Links) -> list[Cell]:
            return [label, tables.build_number_cell(cohort.customers, links.rows())]

        cohorts = self._report.rows
        measure_cells = [list_cells(cohort, self._build_links(cohort)) for cohort in cohorts]
        values = [
            cell.value for row in measure_cells for cell in row[:shaded] if isinstance(cell.value, Decimal | float)
        ]
        scale = float(min(values, default=0)), float(max(values, default=0))
        rows = [
            [
                *build_start(self._build_label(cohort), cohort, self._build_links(cohort)),
                *(_shade(cell, *scale) for cell in cells[:shaded]),
                *cells[shaded:],
            ]
            for cohort, cells in zip(cohorts, measure_cells, strict=True)
        ]
        totals = self._report.totals
        everyone = self._context.links.with_filters({"cohort": "all"})
        total = [*build_start(tables.build_text_cell("All"), totals, everyone), *list_cells(totals, everyone)]
        return Table(name, [formatting.name_group(self._report.group_by), "Customers", *titles], rows, total)

    def _list_values(self, cohort: CohortMeasures, links: Links) -> list[Cell]:
        currency = self._report.currency
        values = []
        for age in cohort.ltv:
            if age.per_customer is None:
                values.append(_TOO_YOUNG)
                continue
            cell = tables.build_money_cell(age.per_customer, currency, links.rows(age=age.days))
            note = f"of {age.customers:,}" if age.customers < cohort.customers else None
            values.append(cell.with_changes(note=note))
        if not self._has_spend:
            return values
        costs = tables.build_cells(COHORT_COSTS, dict(cohort, currency=currency), self._context.zone)
        if cohort.payback_days is not None:
            costs["payback_days"] = costs["payback_days"].with_changes(text=f"By day {cohort.payback_days}")
        elif cohort.cac is not None:
            costs["payback_days"] = Cell(None, "Not yet", is_number=True)
        return [*values, *costs.values()]

    def _build_label(self, cohort: Cohort) -> Cell:
        return build_key_cell(self._report.group_by, cohort.key, cohort.name)

    def _build_links(self, cohort: Cohort) -> Links:
        return self._context.links.with_filters({"cohort": f"{self._report.group_by}:{cohort.key or ''}"})


def _shade(cell: Cell, lowest: float, highest: float) -> Cell:
    if not isinstance(cell.value, Decimal | float) or lowest == highest:
        return cell
    return cell.with_changes(shade=1 + round((float(cell.value) - lowest) / (highest - lowest) * (_SHADES - 1)))
