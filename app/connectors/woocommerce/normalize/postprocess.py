"""Matching an order's list of its refunds with the refunds that have been read."""

from decimal import Decimal

import msgspec
from msgspec import Struct

from app.connectors.base import rows
from app.connectors.base.rows import derive_undated_refund
from app.connectors.woocommerce.normalize.refunds import PREFIX
from app.ledger.accounts import Connector
from app.ledger.models import LedgerRow
from app.ledger.money import ZERO

GAPS = {
    "cancelled_after_payment": "Paid and then cancelled. It counts unless refunded, even if an upsell replaced it.",
    "manual_refund": "Recorded in the store, and not sent through the gateway. It counts as money given back.",
}


class _Payload(Struct):
    refunds: dict[str, Decimal] = {}


_decode_payload = msgspec.json.Decoder(_Payload).decode


def list_refunds(sale: LedgerRow) -> dict[str, Decimal]:
    """List the amount of each refund that a sale's order has, by the id of its record."""
    amounts = _decode_payload(sale.source_payload).refunds
    return {PREFIX + refund_id: amount for refund_id, amount in amounts.items()}


def postprocess(connector: Connector, found: list[LedgerRow]) -> list[LedgerRow]:
    return rows.map_orders(found, _postprocess_order)


def _postprocess_order(order: list[LedgerRow]) -> list[LedgerRow]:
    sales = list(filter(rows.is_sale_line, order))
    if not sales:
        return order
    stated = list_refunds(sales[0])
    # An admin can delete a refund, and then only the order's list shows it.
    refunds = [row for row in order if row.record_id in stated]
    stored_ids = {row.record_id for row in refunds}
    missing = sum((amount for record_id, amount in stated.items() if record_id not in stored_ids), ZERO)
    lines = sorted(sales, key=lambda row: row.line_position)
    return [*sales, *refunds, *derive_undated_refund(lines, missing)]
