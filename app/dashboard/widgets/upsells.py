"""The overview's upsells: by step, by product, and as Zipify counts its offers."""

from decimal import Decimal
from math import inf

from app.dashboard.page_context import View
from app.dashboard.widgets import tables
from app.dashboard.widgets.tables import Cell, Table
from app.ledger.models import TransactionClass
from app.reports.common.breakdowns import Part, added, upsell_parts
from app.reports.offers import Offers, offers


def read(view: View) -> tuple[Table, Table]:
    parts = upsell_parts(view.store.db, view.scope, ["upsells", "upsell_revenue", "upsell_reversals", "net_revenue"])
    return _steps(view, parts), _products(view, parts)


def _steps(view: View, parts: list[Part]) -> Table:
    steps = added((part.step, part.measures) for part in parts if part.measures["upsells"])
    most = max((measures["upsells"] for measures in steps.values()), default=0)
    rows = [
        [
            Cell(step, f"Upsell {step}" if step else "In no window", share=measures["upsells"] / most),
            tables.number(measures["upsells"], link),
            tables.money(measures["upsell_revenue"], view.scope.currency, link),
        ]
        for step, measures in sorted(steps.items(), key=lambda item: item[0] or inf)
        for link in [view.links.rows(transaction_class=TransactionClass.UPSELL, upsell_sequence=step or 0)]
    ]
    return Table("steps", ("Step", "Count", "Amount"), rows)


def _products(view: View, parts: list[Part]) -> Table:
    """Each is net of the reversals of its own upsell lines, not of the same product sold at checkout."""
    names = {part.product: part.name for part in sorted(parts, key=lambda part: part.name or "")}

    def row(key: str | None, name: str | None, sold: int, gross: Decimal, back: Decimal, net: Decimal) -> list[Cell]:
        links = view.links.during({"product": key or ""})
        currency = view.scope.currency
        return [
            tables.text((name or key) if key else "No product named"),
            tables.number(sold, links.rows(transaction_class=TransactionClass.UPSELL)),
            tables.money(gross, currency, links.rows(transaction_class=TransactionClass.UPSELL)),
            tables.money(back, currency, links.rows(sale_class=TransactionClass.UPSELL)),
            tables.money(net, currency, links.rows(transaction_class=TransactionClass.UPSELL, with_reversals=True)),
        ]

    products = added((part.product, part.measures) for part in parts)
    ranked = sorted(products.items(), key=lambda item: -item[1]["net_revenue"])
    rows = [row(key, names[key], *measures.values()) for key, measures in ranked]
    return Table("products", ("Product", "Sold", "Amount", "Reversed", "Net"), rows)


def offer_conversion(view: View) -> Offers | None:
    if not any(one.vendor == "zipify" for one in view.health.connectors):
        return None
    return offers(view.store, view.scope, view.health, "offer")
