"""The overview's upsells: by step, by product, and as Zipify counts its offers."""

from collections.abc import Mapping
from math import inf
from typing import Any

from app.dashboard.page_context import PageContext
from app.dashboard.widgets import tables
from app.dashboard.widgets.tables import Cell, Table
from app.ledger.models import TransactionClass
from app.reports.breakdowns import UpsellTotal, add_up, sum_upsells
from app.reports.offers import Offers, build_offers, gives_offers


def build_tables(context: PageContext) -> tuple[Table, Table]:
    parts = sum_upsells(
        context.store.db, context.scope, ["upsells", "upsell_revenue", "upsell_reversals", "net_revenue"]
    )
    return _build_steps_table(context, parts), _build_products_table(context, parts)


def _build_steps_table(context: PageContext, parts: list[UpsellTotal]) -> Table:
    steps = add_up((part.step, part.measures) for part in parts if part.measures["upsells"])
    most = max((measures["upsells"] for measures in steps.values()), default=0)
    rows = []
    for step, measures in sorted(steps.items(), key=lambda item: item[0] or inf):
        title = Cell(step, f"Upsell {step}" if step else "In no window", share=measures["upsells"] / most)
        href = context.links.rows(transaction_class=TransactionClass.UPSELL, upsell_sequence=step or 0)
        count = tables.build_number_cell(measures["upsells"], href)
        amount = tables.build_money_cell(measures["upsell_revenue"], context.scope.currency, href)
        rows.append([title, count, amount])
    return Table("steps", ("Step", "Count", "Amount"), rows)


def _build_products_table(context: PageContext, parts: list[UpsellTotal]) -> Table:
    """Build the table of products. Each is net of the reversals of its upsell lines, not of its sales at checkout."""
    names = {part.product: part.name for part in sorted(parts, key=lambda part: part.name or "")}

    def build_row(product: str | None, measures: Mapping[str, Any]) -> list[Cell]:
        links = context.links.with_filters({"product": product or ""})
        sales_href = links.rows(transaction_class=TransactionClass.UPSELL)
        reversals_href = links.rows(sale_class=TransactionClass.UPSELL)
        net_href = links.rows(transaction_class=TransactionClass.UPSELL, with_reversals=True)
        currency = context.scope.currency
        return [
            tables.build_text_cell((names[product] or product) if product else "No product named"),
            tables.build_number_cell(measures["upsells"], sales_href),
            tables.build_money_cell(measures["upsell_revenue"], currency, sales_href),
            tables.build_money_cell(measures["upsell_reversals"], currency, reversals_href),
            tables.build_money_cell(measures["net_revenue"], currency, net_href),
        ]

    products = add_up((part.product, part.measures) for part in parts)
    ranked = sorted(products.items(), key=lambda item: -item[1]["net_revenue"])
    rows = [build_row(product, measures) for product, measures in ranked]
    return Table("products", ("Product", "Sold", "Amount", "Reversed", "Net"), rows)


def read_offers(context: PageContext) -> Offers | None:
    if not any(gives_offers(connector.vendor) for connector in context.health.connectors):
        return None
    return build_offers(context.store, context.scope, context.health, "offer")
