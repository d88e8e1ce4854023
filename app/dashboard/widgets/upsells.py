"""The overview's upsells: by step, by product, and as Zipify counts its offers."""

from decimal import Decimal
from math import inf

from app.dashboard.page_context import PageContext
from app.dashboard.widgets import tables
from app.dashboard.widgets.tables import Cell, Table
from app.ledger.models import TransactionClass
from app.reports.common.breakdowns import UpsellTotal, add_up, sum_upsells
from app.reports.offers import Offers, build_offers, gives_offers


def build_tables(context: PageContext) -> tuple[Table, Table]:
    parts = sum_upsells(
        context.store.db, context.scope, ["upsells", "upsell_revenue", "upsell_reversals", "net_revenue"]
    )
    return _build_steps_table(context, parts), _build_products_table(context, parts)


def _build_steps_table(context: PageContext, parts: list[UpsellTotal]) -> Table:
    steps = add_up((part.step, part.measures) for part in parts if part.measures["upsells"])
    most = max((measures["upsells"] for measures in steps.values()), default=0)
    rows = [
        [
            Cell(step, f"Upsell {step}" if step else "In no window", share=measures["upsells"] / most),
            tables.number_cell(measures["upsells"], link),
            tables.money_cell(measures["upsell_revenue"], context.scope.currency, link),
        ]
        for step, measures in sorted(steps.items(), key=lambda item: item[0] or inf)
        for link in [context.links.rows(transaction_class=TransactionClass.UPSELL, upsell_sequence=step or 0)]
    ]
    return Table("steps", ("Step", "Count", "Amount"), rows)


def _build_products_table(context: PageContext, parts: list[UpsellTotal]) -> Table:
    """Build the table of products. Each is net of the reversals of its upsell lines, not of its sales at checkout."""
    names = {part.product: part.name for part in sorted(parts, key=lambda part: part.name or "")}

    def build_row(
        key: str | None, name: str | None, sold: int, gross: Decimal, back: Decimal, net: Decimal
    ) -> list[Cell]:
        links = context.links.with_filters({"product": key or ""})
        currency = context.scope.currency
        return [
            tables.text_cell((name or key) if key else "No product named"),
            tables.number_cell(sold, links.rows(transaction_class=TransactionClass.UPSELL)),
            tables.money_cell(gross, currency, links.rows(transaction_class=TransactionClass.UPSELL)),
            tables.money_cell(back, currency, links.rows(sale_class=TransactionClass.UPSELL)),
            tables.money_cell(
                net, currency, links.rows(transaction_class=TransactionClass.UPSELL, with_reversals=True)
            ),
        ]

    products = add_up((part.product, part.measures) for part in parts)
    ranked = sorted(products.items(), key=lambda item: -item[1]["net_revenue"])
    rows = [build_row(key, names[key], *measures.values()) for key, measures in ranked]
    return Table("products", ("Product", "Sold", "Amount", "Reversed", "Net"), rows)


def read_offers(context: PageContext) -> Offers | None:
    if not any(gives_offers(connector.vendor) for connector in context.health.connectors):
        return None
    return build_offers(context.store, context.scope, context.health, "offer")
