"""The classes of revenue as pages show them, the rows behind each, and how a figure has moved."""

from decimal import Decimal
from typing import NamedTuple

from app.dashboard import formatting
from app.dashboard.links import Links
from app.dashboard.widgets import tables
from app.dashboard.widgets.tables import Cell
from app.ledger.models import ClassificationMethod, TransactionClass
from app.reports.common.measures import Measures


class Kind(NamedTuple):
    """`number` and `amount` name its measures. Its first class gives it its colour, on every page."""

    title: str
    number: str
    amount: str
    classes: tuple[TransactionClass, ...]


INITIAL = Kind(
    "Initial sales",
    "initial_sales",
    "initial_revenue",
    (TransactionClass.INITIAL_SALE, TransactionClass.INITIAL_COMPONENT),
)
UPSELLS = Kind("Upsells", "upsells", "upsell_revenue", (TransactionClass.UPSELL,))
UNCLASSIFIED = Kind("Unclassified", "unknown", "unknown_revenue", (TransactionClass.UNKNOWN,))
KINDS = (
    INITIAL,
    UPSELLS,
    Kind("Rebills", "rebills", "rebill_revenue", (TransactionClass.REBILL,)),
    UNCLASSIFIED,
    Kind("Refunds", "refunds", "refund_amount", (TransactionClass.REFUND,)),
    Kind("Chargebacks", "chargebacks", "chargeback_amount", (TransactionClass.CHARGEBACK,)),
)
_SALES = [one for one in TransactionClass if one not in (TransactionClass.REFUND, TransactionClass.CHARGEBACK)]


def revenue(totals: Measures, links: Links, kind: Kind | None = None) -> Cell:
    """Of one kind, or net."""
    assert links.currency
    amount = getattr(totals, kind.amount) if kind else totals.net_revenue
    return tables.money(amount, links.currency, links.rows(transaction_class=kind and kind.classes))


def orders(totals: Measures, links: Links) -> Cell:
    return tables.number(totals.unique_orders, links.rows(transaction_class=_SALES))


def take_rate(totals: Measures, links: Links) -> Cell:
    if totals.take_rate is None:
        return tables.missing("No checkout opened an upsell window in this period.")
    openers = links.rows(
        transaction_class=TransactionClass.INITIAL_SALE, classification_method=ClassificationMethod.FIXED_24H
    )
    return tables.rate(totals.take_rate, openers)


def change(now: Cell, before: Cell | None) -> Cell:
    """A rate moves by points, and anything else by a share of what it was. More refunds read as a rise, and as bad."""
    new = now.value
    old = before and before.value
    if isinstance(new, float) and isinstance(old, float):
        step = round(new - old, 6)
        size = f"{abs(new - old) * 100:.1f} pts"
        is_better = step > 0
    elif isinstance(new, int | Decimal) and isinstance(old, int | Decimal) and old and new * old >= 0:
        step = float(round(Decimal(new - old) / old, 6))
        size = formatting.percent(abs(step))
        is_better = new > old
    else:
        return tables.missing()
    sign = "+" if step > 0 else formatting.MINUS if step else ""
    return Cell(step, f"{sign}{size}", is_figure=True, tone=("better" if is_better else "worse") if step else None)
