"""One order of the export. It is read as its webhook would be, as far as the file allows."""

from datetime import datetime
from decimal import Decimal
from typing import NamedTuple

from msgspec.structs import replace

from app.connectors.base import rows
from app.connectors.base.contract import Accepted, IngestSource, Outcome, Rejected
from app.connectors.base.fields import parse_detail_amount
from app.connectors.shopify.normalize.orders import build_order_version
from app.connectors.shopify.schemas import Address, Allocation, DiscountCode, LineItem, Order, Refund, Transaction
from app.errors import Invalid
from app.ledger.merging.exported_refunds import REFUNDED_SO_FAR
from app.ledger.merging.record_versions import RecordVersion
from app.ledger.models import WHOLE_ORDER, Completeness, LedgerRow, Status, TimestampTrust
from app.ledger.money import ZERO, parse_number, round_amount
from app.ledger.times import parse_time

Cells = dict[str, str]
"""A line's cells by field, without the blank ones."""


class ExportedOrder(NamedTuple):
    number: int
    """The number of its first line in the file."""
    id: str
    """Empty unless its lines give one id, which is whole and no other order's."""
    lines: list[Cells]
    fault: str
    """Why a cell could not be read, if one could not."""


AGAIN = "Export the orders again, and import the file before a spreadsheet saves it."
_OF_THE_ORDER = ("financial_status", "currency", "total", "refunded_amount", "outstanding_balance")


def read_order(source: IngestSource, order: ExportedOrder, usual_currency: str) -> list[Outcome]:
    try:
        return [Accepted(version, order.number) for version in _build_versions(source, order, usual_currency)]
    except Invalid as error:
        return [Rejected(str(error), order.number, order.id, order.id and WHOLE_ORDER)]


def _build_versions(source: IngestSource, found: ExportedOrder, usual_currency: str) -> list[RecordVersion]:
    lines = _sort_lines(found)
    created_at, trust = _parse_time(source, lines[0], "created_at")
    order = replace(
        _build_order(int(found.id), lines, usual_currency),
        created_at=created_at,
        cancelled_at=_parse_time(source, lines[0], "cancelled_at")[0],
    )
    refunded = sum((attempt.amount for refund in order.refunds for attempt in refund.transactions), ZERO)
    version = build_order_version(source, rows.build_base_row(source, found.id, WHOLE_ORDER), _mark_uncollected(order))
    # The file gives both only for the whole order.
    tax, shipping = (parse_detail_amount(lines[0].get(field)) for field in ("taxes", "shipping"))
    sales = rows.spread_parts([_mark_as_exported(row, order, trust) for row in version], tax, shipping)
    if refunded:
        return [tuple(sales), (_build_refund_total(source, sales[0], refunded, trust),)]
    if order.financial_status in ("refunded", "partially_refunded") and order.total_price:
        sales[0] = replace(sales[0], gap="refund_without_amount")
    return [tuple(sales)]


def _mark_uncollected(order: Order) -> Order:
    """Mark a paid order as partly paid if it has a balance: Total keeps the lines that an edit removed.

    An order made through the API is paid outside Shopify, and has its whole total as its balance.
    """
    has_balance = 0 < (order.total_outstanding or ZERO) < order.total_price
    return (
        replace(order, financial_status="partially_paid") if order.financial_status == "paid" and has_balance else order
    )


def _sort_lines(found: ExportedOrder) -> list[Cells]:
    """Sort an order's lines, with the one that has its totals first."""
    if found.fault:
        raise Invalid(found.fault)
    if "name" not in found.lines[0]:
        raise Invalid(f"Name is blank, so the line belongs to no order. {AGAIN}")
    heads = [cells for cells in found.lines if "total" in cells]
    if not heads:
        raise Invalid(f"No line of this order has its Total. {AGAIN}")
    if len({tuple(map(cells.get, _OF_THE_ORDER)) for cells in heads}) > 1:
        raise Invalid("This order is in the file twice, with different figures. Import each export on its own.")
    if not found.id:
        raise Invalid(f"The order has no Id of its own, or a spreadsheet has rounded it, as in 5.5E+12. {AGAIN}")
    lines = heads + [cells for cells in found.lines if "total" not in cells]
    # Exports that overlap, pasted into one sheet, repeat whole orders.
    return list({tuple(cells.items()): cells for cells in lines}.values()) if len(heads) > 1 else lines


def _build_order(order_id: int, lines: list[Cells], usual_currency: str) -> Order:
    head = lines[0]
    status = "_".join(head.get("financial_status", "").lower().split())
    if status == "partially_paid" and "outstanding_balance" not in head:
        raise Invalid(f"The order is partly paid, and has no Outstanding Balance to show how much. {AGAIN}")
    refunded = Transaction("refund", "success", abs(_parse_amount(head, "refunded_amount")))
    return Order(
        id=order_id,
        name=head["name"],
        email=head.get("email"),
        phone=head.get("phone"),
        billing_address=Address(head.get("country")),
        discount_codes=[DiscountCode(head["coupon"])] if "coupon" in head else [],
        financial_status=status or None,
        source_name=head.get("source"),
        tags=head.get("tags"),
        test="bogus gateway" in head.get("payment_method", "").lower(),
        currency=head.get("currency", usual_currency),
        total_price=_parse_amount(head, "total"),
        total_outstanding=_parse_amount(head, "outstanding_balance"),
        line_items=[_build_line(position, cells) for position, cells in enumerate(lines)],
        refunds=[Refund(0, transactions=[refunded])] if refunded.amount else [],
    )


def _build_line(position: int, cells: Cells) -> LineItem:
    quantity = _parse_amount(cells, "quantity")
    if not {"price", "quantity"} <= cells.keys() or quantity < 0 or quantity % 1:
        raise Invalid(f"A line of this order lacks its price, or a whole quantity. {AGAIN}")
    return LineItem(
        id=position,
        sku=cells.get("sku"),
        title=cells.get("product"),
        price=_parse_amount(cells, "price"),
        quantity=int(quantity),
        discount_allocations=[Allocation(abs(_parse_amount(cells, "discount")))],
    )


def _mark_as_exported(row: LedgerRow, order: Order, trust: TimestampTrust | None) -> LedgerRow:
    is_never_owed = order.financial_status == "paid" and row.status is Status.PENDING
    return replace(
        row,
        txn_id=f"export:{row.txn_id}",
        transaction_type=rows.clean_text(order.financial_status),
        status=Status.VOIDED if is_never_owed else row.status,
        detail=Completeness.THIN,
        # A bare date may be of another day than the one on which a pull would look for the order.
        listed_at=row.listed_at if trust is TimestampTrust.EXACT else None,
        transaction_timestamp_trust=row.transaction_timestamp_trust if trust is TimestampTrust.EXACT else trust,
        source_payload=rows.encode_payload(
            financial_status=rows.clean_text(order.financial_status),
            source_name=rows.clean_text(order.source_name),
            cancelled_at=order.cancelled_at,
            total_price=order.total_price,
            total_outstanding=order.total_outstanding,
        ),
    )


def _build_refund_total(
    source: IngestSource, sale: LedgerRow, amount: Decimal, trust: TimestampTrust | None
) -> LedgerRow:
    """Build the refund total as a record of its own, so that it outlives an older webhook of the order."""
    return replace(
        rows.build_base_row(source, sale.order_id, REFUNDED_SO_FAR),
        order_name=sale.order_name,
        detail=Completeness.THIN,
        **rows.build_time_fields(sale.transaction_at, "created_at", trust or TimestampTrust.EXACT),
        transaction_type="refund",
        is_refund=True,
        parent_order_id=sale.order_id,
        net_value=-amount,
        currency=sale.currency,
        order_total=amount,
    )


def _parse_amount(cells: Cells, field: str) -> Decimal:
    return round_amount(parse_number(cells[field], field), field) if field in cells else ZERO


def _parse_time(source: IngestSource, cells: Cells, field: str) -> tuple[datetime | None, TimestampTrust | None]:
    return parse_time(cells[field], field, source.zone, source.client.zone) if field in cells else (None, None)
