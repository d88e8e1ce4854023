"""What follows from an order's other records: the times of its edits, and the products of its reversals."""

from datetime import datetime
from decimal import Decimal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from app.connectors.base import rows
from app.connectors.shopify.normalize.edits import EDIT_PREFIX, read_edit_notes
from app.connectors.shopify.normalize.orders import build_line
from app.connectors.shopify.normalize.pricing import Totals, price_lines
from app.connectors.shopify.schemas import LineItem
from app.ledger.accounts import Connector
from app.ledger.models import WHOLE_ORDER, LedgerRow, Status
from app.ledger.money import ZERO


class _Pricing(Struct):
    """What a payload keeps so that its order can be priced again."""

    totals: Totals
    status: Status
    sold_at: datetime | None
    time_field: str
    is_awaiting: bool = False
    is_offer: bool = False
    dropped: Decimal = ZERO


def postprocess(connector: Connector, found: list[LedgerRow]) -> list[LedgerRow]:
    return rows.map_orders(found, _postprocess_order)


def _postprocess_order(order: list[LedgerRow]) -> list[LedgerRow]:
    sales = [row for row in order if row.record_id == WHOLE_ORDER]
    if not sales or len(sales) == len(order):
        return order
    notes = [row for row in order if row.record_id.startswith(EDIT_PREFIX)]
    if notes:
        sales = _apply_edits(sales, notes)
    return [*sales, *notes, *(_name_product(row, sales) for row in order if row.is_reversal)]


def _apply_edits(sales: list[LedgerRow], notes: list[LedgerRow]) -> list[LedgerRow]:
    """Price an order again, with the lines that its edits added. One that came with its agreements knows better."""
    lines = {}
    for row in sorted(sales, key=lambda row: row.line_position):
        facts = msgspec.json.decode(row.source_payload)
        facts.pop("edit", None)
        if "pricing" in facts:
            pricing = msgspec.convert(facts["pricing"], _Pricing)
            item = msgspec.convert(facts["line_item"], LineItem)
            at_checkout = _restore_checkout(row, pricing)
            line = build_line(at_checkout, row.line_position, item, pricing.is_offer, pricing.is_awaiting)
            lines[row.line_position] = line._replace(
                row=replace(line.row, source_payload=rows.encode_payload(**facts)), dropped=pricing.dropped
            )
    if not lines:
        return sales

    common = replace(at_checkout, source_payload="{}", product_id=None, product_name=None, quantity=None)
    ordered = list(lines.values())
    return price_lines(common, pricing.totals, ordered, read_edit_notes(notes, pricing.totals, ordered))


def _restore_checkout(row: LedgerRow, pricing: _Pricing) -> LedgerRow:
    """Take back from a row all that pricing gave it."""
    return replace(
        row,
        **rows.build_time_fields(pricing.sold_at, pricing.time_field),
        txn_id=WHOLE_ORDER,
        line_position=0,
        status=pricing.status,
        awaiting_enrichment=False,
        explicit_class=None,
        net_value=ZERO,
    )


def _name_product(reversal: LedgerRow, sales: list[LedgerRow]) -> LedgerRow:
    """Give a reversal the product of the line that it names, or else its order's only one."""
    named = [row for row in sales if row.txn_id == reversal.parent_txn_id]
    products = {(row.product_id, row.product_name) for row in named or sales} - {(None, None)}
    product_id, product_name = products.pop() if len(products) == 1 else (None, None)
    return replace(reversal, product_id=product_id, product_name=product_name)
