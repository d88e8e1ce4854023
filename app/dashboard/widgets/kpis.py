"""The headline numbers as cells that link to their rows, and how each has changed."""

from decimal import Decimal

from app.dashboard import formatting
from app.dashboard.links import Links
from app.dashboard.widgets import tables
from app.dashboard.widgets.tables import Cell
from app.ledger.models import TransactionClass
from app.reports.common.measures import Measures
from app.reports.tables import RevenueClass

SALES = [name for name in TransactionClass if name not in (TransactionClass.REFUND, TransactionClass.CHARGEBACK)]


def build_revenue_cell(totals: Measures, links: Links, line: RevenueClass | None = None) -> Cell:
    """Build the cell for one class's revenue, or for net revenue."""
    assert links.currency
    amount = getattr(totals, line.amount_measure) if line else totals.net_revenue
    return tables.build_money_cell(amount, links.currency, links.rows(transaction_class=line and line.classes))


def build_orders_cell(totals: Measures, links: Links) -> Cell:
    return tables.build_number_cell(totals.unique_orders, links.rows(transaction_class=SALES))


def build_take_rate_cell(totals: Measures, links: Links) -> Cell:
    if totals.take_rate is None:
        return tables.build_missing_cell("No checkout opened an upsell window in this period.")
    return tables.build_rate_cell(totals.take_rate, links.rows(upsold=True))


def build_change_cell(now: Cell, before: Cell | None) -> Cell:
    """Build the cell for a change: in points for a rate, and otherwise as a share. More refunds are a rise, and bad."""
    new = now.value
    old = before and before.value
    if isinstance(new, float) and isinstance(old, float):
        change = round(new - old, 6)
        size = f"{abs(new - old) * 100:.1f} pts"
        is_better = change > 0
    elif isinstance(new, int | Decimal) and isinstance(old, int | Decimal) and old and new * old >= 0:
        change = float(round(Decimal(new - old) / old, 6))
        size = formatting.format_percent(abs(change))
        is_better = new > old
    else:
        return tables.build_missing_cell()
    tone = "better" if is_better else "worse"
    return Cell(change, f"{formatting.format_sign(change)}{size}", is_number=True, tone=tone if change else None)
