"""The funnels report as a table, with a link from each figure to its rows."""

from collections.abc import Sequence
from datetime import date

from app.dashboard import formatting
from app.dashboard.page_context import PageContext
from app.dashboard.widgets import tables
from app.dashboard.widgets.tables import Cell, Table
from app.ledger.models import TransactionClass
from app.reports.checkouts.funnels import FunnelMeasures, FunnelRow, Funnels
from app.reports.tables import FUNNELS, INITIAL, UPSELLS


def build_funnels_table(name: str, context: PageContext, report: Funnels) -> Table:
    most = max((row.aov_net or 0 for row in report.rows), default=0)
    rows = []
    for row in report.rows:
        pairs = list(zip(report.group_by, row.keys, strict=True))
        cells = build_measure_cells(context, row, [f"{group}:{key or ''}" for group, key in pairs])
        cells["take_rate"] = cells["take_rate"].with_changes(tone=_judge_take_rate(row, report.totals))
        if most > 0:
            cells["aov_net"] = cells["aov_net"].with_changes(share=float(max(row.aov_net or 0, 0) / most))
        rows.append([*(build_key_cell(group, key, row.name) for group, key in pairs), *cells.values()])

    titles = [*map(formatting.name_group, report.group_by), *(column.title for column in FUNNELS)]
    labels = [tables.build_text_cell("All"), *(tables.build_text_cell(None) for _ in report.group_by[1:])]
    return Table(name, titles, rows, [*labels, *build_measure_cells(context, report.totals, ["all"]).values()])


def build_measure_cells(context: PageContext, measures: FunnelMeasures, checkout: Sequence[str]) -> dict[str, Cell]:
    links = context.links.with_filters({"checkout": checkout})
    cells = tables.build_cells(
        FUNNELS,
        measures.model_dump() | {"currency": context.scope.currency},
        context.zone,
        checkouts=links.rows(transaction_class=TransactionClass.INITIAL_SALE),
        take_rate=links.rows(upsold=True),
        aov_initial=links.rows(transaction_class=INITIAL.classes),
        aov=links.rows(transaction_class=INITIAL.classes + UPSELLS.classes),
        aov_net=links.rows(),
        refund_share=links.rows(transaction_class=TransactionClass.REFUND),
        chargeback_share=links.rows(transaction_class=TransactionClass.CHARGEBACK),
    )
    if measures.take_rate_low is None or measures.take_rate_high is None:
        return cells
    interval = f"{measures.take_rate_low:.0%} to {measures.take_rate_high:.0%}"
    return cells | {"take_rate": cells["take_rate"].with_changes(note=interval)}


def build_key_cell(group: str, key: str | None, product_name: str | None = None) -> Cell:
    """Build the cell that names a group of checkouts or customers."""
    if key is None:
        return Cell("Unknown", "Unknown", tone="absent")
    match group:
        case "month":
            return Cell(key, f"{date.fromisoformat(key):%b %Y}")
        case "day" | "week":
            return tables.build_day_cell(date.fromisoformat(key))
        case "hour":
            return Cell(key, formatting.format_hour(key))
        case "customer" | "card_brand":
            return tables.build_text_cell(key.capitalize())
        case "product":
            return tables.build_text_cell(product_name or key, note=key if product_name not in (None, key) else None)
    return tables.build_text_cell(key)


def _judge_take_rate(row: FunnelRow, totals: FunnelMeasures) -> str | None:
    """Tell whether a row's whole interval lies above or below the overall rate."""
    overall = totals.take_rate or 0
    if (row.take_rate_low or 0) > overall:
        return "better"
    return "worse" if (row.take_rate_high or 0) < overall else None
