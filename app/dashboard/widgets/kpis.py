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
    return tables.money_cell(amount, links.currency, links.rows(transaction_class=line and line.classes))


def build_orders_cell(totals: Measures, links: Links) -> Cell:
    return tables.number_cell(totals.unique_orders, links.rows(transaction_class=SALES))


def build_take_rate_cell(totals: Measures, links: Links) -> Cell:
    if totals.take_rate is None:
        return tables.missing_cell("No checkout opened an upsell window in this period.")
    return tables.rate_cell(totals.take_rate, links.rows(upsold=True))


def build_change_cell(now: Cell, before: Cell | None) -> Cell:
    """Build the cell for a change: in points for a rate, and otherwise as a share. More refunds are a rise, and bad."""
    new = now.value
    old = before and before.value
    if isinstance(new, float) and isinstance(old, float):
        step = round(new - old, 6)
        size = f"{abs(new - old) * 100:.1f} pts"
        is_better = step > 0
    elif isinstance(new, int | Decimal) and isinstance(old, int | Decimal) and old and new * old >= 0:
        step = float(round(Decimal(new - old) / old, 6))
        size = formatting.format_percent(abs(step))
        is_better = new > old
    else:
        return tables.missing_cell()
    sign = "+" if step > 0 else formatting.MINUS if step else ""
    return Cell(step, f"{sign}{size}", is_number=True, tone=("better" if is_better else "worse") if step else None)
