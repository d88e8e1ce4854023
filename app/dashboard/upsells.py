"""The overview's upsells: by step, by product, and as Zipify counts its offers."""

from decimal import Decimal

from app.dashboard import tables
from app.dashboard.tables import Cell, Table
from app.dashboard.views import View
from app.ledger.row import Class
from app.reports.breakdowns import breakdown
from app.reports.offers import Offers, offers
from app.reports.transactions import FigureFilters

_UPSELLS = FigureFilters(transaction_class=[Class.UPSELL])
_NET = FigureFilters(transaction_class=[Class.UPSELL], with_reversals=True)


def steps(view: View) -> Table:
    parts = breakdown(view.store.db, view.scope, _UPSELLS, "upsell_sequence", ["upsells", "upsell_revenue"])
    most = max((part.measures["upsells"] for part in parts), default=0)
    rows = [
        [
            Cell(step, f"Upsell {step}" if step else "In no window", share=measures["upsells"] / most),
            tables.number(measures["upsells"], link),
            tables.money(measures["upsell_revenue"], view.scope.currency, link),
        ]
        for step, _, measures in parts
        for link in [view.links.rows(transaction_class=Class.UPSELL, upsell_sequence=step or 0)]
    ]
    return Table("steps", ("Step", "Count", "Amount"), rows)


def products(view: View) -> Table:
    """Each is net of the reversals of its own upsell lines, not of the same product sold at checkout."""
    wanted = ["upsells", "upsell_revenue", "upsell_reversals", "net_revenue"]
    parts = breakdown(view.store.db, view.scope, _NET, "product", wanted)

    def row(key: str | None, name: str | None, sold: int, gross: Decimal, back: Decimal, net: Decimal) -> list[Cell]:
        links, currency = view.links.during({"product": key or ""}), view.scope.currency
        return [
            tables.text((name or key) if key else "No product named"),
            tables.number(sold, links.rows(transaction_class=Class.UPSELL)),
            tables.money(gross, currency, links.rows(transaction_class=Class.UPSELL)),
            tables.money(back, currency, links.rows(sale_class=Class.UPSELL)),
            tables.money(net, currency, links.rows(transaction_class=Class.UPSELL, with_reversals=True)),
        ]

    ranked = sorted(parts, key=lambda part: -part.measures["net_revenue"])
    rows = [row(key, name, *measures.values()) for key, name, measures in ranked]
    return Table("products", ("Product", "Sold", "Amount", "Reversed", "Net"), rows)


def offer_conversion(view: View) -> Offers | None:
    if not any(one.vendor == "zipify" for one in view.health.connectors):
        return None
    return offers(view.store, view.scope, view.health, "offer")
